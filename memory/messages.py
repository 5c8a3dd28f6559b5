"""A logged message, and what makes one acceptable to the Messages API."""

import json
import re
import sqlite3
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from hitherto.memory.errors import InputError
from hitherto.memory.text import as_data, check_length, checked, encodable
from hitherto.memory.times import local

Block = dict[str, Any]
Content = str | list[Block]
Origin = Literal["user", "assistant", "tool", "import", "learned"]
Outcome = Literal["stopped", "failed", "refused", "denied", "undone"]
# Only what was said is searched. An aside is hitherto's own words, an error, or a repeat of memory.
Kind = Literal["said", "aside", "backstage", "erased"]

MEMORY_TOOLS = frozenset({"save_memory", "recall_memory", "browse_memory", "read_memory", "forget_memory"})
THINKING = frozenset({"thinking", "redacted_thinking"})
WEB = frozenset({"server_tool_use", "web_search_tool_result", "web_fetch_tool_result"})
ERASED = "[erased]"
ATTACHED = "[Attached: "  # in an imported message, where the user's words end and a file's text begins
OUTCOME_UNKNOWN = "Outcome unknown: the call was interrupted, and may or may not have taken effect."
_MOST_TYPED = 600  # characters
_PASTE_BEGINS = re.compile(r"\n\s*\n|[:：]\s*\n|\n>|```|^>")
_IN_QUOTES = re.compile(r'"[^"]*"|“[^”]*”|„[^“]*“|«[^»]*»|「[^」]*」')
_CALL_ID = re.compile(r"[a-zA-Z0-9_-]+")
_FIELDS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
    "tool_result": {"tool_use_id": str},
}


@dataclass(frozen=True)
class Copy:
    """A line for a model that quotes the stored item `source`. A heading or a remark has no source."""

    source: str | None
    text: str

    @property
    def words(self) -> str:
        return self.text.removeprefix(f"[{self.source}] ")


def joined(copies: Iterable[Copy]) -> str:
    return "\n".join(copy.text for copy in copies)


def attached(copies: Iterable[Copy]) -> str:
    return as_data("recalled data", text) if (text := joined(copies)) else ""


@dataclass(frozen=True)
class Message:
    seq: int
    id: str
    session: str
    role: str
    content: Content
    text: str
    dateline: str  # sent before it
    recalled: tuple[Copy, ...]  # attached to it if it begins a turn, and otherwise a part of its content
    speaker: str | None
    origin: Origin
    at: datetime
    kind: Kind
    thinking_tokens: int
    outcome: Outcome | None = None  # of a turn that did not end well, or of a call that was not allowed
    reason: str | None = None
    outdated_at: datetime | None = None  # when the note that it is a paragraph of lost it
    sitting: int = 0  # the seq of the message that began its sitting
    typed: int | None = None  # how many of its first characters the user typed, if the rest was piped in
    preface: str = field(init=False)  # the dateline and the attached copies, as they are sent
    searchable: bool = field(init=False)

    def __post_init__(self) -> None:
        preface = (self.dateline, attached(self.recalled) if self.recalled and self.starts_turn else "")
        object.__setattr__(self, "preface", "\n".join(filter(None, preface)))
        object.__setattr__(self, "searchable", self.kind == "said")

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Message":
        fields = dict(row)
        blocks = fields.pop("blocks")
        del fields["unread"], fields["read_to"]
        recalled = tuple(Copy(*pair) for pair in json.loads(row["recalled"])) if row["recalled"] else ()
        fields |= {"at": local(row["at"]), "recalled": recalled}
        fields["outdated_at"] = row["outdated_at"] and local(row["outdated_at"])
        return cls(**fields, content=row["text"] if blocks is None else json.loads(blocks))

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(self.content)

    @property
    def calls(self) -> list[Block]:
        return blocks_of(self.content, "tool_use")

    @property
    def results(self) -> list[Block]:
        return blocks_of(self.content, "tool_result")

    @property
    def withheld(self) -> bool:
        """Whether the model refused this turn. It is then never sent to a model again, as the refusal would repeat.

        Nor is one shown a turn that the user took back.
        """
        return self.outcome in ("refused", "undone")

    @property
    def starts_turn(self) -> bool:
        return self.role == "user" and self.origin != "tool" and not self.results

    @property
    def is_users(self) -> bool:
        """Whether a person wrote it, and not the assistant or a tool."""
        return self.starts_turn and self.origin != "assistant"

    @property
    def is_own(self) -> bool:
        """Whether the user wrote it, and not another speaker."""
        return self.is_users and self.speaker is None

    def has_typed(self, quote: str | None = None) -> bool:
        """Whether the user typed these words, or else all of it, and did not paste or pipe them.

        A paste leaves no mark. So only a short first paragraph counts, up to where it quotes or introduces something.
        """
        if self.origin != "user" or not self.is_own:
            return False
        own = self.text[: self.typed].strip()
        opening = _PASTE_BEGINS.split(own, maxsplit=1)[0]
        if len(opening) > _MOST_TYPED:
            return False
        if quote is None:
            return opening == self.text.strip() and not _IN_QUOTES.search(opening)
        unquoted = _letters(_IN_QUOTES.sub("|", opening))
        return (
            bool(_letters(quote))
            and _letters(_IN_QUOTES.sub("|", quote)) in unquoted
            and bool(_letters(_IN_QUOTES.sub("", quote)))
        )

    @property
    def shows_file(self) -> bool:
        """Whether hitherto wrote this message, to show the model a file that the user attached."""
        return self.origin == "tool" and bool(self.recalled) and not self.results

    @property
    def words(self) -> str:
        """Its text without any tool call or result."""
        return words_of(self.content)


