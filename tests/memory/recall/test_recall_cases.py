"""Recall on what people really say: days, corrections, repeats and spellings. Digests keep dates and names whole."""

import re
from datetime import datetime, timedelta
from itertools import permutations

import pytest

from hitherto import Agent
from hitherto.memory.window import extractive_digest
from support.fake_anthropic import text_in
from support.serving import client_of, serving
from tests.memory.recall.test_recall import NOW, found, say, with_chatter


@pytest.fixture
def busy(memory):
    return with_chatter(memory)


def test_a_date_in_a_message_counts_from_when_it_was_said(busy):
    now = datetime(2025, 5, 11, 9)
    boiler = say(busy, "The boiler service is on 12 May.", at=now - timedelta(40))
    eyes = say(busy, "My eye test is tomorrow.", at=now - timedelta(55))
    for query in ("What do I have on tomorrow?", "我明天有什么安排？"):
        assert busy.recall(query, now=now)[0].id == boiler
    assert busy.recall("What do I have on tomorrow?", now=now - timedelta(55))[0].id == eyes


@pytest.mark.parametrize("dishes", list(permutations(["ramen", "fish pie", "lentil soup"])))
def test_the_named_day_beats_its_neighbours(memory, dishes):
    said = [say(memory, f"Had {dish} for supper.", at=datetime(2025, 6, 16 + i, 19)) for i, dish in enumerate(dishes)]
    assert memory.recall("what did I eat yesterday?", now=datetime(2025, 6, 18, 22))[0].id == said[1]


@pytest.mark.parametrize(
    ("wrong", "right", "query", "later"),
    [
        ("My router is a Netgear.", "Correction: it's an Asus.", "What router do I have?", timedelta(minutes=3)),
        ("My router is a Netgear.", "Correction: it's an Asus.", "What router do I have?", timedelta(2)),
        ("My flight is on Monday.", "Oops, the flight is on Tuesday.", "When is my flight?", timedelta(2)),
        ("我的车是丰田的。", "说错了，是本田。", "我的车是什么牌子？", timedelta(minutes=1)),
    ],
)
def test_a_correction_comes_before_what_it_corrects(busy, wrong, right, query, later):
    first = say(busy, wrong, at=NOW - timedelta(9))
    say(busy, "Noted.", role="assistant", at=NOW - timedelta(9))
    second = say(busy, right, at=NOW - timedelta(9) + later)
    assert found(busy, query)[:2] == [second, first]


def test_near_duplicates_do_not_crowd_out_a_rule(busy):
    wordings = (
        "I love grapefruit for breakfast|Grapefruit is my favourite breakfast|I really love a grapefruit at breakfast|"
        "For breakfast I love grapefruit|My favourite breakfast is grapefruit|I like grapefruit for breakfast|"
        "I enjoy grapefruit at breakfast|Breakfast for me is grapefruit|I adore grapefruit for breakfast|"
        "I prefer grapefruit for breakfast|Grapefruit is what I like for breakfast"
    )
    for days, text in enumerate(wordings.split("|")):
        say(busy, f"{text}.", at=NOW - timedelta(days + 1))
    rule = say(busy, "The doctor says citrus is forbidden with the new tablets.", at=NOW - timedelta(60))
    hits = busy.recall("Should I have grapefruit for breakfast?", now=NOW, limit=5)
    assert rule in [hit.id for hit in hits]
    assert 1 <= sum("rapefruit" in hit.text for hit in hits) <= 2


def test_statements_that_differ_in_a_number_a_name_or_a_denial_are_no_duplicates(busy):
    texts = ["I paid Ana 40 euros.", "I paid Ana 60 euros.", "I paid Eva 40 euros.", "I never paid Ana 40 euros."]
    said = {say(busy, text, at=NOW - timedelta(days)) for days, text in enumerate(texts)}
    assert set(found(busy, "What did I pay?", limit=4)) == said


