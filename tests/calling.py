"""Making an agent call tools, through the real SDK and the scripted fake."""

from hitherto import Memory, ToolResult
from support.fake_anthropic import Say

SMALL_TALK = "Tell me something about the weather, gardens and the trains that run along the coast. " * 6


def echo(text: str) -> str:
    """Say it back."""
    return text


def chatter(agent, turns):
    for i in range(turns):
        agent.run(f"{SMALL_TALK} ({i})")


def results_of(api, agent, *calls):
    """One turn in which the model makes these calls at once."""
    api.script.append(Say(calls=list(calls)))
    return [event for event in agent.stream("OK") if isinstance(event, ToolResult)]


def result_of(api, agent, tool, /, **arguments):
    [result] = results_of(api, agent, (tool, arguments))
    return result


def configured(home, toml):
    """A store that is opened with this config.toml."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(toml, "utf-8")
    return Memory(home, one_shot=True)


def offered(body):
    return [tool["name"] for tool in body.get("tools", [])]


def yes(call):
    return True
