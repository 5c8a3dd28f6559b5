"""Getting in touch: a running server sends reminders, follow-up questions and the morning report through Apprise."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta

from hitherto.library.agent import daily_report
from hitherto.library.memory import Memory
from hitherto.library.providers import require_model
from hitherto.memory import MORNING, Job, Todo, Worker, is_chinese, masked, sound_sensitive
from hitherto.memory.errors import BusyError, EmbedderError, HithertoError, InputError
from hitherto.memory.storage.home import lock
from hitherto.settings import Settings

NEUTRAL = "A private reminder is due. Open hitherto to read it.", "有一条私人提醒到期了，请打开 hitherto 查看。"
NEUTRAL_QUESTION = (
    "hitherto has a question for you. Open the chat to read it.",
    "hitherto 有个问题想问你，请打开聊天查看。",
)
_EVERY = 10  # seconds
_STILL_MORNING = timedelta(hours=6)  # after `report_at`. A server that starts later sends no report that day
_REPORT_SENT = "report-sent"  # a file with the day
logger = logging.getLogger(__name__)


class Channels:
    """The user's addresses. They hold tokens, so no message quotes one."""

    def __init__(self, settings: Settings) -> None:
        from apprise import Apprise

        self._each = [Apprise() for _ in settings.notify]
        for number, (channel, address) in enumerate(zip(self._each, settings.notify, strict=True), 1):
            if not channel.add(address.get_secret_value()):
                raise InputError(
                    f"Address {number} of `notify` is not one that Apprise knows, such as ntfys://HOST/TOPIC."
                )
        self._title = " · ".join(filter(None, ("hitherto", settings.space)))
        self._failing: set[int] = set()

    def send(self, text: str) -> None:
        """It counts as sent once any address has it, since another try would repeat it there."""
        sent = [channel.notify(body=text, title=self._title, body_format="text") for channel in self._each]
        failing = {number for number, arrived in enumerate(sent, 1) if not arrived}
        for number in sorted(failing - self._failing):
            logger.warning("A notification could not be sent to address %d of `notify`.", number)
        self._failing = failing
        if not any(sent):
            raise HithertoError("No address of `notify` took the notification. Check them, and your connection.")


class Notifier:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._channels = memory, Channels(memory.settings)
        self._unsent: tuple[date, str | None, str] | None = None  # a report, with its day and the store's generation

    def remind(self, now: datetime | None = None) -> None:
        """Send what has fallen due and was not sent yet, by any server of this store."""
        todos, now = self._memory.todos, now or datetime.now()
        with lock(self._memory.path, "notifying"):
            for todo in (*todos.due(now), *todos.follow_ups()):
                rang = todo.rang(now if isinstance(todo.due, datetime) else now - MORNING)
                if rang and not todos.was_notified(todo, rang):
                    self._channels.send(self._discreet(todo))
                    todos.mark_notified(todo, rang)
                if rang and todo.follow_up:
                    self._ask(todo)

    def report(self, now: datetime | None = None) -> None:
        memory, now = self._memory, now or datetime.now()
        today, mark, hour = now.date(), memory.path / _REPORT_SENT, memory.settings.report_at
        if hour is None or not timedelta() <= now - datetime.combine(today, hour, None) < _STILL_MORNING:
            return
        with lock(memory.path, "reporting"):
            if mark.is_file() and mark.read_text("utf-8") == str(today):
                return
            if not self._unsent or self._unsent[:2] != (today, memory.generation):
                try:
                    self._unsent = today, memory.generation, daily_report(memory, morning=True).text
                except HithertoError as error:
                    logger.warning("The morning report could not be written, and is tried again later: %s", error)
                    raise
            self._channels.send(masked(self._unsent[2]))
            mark.write_text(str(today), "utf-8")
            self._unsent = None

    def _discreet(self, todo: Todo) -> str:
        """Without the embedding model nothing can be judged, and so everything counts as sensitive."""
        with suppress(EmbedderError):
            if not any(sound_sensitive(self._memory.semantic.embedder, [todo.text])):
                return masked(todo.text)
        return (NEUTRAL_QUESTION if todo.follow_up else NEUTRAL)[is_chinese(todo.text)]

    def _ask(self, todo: Todo) -> None:
        """The question also goes into the conversation that it came from, so that the user's reply follows it."""
        asked = self._memory.views.messages.find(todo.source) if todo.source else None
        session = self._memory.session(asked.session if asked else "main")
        with suppress(BusyError), session.turn(), session.journal.transaction():
            if not self._memory.todos.get(todo.id).done_at:
                session.append({"role": "assistant", "content": todo.text})
                self._memory.todos.complete(todo.id)


@contextmanager
def notifying(memory: Memory) -> Iterator[None]:
    """Each job has a thread of its own, so that a slow model holds up no reminder."""
    settings = memory.settings
    if settings.report_at and not settings.notify:
        raise InputError("`report_at` needs an address in `notify` to send the report to.")
    if settings.report_at:
        require_model(settings)
    jobs = []
    if settings.notify:
        notifier = Notifier(memory)
        jobs = [
            Job("Reminding", notifier.remind, _EVERY),
            Job("Reporting", notifier.report, _EVERY, after_failure=1800),
        ]
    workers = [Worker(job) for job in jobs]
    for worker in workers:
        worker.start()
    try:
        yield
    finally:
        for worker in workers:
            worker.close()
