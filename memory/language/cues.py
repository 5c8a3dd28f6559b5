"""What a text does, as far as its wording shows, in English and in both Chinese scripts."""

import re
from collections.abc import Callable
from typing import Literal

from hitherto.memory.language.spelling import plain, simplified
from hitherto.memory.language.terms import informative_words
from hitherto.memory.text import is_question, sentences

_LONGEST_QUESTION = 200  # characters. A longer one tells something too
_LONGEST_FOLLOW_UP = 6  # informative words


def _cue(pattern: str) -> Callable[[str], bool]:
    compiled = re.compile(pattern, re.ASCII)
    return lambda text: bool(compiled.search(plain(text).replace("’", "'")))


# "Tell me", "how do I" and 帮我 are in any request, and say nothing of the one who makes it.
_is_personal = _cue(
    r"\b(?:my|mine|myself|our|ours|we|us(?<!the us)|remember|remind|recall|earlier|previously|last time)\b"
    r"|(?<!how do )(?<!how can )(?<!how would )\bi\b(?!\.e)"
    r"|\b(?!(?:tell|give|show|write|help|teach|find|make|let|walk) )\w+ me\b"
    r"|\b(?:recommend|suggest)|\bdid you\b|\byou (?:said|told|wrote|gave|\w+ed)\b"
    r"|(?<![帮给替教诉请])我|[帮给替]我(?:[的家妈爸]|.*我)|[不别].{0,2}给我|咱|记得|上次|之前|推荐|你(?:说|讲|提)[过的到]"
)
# Something to be made or explained, or a question about any one of a kind: "what does a therapist do?"
_is_general = _cue(
    r"^(?:please |(?:can|could|would) you (?:please )?)?(?:write|compose|explain|define|translate|convert|calculate"
    r"|name|(?:tell|give) me (?:an?|some))\b|^(?:(?:what|how|why|when)(?: \w+)?(?:'s| is| are| do| does| should| can)"
    r"(?: i| you)?(?: \w+)?|is|do|does|can|should) an? |\b(?:average|typical\w*|in general|difference between)\b"
    r"|^what does .* mean\W*$|^请?(?:[帮给]我)?(?:写|解释|翻译|讲一?个)|翻译成|什么是|是什么意思|平均|一般|区别"
)
wants_all = _cue(
    r"\bhow (?:many|often|much)\b.* (?:did|have|has|had|were|been|do i|altogether)\b|\bhow (?:many|often)\b"
    r"|\b(?:list|all|every|everything|everyone|each|both|total|altogether|overall|so far|history|summar\w+|recap)\b"
    r"|\b(?:what|which) (?:\w+ ){0,3}\w+[^s\W]s (?:have|has|did|do|does|are|were)\b|\b(?:what|who|which) (?:are|were)\b"
    r"|\b(?:what|where|who) (?:have|has) \w+"
    r"|哪些|哪几|几[次个本种趟回件场]|多少[次个本种天]|所有|全部|[一总]共|列[出一举]|分别|每次|总结|都[有去做]"
)
looks_ahead = _cue(
    r"\b(?:coming up|upcoming|ahead|soon|agenda|schedule|calendar|diary|planned|plans|appointments|deadlines)\b"
    r"|接下来|即将|安排|日程"
)
means_last_sitting = _cue(
    r"\b(?:last|previous|latest|most recent) (?:conversation|chat|session|talk|discussion)\b|\b(?:leave|left) off\b"
    r"|\blast time we (?:spoke|talked|chatted)|\bwe\b.* (?:talk|discuss|chat|sp[eo])\w* (?:about )?last(?: time)?\W*$"
    r"|\bwhere were we\b|上一?[次回].{0,4}(?:聊|谈|对话|说到|讨论)"
)
asks_who_i_am = _cue(
    r"\bwho (?:am i|i am)\W*$|\b(?:know|remember|learn\w*|tell me) about (?:me|myself)\W*$|\bdescribe me\b"
    r"|我是谁|(?:了解|认识|记得)我(?:多少|什么|吗|哪些)|关于我[，,的]?(?:你|事|信息)"
)
corrects = _cue(
    r"(?:^|[.!?,] )(?:correction|update:|actually\b|no,? wait|wait,? no|scratch that|oops|my (?:mistake|bad)\b)"
    r"|^(?:sorry|no),? (?:it|that)(?:'s| is| was)\b|\bi (?:meant|was wrong|misspoke|got (?:it|that) wrong)\b"
    r"|更正|纠正|[说记写搞弄]错了|^不对|^其实是"
)
_points_back = _cue(
    r"\b(?:it|its|that|those|these|they|them|their|he|him|his|she|her|(?<!is )(?<!are )there|then|else|ones?|other)\b"
    r"|\bthis\W*$|^(?:and|but|also|so|what about|how about)\b|[它他她那]|这[个些件次]|还有|然后|呢\W*$"
)
# A request needs no question mark: an order, a wish, or a question inside a statement.
_requests = _cue(
    r"\?|\b(?:what|which|who|where|why|how|whether|please|pls|wonder\w*|curious|forg[eo]t\w*|remember|recall|remind)\b"
    r"|\b(?:(?:tell|give|show|get|help|walk|take|talk|catch|fill|brief|update|let) me|(?:can|could|would|will) you)\b"
    r"|\bi(?:'d| would)? (?:need|want|like|love) (?:an?|the|all|every\w*|you|to (?:know|see|go))\b"
    r"|(?:^|[.!,:;\n] ?|\b(?:and|now|just|then|also|so|let's) )(?:list|name|count|summari[sz]e|recap|review|describe"
    r"|compare|rank|find|search|look|check|write|draft|make|create|plan|suggest|recommend|(?:go|run) (?:over|through)"
    r"|(?:add|sum|total|pull|bring) up|put together|work out)\b"
    r"|^(?:do|does|did|is|are|was|were|has|have|had|will|would|can|could|should|when)\b"
    r"|\b(?:any|some) (?:tips|ideas|suggestions|advice|thoughts|recommendations)\b"
    r"|怎样|[如为因]何|多[久少长高远]|(?<![好这那])几[个次天]|([一-鿿])[不没]\1"
    r"|(?:告诉|提醒|[帮给替])我|想(?:知道|看看|问)|记得|记不[清得]|忘[了记]|列[出一举个]|(?:说说|讲讲|看看|查查|算算|数数)"
    r"|[查找算数说讲看列]一?下|(?:^|[,。!])(?:请|麻烦|把|总结|回顾|整理|统计|汇总|盘点|梳理|推荐)|(?:总结|回顾|整理|统计)一下"
)
# "The books I've read" and 我去过的城市 name something to be looked up, whatever is to be done with it.
_names_a_record = _cue(
    r"\b(?:the (?:\w+ ){1,2}|\w{3,}s )(?:that )?(?:i|we)(?:'ve| have| had)? (?!a[mr]e?\b)\w|\bof my\b|过的"
)
# A clause that opens with its subject, as an order does not. Chinese may leave the subject out.
_states = _cue(
    r"(?:^|[.!,:;\n] ?|\b(?:and|but|so|today|yesterday) )(?:i|im|we|he|she|it|they|that|this|there"
    r"|my (?:\w+ ){1,2}(?:is|are|was|were|has|had|got|\w+ed))\b|^我(?!的)|[了。]|[一-鿿][,!]"
)
_ACTOR = re.compile(r"\b(?i:do|does|did|is|was|has|have|had|will|would|can) ([A-Z]\w+)|\b([A-Z]\w+)['’]s\b")


