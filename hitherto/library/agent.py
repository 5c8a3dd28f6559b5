"""The public `Agent`: the loop, with whatever the caller leaves out taken from the user's settings."""

import logging
import re
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from datetime import datetime
from functools import cache

from hitherto.agent import context, delegation, prompt, reflection
from hitherto.agent.config import AgentConfig
from hitherto.agent.events import Event
from hitherto.agent.limits import Limits
from hitherto.agent.loop import Loop
from hitherto.agent.models.chat_completions import PREFIX
from hitherto.agent.models.model import Model
from hitherto.agent.report.editor import Report, write_report
from hitherto.agent.turn import Extensions
from hitherto.library.memory import Memory
from hitherto.library.model_learning import ModelLearning
from hitherto.library.providers import connect, digest_model_for, require_model
from hitherto.memory import Session
from hitherto.memory.errors import InputError
from hitherto.memory.media.attachments import Given
from hitherto.memory.secrets import masking
from hitherto.memory.text import checked
from hitherto.tools.calculator import calculator
from hitherto.tools.files import Folders, file_tools
from hitherto.tools.mcp_client import mcp_tools
from hitherto.tools.memory_tools import MEMORY_TOOLS
from hitherto.tools.permissions import Approve, Permissions
from hitherto.tools.planning import update_plan
from hitherto.tools.registry import Tool
from hitherto.tools.stop import Stop
from hitherto.tools.todo_tools import TODO_TOOLS
from hitherto.tools.toolbox import Toolbox
from hitherto.tools.weather import weather_tool

NOT_PRIVATE = (
    "Nothing was stored or sent. /private works only in the chat and the web page. "
    'Elsewhere, use --private, or "private": true over HTTP, or private=True in Python.'
)
KEY_REFUSED = (
    "That looks like an API key, so it was neither stored nor sent. To connect a model, run `hitherto setup`, or put "
    "ANTHROPIC_API_KEY=... or "
    "OPENAI_API_KEY=... in {} and start hitherto again. To remember the key all the same, use `hitherto save`."
)
# Also as a Japanese keyboard types it, or with no space after it. /private/tmp is a folder.
GOING_PRIVATE = re.compile(r"\s*[/／]private(?![a-z0-9/]|[_.-][a-z0-9])[\s:,.：，。]*", re.IGNORECASE)
logger = logging.getLogger(__name__)


class Agent(Loop):
    """An assistant on one session of a memory. It has the memory tools and `tools`, unless `only` narrows them."""

    memory: Memory

    def __init__(
        self,
        memory: Memory,
        *,
        session: str | Session = "main",
        budget: int | None = None,
        tools: Iterable[Callable[..., object]] = (),
        only: Collection[str] | None = None,
        model: str | Model | None = None,
        instructions: str | None = None,
        approve: Approve | None = None,
        max_steps: int | None = None,
        reflect: bool | None = None,
        private: bool = False,
        learn: bool = False,
        web_search: bool | None = None,
    ) -> None:
        """A `private` one can read the memory and writes nothing to the disk. Its conversation ends with it.

        With `learn`, the digest model reads each sitting in the background once it is over.
        With `web_search`, Claude can search and open links. If it is False, the model says how to turn that on.
        """
        if not isinstance(session, Session):
            session = memory.session(session, private=private)
        elif private and not session.private:
            raise InputError("That session is on the record. Give a name instead, or a private one.")
        only = None if only is None else frozenset(only)
        permissions = Permissions(approve=approve, rules=memory.settings.tools, only=only, private=session.private)
        toolbox = Toolbox([*MEMORY_TOOLS, *tools], permissions)
        if unknown := sorted((only or set()) - toolbox.tools.keys()):
            raise InputError(f"There is no tool {unknown[0]}. The tools are: {', '.join(toolbox.tools)}.")
        config = config_for(
            memory,
            toolbox,
            budget=budget,
            model=model,
            instructions=instructions,
            max_steps=max_steps,
            private=session.private,
            web_search=web_search if only is None else None,
        )
        critic = reflection.critic if (memory.settings.reflect if reflect is None else reflect) else None
        super().__init__(memory, session, config, Extensions(context.attach_memories, critic))
        self._session_id = session.id
        if learn and not session.private:
            ModelLearning(memory, memory.settings, config.digest_model).start()

    def stream(
        self,
        text: str,
        *,
        at: datetime | None = None,
        stop: Stop | None = None,
        files: Iterable[Given] = (),
        typed: int | None = None,
        replaces: str | None = None,
    ) -> Generator[Event, None, None]:
        """Take one turn, yielding what happens. A message that the user cannot mean to have stored is refused."""
        text = checked(text, "message")
        if not self.session.private and GOING_PRIVATE.match(text):
            raise InputError(NOT_PRIVATE)
        if masking.is_model_key(text, alone=self.model is not None):
            raise InputError(KEY_REFUSED.format(self.memory.settings.home / ".env"))
        self._follow_renaming()
        try:
            yield from super().stream(text, at=at, stop=stop, files=files, typed=typed, replaces=replaces)
        finally:
            self._session_id = self._session_id or self.session.id

    def retry(self, *, stop: Stop | None = None) -> Generator[Event, None, None]:
        """Answer the last question again, in place of the answer that it had."""
        self._follow_renaming()
        yield from super().retry(stop=stop)

    def _follow_renaming(self) -> None:
        """Switch to the session's new name if an erasure renamed it, so that the erased name is not stored again."""
        name = self._session_id and self.memory.views.conversations.name_of(self._session_id)
        if name and name != self.session.name:
            super().__init__(self.memory, self.memory.session(name), self._config, self._extensions)
        self._session_id = self.session.id

    @property
    def tools(self) -> Mapping[str, Tool]:
        """All its tools by name, denied ones included."""
        return self._config.toolbox.tools

    def as_tool(self, name: str, description: str) -> Tool:
        """This agent as a tool for another, under that one's permissions and its limits of time and cost."""
        return delegation.as_tool(self._config, self._extensions, name, description)


