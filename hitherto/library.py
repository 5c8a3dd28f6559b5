"""The public `Memory`: the store, with whatever the caller leaves out taken from the user's settings."""

from pathlib import Path

from hitherto.memory import store
from hitherto.memory.index.chroma_address import ChromaAddress
from hitherto.memory.learning.finding import Learned, Learner
from hitherto.memory.learning.reading import Why
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage import spaces
from hitherto.memory.storage.home import make_private
from hitherto.memory.views.portrait import Portrait
from hitherto.memory.window.profile import SHARE
from hitherto.settings import Settings, load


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
        home = Path(path or self.settings.home).expanduser()
        if self.settings.space:
            make_private(home)
        super().__init__(
            spaces.folder(home, self.settings.space),
            embedder=embedder or self.settings.embedder,
            one_shot=one_shot,
            server=_server(self.settings),
        )

    def profile(self, *, budget: int | None = None) -> list[Fact]:
        """The facts with which every session starts: pinned, core and then saved ones, in a tenth of the budget."""
        return self.views.profile((budget or self.settings.budget) * SHARE)

    def portrait(self) -> Portrait:
        """The answer to "what do you know about me?"."""
        profile = self.profile()
        other = [fact for fact in self.facts() if fact not in profile]
        return Portrait(profile, other, self.learning.proposals(), self.views.subjects())

    def learn(self, learner: Learner | None = None, *, imports: bool = False) -> Learned:
        """Have a learner, or else the digest model, read all that is unread. If it raises, that stays unread."""
        why: list[Why] = ["new", "history", "import"] if imports else ["new", "history"]
        if learner is None:
            from hitherto.learning import Tutor

            progress = Tutor(self, self.settings).read_all(why)
        else:
            progress = self.learning.read(learner, why)
        return [Learned(), *progress][-1]


def _server(settings: Settings) -> ChromaAddress | None:
    if not settings.chroma_url:
        return None
    token = settings.chroma_token.get_secret_value() if settings.chroma_token else None
    return ChromaAddress(settings.chroma_url, settings.chroma_tenant, settings.chroma_database, token)
