"""The answer when no model is connected: every line is remembered, and a question gets the memories that match."""

import re
from collections.abc import Sequence

from hitherto.memory.messages import Copy
from hitherto.memory.recall.search import Hit
from hitherto.memory.text import clip, is_chinese, is_question, one_line, sentences

CONNECTING = (
    "To connect one, set ANTHROPIC_API_KEY, or HITHERTO_MODEL=openai:NAME and OPENAI_BASE_URL for a local server."
)
HOW_TO_CONNECT = (
    f"No model is connected, so hitherto only remembers what you type and looks it up when you ask. {CONNECTING}"
)
_WORDS = {
    False: ("Remembered.", "I remember nothing about that.", "This is what I remember:"),
    True: ("记住了。", "我没有相关的记忆。", "我记得这些："),
}
_UNRECORDED = {
    False: "Off the record and without a model, I can only look up what you ask.",
    True: "这是不留记录的对话，又没有模型，我只能查找你问的事。",
}
_CANNOT = {
    False: f"I have kept your words, but cannot act on them without a model. /help lists what I can do. {CONNECTING}",
    True: "这句话记下了，但没有模型我无法照办。/help 列出了我能做的事。"
    "要连接模型，请设置 ANTHROPIC_API_KEY，或 HITHERTO_MODEL=openai:NAME 和 OPENAI_BASE_URL。",
}
_TASK = re.compile(
    r"(?:please |(?:can|could|will|would) you (?:please )?)?(?:(?:remind|wake|help|give) me|translate|calculate"
    r"|summari[sz]e|explain|(?:set|add|write|draft|send|book|make|create|schedule|find|forget|delete|erase)"
    r" (?:an?|the|my|me|that|this|what|about|all|everything))\b"
    r"|请?(?:提醒我|帮我|叫我起|给我写|翻译一下|忘[掉记]我|删[掉除])",
    re.IGNORECASE,
)
_REQUEST = re.compile(
    r"(?:please |(?:can|could) you )?(?:tell me|show me|remind me (?:wh|how|of))|请?告诉我", re.IGNORECASE
)
_STATED = re.compile(r"(?<![吗呢])[.!。！]$")


def answer(text: str, hits: Sequence[Hit], *, private: bool = False) -> list[Copy]:
    noted, nothing, found = _WORDS[is_chinese(text)]
    asking = [_asks(sentence) for sentence in sentences(text)]
    matches = [hit for hit in hits if hit.kind == "fact" or not all(map(_asks, sentences(hit.excerpt)))][:5]
    if any(_TASK.match(sentence) and not _REQUEST.match(sentence) for sentence in sentences(text)):
        return [Copy(None, _UNRECORDED[is_chinese(text)] if private else _CANNOT[is_chinese(text)])]
    if not any(asking) or not (matches or all(asking)):
        return [Copy(None, _UNRECORDED[is_chinese(text)] if private else noted)]
    return [Copy(None, found if matches else nothing), *map(_line, matches)]


def _line(hit: Hit) -> Copy:
    outdated = " (outdated)" if hit.outdated else ""
    place = f", {_literal(hit.place)}" if hit.place else ""
    return Copy(hit.id, f"- {hit.day}{outdated}{place}: {_literal(hit.excerpt)} `{hit.id}`")


def _asks(sentence: str) -> bool:
    return bool(_REQUEST.match(sentence)) or (is_question(sentence) and not _STATED.search(sentence))


def _literal(excerpt: str) -> str:
    """As a code span if Markdown would change it, since it may be a password or a path."""
    text = clip(one_line(excerpt), 300)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if re.search(r"[*_`\\<&~\[]", text) else text
