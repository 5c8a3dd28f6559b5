"""Markdown as paragraphs under their headings. A paragraph is what stands between blank lines, outside a code block."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

LONGEST = 20_000  # characters; a longer paragraph is cut at the end of a line
_PIECE = 100_000  # characters that are parsed at once, so that a long file takes no more memory than a short one
_LONGEST_TITLE = 200  # of a heading that is underlined: more is a paragraph above a rule
_RULE = re.compile(r" {0,3}(={3,}|-{3,})")
# In plain text these underline titles. Read as a fence, one would make code of all that follows.
_TILDES = re.compile("^~{6,}$", re.MULTILINE)
_TEXT, _BREAK = 0, -1  # what a line is, if not a heading of some level


def under_headings(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    headings: dict[int, str] = {}
    bare = False  # the last heading has nothing under it yet, and would be lost if it ended so
    for level, text in _blocks(lines):
        if not level:
            yield " > ".join(headings.values()), text
        else:
            if bare and level <= max(headings):
                yield "", " > ".join(headings.values())
            headings = {above: title for above, title in headings.items() if above < level} | {level: text}
        bare = bool(level)
    if bare:
        yield "", " > ".join(headings.values())


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and each paragraph with level 0."""
    paragraph: list[str] = []
    length = 0
    for kind, text in _lines(lines):
        if paragraph and (kind != _TEXT or length > LONGEST):
            yield _TEXT, "\n".join(paragraph)
            paragraph, length = [], 0
        if kind == _TEXT:
            paragraph.append(text)
            length += len(text) + 1
        elif kind != _BREAK:
            yield kind, text
    if paragraph:
        yield _TEXT, "\n".join(paragraph)


def _lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """What each line is. The last block of a piece may go on, so it is parsed again with the next."""
    piece: list[str] = []
    length = given = 0
    for line in lines:
        piece.append(line.rstrip())
        length += len(line)
        if length > _PIECE:
            kinds, last = _parsed(piece)
            if last:
                yield from kinds[given:last]
                piece, given = piece[last:], 0
            else:  # one block fills the piece; if it is code that is still open, its first line says so again
                yield from kinds[given:]
                piece = [] if _parsed([*piece, "", "text"])[1] else [piece[0][:100]]
                given = len(piece)
            length = 0
    yield from _parsed(piece)[0][given:]


def _parsed(lines: list[str]) -> tuple[list[tuple[int, str]], int]:
    """What each line is, and where the last block begins."""
    kinds = [(_BREAK if not line or _RULE.fullmatch(line) else _TEXT, line) for line in lines]
    tokens, last = _parser().parse(_TILDES.sub("text", "\n".join(lines)) + "\n"), 0
    for place, token in enumerate(tokens):
        start, end = token.map or (last, last)
        if token.level == 0:
            last = start
        if token.type == "fence":
            kinds[start:end] = [(_TEXT, line) for line in lines[start:end]]
        elif token.type == "heading_open" and (title := tokens[place + 1].content):
            underlined = end - start == 2 and len(title) < _LONGEST_TITLE and _RULE.fullmatch(lines[start + 1])
            if underlined or (end - start == 1 and lines[start].lstrip().startswith("#")):  # and not in a quotation
                kinds[start] = int(token.tag[1]), title
    return kinds, last


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable("inline")
