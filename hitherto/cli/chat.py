"""The interactive chat: its prompt, its gauge and its slash commands."""

import asyncio
import math
import shlex
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app, run_in_terminal
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings

from hitherto.agent.offline import CONNECTING
from hitherto.cli import review
from hitherto.cli.browsing import print_listing
from hitherto.cli.facts import say_what_is_held_back
from hitherto.cli.forgetting import forget_with_preview
from hitherto.cli.input_history import InputHistory
from hitherto.cli.learned import print_about, print_news
from hitherto.cli.search import WAIT_SECONDS, print_hits
from hitherto.cli.show import print_context
from hitherto.cli.terminal import inert, print_table, say, warn
from hitherto.cli.todos import Bell, print_todos
from hitherto.cli.turn_view import OFF_THE_RECORD, TurnView, agent_for, show_plan
from hitherto.library.agent import GOING_PRIVATE, Agent
from hitherto.library.memory import Memory
from hitherto.library.providers import connect, load_sdk
from hitherto.memory import Job, Session, question
from hitherto.memory.errors import HithertoError, InputError
from hitherto.memory.ids import is_a
from hitherto.memory.media.attachments import Attachment, read_all
from hitherto.memory.text import clip, encodable, one_line

_LOOK_SECONDS = 2
_SESSIONS = 20
NOT_SAVED = "Nothing is saved off the record. /new goes back on it."


def _paths(typed: str) -> list[str]:
    """A path as it was typed, or as a terminal quotes the files that are dropped on it."""
    with suppress(ValueError, OSError, RuntimeError):
        if not Path(typed).expanduser().exists():
            parts = [part.strip('"') for part in shlex.split(typed, posix=sys.platform != "win32")]
            if Path(parts[0]).expanduser().exists():
                return parts
    return [typed]


def _keys() -> KeyBindings:
    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    return keys


def _piped_line() -> str:
    line = input()
    if encodable(line) != line:
        warn("The piped input is not UTF-8 text, so the chat ends here. Convert it first, with iconv for example.")
        raise SystemExit(1)
    return line


