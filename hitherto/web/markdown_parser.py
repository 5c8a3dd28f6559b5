"""How an answer's Markdown is read, for the terminal and the page alike: so that none of its characters is lost."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_LITERAL = re.compile(
    r"""(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])  # 2*3*4
    | \\(?:_+|\*(?!\*)|[^\w\s*\\])?  # a backslash, and the mark that it would have escaped
    | (?<=/)_+ | _+[^\W_]+_+(?=[./\\(]\w|\(\))  # src/_notes_ and __init__.py
    """,
    re.VERBOSE,
)


def parser() -> MarkdownIt:
    """`List<String>` is no tag, and 2*3*4 has no emphasis. A backslash is more often in a path than an escape."""
    made = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    made.inline.ruler.before("escape", "literal", _literal)
    return made


def _literal(state: StateInline, silent: bool) -> bool:
    if not (found := _LITERAL.match(state.src, state.pos, state.posMax)):
        return False
    state.pending += "" if silent else found[0]
    state.pos = found.end()
    return True
