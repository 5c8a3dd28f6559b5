"""The public `Agent`: the loop, with whatever the caller leaves out taken from the user's settings."""

from collections.abc import Callable, Iterable

from hitherto.agent import loop
from hitherto.agent.models.model import Model
from hitherto.library import Memory
from hitherto.providers import connect, digest_model_for
from hitherto.tools.toolbox import Approve


class Agent(loop.Agent):
    """An assistant on one session of a memory. It always has the memory tools."""

    def __init__(
        self,
        memory: Memory,
        *,
        session: str = "main",
        budget: int | None = None,
        tools: Iterable[Callable[..., object]] = (),
        model: str | Model | None = None,
        instructions: str | None = None,
        approve: Approve | None = None,
        max_steps: int | None = None,
    ) -> None:
        settings = memory.settings
        chosen = model or settings.model
        super().__init__(
            memory,
            model=connect(chosen, settings) if isinstance(chosen, str) else chosen,
            digest_model=connect(digest_model_for(chosen, settings), settings) if isinstance(chosen, str) else chosen,
            session=session,
            budget=settings.budget if budget is None else budget,
            tools=tools,
            instructions=instructions or settings.instructions,
            approve=approve,
            max_steps=max_steps or settings.max_steps,
        )