class Chat:
    def __init__(
        self, memory: Memory, session: str, only: Collection[str] | None = None, *, private: bool = False
    ) -> None:
        self._memory, self._view, self._only = memory, TurnView(streaming=True), only
        self._agent = self._assistant(memory.session(session, private=private), None)
        self._bell = Bell(memory.todos)
        self._files: list[Attachment] = []  # for the next message
        self._listed: list[str] = []  # the sessions that /sessions last numbered
        self._commands: dict[str, Callable[[str], None]] = {
            f"/{command.__name__.lstrip('_')}": command
            for command in (
                self._help,
                self._retry,
                self._edit,
                self._undo,
                self._attach,
                self._todos,
                self._remember,
                self._recall,
                self._browse,
                self._forget,
                self._about,
                self._review,
                self._reject,
                self._accept,
                self._correct,
                self._context,
                self._compact,
                self._model,
                self._sessions,
                self._new,
                self._private,
            )
        }

    def run(self, files: Iterable[Path] = ()) -> None:
        self._files = read_all(files)
        self._greet()
        self._memory.watch(self._memory.settings.watched)
        if model := self._agent.model:  # while the user types
            self._memory.worker.add(Job("Loading the SDK", lambda: load_sdk(model.name), every=math.inf))
        read = self._reader()
        while True:
            try:
                self._bell.ring()
                if not self._agent.session.private:
                    print_news(self._memory, "/")
                line = read().strip()
                if line.partition(" ")[0] in ("/quit", "/exit"):
                    return
                if line:
                    self._handle(line)
            except EOFError:
                return
            except KeyboardInterrupt:
                warn("Stopped. Ctrl-D leaves the chat.")
            except HithertoError as error:
                warn(error)

    def _assistant(self, session: Session, model: str | None) -> Agent:
        if not session.private:
            self._memory.backups.start()
        return agent_for(self._memory, session, self._view, only=self._only, model=model, learn=True)

    def _handle(self, line: str) -> None:
        word, *rest = line.split(maxsplit=1)
        if going := GOING_PRIVATE.match(line):
            self._commands["/private"](line[going.end() :])
        elif word.lower() in self._commands:
            self._commands[word.lower()]("".join(rest))
        elif word.startswith("/") and word[1:].isascii() and word[1:].isalpha():
            raise InputError(f"There is no command {word}. /help lists them. To say this, put a word before it.")
        else:
            self._take_turn(line)

    def _take_turn(self, line: str, replaces: str | None = None) -> None:
        files, self._files = self._files, []
        self._view.show(self._agent.stream(line, files=files, replaces=replaces))
        say()

    def _move_to(self, session: Session) -> None:
        if self._agent.session.private and not session.private and self._files:
            self._files = []
            warn("The files that you attached off the record are dropped.")
        self._agent = self._assistant(session, self._agent.model.name if self._agent.model else None)

    def _greet(self) -> None:
        session = self._agent.session
        say(f"hitherto · {self._place(f'session {session.name}')} · /help for commands", style="bold")
        if session.private:
            warn(OFF_THE_RECORD)
        for message in self._memory.views_of(session).messages.last_said(session.name, 2):
            say(f"{message.at:%Y-%m-%d %H:%M} {message.role}: {clip(one_line(message.text), 200)}", style="dim")
        for todo in self._memory.todos.unfinished(by=date.today()):
            if todo.due and not todo.rang():
                say(f"Later today at {todo.due:%H:%M}: {todo.text}", style="yellow")
        if self._files:
            say(f"Your first message goes with {', '.join(file.name for file in self._files)}.")
        show_plan(session.journal.plan())

    def _place(self, session: str) -> str:
        space = self._memory.settings.space
        return " · ".join(
            filter(None, (space and f"space {space}", "off the record" if self._agent.session.private else session))
        )

    def _reader(self) -> Callable[[], str]:
        if not sys.stdin.isatty():
            return _piped_line
        completer = WordCompleter(list(self._commands), sentence=True)

        def read() -> str:
            history = InputHistory(self._memory)  # anew for each line, so that it holds nothing that was erased
            prompt: PromptSession[str] = PromptSession(
                "private › " if self._agent.session.private else "› ",
                history=history,
                key_bindings=_keys(),
                completer=completer,
                complete_while_typing=False,
            )
            return prompt.prompt(bottom_toolbar=self._toolbar(), pre_run=self._start_reminding)

        return read

    def _start_reminding(self) -> None:
        get_app().create_background_task(self._remind())

    async def _remind(self) -> None:
        """Ring above the prompt, and leave what is being typed as it is."""
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            with suppress(HithertoError):  # the store may be busy, and the next look is soon
                if self._bell.waiting():
                    get_app().output.bell()
                    await run_in_terminal(self._bell.ring)

    def _toolbar(self) -> str:
        name, budget = self._agent.session.name, self._memory.settings.budget
        used = self._memory.views_of(self._agent.session).requests.tokens_in_use(name)
        filled = min(round(10 * used / budget), 10)
        model = self._agent.model.name if self._agent.model else "no model"
        return inert(
            f" {self._place(name)} · {model} · {'█' * filled}{'░' * (10 - filled)} {used:,} of {budget:,} tokens"
        )

    def _help(self, _: str) -> None:
        """Show this list"""
        print_table(("command", "does"), [(name, command.__doc__) for name, command in self._commands.items()])
        say("Alt-Enter adds a line, Ctrl-C stops the turn, and Ctrl-D or /quit leaves.", style="dim")

    def _retry(self, _: str) -> None:
        """Have your last message answered again"""
        self._view.show(self._agent.retry())
        say()

    def _edit(self, text: str) -> None:
        """Change your last message, and have that answered: /edit, or /edit TEXT"""
        asked = question(self._agent.session)
        if not text and sys.stdin.isatty():
            with suppress(EOFError):
                text = PromptSession[str]("edit › ", key_bindings=_keys()).prompt(default=asked.text).strip()
        if not text:
            raise InputError("Nothing was changed. Give the new words after /edit.")
        self._take_turn(text, asked.id)

    def _undo(self, _: str) -> None:
        """Take the last turn back, with the facts and todos that it added"""
        asked = self._agent.undo()
        say(f"Undone: {clip(one_line(asked.text), 80)}")
        if not self._agent.session.private:
            say(f"It will not be recalled or learned from. To erase its words too: /forget {asked.id}", style="dim")

    def _sessions(self, wanted: str) -> None:
        """List the conversations. Search them with /sessions WORDS, and go to one by its number or name"""
        conversations = self._memory.views.conversations
        numbered = {str(number): name for number, name in enumerate(self._listed, 1)}
        if name := numbered.get(wanted) or conversations.name_of(wanted):
            self._move_to(self._memory.session(name))
            self._greet()
            return
        if not (found := conversations.recent(_SESSIONS, containing=wanted)):
            raise InputError("No conversation matches." if wanted else "There are no conversations yet.")
        self._listed = [each.name for each in found]
        rows = [(n, f"{each.updated_at:%Y-%m-%d %H:%M}", each.name, each.title) for n, each in enumerate(found, 1)]
        print_table(("", "last used", "name", "title"), rows)
        say("/sessions NUMBER goes to one.", style="dim")

    def _attach(self, path: str) -> None:
        """Send a PDF, a picture or a text with your next message: /attach lease.pdf. Alone, it takes them back"""
        self._files = read_all([*self._files, *_paths(path)]) if path else []
        say(f"Your next message goes with {', '.join(file.name for file in self._files) or 'no file'}.")

    def _todos(self, words: str) -> None:
        """List the todos. Also /todos done, reopen or remove ID, /todos move ID DATE and /todos edit ID TEXT"""
        todos = self._memory.todos
        if words and self._agent.session.private:
            raise InputError(NOT_SAVED)
        match words.split(maxsplit=2):
            case []:
                print_todos([*todos.unfinished(), *todos.follow_ups()])
            case ["done", item]:
                done = todos.complete(item)
                print_todos([done, *todos.following(done)])
            case ["reopen", item]:
                print_todos([todos.reopen(item)])
            case ["remove", item]:
                say(f"Removed: {todos.remove(item).text}")
            case ["move", item, due]:
                print_todos([todos.update(item, due=due)])
            case ["edit", item, text]:
                print_todos([todos.update(item, text=text)])
            case _:
                raise InputError(
                    "Type /todos, /todos done ID, reopen ID, remove ID, move ID DATE or edit ID TEXT. "
                    "To add one, ask for it, or use `hitherto todos --add`."
                )

    def _remember(self, text: str) -> None:
        """Save a fact: /remember I am allergic to peanuts"""
        if self._agent.session.private:
            raise InputError(NOT_SAVED)
        say(f"Saved as {(fact := self._memory.save(text)).id}.")
        say_what_is_held_back(self._memory, fact)

    def _recall(self, query: str) -> None:
        """Search the memory: /recall allergies"""
        print_hits(self._memory.recall(query, wait=WAIT_SECONDS))

    def _browse(self, what: str) -> None:
        """List the last conversation, a period or a subject: /browse, /browse last week, /browse about Jonas"""
        word, _, name = what.partition(" ")
        views, period = self._memory.views, {"since": what, "until": what} if what else {"session": "last"}
        chosen = views.timeline.select(**{"about": name} if word == "about" else period, now=None)
        page = views.timeline.listing(chosen, 50)
        print_listing(page)
        if page.next:
            say("`hitherto browse` pages through the rest.", style="dim")

    def _forget(self, target: str) -> None:
        """Erase by id or key, or whatever contains the text, after a preview. A person or topic: /forget about Jonas"""
        word, _, name = target.partition(" ")
        if self._memory.views.overview.names_something(target):
            forget_with_preview(self._memory, target)
        elif word in ("about", "--about") and name.strip():
            forget_with_preview(self._memory, None, about=name)
        else:
            forget_with_preview(self._memory, None, matching=target)

    def _about(self, name: str) -> None:
        """Show what is known about you, or about someone: /about Mei"""
        print_about(self._memory, name)

    def _review(self, word: str) -> None:
        """Go through what may be stale, duplicated or in conflict. To take that back: /review undo"""
        if word.strip("-") == "undo":
            self._memory.review.undo()
            say("The last review is undone.")
        elif sys.stdin.isatty():
            review.go_through(self._memory, "/review undo")
        elif review.print_doubts(self._memory.review.items()):
            say(review.HOW.format("hitherto review"))

    def _reject(self, item: str) -> None:
        """Undo something that was learned, for good: /reject ID"""
        self._memory.reject(item)
        say("Rejected.")

    def _accept(self, item: str) -> None:
        """Make a change that was only proposed: /accept ID"""
        say(f"Saved as {self._memory.learning.accept(item).id}.")

    def _correct(self, line: str) -> None:
        """Give a fact or a digest's note other words: /correct ID TEXT"""
        item, _, text = line.partition(" ")
        if self._agent.session.private:
            raise InputError(NOT_SAVED)
        made = self._memory.correct_note(item, text) if is_a("note", item) else self._memory.save(text, replaces=item)
        say(f"Saved as {made.id}.")

    def _context(self, _: str) -> None:
        """Show how the budget is spent"""
        session = self._agent.session
        print_context(self._memory.views_of(session).requests.in_full(session.name, self._memory.settings.budget))

    def _compact(self, _: str) -> None:
        """Fold the older turns into a digest now"""
        done = self._agent.compact()
        say(f"Folded {done.folded} messages: {done.before:,} → {done.after:,} tokens.")

    def _model(self, name: str) -> None:
        """Carry on with another model: /model openai:qwen3"""
        if name:
            if connect(name, self._memory.settings) is None:
                raise InputError(f"{name} is not connected. {CONNECTING}")
            self._agent = self._assistant(self._agent.session, name)
        say(f"The model is {self._agent.model.name if self._agent.model else 'not connected'}.")

    def _new(self, name: str) -> None:
        """Start another session, with a name if you give one. The memory stays"""
        self._move_to(self._memory.session(name or f"chat-{datetime.now():%Y%m%d-%H%M%S}"))
        say(f"Now in {self._agent.session.name}. /sessions leads back to the others.")

    def _private(self, first_message: str) -> None:
        """Start a conversation off the record. /new ends it"""
        self._move_to(self._memory.session("private", private=True))
        warn(OFF_THE_RECORD)
        if first_message:
            self._take_turn(first_message)
