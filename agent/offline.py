"""The answer when no model is connected: every line is remembered, and a question gets the memories that match."""

from collections.abc import Sequence

from hitherto.memory.search.recall import Hit
from hitherto.memory.text import clip, is_chinese, is_question, one_line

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


def answer(text: str, hits: Sequence[Hit]) -> str:
    noted, nothing, found = _WORDS[is_chinese(text)]
    if not is_question(text):
        return noted
    matches = [hit for hit in hits if hit.kind == "fact" or not is_question(hit.text)][:5]
    lines = [
        f"- {hit.at:%Y-%m-%d}{' (outdated)' * hit.outdated}: {clip(one_line(hit.excerpt), 300)} `{hit.id}`"
        for hit in matches
    ]
    return "\n".join([found, *lines]) if lines else nothing
