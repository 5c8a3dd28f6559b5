"""What is left of a message after an erasure. Tool calls and results keep their ids, so that they still pair."""

from collections.abc import Collection, Set
from dataclasses import replace

from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.ids import ids_in
from hitherto.memory.messages import ERASED, THINKING, Block, Content, Message, blocks_of, text_of


def skeleton(message: Message) -> Message:
    """A message with nothing but its empty tool blocks, if it has any."""
    return replace(
        message, content=[_blank(block) for block in (*message.results, *message.calls)], preface="", reason=None
    )


def without_copies(message: Message, quotes: Quotes, ids: Set[str], calls: Collection[str]) -> Message:
    """A message without the quotes, without what it repeats under those ids, and with those tool calls blank."""

    def cleaned(text: str) -> str:
        if message.role == "assistant":
            text = "\n".join(line if ids.isdisjoint(ids_in(line)) else ERASED for line in text.split("\n"))
        return str(quotes.redact(text))

    def cleaned_block(block: Block) -> Block:
        match block["type"]:
            case "text":
                return block | {"text": cleaned(block["text"])}
            case "tool_use" if block["id"] not in calls:
                return block | {"input": quotes.redact(block["input"])}
            case "tool_result" if block["tool_use_id"] not in calls:
                return block | {"content": cleaned_content(block["content"])} if block.get("content") else block
            case "tool_use" | "tool_result":
                return _blank(block)
            case "image" | "redacted_thinking":
                return block
        fields = [value for name, value in block.items() if name not in ("type", "signature")]
        return {"type": "text", "text": ERASED} if quotes.found_in(fields) else block

    def cleaned_content(content: Content) -> Content:
        return cleaned(content) if isinstance(content, str) else [cleaned_block(block) for block in content]

    date, _, recalled = message.preface.partition("\n")
    copied = not ids.isdisjoint(ids_in(recalled)) or quotes.found_in(recalled)
    return replace(
        message,
        content=cleaned_content(message.content),
        preface=date if copied else message.preface,
        speaker=None if quotes.found_in(message.speaker) else message.speaker,
        reason=quotes.redact(message.reason),
    )


def without_thinking(message: Message) -> Message:
    """Thinking may hold anything that the model was shown, in a form that cannot be searched."""
    if isinstance(message.content, str):
        return message
    kept = [block for block in message.content if block["type"] not in THINKING]
    return replace(message, content=kept or ERASED, thinking_tokens=0)


def cited(message: Message) -> set[str]:
    """The ids of the memories that a message repeats. The user's own mention of an id repeats nothing."""
    blocks = blocks_of(message.content, "text") if message.role == "assistant" else message.results
    return {*ids_in(message.preface), *ids_in(text_of(blocks))}


def _blank(block: Block) -> Block:
    if block["type"] == "tool_use":
        return {"type": "tool_use", "id": block["id"], "name": block["name"], "input": {}}
    return {"type": "tool_result", "tool_use_id": block["tool_use_id"], "content": ERASED}
