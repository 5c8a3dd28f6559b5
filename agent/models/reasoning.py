"""A model's reasoning on chat.completions: kept apart from its answer, and sent back in the form that it came in."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from hitherto.memory.messages import Block, Content, blocks_of

FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_TAGS = {"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_LONE_END = re.compile(r"(?:^|\n)</think>(?:\n|$)")


@dataclass
class Inline:
    """Separates <think> reasoning from the answer, for servers that leave it at the start of the content."""

    opened_by_template: bool = False  # the prompt ends in <think>, so the reply has only the closing tag
    reasoning: str = ""
    answer: str = ""
    _held: str = ""

    def add(self, piece: str) -> str:
        """The part of a new piece that is the answer."""
        if self.answer:
            self.answer += piece
            return piece
        self._held += piece
        start = self._held.lstrip()
        opening = next((tag for tag in _TAGS if start.startswith(tag)), "")
        if opening or (self.opened_by_template and not self.reasoning):
            thought, closed, rest = start.removeprefix(opening).partition(_TAGS.get(opening, "</think>"))
            if closed:
                self.reasoning, self._held = self.reasoning + (thought or " "), ""
                return self.add(rest)
        elif not any(tag.startswith(start) for tag in _TAGS):
            self.answer, self._held = start if self.reasoning else self._held, ""
        return self.answer

    def finish(self, *, is_cut: bool) -> str:
        """What was held back and is the answer after all."""
        held, self._held = self._held.lstrip(), ""
        opening = next((tag for tag in _TAGS if held.startswith(tag)), "")
        if opening or (is_cut and self.opened_by_template):
            self.reasoning += held.removeprefix(opening)
            return ""
        if (end := _LONE_END.search(self.answer)) and not re.search("<think>|```", self.answer[: end.start()]):
            self.reasoning, self.answer = self.answer[: end.start()], self.answer[end.end() :].lstrip()
            self.opened_by_template = True
        self.answer += held
        return held


@dataclass
class Reasoning:
    """Collects the reasoning that a server sends in separate fields."""

    text: str = ""
    name: str | None = None  # of the field that had the text
    details: list[dict[str, Any]] = field(default_factory=list)  # OpenRouter's, which can be signed or encrypted

    def add(self, delta: object) -> None:
        for name in FIELDS[:2]:  # a server that sends both has the same text in each
            if isinstance(text := getattr(delta, name, None), str) and text:
                self.text, self.name = self.text + text, name
                break
        for piece in getattr(delta, "reasoning_details", None) or ():
            last = self.details[-1] if self.details else {}
            grows = next((name for name in ("text", "summary") if name in last), None)
            if grows and all(last.get(name) == piece.get(name) for name in ("type", "index")):
                whole = (last[grows] or "") + (piece.get(grows) or "")
                last |= {name: value for name, value in piece.items() if value} | {grows: whole}
            else:
                self.details.append(dict(piece))

    def blocks(self, model: str, inline: str, extras: list[Any]) -> list[Block]:
        """The reasoning as thinking blocks, which erasure and compaction can drop.

        `extras` is each call's extra data.
        """
        block = {"type": "thinking", "thinking": self.text or inline.strip()}
        if self.details or any(extras) or (block["thinking"] and self.name != "reasoning_content"):
            form = {"model": model, "field": self.name, "details": self.details, "extras": extras}
            return [block | {"data": json.dumps(form, ensure_ascii=False)}]
        return [block] if block["thinking"] else []


def sent_back(content: Content, model: str) -> tuple[dict[str, Any], list[Any]]:
    """The reasoning fields to send back with an earlier reply. They go only to the model that wrote them."""
    for block in blocks_of(content, "thinking"):
        if block.get("signature"):  # Claude's
            continue
        if "data" not in block:
            return {"reasoning_content": block.get("thinking", "")}, []
        try:
            form = json.loads(block["data"])
        except ValueError:  # an erasure has cut it
            continue
        if form["model"] == model:
            fields = {form["field"]: block["thinking"]} if form["field"] else {}
            return fields | ({"reasoning_details": form["details"]} if form["details"] else {}), form["extras"]
    return {}, []