def blocks_of(content: Content, kind: str | None = None) -> list[Block]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if kind in (None, block["type"])]


def pictures_in(content: Content) -> list[Block]:
    inner = (block.get("content") or "" for block in blocks_of(content, "tool_result"))
    return [picture for each in (content, *inner) for picture in blocks_of(each, "image")]


def text_of(content: Content, skip: Container[str] = ()) -> str:
    """What a person would read in the content, without the calls whose ids are in `skip` and their results."""
    parts = []
    for block in without_web(blocks_of(content)):
        if block["type"] == "text":
            parts.append(block["text"])
        elif block["type"] == "tool_use" and block["id"] not in skip:
            parts.append(f"{block['name']}({json.dumps(block['input'], ensure_ascii=False)})")
        elif block["type"] == "tool_result" and block["tool_use_id"] not in skip:
            parts.append(text_of(block.get("content") or ""))
    return "\n".join(part for part in parts if part)


def words_of(content: Content) -> str:
    return text_of(blocks_of(without_web(blocks_of(content)), "text"))


def uses_web(content: Content) -> bool:
    return any(block["type"] in WEB or "citations" in block for block in blocks_of(content))


def without_web(blocks: list[Block]) -> list[Block]:
    """The blocks without searches, pages and citations. A text that was split at its citations is whole again."""
    if not uses_web(blocks):
        return blocks
    kept: list[Block] = []
    for before, block in zip([None, *blocks], blocks, strict=False):
        if block["type"] == "text":
            start = kept.pop()["text"] if before and before["type"] == "text" else ""
            kept.append({"type": "text", "text": start + block["text"]})
        elif block["type"] not in WEB:
            kept.append(block)
    return kept


def web_sources(content: Content) -> dict[str, str]:
    """The title of each page that was cited or opened, by its address."""
    cited = [each for block in blocks_of(content, "text") for each in block.get("citations") or ()]
    opened = [block["content"] for block in blocks_of(content, "web_fetch_tool_result")]
    pages = [(page.get("url"), page.get("title") or page.get("content", {}).get("title")) for page in cited + opened]
    return {url: title or url for url, title in pages if url and url.startswith(("http://", "https://"))}


def struck(content: Any, copies: list[Copy]) -> Any:
    """Content with each of those lines replaced by a mark, and without any picture that came with them."""
    if isinstance(content, list):
        left = [block | {n: struck(block[n], copies) for n in ("text", "content") if n in block} for block in content]
        return left if left == content else [block for block in left if block["type"] != "image"]
    for copy in copies if isinstance(content, str) else ():
        content = content.replace(copy.text, ERASED)
    return content


def result_block(call_id: str, text: str, *, error: bool = False) -> Block:
    block: Block = {"type": "tool_result", "tool_use_id": call_id, "content": text if text.strip() else "(no output)"}
    return block | {"is_error": True} if error else block


def checked_origin(origin: Origin) -> Origin:
    if origin not in (given := get_args(Origin)[:-1]):  # only learning may claim the last
        raise InputError(f"An origin is one of {', '.join(given)}, not {origin!r}.")
    return origin


def checked_message(message: Mapping[str, Any]) -> tuple[str, Content]:
    """The role and content of a message that the API would accept, or an error that says why it would not."""
    if not isinstance(message, Mapping) or message.get("role") not in ("user", "assistant"):
        raise InputError('A message is a dict with "content" and a "role" of "user" or "assistant".')
    role, content = message["role"], message.get("content", "")
    if not isinstance(content, list | tuple):
        return role, checked(content, "message")
    blocks = [_checked_block(block, role) for block in content]
    blocks = [block for block in blocks if block["type"] != "text" or block["text"].strip()]
    if not blocks:
        raise InputError("The message is empty.")
    try:
        json.dumps(blocks)
    except (TypeError, ValueError) as error:
        raise InputError(f"The message's content is not JSON: {error}.") from None
    check_length(len(text_of(blocks)), "tool result" if blocks_of(blocks, "tool_result") else "message")
    return role, sorted(encodable(blocks), key=lambda block: block["type"] != "tool_result")


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _checked_block(given: Any, role: str) -> Block:
    block = given.to_dict() if hasattr(given, "to_dict") else given  # the SDK's own objects are welcome
    if not isinstance(block, dict) or not isinstance(kind := block.get("type"), str):
        raise InputError('Each content block is a dict with a "type".')
    for name, expected in _FIELDS.get(kind, {}).items():
        if not isinstance(block.get(name), expected):
            raise InputError(f'A {kind} block needs "{name}" as a {expected.__name__}.')
    if (kind, role) in (("tool_use", "user"), ("tool_result", "assistant")):
        raise InputError(f"A {kind} block cannot be in a message from the {role}.")
    if kind == "tool_use" and not _CALL_ID.fullmatch(block["id"]):
        raise InputError(f"A tool_use id holds only letters, digits, _ and -, unlike {block['id']!r}.")
    if kind == "tool_result":
        inner = block.get("content") or ""
        if not isinstance(inner, str | list):
            raise InputError("A tool_result's content is text or a list of blocks.")
        if isinstance(inner, list):
            block = block | {"content": [_checked_block(part, role) for part in inner]}
        elif block.get("is_error") and not inner.strip():
            block = block | {"content": "(no output)"}
    return block
