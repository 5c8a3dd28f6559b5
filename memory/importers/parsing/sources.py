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

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing import note_debris
from hitherto.memory.importers.records import Skipped
from hitherto.memory.media import markup, utf8

ZIP_BYTES, ZIP_RATIO = 1 << 30, 100  # a zip may expand to either, whichever is more
ZIP_DEPTH = 2
_EXPANDS = f"It expands past the limit, which is 1 GB or {ZIP_RATIO} times its own size."
NOTES = {".md", ".markdown", ".txt", ".text", ".pdf", ".docx"}
_READABLE = {*NOTES, ".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".eml", ".mbox", ".zip", ".zst", ""}
_CONVERSATIONS = re.compile(r"conversations.*\.json")
_BESIDE_AN_EXPORT = re.compile(r"users?\.json|chat\.html|.*manifest.*\.json|message_feedback\.json|file[-_].*")
_UPLOADED = re.compile(
    r"(?:^|/)(?:file-(?:[A-Za-z]*\d|[A-Za-z]{20})|file_[0-9a-f]{8,}|user-\w+/|[0-9a-f]{8}-[0-9a-f-]{27}/)"
)
_UTF8_NAME = 0x800  # a flag of a zip's member


@dataclass(frozen=True)
class Source:
    name: str  # as a person would find it: a path, with "!" after a zip
    open: Callable[[], IO[bytes]]
    modified: datetime
    stamp: str = ""  # of a file on disk: it changes whenever the file does
    chosen: bool = True  # the user named it, and not just a folder or a zip that holds it
    first_name: str | None = None  # of a note that was renamed, since its ids come from that
    misread_name: str | None = None  # as earlier releases decoded the name of a zip's member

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


@dataclass(frozen=True)
class Debris:
    """A file in a notes folder that is not a note. An earlier release may have imported it as one."""

    source: str
    reason: str


Found = Source | Skipped | Refused | Debris


class Finder:
    def __init__(self, store: Path, wanted: Callable[[Source], bool] = lambda _: True) -> None:
        self._store, self._wanted = store.resolve(), wanted
        self._left = 0  # bytes that the outermost zip may still expand to

    def find(self, path: Path) -> Iterator[Found]:
        if not path.is_dir():
            if not path.is_file():
                raise InputError(f"There is no file or folder {path}.")
            yield from self._unpacked(_on_disk(path), 0)
            return
        members = {}
        for folder, inner, names in os.walk(path):
            names += note_debris.SETTINGS if ".obsidian" in inner else ()
            inner[:] = [name for name in inner if not name.startswith(".")]
            if Path(folder).resolve().is_relative_to(self._store):
                continue
            for file in (Path(folder, name) for name in names):
                with suppress(OSError):  # an editor's temporary file may be gone already
                    if file.is_file() and not (file.is_symlink() and file.resolve().is_relative_to(self._store)):
                        members[file.relative_to(path).parts] = _on_disk(file)
        yield from self._among({"/".join(parts): members[parts] for parts in sorted(members)}, 0)

    def _among(self, members: dict[str, Source], depth: int) -> Iterator[Found]:
        exports, folder = _export_folders(map(PurePosixPath, members)), note_debris.Folder(members)
        for name, source in members.items():
            place = PurePosixPath(name)
            if any(part.startswith(".") or part == "__MACOSX" for part in place.parts):
                continue
            is_own = source.suffix in NOTES and not _UPLOADED.search(name)
            if exports.intersection(place.parents) and not (is_own or _CONVERSATIONS.fullmatch(place.name)):
                yield Skipped("It is an attachment or an account file of an export.", source.name)
            elif reason := folder.reason(name):
                yield Debris(source.name, reason)
            elif source.suffix not in _READABLE:
                yield Skipped("It is not a kind of file that can be imported.", source.name)
            else:
                yield from self._unpacked(replace(source, chosen=False), depth)

    def _unpacked(self, source: Source, depth: int) -> Iterator[Found]:
        if source.suffix == ".zst":  # Codex compresses its older sessions
            source = replace(source, name=source.name[: -len(".zst")], open=partial(_decompressed, source.open))
        if not self._wanted(source):
            return
        try:
            with source.binary() as file:
                if source.suffix == ".docx" or file.read(4) not in (b"PK\3\4", b"PK\5\6"):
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
                        if markup.is_word(archive):
                            yield source
                        else:
                            yield from self._among(self._members(archive, source), depth + 1)
        except InputError as error:
            yield Refused(source.name, str(error))

    def _members(self, archive: zipfile.ZipFile, source: Source) -> dict[str, Source]:
        members = sorted((each for each in archive.infolist() if not each.is_dir()), key=lambda each: each.filename)
        self._left -= sum(member.file_size for member in members)  # zipfile never reads past a stated size
        if self._left < 0:
            raise InputError(_EXPANDS)
        if "[Content_Types].xml" in archive.namelist():
            raise InputError("It is an Office file other than a Word document. Save it as CSV, as text or as a PDF.")
        if any(member.flag_bits & 1 for member in members):
            raise InputError("It has a password. Unpack it, and import the folder.")
        found = {}
        for member in members:
            name, misread = _name(member), f"{source.name}!{member.filename}"
            found[name] = Source(
                f"{source.name}!{name}", partial(archive.open, member), _dated(member), misread_name=misread
            )
        return found


def _name(member: zipfile.ZipInfo) -> str:
    """The name of a zip member. macOS and most Linux tools write UTF-8 without setting the flag that says so."""
    with suppress(UnicodeError):
        return member.filename if member.flag_bits & _UTF8_NAME else member.filename.encode("cp437").decode()
    return member.filename


def _decompressed(open_file: Callable[[], IO[bytes]]) -> IO[bytes]:
    import zstandard

    spool = tempfile.SpooledTemporaryFile(1 << 24)  # noqa: SIM115  (the caller closes it)
    try:
        with open_file() as file:
            unpacking = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            while spool.write(unpacking.read(1 << 20)):
                if spool.tell() > max(ZIP_BYTES, ZIP_RATIO * file.tell()):
                    raise InputError(_EXPANDS)
    except zstandard.ZstdError as error:
        raise InputError(f"It is a damaged .zst file ({error}).") from None
    spool.seek(0)
    return spool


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
