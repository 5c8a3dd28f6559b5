"""The prompt cache: how long it is asked to last, what that costs, and what is dropped once it has expired."""

from datetime import datetime, timedelta

import pytest

from hitherto import Agent
from support.fake_anthropic import text_in

START = datetime(2025, 3, 1, 9)


def talk(api, agent, minutes, text="Thanks"):
    for minute in minutes:
        api.cache.clock = (at := START + timedelta(minutes=minute)).timestamp
        reply = agent.run(text, at=at)
    return reply


@pytest.mark.parametrize(("pause", "ttl"), [(1, None), (12, "1h"), (300, None)])
def test_an_hour_is_paid_for_only_by_someone_who_pauses_for_minutes(api, memory, pause, ttl):
    talk(api, Agent(memory), range(0, 6 * pause, pause))
    assert api.requests[-1]["cache_control"].get("ttl") == ttl


def test_an_hours_cache_is_priced_as_such_and_read_after_a_pause(api, memory):
    agent = Agent(memory)
    written, read = talk(api, agent, [0, 12, 24, 36]), talk(api, agent, [48])
    [first], [second] = (memory.views.usage.steps(reply.turn).values() for reply in (written, read))
    assert first.cost == pytest.approx((first.input_tokens * 2 * 2 + first.output_tokens * 10) / 1e6)
    assert second.cache_read_tokens == first.input_tokens


def test_old_recalled_lines_go_once_the_cache_has_expired_and_the_turns_stay(api, memory):
    said = memory.session("old").append({"role": "user", "content": "The spare key is in the blue vase."}, at=START)
    agent, question = Agent(memory), "Where is the spare key?"
    talk(api, agent, [600], question)
    talk(api, agent, [610])
    assert f"[{said}] user" in text_in(api.requests[-1])
    talk(api, agent, [900])
    assert f"[{said}] user" not in text_in(api.requests[-1]) and question in str(api.requests[-1]["messages"])
    talk(api, agent, [901], question)
    assert f"[{said}] user" in text_in(api.requests[-1])
