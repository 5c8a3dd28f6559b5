"""The answer when no model is connected: every line is remembered, and a question gets the memories that match."""

import re
from collections.abc import Sequence

from hitherto.memory import Found, Phrases, phrases_for
from hitherto.memory.messages import Copy
from hitherto.memory.text import clip, is_question, one_line, sentences

CONNECTING = (
    "To connect one, run `hitherto setup`. Or set ANTHROPIC_API_KEY, "
    "or HITHERTO_MODEL=openai:NAME and OPENAI_BASE_URL for a local server."
)
HOW_TO_CONNECT = (
    f"No model is connected, so hitherto only remembers what you type and looks it up when you ask. {CONNECTING}"
)
_MATCH = 0.3  # a model can pass over a line that is beside the point, but here each line is the answer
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


def answer(text: str, found: Sequence[Found], *, private: bool = False) -> list[Copy]:
    """Answer from the memory alone. `found` holds the hits, likeliest first."""
    phrases, asking = phrases_for(text), [_asks(sentence) for sentence in sentences(text)]
    telling = (each for each in found if each.hit.kind == "fact" or not all(map(_asks, sentences(each.hit.excerpt))))
    matches = [each for each in telling if each.hit.relevant and each.match >= _MATCH and not each.filler][:5]
    if any(_TASK.match(sentence) and not _REQUEST.match(sentence) for sentence in sentences(text)):
        return [Copy(None, phrases.unrecorded if private else phrases.cannot)]
    if not any(asking) or not (matches or all(asking)):
        return [Copy(None, phrases.unrecorded if private else phrases.noted)]
    return [Copy(None, phrases.found if matches else phrases.nothing), *(_line(each, phrases) for each in matches)]


def _line(found: Found, phrases: Phrases) -> Copy:
    """Format a hit for the user. Secrets are not masked, as no model sees it."""
    hit = found.hit
    outdated = f" ({phrases.outdated})" if hit.outdated else ""
    place = f", {_literal(hit.place)}" if hit.place else ""
    return Copy(hit.id, f"- {hit.day}{outdated}{place}: {_literal(hit.excerpt)} `{hit.id}`")


def _asks(sentence: str) -> bool:
    return bool(_REQUEST.match(sentence)) or (is_question(sentence) and not _STATED.search(sentence))


def _literal(excerpt: str) -> str:
    """As a code span if Markdown would change it, since it may be a password or a path."""
    text = clip(one_line(excerpt), 300)
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{ticks} {text} {ticks}" if re.search(r"[*_`\\<&~\[]", text) else text
