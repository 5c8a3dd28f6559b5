"""The standing layer: what every request carries in its cached prefix, whatever the turn and its language.

`choose` gives references, which a frame can store. `read` makes the text from them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.errors import EmbedderError
from hitherto.memory.ids import is_a
from hitherto.memory.messages import Copy, Message, joined
from hitherto.memory.recall import classification, render, replacement
from hitherto.memory.records import facts, log, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.records.recurrence import begins, on_the_clock
from hitherto.memory.records.todos import Todo, Todos
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import as_data, clip, one_line
from hitherto.memory.times import local, stamp
from hitherto.memory.tokens import estimate
from hitherto.memory.window import profile

LEAST_BUDGET = 8000  # under this there are only the instructions and the profile
SHARES = {"coming": 0.02, "sittings": 0.012, "subjects": 0.006}  # of the budget, up to the default one
AHEAD = timedelta(weeks=4)
SITTINGS = 5
_LENGTH = 140  # characters of a message or a todo
_PRIVATE = "private:"  # begins a reference that is only a date, in place of something sensitive
_NAMING_A_DAY = """SELECT d.first, p.item FROM dates d
JOIN passages p ON p.seq = d.passage JOIN messages m ON m.id = p.item
WHERE d.first BETWEEN ?1 AND ?2 AND julianday(d.last) - julianday(d.first) < 14 AND m.at <= ?3 AND NOT p.question
AND m.origin = 'user' AND m.speaker IS NULL AND m.outcome IS NOT 'refused'
AND (SELECT project FROM sessions WHERE name = m.session) IS NULL ORDER BY d.first LIMIT 40"""


@dataclass(frozen=True)
class References:
    profile: Sequence[str] = ()
    sections: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def at(self) -> datetime:
        """When they were chosen."""
        return next((local(at) for at in self.sections.get("at", ())), datetime.now().astimezone())

    def cover(self, todo: Todo, now: datetime) -> bool:
        """Whether the layer has a todo, and it has not fallen due since."""
        return todo.id in self.sections.get("coming", ()) and todo.rang(now) == todo.rang(self.at)


@dataclass(frozen=True)
class Layer:
    text: str = ""
    shown: frozenset[str] = frozenset()  # the facts and todos in it. A message is there only in part


def choose(
    db: Database,
    model: Embedder,
    budget: int,
    now: datetime,
    *,
    sitting: int | None = None,
    most: float | None = None,
    profile_only: bool = False,
) -> References:
    """Choose the ids for the standing layer. The current `sitting` is left out. The profile takes at `most` so much."""
    chosen = [fact.id for fact in profile.select(db, model, budget * profile.SHARE, most)]
    sections = {"at": [stamp(now)]}
    if not profile_only and budget >= LEAST_BUDGET and (most is None or most > budget / 4):
        with suppress(EmbedderError):  # without the model, nothing can be told from what is sensitive
            found = {
                "coming": _coming(db, model, now, sitting),
                "sittings": _sittings(db, model, now, sitting),
                "subjects": _subjects(db, model),
            }
            for name, references in found.items():
                sections[name] = list(_within(db, name, references, min(budget, 32_000) * SHARES[name]))
    return References(chosen, sections)


def read(db: Database, references: References) -> Layer:
    """Render the standing layer from its ids, leaving out what has been erased since."""
    found = {fact.id: fact for fact in facts.by_ids(db, references.profile)}
    known = [found[item] for item in references.profile if item in found]
    lines = {name: _lines(db, name, references.sections.get(name, ())) for name in SHARES}
    parts = [
        about_the_user(known),
        _part("Coming up, and due:", "coming data", lines["coming"]),
        _part(
            "How the latest conversations began or ended, oldest first:", "conversations data", lines["sittings"][::-1]
        ),
        _part("browse_memory has a page about each of:", "subjects data", _in_one_line(lines["subjects"])),
    ]
    coming = (line.source for line in lines["coming"] if line.source and not is_a("message", line.source))
    return Layer("".join(parts), frozenset([*found, *coming]))


def about_the_user(known: Sequence[Fact]) -> str:
    orders = [render.fact_line(fact, plain=True) for fact in known if fact.kind == "instruction"]
    rest = [render.fact_line(fact, plain=True) for fact in known if fact.kind != "instruction"]
    instructions = _part("The user's standing instructions. Follow them:", "instructions", orders)
    return instructions + _part("What is known of the user:", "profile data", rest)


def news(db: Database, then: References, now: Sequence[Fact], told: set[str]) -> list[Copy]:
    """How the layer has changed since it was chosen. `now` is today's profile, and the model was `told` of some ids."""
    moment, coming = datetime.now().astimezone(), then.sections.get("coming", ())
    standing = {*then.profile, *coming}
    ended = list(
        facts.where(db, f"+valid_to <= ? AND id IN {ANY} ORDER BY seq", stamp(moment), listed(standing | told))
    )
    ended = [fact for fact in ended if fact.id in standing or (fact.valid_to and fact.valid_to > then.at)]
    lines = [Copy(fact.id, f"[{fact.id}] no longer holds.") for fact in ended]
    lines += [Copy(todo.id, f"[{todo.id}] is done.") for todo in Todos(db).by_ids(coming) if todo.done_at]
    moved = (replacement.successor(db, fact, moment) for fact in ended if fact.id in coming)
    new = dict.fromkeys([*now, *(fact for fact in moved if fact and not fact.sensitive)])
    return lines + [render.fact_line(fact) for fact in new if fact.id not in told and fact.id not in standing]


