"""Listing memory in order, through each door."""

import json
import re
from datetime import date, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from hitherto import Agent, InputError, NotFoundError
from hitherto.memory.messages import joined
from hitherto.tools.memory_tools import browse_memory, read_memory
from hitherto.tools.scope import Scope
from hitherto.web.app import create_app
from support.fake_anthropic import Say, text_in

START = datetime(2025, 1, 20, 9)


def say(memory, text, at=START, *, role="user", session="main", speaker=None):
    return memory.session(session).append({"role": role, "content": text}, at=at, speaker=speaker)


def ids(page):
    return [item.id for item in page.items]


def browsed(memory, room=2000, **arguments):
    return browse_memory.function(Scope(memory=memory, room=room), **arguments).lines


@pytest.fixture
def diary(memory):
    """A sitting of four messages on every third day from January to May, written newest first."""
    said = {}
    with memory.db.write():
        for day in reversed(range(0, 120, 3)):
            for turn, text in enumerate(["Hello!", "Hi.", f"On day {day} I weeded the allotment.", "Well done."]):
                at, role = START + timedelta(day), ("user", "assistant")[turn % 2]
                said[day, turn] = say(memory, text, at, role=role, session=f"s{day % 2}")
    return [said[key] for key in sorted(said)]


@pytest.mark.parametrize(
    "period",
    [
        {},
        {"since": date(2025, 1, 29), "until": date(2025, 4, 2)},
        {"since": "2025-03", "until": "March 2025"},
        {"until": START + timedelta(60), "speaker": "user"},
        {"since": "2025-02-10", "session": "s1", "speaker": "Assistant"},
    ],
)
def test_pages_hold_everything_once_in_order_and_agree_with_the_total(memory, diary, period):
    page = memory.browse(**period, limit=7)
    seen, total = ids(page), page.total
    while page.next:
        seen += ids(page := memory.browse(**period, limit=7, after=page.next))
    assert len(seen) == total == page.total > 7
    assert seen == [item for item in diary if item in seen]
    assert period or seen == diary


def test_a_day_includes_both_its_ends(memory):
    times = [datetime(2025, 2, 28, 23, 59), datetime(2025, 3, 1), datetime(2025, 3, 1, 23, 59), datetime(2025, 3, 2)]
    said = [say(memory, "Still up.", at) for at in times]
    assert ids(memory.browse(since="2025-03-01", until="2025-03-01")) == said[1:3]


def test_an_erasure_corrects_the_total_and_keeps_the_cursor(memory, diary):
    page = memory.browse(limit=3)
    memory.forget(diary[2])
    rest = memory.browse(after=page.next, limit=1000)
    assert ids(rest)[-100:] == diary[-100:]
    assert rest.total == len(memory.browse(limit=1000).items) < len(diary)
    memory.forget("s1")
    assert memory.browse().total == len(memory.browse(limit=1000).items) == memory.browse(session="s0").total


def test_tool_traffic_is_not_listed(memory):
    asked = say(memory, "Is it raining?")
    call = {"type": "tool_use", "id": "a", "name": "weather", "input": {}}
    say(memory, [call], role="assistant")
    say(memory, [{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "rain"}]}])
    answer = say(memory, [{"type": "text", "text": "It is."}], role="assistant")
    page = memory.browse()
    assert (ids(page), page.total) == ([asked, answer], 2)


def test_a_subject_is_a_whole_name_in_any_spelling_and_brings_its_facts(memory):
    first = say(memory, "Søren's boat leaks.")
    fact = memory.save("SOREN is my neighbour", valid_from=START + timedelta(1))
    last = say(memory, "我和Soren、陳小東吃飯。", START + timedelta(2))
    say(memory, "Sorensen rang about the sorens.")
    page = memory.browse(about="soren", limit=2)
    assert (ids(page), page.total) == ([first, fact.id], 3)
    assert ids(memory.browse(about="soren", after=page.next)) == ids(memory.browse(about="小东")) == [last]
    assert ids(memory.browse(about="Søren", speaker="user", until=START)) == [first]
    assert memory.browse(about='"*').total == 0


def test_a_speaker_goes_by_any_of_their_names(memory):
    said = say(memory, "I moved.", speaker="Tomás Reis")
    say(memory, "So did I.", speaker="Tom")
    assert ids(memory.browse(speaker="tomas")) == ids(memory.browse(speaker="Tomás Reis")) == [said]
    assert memory.browse(speaker="Nobody").total == 0