def concern(text: str) -> Literal["own", "unclear", "general"]:
    """Whether a turn is about the user's own affairs. The "I" of a general request may be anybody."""
    if not _is_general(text):
        return "own" if _is_personal(text) else "unclear"
    if _is_personal(re.sub(r"\b[Ii]\b", "", text)):
        return "own"
    return "unclear" if _is_personal(text) else "general"


def actors(text: str) -> list[str]:
    """The names in a question that do or own something, as a person does."""
    return [plain(does or owns) for does, owns in _ACTOR.findall(text) if informative_words(does or owns)]


def only_asks(text: str) -> bool:
    """Whether a text is nothing but questions."""
    if len(text) > _LONGEST_QUESTION:
        return False
    parts = sentences(simplified(text))
    return bool(parts) and all(is_question(part) and not part.endswith((".", "!", "。", "！")) for part in parts)


def only_tells(text: str) -> bool:
    """Whether a turn plainly asks for nothing. To take a request for a statement is the worse mistake."""
    if not _states(text) or _requests(text) or wants_all(text) or _names_a_record(text):
        return False
    return not any(map(is_question, sentences(simplified(text))))


def follows_on(text: str) -> bool:
    """Whether a turn is too short to stand alone, and leans on what came before it."""
    words = len(informative_words(text)) / (1 if text.isascii() else 2)  # pairs of characters overlap
    bare = words <= 1 and only_asks(text) and not re.search(r"\b(?:my|i)\b|我", plain(text))
    return bare or (words <= _LONGEST_FOLLOW_UP and _points_back(text))
