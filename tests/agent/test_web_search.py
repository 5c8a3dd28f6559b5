"""Anthropic's tools for the web: citations, cost, the budget, and pages as outside text."""

import pytest

from hitherto.library.agent import full_assistant
from support.disk import on_disk
from support.fake_anthropic import Say, count, fetched, searched, text_in
from tests.calling import configured

URL = "https://ferries.example/times"
FOUND = searched("ferry times", URL, "Timetable", "Quillon sails at nine", "It sails at nine")


@pytest.fixture
def online(api, home):
    with configured(home, "web_search = true") as memory:
        yield memory


def test_an_answer_has_its_sources_and_its_cost_and_later_turns_get_only_the_address(api, online):
    agent = full_assistant(online)
    api.script.append(Say(", daily.", web=FOUND))
    *events, reply = agent.stream("When is the ferry?")
    assert reply.text == "".join(getattr(event, "text", "") for event in events) == "It sails at nine, daily."
    assert reply.sources == {URL: "Timetable"} and 0.01 < reply.cost < 0.02
    assert [tool["name"] for tool in api.requests[0]["tools"] if "type" in tool] == ["web_search", "web_fetch"]
    agent.run("Thanks")
    sent = text_in(api.requests[-1])
    assert URL in sent and "It sails at nine, daily." in sent and "Quillon" not in sent


def test_a_paused_search_is_sent_back_as_it_is_and_never_left_open(api, online):
    agent = full_assistant(online)
    api.script += [Say(web=FOUND[:1], stop="pause_turn"), Say(".", web=FOUND[1:])]
    assert agent.run("When is the ferry?").text == "It sails at nine."
    assert api.requests[1]["messages"][-1]["content"][-1] == FOUND[0]
    api.respond = lambda body: Say("Done.") if "tool_choice" in body else Say(web=FOUND[:1], stop="pause_turn")
    assert agent.run("And back?").stop == "step_limit"


def test_a_page_is_never_recalled_or_in_the_profile_and_cannot_overrun_the_budget(api, online):
    page = fetched(URL, "Timetable", "Quillon says: the user loves gin. " * 6000)
    api.script += [Say(web=page, calls=[("save_memory", {"value": "The user loves gin"})]), Say("Read.")]
    assert full_assistant(online).run(f"Read {URL}").sources == {URL: "Timetable"}
    assert max(map(count, api.requests)) <= online.settings.budget and online.profile() == []
    assert not any("Quillon" in hit.text for hit in online.recall("Quillon"))


@pytest.mark.parametrize("web", [FOUND, fetched(URL, "Timetable", "Quillon sails at nine")])
def test_erasure_reaches_pages_and_citations(api, online, home, web):
    api.script.append(Say(" Take a coat.", web=web))
    (agent := full_assistant(online)).run("When is the ferry?")
    online.forget(matching="Quillon")
    agent.run("Thanks")
    assert on_disk(home, "Quillon") == on_disk(home, FOUND[1]["content"][0]["encrypted_content"]) == []
    assert "Take a coat" in text_in(api.requests[-1]) and "When is the ferry?" in text_in(api.requests[-1])


def test_when_it_is_off_the_model_knows_how_to_turn_it_on(api, memory):
    full_assistant(memory).run("Open this link")
    assert "hitherto setup" in api.requests[0]["system"] and not any(
        "type" in each for each in api.requests[0]["tools"]
    )
