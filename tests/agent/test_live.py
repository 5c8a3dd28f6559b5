"""A real model drives the assistant. `make test-live` runs this against the endpoint that your environment names."""

import os

import pytest

from hitherto import Agent, Memory, ToolResult

pytestmark = pytest.mark.live
GIVEN = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("HITHERTO_", "ANTHROPIC_", "OPENAI_")) and name != "HITHERTO_HOME" and "CHROMA" not in name
}


@pytest.fixture(autouse=True)
def endpoint(home, monkeypatch):
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name)
    for name, value in GIVEN.items():
        monkeypatch.setenv(name, value)


def turn(home, text, **options):
    """One turn, in a store that is opened for it alone."""
    with Memory(home) as memory:
        agent = Agent(memory, budget=4000, max_steps=3, **options)
        assert agent.model, "Set ANTHROPIC_API_KEY, or HITHERTO_MODEL=openai:NAME and OPENAI_BASE_URL."
        *events, reply = agent.stream(text)
    results = [event for event in events if isinstance(event, ToolResult)]
    print(f"\n> {text}", *(f"  {r.call.name}({r.call.arguments}) -> {r.text}" for r in results), reply, sep="\n")
    return reply, results


def test_a_fact_is_known_after_a_restart_in_another_session(home):
    turn(home, "Please remember that my cat is called Miso.")
    reply, _ = turn(home, "What is my cat called?", session="later")
    assert "Miso" in reply.text


def test_a_tools_result_reaches_the_answer(home):
    def get_locker_code(owner: str) -> str:
        """Get the code of a person's locker."""
        return f"The code of {owner}'s locker is 7294."

    reply, results = turn(home, "Use get_locker_code to get the code of Ana's locker.", tools=[get_locker_code])
    assert any(result.call.name == "get_locker_code" and not result.is_error for result in results)
    assert "7294" in reply.text
