"""The interactive chat: its prompt, its gauge and its slash commands."""

import sys
from collections.abc import Callable, Collection
from datetime import date, datetime

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.key_binding import KeyBindings

from hitherto.agent.offline import CONNECTING
from hitherto.assistant import Agent
from hitherto.cli.forgetting import forget_with_preview
from hitherto.cli.input_history import InputHistory
from hitherto.cli.inspect import print_context
from hitherto.cli.search import WAIT_SECONDS, print_hits
from hitherto.cli.terminal import inert, print_table, say, warn
from hitherto.cli.turn_view import TurnView, agent_for, show_plan
from hitherto.library import Memory
from hitherto.memory.errors import HithertoError, InputError
from hitherto.memory.records import plans, todos
from hitherto.memory.text import clip, encodable, one_line
from hitherto.memory.views import overview
from hitherto.providers import connect


def _piped_line() -> str:
    line = input()
    if encodable(line) != line:
        warn("The piped input is not UTF-8 text, so the chat ends here. Convert it first, with iconv for example.")
        raise SystemExit(1)
    return line


class Chat:
    def __init__(self, memory: Memory, session: str, only: Collection[str] | None = None) -> None:
        self._memory, self._view, self._only = memory, TurnView(streaming=True), only
        self._agent = self._assistant(session, None)
        self._commands: dict[str, Callable[[str], None]] = {
            f"/{command.__name__.lstrip('_')}": command
            for command in (
                self._help,
                self._remember,
                self._recall,
                self._forget,
                self._context,
                self._compact,
                self._model,
                self._new,
            )
        }

    def run(self) -> None:
        self._greet()
        read = self._reader()
        while True:
            try:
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

    def _assistant(self, session: str, model: str | None) -> Agent:
        return agent_for(self._memory, session, self._view, only=self._only, model=model)

    def _handle(self, line: str) -> None:
        word, *rest = line.split(maxsplit=1)
        if word in self._commands:
            self._commands[word]("".join(rest))
        elif word.startswith("/") and word[1:].isascii() and word[1:].isalpha():
            raise InputError(f"There is no command {word}. /help lists them. To say this, put a word before it.")
        else:
            self._view.show(self._agent.stream(line))
            say()

    def _greet(self) -> None:
        say(f"hitherto · session {self._agent.session.name} · /help for commands", style="bold")
        for message in overview.last_said(self._memory.db, self._agent.session.name, 2):
            say(f"{message.at:%Y-%m-%d %H:%M} {message.role}: {clip(one_line(message.text), 200)}", style="dim")
        for todo in todos.unfinished(self._memory.db, by=date.today()):
            if todo.due:
                say(f"Due {'today' if todo.due == date.today() else f'since {todo.due}'}: {todo.text}", style="yellow")
        show_plan(plans.current(self._memory.db, self._agent.session.name))

    def _reader(self) -> Callable[[], str]:
        if not sys.stdin.isatty():
            return _piped_line
        keys = KeyBindings()
        keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
        completer = WordCompleter(list(self._commands), sentence=True)

        def read() -> str:
            history = InputHistory(self._memory.db)  # anew for each line, so that it holds nothing that was erased
            prompt: PromptSession[str] = PromptSession(
                "› ", history=history, key_bindings=keys, completer=completer, complete_while_typing=False
            )
            return prompt.prompt(bottom_toolbar=self._toolbar())

        return read

    def _toolbar(self) -> str:
        name, budget = self._agent.session.name, self._memory.settings.budget
        used = overview.tokens_in_use(self._memory.db, name)
        filled = min(round(10 * used / budget), 10)
        model = self._agent.model.name if self._agent.model else "no model"
        return inert(f" {name} · {model} · {'█' * filled}{'░' * (10 - filled)} {used:,} of {budget:,} tokens")

    def _help(self, _: str) -> None:
        """Show this list"""
        print_table(("command", "does"), [(name, command.__doc__) for name, command in self._commands.items()])
        say("Alt-Enter adds a line, Ctrl-C stops the turn, and Ctrl-D or /quit leaves.", style="dim")

    def _remember(self, text: str) -> None:
        """Save a fact: /remember I am allergic to peanuts"""
        say(f"Saved as {self._memory.save(text).id}.")

    def _recall(self, query: str) -> None:
        """Search the memory: /recall allergies"""
        print_hits(self._memory.recall(query, wait=WAIT_SECONDS))

    def _forget(self, target: str) -> None:
        """Erase by id or key, or else whatever contains the text, after a preview"""
        known = overview.names_something(self._memory.db, target)
        forget_with_preview(self._memory, target if known else None, None if known else target, ask=True)

    def _context(self, _: str) -> None:
        """Show how the budget is spent"""
        print_context(overview.context(self._memory.db, self._agent.session.name, self._memory.settings.budget))

    def _compact(self, _: str) -> None:
        """Fold the older turns into a digest now"""
        done = self._agent.compact()
        say(f"Folded {done.folded} messages: {done.before:,} → {done.after:,} tokens.")

    def _model(self, name: str) -> None:
        """Carry on with another model: /model openai:qwen3"""
        if name:
            if connect(name, self._memory.settings) is None:
                raise InputError(f"{name} is not connected. {CONNECTING}")
            self._agent = self._assistant(self._agent.session.name, name)
        say(f"The model is {self._agent.model.name if self._agent.model else 'not connected'}.")

    def _new(self, name: str) -> None:
        """Start another session, with a name if you give one. The memory stays"""
        model = self._agent.model.name if self._agent.model else None
        self._agent = self._assistant(name or f"chat-{datetime.now():%Y%m%d-%H%M%S}", model)
        say(f"Now in {self._agent.session.name}. Come back to it with `hitherto chat --session NAME`.")
