"""Saved facts and their history."""

from datetime import datetime

import pytest

from hitherto import HithertoError, Memory
from hitherto.memory.storage.paging import Cursor


def current(memory):
    return [fact.text for fact in memory.facts()]


def test_the_same_key_turns_the_old_value_into_history_and_survives_a_restart(home):
    with Memory(home) as memory:
        memory.save("I work at Acme", key="employer")
        birch = memory.save("I work at Birch", key="Employer")
    with Memory(home) as memory:
        assert memory.facts() == [birch]
        acme, _ = memory.history("employer")
        assert (acme.text, acme.valid_to) == ("I work at Acme", birch.valid_from)
        assert memory.recall("where do I work?")[0].id == birch.id


def test_a_similar_fact_replaces_nothing_unless_it_is_named(memory):
    cello = memory.save("I play cello")
    memory.save("I play chess")
    assert current(memory) == ["I play cello", "I play chess"]
    memory.save("I play viola", replaces=cello.id)
    assert current(memory) == ["I play chess", "I play viola"]


@pytest.mark.parametrize(
    ("first", "again"),
    [("My cat is called Miso.", "my  cat is called Miso"), ("我对花生过敏。", "我对 花生 过敏"), ("Tea!", " TEA ")],
)
def test_a_repeat_adds_nothing(memory, first, again):
    assert memory.save(first).id == memory.save(again).id
    assert current(memory) == [first]


@pytest.mark.parametrize(("one", "other"), [("It costs 1.50", "It costs 150"), ("I use C++", "I use C"), ("-5", "5")])
def test_punctuation_that_carries_meaning_makes_another_fact(memory, one, other):
    assert memory.save(one).id != memory.save(other).id


def test_a_value_can_come_back(memory):
    for city in ("Lisbon", "Berlin", "Lisbon"):
        memory.save(city, key="home_city")
    assert [fact.text for fact in memory.history("home_city")] == ["Lisbon", "Berlin", "Lisbon"]


def test_a_backdated_version_goes_into_history_and_a_future_one_waits(memory):
    memory.save("Berlin", key="home_city", valid_from=datetime(2020, 1, 1))
    memory.save("Lisbon", key="home_city", valid_from=datetime(2015, 1, 1))
    memory.save("Oslo", key="home_city", valid_from=datetime(2999, 1, 1))
    assert current(memory) == ["Berlin"]
    assert [fact.valid_to and fact.valid_to.year for fact in memory.history("home_city")] == [2020, 2999, None]


def test_a_correction_keeps_its_pin(memory):
    memory.pin(memory.save("Call me Sam", key="name").id)
    corrected = memory.save("Call me Samir", key="name")
    assert corrected.pinned
    assert not memory.unpin(corrected.id).pinned


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"text": " "}, "empty"),
        ({"text": "x" * 10_001}, "limit is 10,000"),
        ({"text": "x", "key": "k" * 201}, "limit is 200"),
        ({"text": "x", "replaces": "f_missing"}, "nothing was replaced or saved"),
        ({"text": "x", "valid_from": "2020"}, "must be a datetime"),
    ],
)
def test_a_bad_fact_is_refused_with_the_cause(memory, arguments, cause):
    with pytest.raises(HithertoError, match=cause):
        memory.save(**arguments)
    assert memory.facts() == []


def test_a_query_past_the_limit_is_refused(memory):
    with pytest.raises(HithertoError, match="limit is 10,000"):
        memory.recall("x" * 10_001)


@pytest.mark.parametrize("odd", ["\0", "\ud83d", "👩‍👩‍👧", "\x1b[2J", '" OR *', "'); DROP TABLE facts; --"])
def test_odd_characters_are_kept_found_and_forgotten(memory, odd):
    fact = memory.save(f"before {odd} zeppelin")
    message = memory.session(f"s{odd}").append({"role": "user", "content": f"{odd} said zeppelin"}, speaker=odd)
    assert memory.facts()[0].text == f"before {odd} zeppelin".replace("\ud83d", "\ufffd")
    assert {hit.id for hit in memory.recall(f"{odd} zeppelin")} == {fact.id, message}
    memory.forget(f"s{odd}")
    memory.forget(matching=odd)
    assert memory.recall("zeppelin") == []


@pytest.mark.parametrize(
    ("old", "new", "by_key"),
    [
        ("sunFlower42", "SunFlower42!", True),
        ("My password is tulip", "My password is Tulip", True),
        ("I am sam", "I am Sam", False),
    ],
)
def test_a_correction_of_case_or_punctuation_is_a_new_version(memory, old, new, by_key):
    first = memory.save(old, key="k")
    memory.save(new, **({"key": "k"} if by_key else {"replaces": first.id}))
    assert [fact.text for fact in memory.history("k")] == [old, new]


def test_correcting_a_version_that_is_still_to_come_leaves_todays(memory):
    memory.save("Berlin", key="home_city")
    later = memory.save("Olso", key="home_city", valid_from=datetime(2999, 1, 1))
    assert memory.save("Oslo", replaces=later.id).valid_from == later.valid_from
    assert current(memory) == ["Berlin"] and memory.history("home_city")[-1].text == "Oslo"


@pytest.mark.parametrize(("key", "asked"), [("vessel", "vessel"), ("Café_Émile", "café_émile")])
def test_a_key_that_is_given_later_is_found_in_any_case(memory, key, asked):
    fact = memory.save("Number twelve")
    memory.recall("twelve")
    memory.save("Number twelve", key=key)
    assert [each.id for each in memory.history(asked)] == [fact.id]
    assert any(reason.startswith("exact") for reason in memory.recall(asked)[0].reasons)
    assert [each.id for each in memory.views.facts.page(Cursor(), 10, containing=asked).items] == [fact.id]
