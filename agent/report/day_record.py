"""What happened on one day, as the daily report is written from it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from hitherto.memory import Fact, ItemReader, Todo, is_chinese, masked, sound_sensitive
from hitherto.memory.messages import Copy, Message
from hitherto.memory.store import Memory
from hitherto.memory.text import clip, one_line, sentences

SESSION = "reports"  # keeps the finished reports, and the user's accounts, which recall finds


@dataclass(frozen=True)
class DayRecord:
    accounts: list[Message]
    conversation: list[Message]
    done: list[Todo]
    ahead: list[Todo]
    events: list[Fact]  # of the day and the next

    @classmethod
    def of(cls, memory: Memory, day: date) -> "DayRecord":
        said = [message for message in memory.views.messages.said_on(day) if words(message) and not message.withheld]
        return cls(
            [message for message in said if message.session == SESSION and message.role == "user"],
            [message for message in said if message.session != SESSION],
            memory.todos.finished(on=day),
            memory.todos.unfinished(by=day + timedelta(days=1)),
            [
                event
                for event in memory.views.facts.events(day, day + timedelta(days=1))
                if event.pinned or not event.sensitive
            ],
        )

    def discreet(self, memory: Memory) -> "DayRecord":
        """For a report that is sent away: without what sounds sensitive, or the replies that may repeat it."""
        own = [message for message in self.conversation if message.role == "user"]
        texts = [each.text for group in (self.accounts, own, self.done, self.ahead, self.events) for each in group]
        parts = [(text, part) for text in texts for part in sentences(text)]
        marks = sound_sensitive(memory.semantic.embedder, [part for _, part in parts])
        private = {text for (text, _), sensitive in zip(parts, marks, strict=True) if sensitive}
        return DayRecord(
            [each for each in self.accounts if each.text not in private],
            [each for each in own if each.text not in private],
            [each for each in self.done if each.text not in private],
            [each for each in self.ahead if each.text not in private],
            [each for each in self.events if each.text not in private and not each.sensitive],
        )

    @property
    def chinese(self) -> bool:
        """Whether to write the report in Chinese, going by the user's latest account or else their messages."""
        written = [message.text[:200] for message in self.accounts[-1:] or self.conversation if message.role == "user"]
        return is_chinese(
            " ".join(written or [todo.text for todo in self.done + self.ahead] or [each.text for each in self.events])
        )

    def within(self, room: int, cost: Callable[[str], int], reader: ItemReader) -> list[Copy]:
        """As much as fits: accounts, todos, the user's words, then the assistant's, each latest first."""
        whole, part = room // 2 if self.chinese else room * 2, max(2 * room // (len(self.conversation) or 1), 160)
        accounts = {m.id: _line(reader, m, "the user's account of the day", whole) for m in self.accounts}
        tasks = {todo.id: reader.todo(todo).text for todo in self.done + self.ahead}
        tasks |= {
            event.id: f"[{event.id}] event on {event.when}: {clip(masked(event.text), 300)}" for event in self.events
        }
        said = {m.id: _line(reader, m, m.origin, part) for m in self.conversation}
        lines = said | tasks | accounts
        latest = sorted(self.conversation, key=lambda message: (message.role != "user", -message.seq))
        left_out = 0
        for item in [*reversed(accounts), *tasks, *(message.id for message in latest)]:
            if (price := cost(lines[item] + "\n")) <= room:
                room -= price
            else:
                del lines[item]
                left_out += 1
        copies = [Copy(*pair) for pair in lines.items()]
        if left_out:
            copies.append(Copy(None, f"({left_out} more lines did not fit.)"))
        return copies or [Copy(None, "(Nothing was recorded today.)")]


def words(message: Message) -> str:
    return one_line(message.words)


def _line(reader: ItemReader, message: Message, speaker: str, length: int) -> str:
    said = clip(one_line(reader.text(message, 0, min(len(message.words), 2 * length))), length)
    return f"[{message.id}] {message.at:%H:%M} {speaker}: {said}"
