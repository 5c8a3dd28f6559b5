"""Ways in which providers count, and kinds of text on which they differ."""

import base64
import math
import random
import re

from hitherto.memory.text import CJK
from support.fake_anthropic import count_text


def _by_script(text):
    cjk = len(re.findall(f"[{CJK}]", text))
    return math.ceil(cjk * 1.3 + (len(text) - cjk) / 3.1)


def _digits_apart(text):
    return len(re.findall(r"[A-Za-z]{1,7}|[^\x00-\x7f]{1,2}|\S", text))


COUNTERS = {
    "by script": _by_script,
    "by pieces": count_text,
    "by bytes": lambda text: math.ceil(len(text.encode()) / 3),
    "by characters": lambda text: math.ceil(len(text) / 4),
    "digits apart": _digits_apart,
}
_SENTENCES = {
    "English": "The garden needs water, and the trains along the coast were late again this morning. ",
    "Chinese": "今天早上沿海的火车又晚点了，花园里的花也该浇水了。",
    "mixed": "明天的 meeting 改到 room B，记得带 laptop。",
    "Russian": "Сегодня утром поезда вдоль побережья снова опоздали, а саду нужна вода. ",
    "Hebrew": "הבוקר שוב איחרו הרכבות לאורך החוף, והגינה צריכה מים. ",
    "Hindi": "आज सुबह तट की रेलगाड़ियाँ फिर देर से आईं। ",
    "code": "def total(rows):\n    return sum(row['n'] ** 2 for row in rows if row.get('n'))\n",
    "emoji": "🙂🎉👩‍👩‍👧 ",
    "rules": "-----|=====|*****\n",
}
KINDS = [*_SENTENCES, "figures", "base64"]


def material(kind: str, length: int, chance: random.Random) -> str:
    if kind == "figures":
        text = "".join(f"{chance.randrange(10**6)},{chance.random() * 1000:.2f}\n" for _ in range(length // 10 + 1))
    elif kind == "base64":
        text = base64.b64encode(chance.randbytes(length)).decode()
    else:
        text = _SENTENCES[kind] * (length // len(_SENTENCES[kind]) + 1)
    return text[:length]
