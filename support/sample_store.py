"""Sample data: three weeks of made-up conversation, replayed through the real agent against the fake model."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from hitherto import Agent
from hitherto.memory.times import stamp
from hitherto.tools.calculator import calculator
from support.fake_anthropic import Say, text_in

BUDGET = 2600
START = datetime(2026, 9, 1, 9, 10)


@dataclass
class Turn:
    day: int
    said: str
    answer: str
    calls: list = field(default_factory=list)
    note: tuple | None = None  # the kind, subject and text that a digest of this turn has


def save(value, key, **more):
    return [("save_memory", {"value": value, "key": key, **more})]


TURNS = [
    Turn(
        0,
        "Hello! I live in Lisbon, in a small flat near the river.",
        "Noted: Lisbon, near the river. What would you like help with?",
        save("I live in Lisbon", "home_city"),
    ),
    Turn(
        0,
        "Most important: I am allergic to peanuts. Never suggest anything with them.",
        "Understood. I will keep that in mind in every conversation.",
        save("I am allergic to peanuts", "allergy", pinned=True),
    ),
    Turn(
        1,
        "My cat Miso turned four today. She hates car journeys.",
        "Happy birthday to Miso! If she ever has to travel, a covered carrier and a familiar blanket help.",
        save("My cat Miso is four and hates car journeys", "pet"),
        ("entities", "Miso", "The user's cat, aged four, who hates car journeys"),
    ),
    Turn(
        2,
        "I have been offered a job at a bindery in Porto, restoring old books. It starts in October.",
        "Congratulations! That leaves about a month for three things:\n\n1. **A flat**, ideally within walking distance"
        " of the bindery\n2. **Notice** on your present lease\n3. **Movers**, who are busy at the end of each month",
        save("I start work at a bindery in Porto in October", "job"),
        ("entities", "The bindery", "The user's new workplace in Porto, from October"),
    ),
    Turn(
        2,
        "I have decided to hire a van and drive everything up myself, to save money.",
        "A van it is. The drive takes a little over three hours. Load the heavy boxes first, against the cab.",
        note=("decisions", "How to move", "Hire a van and drive, to save money"),
    ),
    Turn(
        5,
        "There is a flat in Bonfim for €840 a month, with two months as deposit. What do I pay on the first day?",
        "You pay **€2,520** on the first day: €840 of rent and €1,680 of deposit.",
        [("calculator", {"expression": "840 * 3"})],
        ("figures", "Rent", "€840 a month, and €2,520 on the first day"),
    ),
    Turn(
        6,
        "I saw the flat. It is on the third floor with no lift, but it has a balcony and wonderful light. I took it.",
        "Good light is worth a few stairs. Put a net on the balcony before Miso explores it, and measure the stairwell"
        " before you decide which furniture comes along.",
        note=("decisions", "Flat", "The one in Bonfim, for its balcony and light"),
    ),
    Turn(
        7,
        "我在学中文，每周三晚上上课。搬家以后想继续上网课。",
        "好的，我记住了：每周三晚上有中文课。搬家那一周要不要提前请假？",
        save("我每周三晚上上中文课", "chinese_class"),
        ("entities", "中文课", "每周三晚上，搬家以后改为网课"),
    ),
    Turn(
        8,
        "Remind me that I need to give notice on the old lease before the 15th.",
        "I will. Send it by registered post, keep the receipt, and ask for a date for the final inspection.",
        note=("tasks", "Old lease", "Give notice before 15 September"),
    ),
    Turn(
        9,
        "Three floors with a cast-iron book press is too much for me. I will book movers instead of the van.",
        "That is wise. Tell them the weight of the press and that there is no lift, or the price will change on the"
        " day. Two or three written quotes are enough to compare.",
        note=("decisions", "How to move", "Book movers, as the press is too heavy for three floors"),
    ),
    Turn(
        12,
        "The movers quoted €1,180, reference MV-20417, for Saturday the 19th.",
        "| Item | Cost |\n|---|--:|\n| Movers | €1,180 |\n| Rent and deposit | €2,520 |\n| **Total** | **€3,700** |",
        [("calculator", {"expression": "1180 + 2520"})],
        ("figures", "Movers", "€1,180, reference MV-20417, on 19 September"),
    ),
    Turn(
        13,
        "How should I pack about four hundred books without ruining my back or the bindings?",
        "Use small boxes, and keep each under 15 kg. Lay large volumes flat and stand the rest upright, never on their"
        " fore-edge. Wrap leather bindings in plain paper, and fill the gaps so that nothing slides.",
    ),
    Turn(
        14,
        "What is the kindest way to get the cat to Porto?",
        "Take the train, since Miso hates car journeys. Leave her carrier open in the flat for a week beforehand.",
        [("recall_memory", {"query": "cat travel", "limit": 2})],
        ("entities", "Miso", "Goes to Porto by train"),
    ),
    Turn(
        15,
        "I prefer short answers in the morning, by the way. I am not awake before coffee.",
        "Short before coffee. Got it.",
        save("I prefer short answers in the morning", "answer_style"),
    ),
    Turn(
        16,
        "Which things should stay out of the boxes, for the first night?",
        "Bedding, a towel, chargers, the kettle and coffee, a knife for the tape, and the cat's food and litter tray."
        " Keep the lease and your documents with you, and photograph the meters in both flats.",
    ),
    Turn(
        19,
        "We made it. I live in Porto now, and the press survived the stairs.",
        "Welcome to Porto! I have updated where you live.",
        save("I live in Porto", "home_city"),
    ),
    Turn(
        20,
        "Suggest something easy for a first dinner with the neighbours.",
        "Caldo verde with corn bread, then baked apples. It needs one pot, and has no peanuts.",
    ),
    Turn(21, "How much did the movers quote, and what was the reference?", "They quoted **€1,180**, under MV-20417."),
]


def fill(memory, api):
    """Replay the turns into `memory`, whose model must be `api`."""
    api.digest = _digest
    agent = Agent(memory, budget=BUDGET, tools=[calculator], approve=lambda call: True)
    for i, turn in enumerate(TURNS):
        api.script.extend([Say(calls=turn.calls, thinking=False)] * bool(turn.calls))
        api.script.append(Say(turn.answer, thinking=False))
        at = START + timedelta(turn.day, minutes=17 * i)
        _backdate(memory.db, agent.run(turn.said, at=at).turn, stamp(at))


def views(memory):
    """An address for each of the inspector's views of this data."""
    city = memory.history("home_city")[0]
    return {
        "facts": "/ui/facts",
        "fact": f"/ui/facts/{city.id}",
        "forget": f"/ui/forget?target={city.id}",
        "conversations": "/ui/conversations",
        "transcript": f"/ui/find/{city.source}",
        "message": f"/ui/messages/{city.source}",
        "about": "/ui/about",
        "todos": "/ui/todos",
        "timeline": "/ui/timeline",
        "review": "/ui/review",
        "context": "/ui/context",
        "recall": "/ui/recall?q=where+do+I+live",
        "usage": "/ui/usage",
        "turns": "/ui/usage/turns",
        "health": "/ui/usage/health",
        "chat": "/ui/chat",
        "reference": "/docs",
    }


def _digest(body):
    digest = {"summary": "Planning a move to Porto.", "entities": [], "decisions": [], "tasks": [], "figures": []}
    for turn in TURNS:
        if turn.note and turn.said[:30] in text_in(body):
            kind, subject, text = turn.note
            digest[kind].append({"subject": subject, "text": text, "closed": False})
    return Say(json.dumps(digest))


def _backdate(db, turn, at):
    """A replay dates its messages, but its facts and traces get the time of the replay."""
    db.run("UPDATE steps SET at = ? WHERE turn = ?", at, turn)
    saved = "id IN (SELECT item FROM provenance WHERE source = ?)"
    db.run(f"UPDATE facts SET valid_to = ? WHERE valid_to IN (SELECT valid_from FROM facts WHERE {saved})", at, turn)
    db.run(f"UPDATE facts SET valid_from = ? WHERE {saved}", at, turn)
