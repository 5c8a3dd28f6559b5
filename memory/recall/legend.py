"""What every model that reads memory lines is told about them."""

LEGEND = """\
Memory lines begin with an [id] and are dated. <recalled> ones are search results, so some are beside the point. \
"learned" was inferred from the user's words, and "outdated" has been replaced. Of two statements the later holds. \
[secret] hides a password or the like, which you get only when the user asks for it."""
