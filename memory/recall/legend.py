"""What every model that reads memory lines is told about them."""

LEGEND = """\
<recalled> lines are search results, so some are beside the point. "learned" means inferred from the user's words, \
"outdated" replaced. Of two statements the later holds. [secret] hides a password until the user asks for it."""