def full_assistant(
    memory: Memory,
    *,
    session: str | Session = "main",
    approve: Approve | None = None,
    only: Collection[str] | None = None,
    model: str | None = None,
    learn: bool = False,
) -> Agent:
    """The assistant of the chat, with every built-in and MCP tool. It is cheap to make, in any thread."""
    settings = memory.settings
    tools = [
        *file_tools(Folders(settings.readable, private=[memory.path, *settings.private_paths])),
        calculator,
        weather_tool(settings.weather_url, settings.geocoding_url),
        *TODO_TOOLS,
        update_plan,
    ]
    helper = config_for(memory, Toolbox([], Permissions()), model=model)
    tools += delegation.specialists(helper, Extensions(context.attach_memories), [*MEMORY_TOOLS, *tools])
    tools += mcp_tools(settings.mcp)
    for name in settings.tools.keys() - {each.name for each in (*MEMORY_TOOLS, *tools)}:
        _warn_of_idle_rule(name)
    return Agent(
        memory,
        session=session,
        tools=tools,
        only=only,
        model=model,
        approve=approve,
        learn=learn,
        web_search=settings.web_search,
    )


def daily_report(memory: Memory, account: str = "", *, morning: bool = False) -> Report:
    settings = memory.settings
    require_model(settings)
    toolbox = Toolbox([weather_tool(settings.weather_url, settings.geocoding_url)], Permissions(rules=settings.tools))
    return write_report(memory, config_for(memory, toolbox), account, morning=morning)


def config_for(
    memory: Memory,
    toolbox: Toolbox,
    *,
    budget: int | None = None,
    model: str | Model | None = None,
    instructions: str | None = None,
    max_steps: int | None = None,
    private: bool = False,
    web_search: bool | None = None,
) -> AgentConfig:
    settings, chosen = memory.settings, model or memory.settings.model
    is_claude = not (chosen if isinstance(chosen, str) else chosen.name).startswith(PREFIX)
    web = (
        ""
        if web_search is None
        else prompt.NO_WEB
        if not is_claude
        else prompt.WEB_ON
        if web_search
        else prompt.WEB_OFF
    )
    return AgentConfig(
        web=bool(web_search) and is_claude,
        system=prompt.system_prompt(instructions or settings.instructions, private=private, web=web),
        toolbox=toolbox,
        model=connect(chosen, settings) if isinstance(chosen, str) else chosen,
        digest_model=connect(digest_model_for(chosen, settings), settings) if isinstance(chosen, str) else chosen,
        budget=settings.budget if budget is None else budget,
        limits=Limits(max_steps or settings.max_steps, settings.max_seconds, settings.max_cost),
    )


@cache
def _warn_of_idle_rule(name: str) -> None:
    """Warn of a rule that names no tool. A typo could leave a tool allowed that the user believes is denied."""
    logger.warning("The settings have a rule for %s, but there is no such tool.", name)
