"""The files at a path: itself, or those in a folder or a zip."""

import io
import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, TextIO

from hitherto.memory import utf8
from hitherto.memory.errors import InputError
from hitherto.memory.importers.records import Skipped

ZIP_BYTES, ZIP_RATIO = 1 << 30, 100  # a zip may expand to either, whichever is more
ZIP_DEPTH = 2
_READABLE = {".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".md", ".markdown", ".txt", ".text", ".pdf", ".zip", ""}
_CONVERSATIONS = re.compile(r"conversations.*\.json")
_BESIDE_AN_EXPORT = re.compile(r"users?\.json|chat\.html|.*manifest.*\.json|message_feedback\.json|file[-_].*")


@dataclass(frozen=True)
class Source:
    name: str  # as a person would find it: a path, with "!" after a zip
    open: Callable[[], IO[bytes]]
    modified: datetime
    stamp: str = ""  # of a file on disk: it changes whenever the file does
    chosen: bool = True  # the user named it, and not just a folder or a zip that holds it
    first_name: str | None = None  # of a note that was renamed, since its ids come from that

    @property
    def file(self) -> PurePosixPath:
        return PurePosixPath(self.name.rpartition(".zip!")[2].replace("\\", "/"))

    @property
    def suffix(self) -> str:
        return self.file.suffix.lower()

    @contextmanager
    def text(self, newline: str | None = None) -> Iterator[TextIO]:
        with self.binary() as data, utf8.reading(data, "It", newline=newline) as file:
            yield file

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        with _reading(), self.open() as file:
            yield file


@dataclass(frozen=True)
class Refused:
    source: str
    cause: str


class Finder:
    def __init__(self, store: Path, wanted: Callable[[Source], bool] = lambda _: True) -> None:
        self._store, self._wanted = store.resolve(), wanted
        self._left = 0  # bytes that the outermost zip may still expand to

    def find(self, path: Path) -> Iterator[Source | Skipped | Refused]:
        if not path.is_dir():
            if not path.is_file():
                raise InputError(f"There is no file or folder {path}.")
            yield from self._unpacked(_on_disk(path), 0)
            return
        members = {}
        for folder, inner, names in os.walk(path):
            inner[:] = [name for name in inner if not name.startswith(".")]
            if Path(folder).resolve().is_relative_to(self._store):
                continue
            for file in (Path(folder, name) for name in names):
                with suppress(OSError):  # an editor's temporary file may be gone already
                    if file.is_file() and not (file.is_symlink() and file.resolve().is_relative_to(self._store)):
                        members[file.relative_to(path).parts] = _on_disk(file)
        yield from self._among({"/".join(parts): members[parts] for parts in sorted(members)}, 0)

    def _among(self, members: dict[str, Source], depth: int) -> Iterator[Source | Skipped | Refused]:
        exports = _export_folders(map(PurePosixPath, members))
        for name, source in members.items():
            place = PurePosixPath(name)
            if any(part.startswith(".") or part == "__MACOSX" for part in place.parts):
                continue
            if exports.intersection(place.parents) and not _CONVERSATIONS.fullmatch(place.name):
                yield Skipped("It is an attachment or an account file of an export.", source.name)
            elif source.suffix not in _READABLE:
                yield Skipped("It is not a kind of file that can be imported.", source.name)
            else:
                yield from self._unpacked(replace(source, chosen=False), depth)

    def _unpacked(self, source: Source, depth: int) -> Iterator[Source | Skipped | Refused]:
        if not self._wanted(source):
            return
        try:
            with source.binary() as file:
                if file.read(4) not in (b"PK\3\4", b"PK\5\6"):
                    yield source
                    return
                if depth >= ZIP_DEPTH:
                    raise InputError(f"Zips may be nested only {ZIP_DEPTH} deep.")
                with tempfile.TemporaryFile() as spool:
                    if depth:  # reading a zip takes many seeks, each of which would unpack the outer one again
                        file.seek(0)
                        shutil.copyfileobj(file, spool)
                    else:
                        self._left = max(ZIP_BYTES, ZIP_RATIO * file.seek(0, io.SEEK_END))
                    with zipfile.ZipFile(spool if depth else file) as archive:
                        yield from self._among(self._members(archive, source), depth + 1)
        except InputError as error:
            yield Refused(source.name, str(error))

    def _members(self, archive: zipfile.ZipFile, source: Source) -> dict[str, Source]:
        members = sorted((each for each in archive.infolist() if not each.is_dir()), key=lambda each: each.filename)
        self._left -= sum(member.file_size for member in members)  # zipfile never reads past a stated size
        if self._left < 0:
            raise InputError(f"It expands past the limit, which is 1 GB or {ZIP_RATIO} times its own size.")
        if "[Content_Types].xml" in archive.namelist():
            raise InputError("It is an Office document. Save it as CSV or as text.")
        if any(member.flag_bits & 1 for member in members):
            raise InputError("It has a password. Unpack it, and import the folder.")
        return {
            member.filename: Source(f"{source.name}!{member.filename}", partial(archive.open, member), _dated(member))
            for member in members
        }


def _export_folders(places: Iterable[PurePosixPath]) -> set[PurePosixPath]:
    """The folders that a product exported, as opposed to those where a person put a conversations file."""
    found = list(places)
    with_conversations = {place.parent for place in found if _CONVERSATIONS.fullmatch(place.name)}
    return with_conversations & {place.parent for place in found if _BESIDE_AN_EXPORT.fullmatch(place.name)}


def _on_disk(path: Path) -> Source:
    status = path.stat()
    stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return Source(str(path.absolute()), lambda: path.open("rb"), datetime.fromtimestamp(status.st_mtime), stamp)


def _dated(member: zipfile.ZipInfo) -> datetime:
    try:
        return datetime(*member.date_time)
    except ValueError:  # some writers leave it as zeros
        return datetime.now()


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"The zip is damaged or was cut short ({error}). Download it again.") from None
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None
