"""What the API takes and returns. These names are a promise: add to them, but change none."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, model_validator

from hitherto.memory import Fact, Hit
from hitherto.memory.errors import InputError
from hitherto.memory.media.attachments import MOST


class _Given(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt dry_run must not erase


class Question(_Given):
    message: str = Field("", description="What to say to the assistant. It can be left out with `files` or `retry`.")
    session: str | None = Field(None, description="The conversation to continue or begin. Left out, it is a new one.")
    private: StrictBool = Field(
        False, description="Off the record: it lives in the server's RAM only, and its name stays private."
    )
    files: list[str] = Field([], description=f"The ids that `/uploads` gave, of up to {MOST} files to go with it.")
    replaces: str | None = Field(None, description="An earlier `turn`, which is taken back with all that followed it.")
    retry: StrictBool = Field(False, description="Answer the conversation's last question again.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.retry and (self.message or self.files or self.replaces):
            raise InputError("A retry takes no message or files. To change the question, use `replaces`.")
        if not (self.retry or self.files or "message" in self.model_fields_set):
            raise InputError("message: Field required")
        if len(self.files) > MOST:
            raise InputError(f"A message takes at most {MOST} files. Send the others with the next one.")
        return self


class Upload(BaseModel):
    id: str = Field(description="For the `files` of a question, within an hour.")
    name: str


class NewTodo(_Given):
    text: str = Field(description="What is to be done.")
    due: str | None = Field(None, description="A local day or time: 2027-01-12, or 2027-01-12T09:30.")
    repeat: str | None = Field(None, description="daily, weekdays, weekly, monthly, yearly, or as in every 2 weeks.")


class TodoChange(_Given):
    text: str | None = Field(None, description="Other words.")
    due: str | None = Field(None, description="Another day or time. Null takes it away.")
    repeat: str | None = Field(None, description="Another repeat. Null takes it away.")


class StreamedQuestion(Question):
    approvals: StrictBool = Field(False, description="Send `approval` events and wait for their answers.")


class Answer(BaseModel):
    result: str = Field(description="The assistant's reply.")
    session: str = Field(description="Send this back to continue the conversation.")
    turn: str = Field(description="The id of your message.")
    stop: str = Field(description="`end_turn`, another reason to stop, or `offline` when no model is connected.")
    cost: float | None = Field(description="In dollars, or null when a price is unknown.")
    sources: dict[str, str] = Field(description="The titles of the web pages that it used, by address.")


class Stopping(_Given):
    session: str = Field(description="The conversation.")


class Undone(BaseModel):
    turn: str = Field(description="The id of the message that was taken back.")
    message: str = Field(description="Its text.")


class Stopped(BaseModel):
    stopped: bool = Field(description="False if this server was running no turn in it.")


class Decision(_Given):
    allow: StrictBool = Field(description="Whether the call may run.")


class NewFact(_Given):
    text: str = Field(description="The fact, as one full sentence.")
    key: str | None = Field(None, description="A name such as home_city. Saving under it again replaces the fact.")
    replaces: str | None = Field(None, description="The id of the fact that this corrects.")
    valid_from: datetime | None = Field(None, description="Since when it holds. Left out, it is now.")
    pinned: StrictBool | None = Field(None, description="Keep it in every prompt, or stop.")


class Facts(BaseModel):
    facts: list[Fact]
    next: str | None = Field(description="Pass this as `after` for the next page. It is null on the last.")


class Hits(BaseModel):
    hits: list[Hit]
    pending: int = Field(description="Passages that are not embedded yet, and were searched by keyword only.")


class Said(BaseModel):
    id: str
    session: str
    at: datetime
    role: str
    speaker: str | None
    origin: str
    text: str


class Timeline(BaseModel):
    items: list[Said | Fact] = Field(description="Messages, and with `about` also facts.")
    total: int = Field(description="How many there are on all the pages.")
    next: str | None = Field(description="Send this as `after` for the next page. It is null on the last.")


class Forgetting(_Given):
    id: str | None = Field(None, description="A fact's id or key, a message's id, or a session's name.")
    matching: str | None = Field(None, description="Erase whatever contains this text instead.")
    about: str | None = Field(None, description="Erase all that names this person or topic instead.")
    also: list[str] = Field([], description="The ids of related items that go too.")
    expect: str | None = Field(
        None, description="A preview's `token`. If the erasure differs from it, the status is 409."
    )
    dry_run: StrictBool = Field(False, description="Only say what would go.")


class Forgotten(BaseModel):
    erased: bool = Field(description="False after a dry run.")
    facts: list[str] = Field(description="The ids of the facts, in all their versions.")
    messages: list[str] = Field(description="The ids of the messages that go whole.")
    copies: list[str] = Field(description="The ids of the messages that lose a copy.")
    sessions: list[str] = Field(description="The names of the sessions that go whole.")
    preview: str | None = Field(description="After a dry run, all of this in words for a person to approve.")
    notes: list[str] = Field(description="The ids of the digests' notes that go.")
    related: list[str] = Field(description="The ids of what may be about it, and stays unless it is in `also`.")
    token: str = Field(description="Send this as `expect` to erase exactly what was previewed.")
    pending: bool = Field(description="The bytes are still on disk, and will be scrubbed when that is possible.")
    unreached: list[str] = Field(description="Backup folders whose old copies stay until they can be reached.")


class Correction(_Given):
    text: str = Field(description="What the note should say.")


class Note(BaseModel):
    id: str
    kind: str = Field(description="decisions, tasks, figures, entities or summary.")
    text: str


class Failure(BaseModel):
    detail: str = Field(description="What happened, and what to do next.")
