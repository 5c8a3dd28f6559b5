"""What is left of a message after an erasure. Tool calls and results keep their ids, so that they still pair."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

from hitherto.memory.erasure.quotes import Quotes, letters
from hitherto.memory.messages import (
    ERASED,
    THINKING,
    Block,
    Content,
    Copy,
    Message,
    blocks_of,
    struck,
    text_of,
    uses_web,
    without_web,
)


def skeleton(message: Message) -> Message:
    """A message with nothing but its empty tool blocks, if it has any."""
    blocks = [_blank(block) for block in (*message.results, *message.calls)]
    return replace(message, content=blocks, dateline="", recalled=(), speaker=None, reason=None, kind="erased")


def without(message: Message, quotes: Quotes, *, spared: Container[str | None] = ()) -> Message:
    """A message with the quotes cut out. A recalled line with a quote is dropped, unless its source is `spared`."""
    message = without_copies(
        message, [c for c in message.recalled if c.source not in spared and quotes.found_in(c.text)]
    )
    return replace(
        message,
        content=_cleaned(message.content, quotes),
        recalled=tuple(c for c in message.recalled if message.starts_turn or not quotes.found_in(c.text)),
        speaker=ERASED if quotes.found_in(message.speaker) else message.speaker,  # None would mean the user
        reason=quotes.redact(message.reason),
    )


def without_copies(message: Message, gone: list[Copy]) -> Message:
    if not gone:
        return message
    content = message.content if message.starts_turn else struck(message.content, gone)
    return replace(message, content=content, recalled=tuple(copy for copy in message.recalled if copy not in gone))


def without_calls(message: Message, calls: Container[str]) -> Message:
    """A message without the arguments of those calls."""
    if not any(call["id"] in calls for call in message.calls):
        return message
    blocks = [_blank(b) if b["type"] == "tool_use" and b["id"] in calls else b for b in message.blocks]
    return replace(message, content=blocks)


def without_thinking(message: Message) -> Message:
    """Drop thinking and web searches from a message. They may repeat erased text in a form that cannot be searched."""
    kept = [block for block in without_web(message.blocks) if block["type"] not in THINKING]
    return message if kept == message.blocks else replace(message, content=kept or ERASED, thinking_tokens=0)


def says_nothing(message: Message) -> bool:
    """Whether erasure has left no word of it."""
    text = text_of(message.content)
    return ERASED in text and not letters(text.replace(ERASED, ""))


def _cleaned(content: Content, quotes: Quotes) -> Content:
    if isinstance(content, list) and uses_web(content) and quotes.found_in([text_of(content), *_values(content)]):
        content = without_web(content) or ERASED  # a page cannot be edited, and its call and citations go with it
    texts = iter(quotes.redact_together([block["text"] for block in blocks_of(content, "text")]))
    if isinstance(content, str):
        return next(texts)
    return [block | {"text": next(texts)} if block["type"] == "text" else _other(block, quotes) for block in content]


def _values(blocks: list[Block]) -> list[Any]:
    return [block[name] for block in blocks for name in ("input", "content", "citations") if name in block]


def _other(block: Block, quotes: Quotes) -> Block:
    match block["type"]:
        case "tool_use":
            return block | {"input": quotes.redact(block["input"])}
        case "tool_result":
            return block | {"content": _cleaned(block["content"], quotes)} if block.get("content") else block
        case "image" | "redacted_thinking":
            return block
    fields = [value for name, value in block.items() if name not in ("type", "signature")]
    return {"type": "text", "text": ERASED} if quotes.found_in(fields) else block


def _blank(block: Block) -> Block:
    if block["type"] == "tool_use":
        return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": {}}
    return {"type": "tool_result", "tool_use_id": block["tool_use_id"], "content": ERASED}
