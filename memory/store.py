"""`Memory`: the one object that the library, the commands, the servers and the model's tools all go through."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hitherto.memory.erasure import scrub
from hitherto.memory.erasure.preview import Erasure
from hitherto.memory.errors import EmbedderError, HithertoError, NotFoundError
from hitherto.memory.index import passages
from hitherto.memory.index.chroma_address import ChromaAddress
from hitherto.memory.language.dates import Moment
from hitherto.memory.messages import Message, Origin
from hitherto.memory.records import digests, facts, log, projects, subject_edits, unmasked
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.projects import Project, Projects
from hitherto.memory.records.subjects import Subject
from hitherto.memory.records.todos import Todos
from hitherto.memory.storage.backup_folder import BackupFolder
from hitherto.memory.storage.database import WAITING
from hitherto.memory.storage.home import open_database
from hitherto.memory.text import checked, encodable
from hitherto.memory.transfer.automatic import Backups
from hitherto.memory.window.session import Session
from hitherto.memory.worker import Job, Worker

if TYPE_CHECKING:
    from hitherto.memory.importers.captured import Capture
    from hitherto.memory.importers.resent import ResentHistory
    from hitherto.memory.index.chroma import Index
    from hitherto.memory.index.semantic import Semantic
    from hitherto.memory.learning.review import Review
    from hitherto.memory.learning.runner import Learning
    from hitherto.memory.recall.retrieval import Retrieval
    from hitherto.memory.recall.search import Hit
    from hitherto.memory.transfer.transfers import Transfers
    from hitherto.memory.views.health import Health
    from hitherto.memory.views.timeline import Listing, Sitting
    from hitherto.memory.views.views import Views
    from hitherto.memory.window.context import Contexts
    from hitherto.memory.window.project_context import ProjectContexts

_RELATED_CLOSENESS = 0.5


class Memory:
    """A store in a folder. Any number of threads and processes can share one."""

    def __init__(
        self,
        path: str | Path,
        *,
        embedder: str | None = None,
        one_shot: bool = False,
        server: ChromaAddress | None = None,
        backup_folder: BackupFolder | None = None,
    ) -> None:
        """`one_shot` suits a process that will search once or twice: it never opens Chroma."""
        self.path = Path(path).expanduser().absolute()
        self.db = open_database(self.path)
        self._embedder, self._one_shot, self._server = embedder, one_shot, server
        self.todos, self.projects = Todos(self.db), Projects(self.db)
        self.worker = Worker(
            Job("Scrubbing", lambda: scrub.attempt(self.db)),
            Job("Indexing", lambda: self.semantic.step()),
            Job("Sieving", self._build_bloom_filters, every=60),
            Job("Preloading", self._preload_keywords, every=60),
        )
        self.backups = Backups(self.db, backup_folder)
        self._finish_upgrade()
        scrub.finish(self.db)
        self.backups.follow_erasure()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.worker.close()
        self.backups.close()
        if "semantic" in vars(self):
            self.semantic.chroma.close()
        with suppress(HithertoError):  # a store that is closed or damaged must still close
            if scrub.pending(self.db):
                scrub.finish(self.db)
        self.db.close()

    @cached_property
    def semantic(self) -> "Semantic":
        from hitherto.memory.index.semantic import Semantic

        return Semantic(
            self.db, model=self._embedder, chroma=self._index(), one_shot=self._one_shot, background=self.worker
        )

    @cached_property
    def retrieval(self) -> "Retrieval":
        from hitherto.memory.recall.retrieval import Retrieval

        return Retrieval(self.db, self.semantic, self._finish_upgrade)

    @cached_property
    def contexts(self) -> "Contexts":
        from hitherto.memory.window.context import Contexts

        return Contexts(self.db, self.retrieval, self.semantic.embedder)

    @cached_property
    def project_contexts(self) -> "ProjectContexts":
        from hitherto.memory.window.project_context import ProjectContexts

        return ProjectContexts(self.db, self.retrieval, self.semantic.embedder)

    @cached_property
    def resent(self) -> "ResentHistory":
        from hitherto.memory.importers.resent import ResentHistory

        return ResentHistory(self.db)

    @cached_property
    def views(self) -> "Views":
        from hitherto.memory.views.views import Views

        return Views(self.db)

    @cached_property
    def health(self) -> "Health":
        from hitherto.memory.views.health import Health

        return Health(self.db, self.semantic, lambda: self.recall("health", limit=1, wait=0), self.backups.folder)

    @cached_property
    def transfers(self) -> "Transfers":
        from hitherto.memory.transfer.transfers import Transfers

        return Transfers(self.db)

    @cached_property
    def learning(self) -> "Learning":
        from hitherto.memory.learning.runner import Learning

        return Learning(self.db, self.retrieval)

    @cached_property
    def review(self) -> "Review":
        from hitherto.memory.learning.review import Review

        return Review(self.db, self.learning, self.semantic.embedder)

    @property
    def generation(self) -> str | None:
        """It changes with every erasure and restore, after which whatever was read before may be gone."""
        return self.db.generation

    def delay(self) -> str | None:
        """A message for the user if a write would now have to wait for long, or else None."""
        return WAITING if self.db.is_vacuuming() else None

    def start(self) -> None:
        """Do the store's jobs in the background from now on, unless this is a `one_shot` process."""
        self.semantic.start()

    def watch(self, folders: Sequence[Path]) -> None:
        """Keep the notes and PDFs in these folders up to date in the background, until the store is closed."""
        if folders:
            from hitherto.memory.transfer import watching

            self.worker.add(Job("Reading notes", watching.Watcher(self.db, folders).step, every=watching.EVERY))
            self.worker.start()

    def pending(self, *, without: str | None = None) -> int:
        """How many passages have no vector yet, and are found by keyword only. One item's can be left out."""
        from hitherto.memory.index import vectors

        return vectors.pending(self.db, without=without)

    def save(
        self,
        text: str,
        *,
        key: str | None = None,
        replaces: str | None = None,
        valid_from: datetime | None = None,
        pinned: bool | None = None,
        origin: Origin = "user",
        source: str | None = None,
        outside: bool = False,
        on: date | None = None,
        sensitive: bool | None = None,
        instruction: bool = False,
        project: str | Path | None = None,
    ) -> Fact:
        """Remember a fact. The same `key`, or `replaces` with an id, turns the old value into history.

        `outside` says that it may come from a file or a tool and not from the user, which keeps it out of the profile.
        `on` makes it an event, or moves one. A `sensitive` fact goes only to a turn that is about it, and without the
        argument its words decide. An `instruction` is followed in every conversation. With a folder as `project`, the
        fact and its key belong to that folder's repository, and stay out of the profile.
        """
        with self.db.write():
            return facts.save(
                self.db,
                text,
                key=key,
                replaces=replaces,
                valid_from=valid_from,
                pinned=pinned,
                origin=origin,
                sources=[source],
                outside=outside,
                on=on,
                sensitive=sensitive,
                instruction=instruction,
                project=projects.register(self.db, Project.of(project)) if project else None,
            )

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        as_of: datetime | None = None,
        now: datetime | None = None,
        session: str | None = None,
        wait: float | None = None,
        without: str | None = None,
    ) -> "list[Hit]":
        """The facts, messages and digests that best match, best first.

        `as_of` asks what held at a date, and `now` is what "last week" counts from. Text that has no vector yet is
        embedded first; `wait` bounds that in seconds, after which such text is found by keyword alone.
        `without` is the id of a message to leave out, such as the one that asks.
        """
        from hitherto.memory.recall.candidates import Bounds

        results = self.retrieval.search(query, Bounds(now or datetime.now(), as_of, session, without), limit, wait)
        return [found.hit for found in results.found]

    def browse(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        about: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        limit: int = 50,
        after: str | None = None,
    ) -> "Listing[Message | Fact]":
        """A page of what was said, oldest first, with the `total` and the `next` to pass as `after`.

        Both ends of the period are included. `about` is a name, and adds the facts that have it. `speaker` is a name
        or a role, and the session "last" is the latest sitting.
        """
        chosen = self.views.timeline.select(since=since, until=until, about=about, speaker=speaker, session=session)
        return self.views.timeline.page(chosen, limit, after)

    def outline(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        speaker: str | None = None,
        session: str | None = None,
        limit: int = 50,
        after: str | None = None,
    ) -> "Listing[Sitting]":
        """Like `browse`, with one item for each sitting."""
        chosen = self.views.timeline.select(since=since, until=until, speaker=speaker, session=session)
        return self.views.timeline.outline(chosen, limit, after)

    def facts(self) -> list[Fact]:
        """All the facts that hold now, oldest first. Events are left out."""
        return facts.current(self.db)

    def about(self, name: str) -> Subject:
        """All that is known of a person, a place or a topic, under its name or an alias."""
        return self.views.subjects.get(checked(name, "name"))

    def merge_subjects(self, name: str, *, into: str) -> Subject:
        """Put all that is known under one name on the page of another. The first stays as an alias."""
        subject_edits.merge(self.db, name, into=into)
        return self.about(into)

    def rename_subject(self, name: str, new_name: str) -> Subject:
        subject_edits.rename(self.db, name, new_name)
        return self.about(new_name)

    def split_subject(self, name: str, new_name: str, ids: Collection[str] = ()) -> Subject:
        """Move these facts, or else those that have the new name, to a subject of their own."""
        subject_edits.split(self.db, name, new_name, ids)
        return self.about(new_name)

    def reject(self, fact_id: str) -> None:
        """Undo a learned fact, or turn down a proposal. What it replaced holds again, and the messages stay."""
        self.learning.reject(fact_id)

    def history(self, key_or_id: str, *, project: str | Path | None = None) -> list[Fact]:
        """Every version of a fact, oldest first. A key is the user's own, or else that of the folder's `project`."""
        return facts.history(self.db, key_or_id, Project.of(project).id if project else None)

    def pin(self, fact_id: str) -> Fact:
        """Put a fact in the profile that every prompt carries."""
        return facts.set_pinned(self.db, fact_id, True)

    def unpin(self, fact_id: str) -> Fact:
        return facts.set_pinned(self.db, fact_id, False)

    def held_back(self, item: Fact | Message) -> list[str]:
        """The words of a fact or a message that look like secrets, and that a model is not sent unasked."""
        return unmasked.held_back(self.db, item)

    def unmask(self, item: str, *, undo: bool = False) -> None:
        """Let models have those words. A fact is pinned for that."""
        unmasked.set_for(self.db, encodable(item), not undo)

    def get(self, item: str) -> Fact | Message | StoredDigest:
        """The fact, message or digest with this id."""
        item = encodable(item)
        found = (
            log.find(self.db, item) or digests.find(self.db, item) or next(iter(facts.by_ids(self.db, [item])), None)
        )
        if found is None:
            raise NotFoundError(f"Nothing is stored under the id {item!r}.")
        return found

    def notes(self, digest_id: str) -> list[StoredNote]:
        """The notes of a digest."""
        return [note for note in digests.notes_of(self.db, encodable(digest_id)) if note.text]

    def correct_note(self, note_id: str, text: str) -> StoredNote:
        """Give a digest's note other words. The messages under it stay as they are."""
        return digests.correct(self.db, note_id, text)

    def strike_note(self, note_id: str) -> None:
        """Take a note out of its digest. The messages under it stay as they are."""
        digests.strike(self.db, digests.get_note(self.db, note_id))

    def forget(
        self,
        target: str | None = None,
        *,
        matching: str | None = None,
        about: str | None = None,
        dry_run: bool = False,
        expect: Erasure | str | None = None,
        also: Collection[str] = (),
    ) -> Erasure:
        """Erase a fact with all its versions, a message, a session, whatever contains `matching`, or all that names
        the subject `about`, and every copy.

        `dry_run` gives the preview. With that, or its `token`, as `expect`, nothing that it lacks is erased.
        `also` has the ids of related items that are to go too.
        """
        from hitherto.memory.erasure import erase

        what = {"matching": matching, "about": about}
        if not dry_run:
            self.backups.register()
        erasure = erase.forget(
            self.db, target, **what, also=also, expect=expect, dry_run=dry_run, similar=self._similar
        )
        erasure = replace(erasure, backup_folders=self.backups.folders())
        if dry_run:
            return replace(erasure, unreached=[place for place in erasure.backup_folders if not Path(place).is_dir()])
        clean = scrub.finish(self.db, wait=2)
        if self._server:
            self.semantic.chroma.discard()
        return replace(erasure, pending=not clean, unreached=self.backups.follow_erasure(wait=60))

    def session(self, name: str = "main", *, private: bool = False) -> Session:
        return Session(self.db, name, private=private)

    def capture(self, product: str, conversation: str, project: Project) -> "Capture":
        """Where a coding agent's hooks log one of its conversations."""
        from hitherto.memory.importers.captured import Capture

        return Capture(self.db, product, conversation, project)

    def views_of(self, session: Session) -> "Views":
        """The views that can see a session, which for a private one are its own."""
        return type(self.views)(session.db) if session.private else self.views

    def _finish_upgrade(self) -> None:
        """Finish any work that a migration left. It also runs before a search, in case an old backup was restored."""
        passages.refresh(self.db)
        if self.db.get("stale_pdfs"):
            from hitherto.memory.importers.storing import pdf_upgrade

            pdf_upgrade.finish(self.db)

    def _build_bloom_filters(self) -> bool:
        from hitherto.memory.erasure import bloom_filters

        return bloom_filters.step(self.db)

    def _preload_keywords(self) -> bool:
        from hitherto.memory.index import keywords

        return not scrub.pending(self.db) and keywords.preload(self.db)  # a long read would hold a scrub up

    def _similar(self, text: str) -> list[str]:
        try:
            return [hit.id for hit in self.recall(text, limit=20, wait=3) if hit.closeness >= _RELATED_CLOSENESS]
        except EmbedderError:  # forgetting must work without the model
            return []

    def _index(self) -> "Index":
        from hitherto.memory.index.chroma import EmbeddedChroma
        from hitherto.memory.index.chroma_server import ServerChroma

        return ServerChroma(self.db, self._server) if self._server else EmbeddedChroma(self.db)