@pytest.mark.parametrize(
    "bad",
    [{"since": "soon"}, {"until": "2025-13-45"}, {"since": "2025", "until": "2024"}, {"limit": 0}, {"after": "x"}],
)
def test_bad_input_is_named(memory, bad):
    with pytest.raises(InputError):
        memory.browse(**bad)
    with pytest.raises(NotFoundError, match="nowhere"):
        memory.browse(session="nowhere")


def test_a_long_period_is_outlined_and_the_outline_is_paged(memory, diary):
    sittings = memory.outline(since="2025-02", until="2025-02")
    assert [(each.messages, len(each.highlights)) for each in sittings.items] == [(4, 1)] * 10
    seen, after = [], None
    while not seen or after:
        lines = browsed(memory, room=600, since="2025-01-01", after=after)
        assert "outline of 160 messages" in lines[0].text
        assert Scope(memory=memory).cost(joined(lines)) <= 600
        seen += [line.source for line in lines if line.source]
        after = lines[-1].text.partition("after=")[2]
    assert seen == diary[2::4]
    assert [line.source for line in browsed(memory, room=600) if line.source][-1] == diary[-2]


def test_the_tool_pages_within_its_room(memory):
    said = [say(memory, f"Parcel {number} came. " * 5) for number in range(30)]
    seen, after = [], None
    while not seen or after:
        lines = browsed(memory, room=500, since="2025-01-20", after=after)
        assert re.match(r"\d+ of 30 ", lines[0].text)
        seen += [line.source for line in lines if line.source]
        after = lines[-1].text.partition("after=")[2]
    assert seen == said


def test_the_tool_masks_secrets_and_shows_the_part_with_the_name(memory):
    say(memory, "What is the wifi password?", role="assistant")
    say(memory, "zq81-kkd7")
    say(memory, "We talked at length. " * 200 + "Jonas said his PIN is 4471.")
    assert "zq81" not in joined(browsed(memory))
    assert "Jonas said his PIN is [secret]" in joined(browsed(memory, about="Jonas"))
    assert "zq81" in memory.browse().items[1].text


@pytest.mark.parametrize("private", [False, True])
def test_the_last_conversation_is_the_one_before_this(memory, api, diary, private):
    api.script.extend([Say("Hello."), Say(calls=[("browse_memory", {"session": "last"})]), Say("Weeding.")])
    agent = Agent(memory, private=private)
    agent.run("Hi")
    agent.run("Go on")
    sent = text_in(api.requests[-1])
    assert "4 of 4" in sent
    assert diary[-2] in sent


def test_erasure_follows_what_was_browsed(memory, api):
    said = say(memory, "I owe Quillon a fortune.", session="old")
    api.script.extend([Say(calls=[("browse_memory", {"session": "old"})]), Say("Done.")])
    Agent(memory).run("Hello")
    assert "Quillon" in repr(memory.session().messages())
    memory.forget(said)
    assert "Quillon" not in repr(memory.session().messages())


def test_read_memory_reads_further_on_either_side(memory):
    said = [say(memory, f"Step {number}.") for number in range(40)]

    def read(room=2000, **reach):
        return read_memory.function(Scope(memory=memory, room=room), said[20], **reach).lines

    assert [line.source for line in read()] == said[18:23]
    assert [line.source for line in read(before=0, after=9)] == said[20:30]
    assert "more did not fit" in read(room=300, before=20)[-1].text


def test_the_command_lists_outlines_and_prints_json(memory, diary, cli):
    assert "day 0 I weeded" in cli("browse", "2025-01-20").stdout
    assert len(cli("browse").stdout.splitlines()) == 40
    page = json.loads(cli("browse", "--about", "allotment", "--limit", 2, "--json").stdout)
    assert ([item["id"] for item in page["items"]], page["total"]) == ([diary[2], diary[6]], 40)
    assert "not a date" in cli("browse", "--since", "whenever", code=1).stderr
    assert "day 117" in cli("chat", stdin="/browse\n").stdout


def test_the_page_and_the_api_list_it(memory, diary):
    memory.save("The allotment is <b>mine</b>")
    client = TestClient(create_app(memory, "token"), "http://127.0.0.1", headers={"Authorization": "Bearer token"})
    assert "4 messages in s1" in client.get("/ui/timeline").text
    assert "day 0 I weeded" in client.get("/ui/timeline?since=2025-01-20&until=2025-01-20").text
    assert "&lt;b&gt;mine" in client.get("/ui/timeline?about=allotment").text
    page = client.get("/browse", params={"about": "allotment", "since": "2025-05-17"}).json()
    assert [item["text"] for item in page["items"]] == ["On day 117 I weeded the allotment.", memory.facts()[0].text]
