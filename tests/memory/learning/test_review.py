"""The review: one list of what is in doubt, decided many at once, with undo."""

import json

import pytest

from hitherto import NotFoundError
from support.serving import client_of, serving
from tests.memory.learning.test_learning import held, teach
from tests.memory.learning.test_learning_picture import ago


@pytest.fixture
def doubts(memory):
    """A year with a move and a new job. Gives the id of each item by a word of its text."""
    for text, key in (
        ("The user lives in Leeds", "home_city"),
        ("The user works at Acme", "employer"),
        ("The user earns 52,000 a year", None),
        ("The user's doctor is Dr. Okafor", None),
        ("The user plays the oboe", None),
        ("The user is allergic to prawns", None),
        ("The user is allergic to kiwi", None),
        ("The user enjoys hiking", None),
    ):
        teach(memory, "Much about me", text, ago(300), key=key)
    pinned = memory.save("I am vegan", pinned=True, valid_from=ago(300))
    teach(memory, "News", "The user lives in Bristol", ago(30), key="home_city")
    teach(memory, "News", "The user works at Birch", ago(30), key="employer")
    teach(memory, "Fish", "The user eats fish", ago(9), replaces=pinned.id)
    memory.save("The user loves to hike")
    memory.save("Has a severe walnut allergy", origin="import")
    memory.save("Be terse", origin="import", key="chatgpt_instructions")
    memory.save("Once asked about llamas", origin="import")
    return {doubt.text.split()[-1]: doubt.id for doubt in memory.review.items()}


def picture(memory):
    return memory.facts(), memory.profile(), memory.review.items()


def test_it_lists_what_is_in_doubt_and_nothing_else(memory, doubts):
    assert {doubt.text.split()[-1]: doubt.reason for doubt in memory.review.items()} == {
        "fish": "proposal",
        "year": "stale",
        "Okafor": "stale",
        "hiking": "duplicate",
        "allergy": "import",
        "terse": "import",
    }


def test_many_are_decided_at_once_and_undone(memory, cli, doubts):
    before = picture(memory)
    cli(
        "review",
        "--reject",
        f"{doubts['Okafor']},{doubts['hiking']}",
        "--correct",
        f"{doubts['year']}=I earn 61,000",
        "--accept",
        "all",
    )
    now, system = held(memory), memory.context("Hi", session="new").system
    assert {"I earn 61,000", "The user eats fish"} <= set(now) and not any("Okafor" in text for text in now)
    assert "walnut" in system and "Be terse\n</instructions>" in system and "61,000" not in system
    assert json.loads(cli("review", "--json").stdout) == []
    cli("review", "--undo")
    assert picture(memory) == before
    assert "no review to undo" in cli("review", "--undo", code=1).stderr


def test_an_unknown_item_changes_nothing(memory, doubts):
    before = picture(memory)
    with pytest.raises(NotFoundError):
        memory.review.decide(reject=[doubts["Okafor"], "f_nothing"])
    assert picture(memory) == before


def test_two_subjects_are_merged_or_kept_apart_and_that_is_undone(memory):
    for name in ("Ana", "Ana Silva", "Tom", "Tom Reed"):
        teach(memory, name, f"{name} rang on day {len(name)}", kind="event", about=[name])
    before, (ana, tom) = memory.views.subjects.counts(), memory.review.items()
    memory.review.decide(accept=[ana.id], reject=[tom.id])
    assert memory.views.subjects.counts() == {"Ana": 2, "Tom": 1, "Tom Reed": 1} and memory.review.items() == []
    memory.review.undo()
    assert memory.views.subjects.counts() == before and len(memory.review.items()) == 2


def test_the_page_does_the_same(memory, doubts):
    before, form = picture(memory), {f"choice:{item}": "" for item in doubts.values()}
    form |= {f"choice:{doubts['Okafor']}": "reject", f"text:{doubts['year']}": "I earn <61,000>"}
    with serving(memory) as server, client_of(server) as client:
        assert "It dates from before “The user lives in Bristol”" in client.get("/ui/review").text
        assert "In place of the pinned “I am vegan”" in client.get("/ui/about").text
        client.post("/ui/review", data=form)
        assert len(memory.review.items()) == 4 and "I earn <61,000>" in held(memory)
        client.post("/ui/review", data={"undo": "1"})
    assert picture(memory) == before
