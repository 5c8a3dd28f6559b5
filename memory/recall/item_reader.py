"""Stored items as lines for a model that asks for them by id or in order, through the one renderer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from hitherto.memory.errors import InputError
from hitherto.memory.language import spelling
from hitherto.memory.language.terms import informative_words
from hitherto.memory.messages import Copy, Message, text_of
from hitherto.memory.recall import render, search
from hitherto.memory.recall.hits import Stored
from hitherto.memory.recall.render import UNASKED, Asked
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.todos import Todo
from hitherto.memory.storage.database import Database
from hitherto.memory.text import longest


@dataclass(frozen=True)
class ItemReader:
    db: Database
    asked: Asked = UNASKED

    def lines(self, item: Stored, length: int, *, around: str = "") -> list[Copy]:
        """`length` characters of an item, from its start or where it has the words `around`, and any successors."""
        if isinstance(item, Fact):
            return [render.fact_line(item, length=length, asked=self.asked)]
        end = len(item.words or item.text) if isinstance(item, Message) else len(item.text)
        start = max(min(_first_of(around, item.text) - length // 3, end - length), 0)
        found = search.read(self.db, item, datetime.now().astimezone(), start, min(start + length, end))
        successors = (render.fact_line(each.successor, asked=self.asked) for each in found.replaced)
        return [render.found_line(self.db, found, self.asked, dated=True), *dict.fromkeys(successors)]

    def in_full(self, item: Stored) -> list[Copy]:
        """The whole item. A message keeps its line breaks and its tool blocks."""
        line, *successors = self.lines(item, len(item.text))
        if isinstance(item, Message) and not successors:
            head = f"[{item.id}] {item.at:%Y-%m-%d %H:%M} {render.who(item)}{', outdated' * bool(item.outdated_at)}"
            return [Copy(item.id, f"{head}: {render.whole(self.db, item, asked=self.asked)}")]
        return [line, *successors]

    def page(self, item: Stored, offset: int, room: int, cost: Callable[[str], int]) -> Copy | None:
        """A text from an offset, or nothing if all of it fits at once."""
        text = text_of(item.content) if isinstance(item, Message) else item.text
        if not 0 <= offset < max(len(text), 1):
            raise InputError(f"The offset must be from 0 to {len(text) - 1}.")
        stop = min(offset + longest(room * 4, lambda n: cost(text[offset : offset + n]) <= room, least=100), len(text))
        if (offset, stop) == (0, len(text)):
            return None
        more = f"Continue with offset={stop}." if stop < len(text) else "This is the end."
        return Copy(
            item.id,
            f"[{item.id}] characters {offset} to {stop} of {len(text)}. {more}\n{self.text(item, offset, stop)}",
        )

    def text(self, item: Stored, start: int = 0, stop: int | None = None) -> str:
        if isinstance(item, Message):
            return render.whole(self.db, item, start, stop, self.asked)
        return render.quote(self.db, item, start, stop, self.asked)

    def versions(self, history: Sequence[Fact]) -> list[Copy]:
        """A line for each version of a fact, with the ids of the messages that it came from."""
        lines = []
        for fact in history:
            said = f" (said in {', '.join(f'[{source}]' for source in fact.sources[-3:])})" if fact.sources else ""
            lines.append(Copy(fact.id, render.fact_line(fact, length=len(fact.text), asked=self.asked).text + said))
        return lines

    def todo(self, todo: Todo) -> Copy:
        return render.todo_line(todo, asked=self.asked)


def _first_of(words: str, text: str) -> int:
    """Where a text first has one of these words, or another form of it."""
    plain = spelling.plain(text) if words else ""
    places = [plain.find(word[: max(len(word) - 2, 4)]) for word in informative_words(words) or [words]]
    return min((place for place in places if place >= 0), default=0)
