"""Projects: the repository of a working folder, whose facts and conversations are kept apart from the user's own.

Rows have only a project's id. Its path is the title of an empty session of that id, where erasure and export find it.
"""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hitherto.memory.ids import derived_id
from hitherto.memory.records import sessions
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import encodable

_EXCLUDED = "excluded:"  # with a project's id, a meta key


@dataclass(frozen=True)
class Project:
    root: Path
    is_repository: bool = False

    @classmethod
    def of(cls, folder: str | Path) -> "Project":
        """The repository that a folder is in, or else the folder. A repository of the home folder does not count."""
        start, home = Path(os.path.realpath(folder)), Path(os.path.realpath(Path.home()))
        for each in (start, *start.parents):
            if each != home and any(os.path.lexists(each / mark) for mark in (".git", ".hg", ".jj")):
                return cls(_main_checkout(each), is_repository=True)
        return cls(start)

    @property
    def id(self) -> str:
        return _id(self.root)

    def reach(self, *, personal: bool) -> "Reach":
        return Reach(self.id, personal)


@dataclass(frozen=True)
class Reach:
    """What a program that works in a project may be given. Other projects are never within it."""

    project: str  # its id
    personal: bool = False  # and all that belongs to no project

    def has(self, project: str | None) -> bool:
        return project == self.project or (self.personal and project is None)


@dataclass(frozen=True)
class ProjectSummary:
    id: str
    folder: str
    facts: int
    conversations: int
    excluded: bool


class Projects:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[ProjectSummary]:
        sql = f"""SELECT id, coalesce(title, id),
            (SELECT count(*) FROM facts WHERE project = s.id AND valid_to IS NULL),
            (SELECT count(*) FROM sessions WHERE project = s.id),
            EXISTS (SELECT 1 FROM meta WHERE key = '{_EXCLUDED}' || s.id)
        FROM sessions s WHERE kind = 'backstage' AND name = 'project-' || id ORDER BY title"""
        found = [ProjectSummary(row[0], row[1], row[2], row[3], bool(row[4])) for row in self._db.rows(sql)]
        return [each for each in found if each.facts or each.conversations or each.excluded]

    def exclude(self, folder: str | Path, *, undo: bool = False) -> Project:
        """Store nothing more from a folder's project, or from any project under it."""
        project = Project.of(folder)
        with self._db.write():
            if undo:
                self._db.run("DELETE FROM meta WHERE key = ?", _EXCLUDED + project.id)
            else:
                self._db.put(_EXCLUDED + register(self._db, project), True)
        return project

    def is_excluded(self, folder: str | Path) -> bool:
        places = Path(os.path.realpath(folder)), Project.of(folder).root
        keys = [_EXCLUDED + _id(each) for place in places for each in (place, *place.parents)]
        return bool(self._db.value(f"SELECT 1 FROM meta WHERE key IN {ANY}", listed(keys)))


def register(db: Database, project: Project) -> str:
    """Record a project's path, unless it is known. Returns its id."""
    if not sessions.find(db, project.id):
        sessions.ensure(db, f"project-{project.id}", session_id=project.id, kind="backstage")
        db.run("UPDATE sessions SET title = ? WHERE id = ?", encodable(str(project.root)), project.id)
    return project.id


def of_messages(db: Database, ids: list[str]) -> str | None:
    """The project in which any of these messages was said."""
    sql = f"""SELECT s.project FROM messages m JOIN sessions s ON s.name = m.session
    WHERE m.id IN {ANY} AND +s.project IS NOT NULL ORDER BY m.seq DESC LIMIT 1"""
    project: str | None = db.value(sql, listed(ids)) if ids else None
    return project


def _id(root: Path) -> str:
    return derived_id("session", "project", os.path.normcase(root))


def _main_checkout(root: Path) -> Path:
    """A Git worktree belongs to the repository that it was made from."""
    with suppress(OSError, ValueError):
        linked = root / (root / ".git").read_text("utf-8").removeprefix("gitdir:").strip()
        common = (linked / (linked / "commondir").read_text("utf-8").strip()).resolve()
        return common.parent if common.name == ".git" else common
    return root
