"""Running a user's cases against the configured model, each in a scratch store, and comparing two runs."""

import re
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError, model_validator

from hitherto.agent.events import Reply
from hitherto.agent.models.model import ModelError
from hitherto.library.agent import full_assistant
from hitherto.library.memory import Memory
from hitherto.memory.errors import BudgetError, InputError
from hitherto.memory.text import clip, one_line
from hitherto.settings import Settings, read_toml
from hitherto.tools.files import Folders
from hitherto.tools.registry import ToolResult
from hitherto.tools.validation_errors import faults_in

SHIPPED = Path(__file__).with_name("cases.toml")
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Several = Annotated[list[Words], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class CaseTurn(_Strict):
    say: Words
    restart: bool = False
    session: Words = "main"
    approve: Several = []
    tools: Several = []
    no_tools: Several = []
    answer: Several = []
    answer_any: Several = []
    answer_not: Several = []

    def faults(self, reply: str, results: Sequence[ToolResult]) -> Iterator[str]:
        worked, tried = {r.call.name for r in results if not r.is_error}, {r.call.name for r in results}
        yield from (f"{name} did not run" for name in self.tools if name not in worked)
        yield from (f"{name} was called" for name in self.no_tools if name in tried)
        yield from (f"the answer lacks {text!r}" for text in self.answer if not _has(reply, text))
        yield from (f"the answer has {text!r}" for text in self.answer_not if _has(reply, text))
        if self.answer_any and not any(_has(reply, text) for text in self.answer_any):
            yield f"the answer has none of {self.answer_any}"


class Case(_Strict):
    name: Words
    facts: dict[Words, Words] = {}
    files: dict[Words, str] = {}
    turn: list[CaseTurn]

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not any(t.tools or t.no_tools or t.answer or t.answer_any or t.answer_not for t in self.turn):
            raise ValueError(f"{self.name!r} expects nothing, so it could not fail")
        return self


class _CaseFile(_Strict):
    case: list[Case] = Field(min_length=1)


class Outcome(BaseModel):
    name: str
    passed: bool
    faults: list[str]
    steps: int
    cost: float | None


class Run(BaseModel):
    model: str
    pass_rate: float
    steps: int
    cost: float | None
    cases: list[Outcome]

    @classmethod
    def of(cls, model: str, cases: list[Outcome]) -> "Run":
        rate, steps = sum(case.passed for case in cases) / len(cases), sum(case.steps for case in cases)
        return cls(model=model, pass_rate=rate, steps=steps, cost=_total([case.cost for case in cases]), cases=cases)

    def newly(self, earlier: "Run", *, passed: bool) -> list[str]:
        """The cases that now pass, or now fail, and did the opposite before."""
        before = {case.name: case.passed for case in earlier.cases}
        return [case.name for case in self.cases if case.passed is passed and before.get(case.name) is (not passed)]


def read_cases(path: Path) -> list[Case]:
    try:
        cases = _CaseFile.model_validate(read_toml(path)).case
    except ValidationError as error:
        raise InputError(f"{path} is not a file of cases ({faults_in(error)}). Positions count from 0.") from None
    names = [case.name for case in cases]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"{path} has two cases called {twice!r}. Runs are compared by name, so rename one.")
    return cases


def read_run(path: Path) -> Run:
    try:
        return Run.model_validate_json(path.read_text("utf-8-sig"))
    except ValueError:
        raise InputError(f"{path} is not a saved run in UTF-8. Make one with `hitherto eval --save PATH`.") from None


def run_case(case: Case, settings: Settings) -> Outcome:
    """Run a case in a scratch store, with no access to the user's own store, folders, backups or Chroma server."""
    faults: list[str] = []
    replies: list[Reply] = []
    with tempfile.TemporaryDirectory(prefix="hitherto-eval-") as scratch:
        folder = Path(scratch, "files")
        apart: dict[str, object] = {"space": None, "spaces": {}, "notes": [], "chroma_url": None, "backup_folder": None}
        settings = settings.model_copy(update={"home": Path(scratch, "home"), "folders": [folder], **apart})
        _lay_out(case, settings)
        memory = Memory(settings=settings, one_shot=True)
        try:
            for number, turn in enumerate(case.turn, 1):
                if turn.restart:
                    memory.close()
                    memory = Memory(settings=settings, one_shot=True)
                reply, results = _take(turn, memory)
                replies.append(reply)
                if found := list(turn.faults(reply.text, results)):
                    faults.append(f"turn {number}: {'; '.join(found)}. It said: {clip(one_line(reply.text), 120)}")
        except (ModelError, BudgetError) as error:
            faults.append(f"turn {len(replies) + 1}: {error}")
        finally:
            memory.close()
    steps, cost = sum(reply.steps for reply in replies), _total([reply.cost for reply in replies])
    return Outcome(name=case.name, passed=not faults, faults=faults, steps=steps, cost=cost)


def _lay_out(case: Case, settings: Settings) -> None:
    settings.folders[0].mkdir()
    for name, text in case.files.items():
        path = Folders(settings.folders, private=[]).resolve(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    with Memory(settings=settings, one_shot=True) as memory:
        for key, text in case.facts.items():
            memory.save(text, key=key)


def _take(turn: CaseTurn, memory: Memory) -> tuple[Reply, list[ToolResult]]:
    agent = full_assistant(memory, session=turn.session, approve=lambda call: call.name in turn.approve)
    if unknown := {*turn.tools, *turn.no_tools, *turn.approve} - agent.tools.keys():
        raise InputError(f"A case names {min(unknown)}, but there is no such tool.")
    *events, reply = agent.stream(turn.say)
    assert isinstance(reply, Reply)
    return reply, [event for event in events if isinstance(event, ToolResult)]


def _has(reply: str, expected: str) -> bool:
    """Whether an answer contains a text, ignoring case, width, spacing, apostrophe style and commas in numbers."""

    def plain(text: str) -> str:
        return re.sub(r"(?<=\d),(?=\d{3})", "", one_line(unicodedata.normalize("NFKC", text).casefold())).replace(
            "’", "'"
        )

    return plain(expected) in plain(reply)


def _total(costs: Sequence[float | None]) -> float | None:
    return None if None in costs else sum(filter(None, costs))
