"""The lines of hitherto's own export. Ids stand in for row numbers, so that it can join another store."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter

from hitherto.memory.messages import Content, Kind, Origin, Outcome
from hitherto.memory.records import facts, sessions, undecided
from hitherto.memory.records.recurrence import Repeat, read_due, written
from hitherto.memory.text import checked

FORMAT = 2


def _id(letters: str) -> StringConstraints:
    return StringConstraints(pattern=f"^[{letters}]_[a-z2-7]{{10,13}}$")


MessageId = Annotated[str, _id("m")]
Name = Annotated[str, AfterValidator(lambda text: checked(text, "name"))]
Short = Annotated[str, AfterValidator(lambda text: checked(text, "fact"))]
Due = Annotated[str, AfterValidator(lambda text: written(read_due(text)))]
Count = Annotated[int, Field(ge=0, lt=2**53)]
Place = MessageId | None  # a point in a session's log: just after this message, or else its start


class Header(BaseModel):
    type: Literal["hitherto"] = "hitherto"
    format: int = FORMAT


class Fact(BaseModel):
    type: Literal["fact"] = "fact"
    id: Annotated[str, _id("f")]
    lineage: Annotated[str, _id("f")]
    key: Name | None
    text: Short
    valid_from: AwareDatetime
    valid_to: AwareDatetime | None
    pinned: bool
    origin: Origin
    saved_at: AwareDatetime
    expires: AwareDatetime | None = None
    kind: facts.Kind = "fact"
    day: date | None = None
    outside: bool = False
    sensitive: bool | None = None
    precision: facts.Precision = "day"
    reviewed_at: AwareDatetime | None = None
    project: Annotated[str, _id("s")] | None = None
    former_names: list[Name] = []  # those of its aliases that last
    spans: dict[str, tuple[Count, Count]] = {}  # by source: the characters that it rests on
    about: list[Name] = []
    aliases: list[tuple[Name, Name]] = []  # another name, and its subject's
    sources: list[str] = []
    repeats: list[Annotated[str, _id("f")]] = []  # the ids that imports gave to the same words


class Todo(BaseModel):
    type: Literal["todo"] = "todo"
    id: Annotated[str, _id("t")]
    text: Short
    due: Due | None
    source: str | None
    created_at: AwareDatetime
    done_at: AwareDatetime | None
    repeat: Annotated[str, AfterValidator(lambda text: str(Repeat.read(text)))] | None = None
    first_due: Due | None = None
    follow_up: bool = False


class Finding(BaseModel):
    type: Literal["finding"] = "finding"
    id: Annotated[str, _id("p")]
    state: undecided.State
    text: Short
    day: date | None
    replaces: str | None
    at: AwareDatetime
    sources: list[str]
    kind: facts.Kind = "fact"


class Prefix(BaseModel):
    type: Literal["prefix"] = "prefix"
    id: str
    model: str
    system: str
    tools: list[dict[str, Any]]


class Session(BaseModel):
    """The lines after it, up to the next one, belong to it."""

    type: Literal["session"] = "session"
    id: Annotated[str, _id("s")]
    name: Name
    title: str | None
    source: str | None
    created_at: AwareDatetime
    updated_at: AwareDatetime
    kind: sessions.Kind
    sources: list[str] = []
    project: Annotated[str, _id("s")] | None = None
    file_name: str | None = None  # of a note, when it was first imported
    aliases: list[Annotated[str, _id("s")]] = []  # the ids that a note's path and content give


class Message(BaseModel):
    type: Literal["message"] = "message"
    id: MessageId
    session: str
    role: Literal["user", "assistant"]
    content: Content
    dateline: str
    recalled: list[tuple[str | None, str]]
    speaker: str | None
    origin: Origin
    at: AwareDatetime
    kind: Kind
    thinking_tokens: Count
    outcome: Outcome | None = None
    reason: str | None = None
    outdated_at: AwareDatetime | None = None
    unread: str | None = "history"
    typed: Count | None = None


MediaType = Literal[
    "application/pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    "text/plain",
    "image/jpeg",
    "image/png",
    "image/gif",
    "image/webp",
    "image/avif",
    "image/heic",
    "image/tiff",
    "image/bmp",
]


class File(BaseModel):
    """The bytes of an attached file, after the messages that hold its text."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    type: Literal["file"] = "file"
    id: Annotated[str, _id("s")]
    media_type: MediaType
    data: bytes


class Note(BaseModel):
    kind: Literal["decisions", "tasks", "figures", "entities", "summary"]
    subject: str
    text: str
    closed: bool
    id: Annotated[str, _id("n")]
    at: AwareDatetime
    standing: bool | None = None
    sources: list[str] = []


class Digest(BaseModel):
    id: Annotated[str, _id("d")]
    first: MessageId
    last: MessageId
    method: Literal["model", "extractive"]
    text: str
    at: AwareDatetime
    notes: list[Note]


class Plan(BaseModel):
    text: str
    source: str | None
    at: AwareDatetime


class Frame(BaseModel):
    first: Place
    settled: Place
    turn: Place
    cuts: dict[str, Count]
    notes: list[Count]  # positions among all the notes of the session's digests
    plan: Count | None  # a position among its plans
    ask: str | None
    prefix: str | None
    profile: list[str]
    budget: Count | None = None
    standing: dict[str, list[str]] = {}
    outdated: dict[str, str] = {}


class Windows(BaseModel):
    """All that compaction decided in a session. It is one line because a part of it would not be a valid window."""

    type: Literal["windows"] = "windows"
    digests: list[Digest]
    plans: list[Plan]
    frames: list[Frame]


class Step(BaseModel):
    type: Literal["step"] = "step"
    turn: str
    kind: str
    name: str
    outcome: str
    at: AwareDatetime
    seconds: Annotated[float, Field(allow_inf_nan=False)]
    request_id: str | None
    input_tokens: Count
    cache_read_tokens: Count
    cache_write_tokens: Count
    output_tokens: Count
    cost: float | None
    frame: Count | None  # a position among the session's frames
    through: Place
    budget: Count | None
    checksum: int | None = None


class Exchange(BaseModel):
    """The fingerprints by which a chat app's resent history is known, even once it is erased."""

    type: Literal["exchange"] = "exchange"
    parent: tuple[str, AwareDatetime] | None  # the `asked` and `at` of an earlier line
    chat: MessageId | None
    session: Annotated[str, _id("s")] | Literal[""]
    message: MessageId | None
    asked: MessageId | Literal[""]
    answered: MessageId | None
    at: AwareDatetime


class Tombstone(BaseModel):
    type: Literal["tombstone"] = "tombstone"
    id: Annotated[str, _id("fmdst")]
    at: AwareDatetime


ExportLine = Header | Fact | Finding | Todo | Prefix | Session | Message | File | Windows | Step | Exchange | Tombstone
LINE: TypeAdapter[ExportLine] = TypeAdapter(Annotated[ExportLine, Field(discriminator="type")])
