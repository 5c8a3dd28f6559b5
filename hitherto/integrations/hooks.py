"""A coding agent's events: what is stored of each, and what the agent is told."""

from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict

from hitherto.library.memory import Memory
from hitherto.memory import Capture, Project
from hitherto.memory.errors import EmbedderError
from hitherto.memory.text import encodable

START, PROMPTS, ANSWERS = "SessionStart", ("UserPromptSubmit", "BeforeAgent"), ("Stop", "AfterAgent")
# What the importers call each client. The same conversation then has the same id by either way in.
_PRODUCTS = {"claude-code": "code", "codex": "codex", "gemini": "gemini"}


class Event(BaseModel):
    """The fields that hitherto reads, from any of the clients."""

    model_config = ConfigDict(hide_input_in_errors=True, coerce_numbers_to_str=True)

    hook_event_name: str
    cwd: str
    session_id: str | None = None
    prompt: str | None = None
    source: str | None = None
    last_assistant_message: str | None = None
    prompt_response: str | None = None
    agent_id: str | None = None  # only inside a sub-agent
    turn_id: str | None = None  # only from Codex

    @property
    def client(self) -> str:
        return "gemini" if self.hook_event_name.endswith("Agent") else "codex" if self.turn_id else "claude-code"


class Call(BaseModel):
    model_config = ConfigDict(hide_input_in_errors=True)

    event: Event
    client: str | None = None
    personal: bool = False
    started_in: str | None = None  # the folder in which the client was started


def answer(memory: Memory, call: Call) -> dict[str, Any]:
    """What the hook prints."""
    event, name = call.event, call.event.hook_event_name
    if event.agent_id or name not in (START, *PROMPTS, *ANSWERS):
        return {}
    project = Project.of(event.cwd)
    product = _PRODUCTS.get(call.client or "") or _PRODUCTS[event.client]
    capture, reach = memory.capture(product, event.session_id or "", project), project.reach(personal=call.personal)
    stores = event.session_id and not any(map(memory.projects.is_excluded, filter(None, (event.cwd, call.started_in))))
    told = ""
    if name == START:
        told = memory.project_contexts.at_start(reach, capture.session)
    elif name in ANSWERS:
        if stores:
            capture.add("assistant", event.last_assistant_message or event.prompt_response or "")
    elif event.source in (None, "user", "sdk") and (text := Capture.typed(event.prompt or "")):
        own = capture.add("user", text) if stores else None
        wait = 0.05 if memory.worker.running else 1  # a server has embedded what came before
        with suppress(EmbedderError):
            told = memory.project_contexts.with_prompt(text, reach, capture.session, own, wait=wait)
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": encodable(told)}} if told else {}
