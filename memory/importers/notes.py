"""Markdown and text notes. A file becomes a session, and each paragraph a message that begins with its headings."""

import re
from collections.abc import Iterable, Iterator

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.moments import exported
from hitherto.memory.importers.records import Conversation, Record, Said
from hitherto.memory.importers.sources import Source
from hitherto.memory.text import clip, one_line

LONGEST = 20_000  # characters; a longer paragraph is cut at the end of a line
_HEADING = re.compile(r" {0,3}(#{1,6})\s+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(={3,}|-{3,})")
_FENCE = re.compile(r"\s*(```|~~~)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def read(source: Source) -> Iterator[Record]:
    name = source.file.name
    conversation = Conversation(
        derived_id("session", "notes", source.name), clip(name, 150), source.file.stem, source.name
    )
    at = exported(*_DATE.findall(name)) or source.modified
    with source.text() as file:
        for headings, paragraph in _under_headings(_blocks(iter(lambda: file.readline(LONGEST * 50), ""))):
            # By the file's name and not its path, so that moving the folder neither repeats nor revives anything.
            stem = derived_id("message", "notes", name, one_line(paragraph))[:11]
            made = stem + derived_id("message", one_line(headings))[-4:]
            yield Said(conversation, made, "user", f"{headings}\n{paragraph}" if headings else paragraph, at, stem)


def _blocks(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each heading with its level, and each paragraph with level 0. A code block is one paragraph."""
    paragraph: list[str] = []
    length, fence = 0, None
    for line in map(str.rstrip, lines):
        heading, underline = (None, None) if fence else (_HEADING.fullmatch(line), _UNDERLINE.fullmatch(line))
        if mark := _FENCE.match(line):
            fence = None if fence == mark[1] or line.count(mark[1]) > 1 else fence or mark[1]
        if underline and len(paragraph) == 1 and length < 200:
            yield (1 if "=" in line else 2), paragraph.pop().strip()
        if heading or underline or not (line or fence) or length > LONGEST:
            yield from [(0, "\n".join(paragraph))] * bool(paragraph)
            paragraph, length = [], 0
        if heading:
            yield len(heading[1]), heading[2].removesuffix(f" {heading[1]}")
        elif (line or fence) and not underline:
            paragraph.append(line)
            length += len(line) + 1
    yield from [(0, "\n".join(paragraph))] * bool(paragraph)


def _under_headings(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[str, str]]:
    headings: dict[int, str] = {}
    bare = False  # the last heading has nothing under it yet, and would be lost if it ended so
    for level, text in blocks:
        if not level:
            yield " > ".join(headings.values()), text
        else:
            if bare and level <= max(headings):
                yield "", " > ".join(headings.values())
            headings = {above: title for above, title in headings.items() if above < level} | {level: text}
        bare = bool(level)
    if bare:
        yield "", " > ".join(headings.values())
