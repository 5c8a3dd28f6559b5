"""The public `Memory`: the store, with whatever the caller leaves out taken from the user's settings."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from hitherto.memory import ChromaAddress, Fact, Learned, Learner, Portrait, Session, store
from hitherto.memory.errors import InputError
from hitherto.memory.storage import private_names, spaces
from hitherto.memory.storage.backup_folder import KEY_FILE, BackupFolder
from hitherto.memory.storage.home import make_private
from hitherto.settings import Settings, load

if TYPE_CHECKING:
    from hitherto.library.memory_tools import MemoryTools
    from hitherto.memory import Context
    from hitherto.tools.permissions import Approve


class Memory(store.Memory):
    """A store in a folder, made on first use. Without a path it is the user's own."""

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        space: str | None = None,
        embedder: str | None = None,
        one_shot: bool = False,
        settings: Settings | None = None,
    ) -> None:
        """A `space` is a separate store inside that folder, with the same settings."""
        self.settings = settings or load(home=path)
        if space is not None:
            self.settings = self.settings.in_space(space)
        home = self._home = Path(path or self.settings.home).expanduser().absolute()
        if self.settings.space:
            make_private(home)
        super().__init__(
            spaces.folder(home, self.settings.space),
            embedder=embedder or self.settings.embedder,
            one_shot=one_shot,
            server=_server(self.settings),
            backup_folder=_backup_folder(self.settings, home),
        )

    def session(self, name: str = "main", *, private: bool = False) -> Session:
        """A conversation. A `private` one is off the record, and ends with the object."""
        session = super().session(name, private=private)
        if not private and self.is_private(session.name) and not self.views.conversations.name_of(name):
            raise InputError(f"{session.name!r} is the name of a private conversation. Give this one another name.")
        return session

    def is_private(self, name: str) -> bool:
        """Whether a server has had a private conversation of this name, in any space."""
        return private_names.is_private(self._home, name)

    def private_session(self, name: str) -> Session:
        """For a client that comes back by name. No ordinary conversation can have that name from now on."""
        session = self.session(name, private=True)
        if session.name == "main" or self.views.conversations.name_of(name):
            raise InputError(f"The conversation {name!r} is on the record. Give a private one another name.")
        private_names.reserve(self._home, session.name)
        return session

    def profile(self, *, budget: int | None = None) -> list[Fact]:
        """The facts with which every session starts: most important first, in about a tenth of the budget."""
        return self.contexts.profile(budget or self.settings.budget)

    def context(
        self, text: str, *, session: str | Session = "main", budget: int | None = None, now: datetime | None = None
    ) -> "Context":
        """What the agent's model would be told for this turn, for your own loop. It stores nothing."""
        budget = self.settings.budget if budget is None else budget
        return self.contexts.for_turn(text, self._given(session), budget, (now or datetime.now()).astimezone())

    def tools(self, *, session: str | Session = "main", approve: "Approve | None" = None) -> "MemoryTools":
        """The agent's memory tools, for your own loop. Without `approve`, forgetting and pinning are refused."""
        from hitherto.library.memory_tools import MemoryTools

        return MemoryTools(self, self._given(session), approve, self.settings.tools)

    def portrait(self) -> Portrait:
        """The answer to "what do you know about me?"."""
        profile = self.profile()
        other = [fact for fact in self.facts() if fact not in profile]
        return Portrait(profile, other, self.learning.proposals(), self.views.subjects.counts())

    def learn(self, learner: Learner | None = None, *, imports: bool = False, again: bool = False) -> Learned:
        """Have a learner, or else the digest model, read all that is unread. If it raises, that stays unread.

        `again` has it read everything once more. What the user rejected or corrected holds.
        """
        from hitherto.library.model_learning import ModelLearning, everything

        why = everything(imports=imports)
        if learner is None:
            progress = ModelLearning(self, self.settings).read_all(why, again=again)
        else:
            progress = self.learning.read(learner, why, again=again)
        return [Learned(), *progress][-1]

    def _given(self, session: str | Session) -> Session:
        return session if isinstance(session, Session) else self.session(session)


def _backup_folder(settings: Settings, home: Path) -> BackupFolder | None:
    if not settings.backup_folder:
        return None
    # From the home folder, so that a relative path is the same place wherever a command is run.
    path, key = home / settings.backup_folder.expanduser(), settings.backup_key
    return BackupFolder(
        path, home / KEY_FILE, key.get_secret_value() if key else None, settings.space or spaces.DEFAULT
    )


def _server(settings: Settings) -> ChromaAddress | None:
    if not settings.chroma_url:
        return None
    token = settings.chroma_token.get_secret_value() if settings.chroma_token else None
    return ChromaAddress(settings.chroma_url, settings.chroma_tenant, settings.chroma_database, token)
