"""The tool that lists memory in order, where recall gives only the best matches."""

from hitherto.memory import MOST_IN_A_PAGE, Fact, Outline, Sitting, cursor_after
from hitherto.memory.messages import Copy, Message, joined
from hitherto.memory.text import longest
from hitherto.tools.registry import Quoted, tool
from hitherto.tools.scope import LEFT_OUT, Scope

_OUTLINE = "o"  # begins a cursor that goes on with an outline
_LINE = 40  # tokens that a line takes, roughly
_REMARKS = 90  # tokens


@tool
def browse_memory(
    scope: Scope,
    since: str | None = None,
    until: str | None = None,
    about: str | None = None,
    speaker: str | None = None,
    session: str | None = None,
    after: str | None = None,
) -> Quoted:
    """List or count all that was said, in order. Dates are YYYY-MM-DD. session=last is the last conversation."""
    views = scope.memory.views
    given = {"since": since, "until": until, "about": about, "speaker": speaker, "session": session}
    chosen = views.timeline.select(
        **{name: value or None for name, value in given.items()},
        now=scope.now,
        asking=scope.source,
        project=scope.project.id if scope.project else None,
    )
    limit = min(max(scope.room // _LINE, 3), MOST_IN_A_PAGE)
    outline = after.startswith(_OUTLINE) if after else None
    page = views.timeline.listing(
        chosen, limit, (after or "").removeprefix(_OUTLINE) or None, outline=outline, latest=limit
    )
    if isinstance(page, Outline):
        return Quoted(_outline(scope, page))
    lead = _page(scope, about) if about and not (after or since or until or speaker or session) else []
    if not page.items:
        return Quoted(lead[:-1] or [Copy(None, "Nothing more." if page.total else "Nothing matches.")])
    groups = [_lines(scope, item, min(scope.room, 400), about or "") for item in page.items]

    def first(count: int) -> list[Copy]:
        return list(dict.fromkeys(line for group in groups[:count] for line in group if line not in lead))

    if not page.next and not first(len(groups)):
        return Quoted(lead[:-1])
    count = longest(len(groups), lambda n: _fits(scope, [*lead, *first(n)]), least=1)
    more = page.next or count < len(groups)
    ending = f"For more, repeat with after={cursor_after(page.items[count - 1])}" if more else "This is the end."
    return Quoted(
        [*lead, Copy(None, f"{count} of {page.total:,} in all, oldest first."), *first(count), Copy(None, ending)]
    )


def _page(scope: Scope, name: str) -> list[Copy]:
    """Where a subject stands, newest first under each heading, in up to two thirds of the room."""
    subject, reader = (
        scope.memory.about(scope.memory.views.subjects.completed(name)),
        scope.journal.reader("", own=False),
    )
    sections = {
        heading: shown
        for heading, facts in subject.sections().items()
        if heading != "Earlier"
        and (shown := [f for f in facts[::-1] if scope.reaches(f.id) and not scope.withholds(f)])
    }
    todos = [todo for todo in subject.todos if not scope.withholds(todo)]

    def lines(each: int) -> list[Copy]:
        found = [reader.todo(todo) for todo in todos[:each]]
        for heading, facts in reversed(sections.items()):
            more = f", the latest {each} of {len(facts)}" if facts[each:] else ""
            found[:0] = [
                Copy(None, f"{heading}{more}:"),
                *(line for fact in facts[:each] for line in reader.lines(fact, 400)),
            ]
        return found

    page = lines(longest(200, lambda each: scope.cost(joined(lines(each))) <= scope.room * 2 / 3, least=1))
    return [*page, Copy(None, "What was said:")] if page else []


def _outline(scope: Scope, page: Outline) -> list[Copy]:
    recent = page.only_latest

    def lines(sittings: list[Sitting], each: int) -> list[Copy]:
        return [line for sitting in sittings for line in _sitting(scope, sitting, each)]

    def some(count: int) -> list[Sitting]:
        return page.items[-count:] if recent else page.items[:count]

    shown = some(longest(len(page.items), lambda n: _fits(scope, lines(some(n), 1)), least=1))
    each = longest(4, lambda n: _fits(scope, lines(shown, n)), least=1)
    if recent:
        ending = "These are the latest sittings."
    elif page.next or len(shown) < len(page.items):
        ending = f"For more, repeat with after={_OUTLINE}{shown[-1].cursor}"
    else:
        ending = "This is the end."
    heading = f"Only an outline of {page.total:,} messages. Browse one day to read it all."
    return [Copy(None, heading), *lines(shown, each), Copy(None, ending)]


def _sitting(scope: Scope, sitting: Sitting, highlights: int) -> list[Copy]:
    said = sorted(sitting.highlights[:highlights], key=lambda message: message.seq)
    return [
        Copy(None, f"Sitting of {sitting.messages}:"),
        *(line for each in said for line in _lines(scope, each, 120)),
    ]


def _lines(scope: Scope, item: Message | Fact, length: int, about: str = "") -> list[Copy]:
    """Browsing shows no secret, even one that the user asks for."""
    if scope.withholds(item):
        return [LEFT_OUT]
    return scope.journal.reader("", own=False).lines(item, length, around=about)


def _fits(scope: Scope, lines: list[Copy]) -> bool:
    return scope.cost(joined(lines)) <= scope.room - _REMARKS