def test_the_answer_ranks_above_earlier_questions_and_tool_calls(busy):
    answer = say(busy, "The bins go out on Monday night.", at=NOW - timedelta(90))
    for day in range(1, 13):
        at, call = NOW - timedelta(day), f"call_{day}"
        say(busy, "When do the bins go out?", at=at)
        use = {"type": "tool_use", "id": call, "name": "search", "input": {"query": "when do the bins go out"}}
        say(busy, [use], role="assistant", at=at)
        say(busy, [{"type": "tool_result", "tool_use_id": call, "content": "Nothing."}], at=at)
    hits = busy.recall("When do the bins go out?", now=NOW, limit=5)
    assert hits[0].id == answer
    assert [hit.id for hit in hits if "bins" in hit.text] == [answer]


def test_a_day_in_traditional_characters_is_read(busy):
    said = [say(busy, f"晚饭吃了{dish}。", at=datetime(2025, 6, 10 + i, 19)) for i, dish in enumerate("鱼面粥")]
    assert found(busy, "上週三我吃了什麼？")[0] == said[1]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("陈丽华搬家了。", "陳麗華"),
        ("陳麗華搬家了。", "陈丽华"),
        ("We were in Łódź for a week.", "Lodz"),
        ("We were in Lodz for a week.", "Łódź"),
        ("Søren burnt his hand.", "Soren"),
        ("I had lunch with Okafor.", "Okafur"),
        ("I had lunch with Jonas.", "Who is Jonsa?"),
        ("I had lunch with Katharine.", "katherine"),
    ],
)
def test_a_name_is_found_in_another_spelling(busy, text, query):
    said = say(busy, text)
    hit = busy.recall(query)[0]
    assert hit.id == said and hit.relevant and any(reason.startswith("keywords") for reason in hit.reasons)


def test_a_name_that_is_stored_is_not_taken_for_another(busy):
    said = {name: say(busy, f"I had lunch with {name}.", session=name) for name in ("Maria", "Marta")}
    assert {name: found(busy, name)[0] for name in said} == said


@pytest.mark.parametrize(
    ("name", "query"), [("Carl", "where is my card?"), ("Gail", "Mail from the bank?"), ("DOMS", "How do dogs sweat?")]
)
def test_a_common_word_is_not_taken_for_a_name(memory, name, query):
    say(memory, f"We spoke of {name} today.")
    assert not any(reason.startswith("keywords") for hit in memory.recall(query) for reason in hit.reasons)


def test_the_recall_page_gives_true_reasons(busy):
    say(busy, "I recommend the Hotel Bristol.", role="assistant")
    with serving(busy) as server, client_of(server) as client:
        page = client.get("/ui/recall", params={"q": "Which hotel did you recommend?"}).text
    first, *others = page.split('<li class="card"')[1:]
    assert "Bristol" in first and "your own words" not in first and "the assistant’s words" in first
    assert "weak match" not in first and all("weak match" in card for card in others)
    rows = re.findall(r'title="meaning">([^<]*)</th>.*?<td>([-+])\d', page, re.S)
    assert set(rows) == {("close in meaning", "+"), ("less close in meaning than others", "-")}


def test_an_extractive_digest_keeps_sentences_and_names_whole(memory):
    decision = "Dr. Okafor and I decided to halve the dose."
    say(memory, f"{decision} On Friday I met Tomás and Mrs. Ødegård.")
    digest = extractive_digest.digest(memory.session("main").messages(), [])
    assert [note.text for note in digest.decisions] == [decision]
    assert [note.subject for note in digest.entities] == ["Tomás", "Mrs. Ødegård"]


def test_each_line_of_a_digest_request_is_dated_and_so_is_each_note(api, memory):
    say(memory, "We decided to meet on Friday.", at=datetime(2025, 6, 16, 9))
    say(memory, "Noted.", role="assistant", at=datetime(2025, 6, 17, 9))
    say(memory, "Good.", at=datetime(2025, 6, 17, 10))
    agent = Agent(memory)
    agent.compact()
    asked = text_in(api.digest_requests[-1])
    assert "1. Mon 2025-06-16 user: We decided" in asked and "2. Tue 2025-06-17 assistant: Noted." in asked
    agent.run("Thanks")
    notes = re.findall(r"^- .*", api.requests[-1]["messages"][0]["content"], re.M)
    assert notes == ["- 2025-06-16 We decided to meet on Friday."]