def _coming(db: Database, model: Embedder, now: datetime, sitting: int | None) -> list[str]:
    """Todos, events, and messages that name a day ahead. What is due comes first, and then the nearest."""
    first, last = now.date(), now.date() + AHEAD
    todos = [todo for todo in Todos(db).unfinished(by=last) if todo.due]
    todos.sort(key=lambda todo: (not todo.rang(now), abs(begins(todo.due or now) - on_the_clock(now))))
    todos = todos[:12]
    found = [
        (max(begins(todo.due or now).date(), first), todo.id, private)
        for todo, private in zip(
            todos, classification.sound_sensitive(model, [todo.text for todo in todos]), strict=True
        )
    ]
    sql = f"""kind = 'event' AND day BETWEEN ?2 AND ?3 AND precision = 'day' AND project IS NULL AND {HOLDS}
    ORDER BY day LIMIT 40"""
    events = facts.where(db, sql, stamp(), str(first), str(last))
    found += [(event.at.date(), event.id, event.sensitive and not event.pinned) for event in events]
    for day, item in db.rows(_NAMING_A_DAY, str(first), str(last), stamp(now)):
        message = log.find(db, item)
        said_earlier = message and message.sitting != sitting and str(message.at.date()) < day
        if (
            message
            and said_earlier
            and not _has_facts(db, message)
            and not classification.was_changed(db, model, message)
        ):
            found.append((date.fromisoformat(day), item, _is_delicate(db, model, message)))
    found.sort(key=lambda each: each[0])
    return list(dict.fromkeys(f"{_PRIVATE}{day}" if private else item for day, item, private in found))


def _has_facts(db: Database, message: Message) -> bool:
    """Whether an event or a todo was made from a message. That is then listed in its place, as it may have moved."""
    made = db.value("SELECT 1 FROM todos WHERE source = ?", message.id)
    return bool(made) or any(fact.kind == "event" or fact.valid_to for fact in replacement.facts_from(db, message))


def _sittings(db: Database, model: Embedder, now: datetime, current: int | None) -> Iterator[str]:
    """Latest first: how each began, and of the very latest also how it ended."""
    for number, sitting in enumerate(log.latest_sittings(db, SITTINGS, now, without=current)):
        for from_end in (True, False) if number == 0 else (False,):
            said = log.said_in(db, sitting, 5, from_end=from_end)
            telling = [
                m for m in said if classification.content_of(db, model, m)["filler"] < 0.5 and not _is_outdated(db, m)
            ]
            if telling and any(_is_delicate(db, model, message) for message in telling[:2]):
                yield f"{_PRIVATE}{telling[0].at.date()}"
            elif telling:
                yield telling[0].id


def _subjects(db: Database, model: Embedder) -> Iterator[str]:
    """Those with the latest news first. Neither a name nor the fact that gives it is sensitive."""
    for fact_id, place, name in subjects.latest(db, 60):
        if not classification.sound_sensitive(model, [name])[0]:
            yield f"{fact_id}:{place}"


def _is_delicate(db: Database, model: Embedder, message: Message) -> bool:
    return classification.content_of(db, model, message)["sensitive"] > classification.DOUBT


def _is_outdated(db: Database, message: Message) -> bool:
    return any(fact.valid_to for fact in replacement.facts_from(db, message))


def _within(db: Database, section: str, references: Iterable[str], room: float) -> Iterator[str]:
    for reference in dict.fromkeys(references):
        room -= estimate(joined(_lines(db, section, [reference])) + "\n")
        if room < 0:
            return
        yield reference


def _lines(db: Database, section: str, references: Iterable[str]) -> list[Copy]:
    return [line for reference in references if (line := _line(db, section, reference))]


def _line(db: Database, section: str, reference: str) -> Copy | None:
    """Render one reference.

    The line has nothing that can change while a frame lasts, such as whether a todo is done.
    """
    if reference.startswith(_PRIVATE):
        return Copy(None, f"{reference.removeprefix(_PRIVATE)}: a private matter, which browse_memory shows on request")
    item, _, place = reference.partition(":")
    if is_a("fact", item) and (fact := next(iter(facts.by_ids(db, [item])), None)):
        if not place:
            return render.fact_line(fact, length=_LENGTH, plain=True)
        return next((Copy(item, render.masked(name)) for name in fact.about[int(place) :]), None)
    if is_a("todo", item) and (todo := next(iter(Todos(db).by_ids([item])), None)):
        return render.todo_line(todo, f"due {todo.when}", length=_LENGTH)
    if (message := log.find(db, item)) and message.searchable:
        words = clip(one_line(render.quote(db, message, 0, 2 * _LENGTH)), _LENGTH)
        said = "said on " if section == "coming" else ""
        return Copy(item, f"[{item}] {said}{render.dateline(message.at)} {render.who(message)}: {words}")
    return None


def _in_one_line(names: list[Copy]) -> list[Copy]:
    return [Copy(None, "; ".join(name.text for name in names))] if names else []


def _part(heading: str, tag: str, lines: list[Copy]) -> str:
    return f"\n\n{heading}\n{as_data(tag, joined(lines))}" if lines else ""
