"""The words of English."""

from hitherto.memory.language.lexicon import Lexicon, compiled

# Forms that the stemmer cannot join: a question asks what someone did "buy", and they said "bought".
_FAMILIES = """
become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
get got gotten, give gave given, go went gone, grow grew grown, hear heard, hide hid hidden, hold held, keep kept,
know knew known, lead led, learn learnt, leave left, lend lent, lose lost, make made, meet met, pay paid,
ride rode ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung, sit sat,
sleep slept, speak spoke spoken, spend spent, steal stole stolen, swim swam swum, take took taken, teach taught,
tell told, think thought, throw threw thrown, wake woke woken, wear wore worn, win won, write wrote written,
child children, foot feet, man men, mouse mice, person people, tooth teeth, wife wives, woman women
"""
_FORMS = {form: family for family in map(str.split, _FAMILIES.split(",")) for form in family}
_MORE_PAST = """
arose awoke bent bled blew bred burnt clung crept dealt dug dreamt fled flung forbade forgave froze hung knelt
laid leapt lit meant mistook overcame overheard overslept rang rebuilt redid repaid rewrote sank shook shone
shrank slid smelt sped spelt spilt spun sprang stood strode struck stuck stung swept swore swung tore undertook
underwent understood wept withdrew
"""
_PAST_FORMS = [family[1] for family in map(str.split, _FAMILIES.partition("child")[0].split(",")) if family]
_PAST_FORMS += _MORE_PAST.split()
# These look like the present, or like a noun. Straight after their subject, people mostly mean the past.
_PAST_AFTER_SUBJECT = "beat bet bit burst cast cost cut hit hurt lay let put quit read rose set shut split spread upset"
_SUBJECT = r"\b(?:i|we|he|she|they|it|who|(?:my|our|the) \w+)(?: (?:just|finally|also|nearly|\w+ly))? "
_STOP_WORDS = """
a about after all also am an and any are as at be been before being between both but by can could d did didn do
does doesn don during each for from had has have having he her here him his how i if in into is isn it its just
ll m many me might much must my no not of on or our re s shall she should so some such t than that the their
them then there these they this those to too us ve was we were what when where which while who why will with
would you your
"""

ENGLISH = Lexicon(
    stop_words=frozenset(_STOP_WORDS.split()),
    pleasantries="thanks thank thx cheers ok okay yes yeah yep nope hi hello hey bye goodbye good great cool nice lot "
    "much very morning night sure please got perfect",
    first_person=frozenset({"i", "my", "me", "we", "our"}),
    second_person=frozenset({"you", "your"}),
    introduction="My name is. I am years old. I live in. I work as. My family.",
    cues=compiled(
        {
            "asks_when": r"\bwhen (?:did|was|were|is|are|do|does|will|ha[sd]|have)\b|\bhow long\b"
            r"|\b(?:what|which) (?:date|day|month|year)\b",
            "asks_assistant": r"\byou (?:said|told|wrote|gave|(?:mention|recommend|suggest|list|explain)ed)\b"
            r"|\bdid you (?:say|tell|write|give|mention|recommend|suggest|list|explain)\b",
            "asks_who_i_am": r"\bwho (?:am i|i am)\W*$|\b(?:know|remember|learn\w*|tell me) about (?:me|myself)\W*$"
            r"|\bdescribe me\b",
            "looks_ahead": r"\b(?:coming up|upcoming|ahead|soon|agenda|schedule|calendar|diary|planned|plans"
            r"|appointments|deadlines)\b",
            "last_sitting": r"\b(?:last|previous|latest|most recent) (?:conversation|chat|session|talk|discussion)\b"
            r"|\b(?:leave|left) off\b|\blast time we (?:spoke|talked|chatted)|^\W*(?:so,? )?where were we\W*$"
            r"|\bwe\b.* (?:talk|discuss|chat|sp[eo])\w* (?:about )?last(?: time)?\W*$",
            "sitting_words": r"\b(?:last|previous|latest|most|recent|time|session|leave|left|off)\b",
            "about_anything": r"\b(?:happen|talk|chat|discuss|sa[iy]|t[eo]l[ld]|ask|plan|schedul|summar|recap|remind"
            r"|mention)\w*|\b(?:(?:any|every|some)?things?|go|going|went|got|get|up|coming|upcoming|ahead|soon|agenda"
            r"|calendar|diary|due|appointments?|deadlines?|events?|doing|done|list|show|give|please|need|spoke|speak"
            r"|topics?|conversations?)\b",
            "counting": r"\b(?:often|(?<=many )times|^list|everything|altogether|in total|overall)\b",
            "open_period": r"\b(?:since|before|after|until|till)\b",
            "aimed": r"\b(?:for|to|until|till|by|due|due on) $",
            "past_auxiliary": r"\b(?:did|was|were)\b",
            "future": r"\b(?:will|won['’]t|shall|going to|gonna|due|expires?|upcoming|coming|plan(?:ning|s)?|remind)\b"
            r"|['’]ll\b|\b(?:is|are|am|have|has|['’]ve|['’]m) (?:\w+ )?(?:got|booked|scheduled|planned|invited"
            r"|expected)\b",
            "past": rf"\b(?:didn|had|been|since|{'|'.join(_PAST_FORMS)}|[a-z]{{2,}}[a-df-z]ed|died|used|sued|agreed)\b"
            rf"|(?:{_SUBJECT}|^ *(?=quit|hit|hurt|cut))(?:{'|'.join(_PAST_AFTER_SUBJECT.split())})\b(?! (?:is|are)\b)",
            "present": r"\b(?:is|are|am|have|has|do|does|need|must|starts?|leaves?|arrives?|fly|flies)\b"
            r"|['’](?:m|re)\b|\bwhat['’]?s\b",
            "decides": r"\b(?:decided|decision|we agreed|settled on|(?:we|i) chose|from now on|go(?:ing)? with"
            r"|(?:let['’]s|we['’]ll|we will) (?:use|pick|keep)|switch(?:ed|ing)? to)\b",
            "reverses": r"\b(?:instead|no longer|not any ?more|changed? (?:my|our) minds?|change of plans?"
            r"|cancel(?:led|ed)?|scrap(?:ped)?|revers(?:e|ed|ing)|decided (?:against|not)|switch(?:ed|ing)?"
            r"|drop(?:ped|ping)|called off|after all)\b",
            "promises": r"\b(?:remind me|(?:i|we) (?:still )?(?:need to|have to|must)|to-?do|don['’]t forget)\b",
            "finishes": r"\b(?:done|finished|completed|sent|paid|booked|renewed|cancel(?:led|ed)|no need)\b",
            "clause_break": r" but | and (?=(?:i|we|the|my|our|it|he|she)\b)",
        }
    ),
)


def forms(term: str) -> list[str]:
    return _FORMS.get(term, [term])


def gerunds(verb: str) -> set[str]:
    """The ways in which a verb might be spelt as an activity: swum as swimming, hiked as hiking."""
    base = forms(verb)[0].removesuffix("ed")
    return {f"{stem}ing" for stem in (base, base + base[-1:], base.removesuffix("e"))} if len(base) > 2 else set()
