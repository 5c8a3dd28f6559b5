"""The loop: build the window, ask the model, log its reply, run the tools, log their results, repeat."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from itertools import count

from hitherto.agent import budget, context, offline, prompt, turn_files, web_search
from hitherto.agent.config import AgentConfig
from hitherto.agent.events import Event, Notice, Reply, Text
from hitherto.agent.ledger import Ledger
from hitherto.agent.model_calls import ask
from hitherto.agent.models import context_size
from hitherto.agent.models.model import BlindError, Model, Request, Response, StaleThinkingError, TooLongError
from hitherto.agent.turn import ErasedError, Extensions, OutdatedError, Turn
from hitherto.memory import Compaction, Prefix, Session, Window, question, take_back
from hitherto.memory.errors import HithertoError, NotFoundError
from hitherto.memory.media.attachments import Attachment, Given, read_all
from hitherto.memory.messages import Message, blocks_of, joined, uses_web, web_sources, words_of
from hitherto.memory.store import Memory
from hitherto.memory.text import checked, encodable
from hitherto.tools.registry import ToolCall, ToolResult
from hitherto.tools.stop import Stop, Stopped

CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
CROWDED = (
    "The prompt has no room for {} of the pinned facts, which can only be recalled. Unpin some, or raise the budget."
)
WITHDRAWN = "This turn stays in the log, and will not be sent again. Say it in other words, or try another model."
TURN_ERASED = "The message that began this turn was erased, so the turn ends here."
CUT = (
    "The model server counted only {:,} tokens of a longer request, so it is probably cutting the prompt. "
    "Raise its context size (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower HITHERTO_BUDGET."
)
OVER = "This model counts more tokens than expected: {:,}, against a budget of {:,}. Later requests allow for that."
SHORTENED = (
    "Your message is longer than the window, so the model gets its start and end, and can read the rest in parts. "
    "All of it is stored. To send it whole, raise the budget."
)
EXPLANATIONS = {
    "max_tokens": "The reply reached its length limit and was cut short.",
    "model_context_window_exceeded": "The reply filled the model's context and was cut short.",
    "refusal": "The model declined to answer.",
    "step_limit": "The turn reached its limit of steps.",
    "time_limit": "The turn reached its limit of time.",
    "cost_limit": "The turn reached its limit of cost.",
    "repetition": "The model kept repeating a call, and was told to answer.",
}


class Loop:
    def __init__(
        self,
        memory: Memory,
        session: Session,
        config: AgentConfig,
        extensions: Extensions,
        *,
        parent: Turn | None = None,
    ) -> None:
        self.memory, self.session, self.model = memory, session, config.model
        self._config, self._extensions, self._parent, self._stop = config, extensions, parent, Stop()
        tools = [*config.toolbox.definitions, *(web_search.definitions(config.budget) if config.web else ())]
        prefix = Prefix(config.model.name if config.model else "none", encodable(config.system), tools)
        self._prompter = session.journal.prompter(
            config.budget, prefix, memory.semantic.embedder, profile_only=config.backstage
        )
        memory.start()

    def run(self, text: str, *, at: datetime | None = None, files: Iterable[Given] = ()) -> Reply:
        """Take one turn and return its reply."""
        *_, reply = self.stream(text, at=at, files=files)
        assert isinstance(reply, Reply)
        return reply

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
        """Take one turn, yielding what happens. `at` dates it, for a conversation that is replayed.

        `files` are the paths of PDFs, pictures or texts. If one cannot be read, this raises, and `text` is kept.
        If only its first characters were `typed` by the user, the rest can never become an instruction.
        It `replaces` the turn with that id and all later ones, and takes over that turn's files.
        Closing the generator stops the turn, and so does `stop()` from another thread.
        """
        text, given = checked(text, "message"), list(files or ())

        def begin() -> Turn:
            with self.session.journal.transaction():
                if replaces:
                    stored = self.session.journal.files
                    old = [file for file in stored.given_with(take_back(self.session, replaces).id) if file.media_type]
                    given[:0] = [Attachment.of(file.name, stored.data(file.id)) for file in old]
                return self._turn(self._log_question(text, at, typed), text, at)

        yield from self._take(begin, stop, given)

    def retry(self, *, stop: Stop | None = None) -> Generator[Event, None, None]:
        """Answer the last question again, in place of the answer that it had. It is stored and sent only once."""
        last = question(self.session)
        if [m.id for m in self._prompter.verbatim() if m.starts_turn][-1:] != [last.id]:
            # It was folded, or undone turns lie between it and its new answer. So it is asked anew.
            yield from self.stream(last.text, stop=stop, typed=last.typed, replaces=last.id)
            return

        def begin() -> Turn:
            asked = take_back(self.session, last.id, keep_question=True)
            return self._turn(asked.id, asked.text, None)

        yield from self._take(begin, stop, ())

    def undo(self) -> Message:
        """Take the last turn back, and return its question. It is no longer sent, recalled or learned from."""
        with self.session.turn():
            return take_back(self.session)

    def _take(self, begin: Callable[[], Turn], stop: Stop | None, files: Iterable[Given]) -> Iterator[Event]:
        with self.session.turn():
            self._stop = self._parent.stop if self._parent else stop or Stop()
            turn = begin()
            try:
                budget.fit(turn)
                yield from turn_files.attach(turn, read_all(files))
                reply = yield from self._answer(turn)
            except ErasedError:
                yield Notice(TURN_ERASED, retracts=True)
                done = "\n".join(result.text for result in turn.results[-1:] if result.call.name == "forget_memory")
                reply = Reply(done, "erased", turn.id, turn.step, turn.ledger.cost)
                if done:
                    yield Text(done)
            except Exception as error:
                turn.log_end("failed", str(error) if isinstance(error, HithertoError) else type(error).__name__)
                raise
            except BaseException as interruption:
                turn.stop.set()
                shown = turn.shown
                turn.log_end("stopped")
                if self._parent or not isinstance(interruption, Stopped):
                    raise
                reply = Reply(shown, "stopped", turn.id, turn.step, turn.ledger.cost)
        yield reply

    def stop(self) -> None:
        """End the turn that is running, sub-agents included. Any thread may call this."""
        self._stop.set()

    def compact(self) -> Compaction:
        """Fold the older turns now, without waiting for the budget to fill."""
        with self.session.turn():
            ledger = Ledger(self.session, turn="")
            return self._prompter.compact(self._config.summarizer(ledger), last_turn_only=True)

    def _answer(self, turn: Turn) -> Generator[Event, None, Reply]:
        if self.model is None:
            found = (yield from context.offer_for(turn)).found
            lines = offline.answer(turn.text, found, private=self.session.private)
            answer = joined(lines)
            turn.log("assistant", answer, searchable=False, copies=[line for line in lines if line.source])
            turn.answered = True
            yield Text(answer)
            return Reply(answer, "offline", turn.id)
        turn.room = min(self._prompter.room() // 4, 4000)
        if left_out := self._prompter.refresh():
            yield Notice(CROWDED.format(left_out))
        web_search.drop_pages(turn)
        if news := self._prompter.news():
            turn.attach(news)
        yield from self._extensions.brief(turn)
        return (yield from _steps(self.model, turn, self._extensions))

    def _log_question(self, text: str, at: datetime | None, typed: int | None) -> str:
        backstage = self._config.backstage
        return self.session.journal.append(
            {"role": "user", "content": text},
            at=at,
            origin="assistant" if backstage else "user",
            dateline=prompt.dateline((at or datetime.now()).astimezone()),
            kind="backstage" if backstage else "said",
            typed=typed,
        )

    def _turn(self, message: str, text: str, at: datetime | None) -> Turn:
        session = self.session
        ledger = replace(self._parent.ledger, session=session) if self._parent else Ledger(session, message, self._stop)
        return Turn(
            memory=self.memory,
            session=session.name,
            source=ledger.turn,
            at=at,
            cost=self._prompter.cost,
            stop=self._stop,
            read_at=self.memory.generation,
            id=message,
            text=text,
            config=self._config,
            prompter=self._prompter,
            ledger=ledger,
        )


def _steps(model: Model, turn: Turn, extensions: Extensions) -> Generator[Event, None, Reply]:
    config, said, aside = turn.config, "", ""
    sources: dict[str, str] = {}
    for step in count(1):
        turn.step = step
        limit = config.limits.reached(step, turn.ledger, turn.results)
        if limit and step > 1:
            web_search.drop_paused(turn)
            turn.tell_model(prompt.FINISH)
        response = yield from _ask(model, turn, final=bool(limit))
        if response.stop == "schema_enforcement_failed":
            yield Notice("The model's reply was malformed and was discarded.", retracts=True)
            response, turn.shown = replace(response, content=[]), ""
        said += encodable(words_of(response.content))
        objection = (
            extensions.review(turn, said) if extensions.review and response.stop == "end_turn" and not limit else None
        )
        try:
            content = turn.log_reply(
                response, with_calls=not limit and response.stop != "refusal", searchable=not objection
            )
        except OutdatedError:
            yield Notice("Something in this conversation was erased meanwhile. Answering without it.", retracts=True)
            said = aside = ""
            continue
        sources |= web_sources(content)
        if calls := [ToolCall(b["id"], b["name"], b["input"]) for b in blocks_of(content, "tool_use")]:
            yield from _use_tools(calls, response, turn)
            said, aside = "", said if said.strip() else aside
        elif objection:
            yield Notice("The answer did not pass its check. Revising it.", retracts=True)
            turn.tell_model(objection)
            said, turn.revisions = "", turn.revisions + 1
        elif limit or response.stop not in ("pause_turn", "schema_enforcement_failed"):
            break
        elif content and not uses_web(content):  # a paused search goes on when it is sent back as it is
            turn.tell_model(prompt.CONTINUE)
    stop = limit if limit and step > 1 and response.stop != "refusal" else response.stop
    if stop == "end_turn" and not said.strip():
        said = aside  # it answered beside its last calls
    if stop == "refusal":
        turn.prompter.withdraw(turn.id)
        turn.log_end("refused", response.detail)
        turn.ledger.warnings.append(" ".join(filter(None, (EXPLANATIONS[stop], response.detail, WITHDRAWN))))
    elif stop in EXPLANATIONS or not said.strip():
        turn.ledger.warnings.append(EXPLANATIONS.get(stop, "The model had nothing to add."))
        if stop in CUT_SHORT or not (said.strip() or turn.results):
            turn.log_end("failed", turn.ledger.warnings[-1])
    for asked in turn.follow_ups if said.strip() and stop != "refusal" else ():
        with suppress(NotFoundError):
            turn.memory.todos.complete(asked)
    turn.answered = True
    yield from turn.ledger.notices()
    return Reply(said, stop, turn.id, step, turn.ledger.cost, sources)


def _ask(model: Model, turn: Turn, *, final: bool) -> Generator[Event, None, Response]:
    """Ask the model. If it rejects the request for a reason that can be fixed, fix that and try once more."""
    mended: set[type] = set()
    while True:
        generation = turn.memory.generation
        view = yield from context.fitting_window(turn)
        if turn.read_web and view.messages[-1]["role"] == "assistant" and not uses_web(view.messages[-1]["content"]):
            turn.tell_model(prompt.CONTINUE)  # a compaction has dropped the search that was paused
            continue
        if turn.sent is None and view.frame.cuts.get(turn.id, len(turn.text)) < len(turn.text):
            yield Notice(SHORTENED)
        turn.sent = (generation, view)
        request = Request(
            system=view.system, tools=view.tools, messages=view.messages, final=final, cache_for=turn.cache_for
        )
        about = {"kind": "model", "frame": view.frame.seq, "through": view.through, "budget": turn.config.budget}
        try:
            response = yield from _shown(ask(model, request, turn.ledger, checksum=view.checksum, **about), turn)
        except (TooLongError, StaleThinkingError, BlindError) as error:
            if type(error) in mended:
                raise
            mended.add(type(error))
            if isinstance(error, TooLongError):
                budget.fit(turn)
                yield turn.compact(depth=0.5)
            elif isinstance(error, BlindError):
                turn.prompter.drop_pictures(view)
                yield Notice(turn_files.BLIND.format(model.name))
            else:
                turn.prompter.refresh(force=True)
        else:
            if not uses_web(response.content):  # then the count covers several passes, and the pages
                _check_count(model, turn, view, response.usage.input_tokens)
            return response


def _shown(events: Generator[Event, None, Response], turn: Turn) -> Generator[Event, None, Response]:
    """Pass on a reply's events, and remember its text so that it can be logged if the reply breaks off."""
    text = ""
    with closing(events):
        while True:
            try:
                event = next(events)
            except StopIteration as done:
                response: Response = done.value
                return response
            text = text + event.text if isinstance(event, Text) else ""
            turn.shown = text or turn.shown
            yield event


def _check_count(model: Model, turn: Turn, view: Window, counted: int) -> None:
    ledger, most = turn.ledger, turn.config.budget
    if not turn.prompter.observe(view, counted):
        context_size.learn_from_cut(model, counted)
        ledger.warn_once(f"count:{most}", CUT.format(counted))
    elif counted > most:
        ledger.warn_once(f"over:{most}", OVER.format(counted, most))


def _use_tools(calls: list[ToolCall], response: Response, turn: Turn) -> Iterator[Event]:
    yield from calls
    unrun = [ToolResult(call, prompt.CUT_OFF, True) for call in calls if response.stop in CUT_SHORT]
    for result in unrun or turn.config.toolbox.run(calls, turn):
        turn.log_result(result, response.request_id)
        yield result
