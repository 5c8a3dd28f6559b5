"""How an answer's Markdown is read, for the terminal and the page alike: so that none of its characters is lost."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline

_INSIDE_A_WORD = re.compile(r"(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])")


def parser() -> MarkdownIt:
    """`List<String>` is no tag, and 2*3*4 has no emphasis."""
    made = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    made.inline.ruler.before("emphasis", "asterisk", _asterisk)
    return made


def _asterisk(state: StateInline, silent: bool) -> bool:
    if not _INSIDE_A_WORD.match(state.src, state.pos):
        return False
    state.pending += "" if silent else "*"
    state.pos += 1
    return True
