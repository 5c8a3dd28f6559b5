"""Mail, as one .eml or as an mbox. A thread becomes a conversation, and what a message quotes is not its sender's."""

import email
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from email import policy
from email.message import EmailMessage
from email.utils import getaddresses, parsedate_to_datetime
from functools import cache, partial

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.records import Conversation, Record, Said, Sender, Skipped, guarded
from hitherto.memory.media import markup
from hitherto.memory.text import clip, encodable, one_line

SUFFIXES = (".eml", ".mbox")
BYTES = 100_000_000  # of one message
QUOTED = "[quoted]"  # the speaker of what a message quotes or forwards
_MBOX = re.compile(rb"From \S+ .*\d\d:\d\d.*\r?\n")
_HEADERS = re.compile(rb"(?:[\w-]+:.*\n(?:[ \t].*\n)*)+")
_ANSWERS = re.compile(r"(?:\s*[^\W\d]{1,4}(?:\[\d+\])? ?[:：])+\s*")  # Re:, Fwd:, AW:, 回复：
_RULE = re.compile(r"[-_]{2,} ?[^-_\s].{3,40}?[-_]{2,}|_{20,}|Begin forwarded message:")
_SIGNATURE = re.compile(r"^-- $.*", re.MULTILINE | re.DOTALL)
_LINES = 300  # among which the start of a quotation is looked for


def recognises(source: Source, start: bytes) -> bool:
    if source.suffix in SUFFIXES or _MBOX.match(start):
        return True
    headers = found[0].lower() if (found := _HEADERS.match(start.removeprefix(b"\xef\xbb\xbf"))) else b""
    return all(re.search(pattern, headers, re.MULTILINE) for pattern in (rb"^from:.*@", rb"^(?:date|message-id):"))


def read(source: Source) -> Iterator[Record]:
    for number, data in enumerate(_messages(source)):
        where = source.name if source.suffix == ".eml" else f"{source.name}, message {number + 1}"
        yield from guarded(partial(_message, data, source, where), where)


def _messages(source: Source) -> Iterator[bytes]:
    held = bytearray()
    with source.binary() as file:
        for line in iter(lambda: file.readline(1_000_000), b""):
            if line.startswith(b"From ") and _MBOX.fullmatch(line) and (not held or source.suffix != ".eml"):
                yield from [bytes(held)] if held.strip() else []
                held.clear()
            elif len(held) <= BYTES:
                held += line[1:] if line.startswith(b">From ") else line
    if not held.strip():
        raise InputError("It is empty.")
    yield bytes(held).removeprefix(b"\xef\xbb\xbf").lstrip()


def _message(data: bytes, source: Source, where: str) -> Iterator[Record]:
    if len(data) > BYTES:
        raise InputError(f"It is over the limit of {BYTES // 10**6} MB for a mail.")
    mail = email.message_from_bytes(data, policy=policy.default)
    labels = {label.strip() for label in _header(mail, "X-Gmail-Labels").split(",")}
    if not (sender := _header(mail, "From")):
        yield Skipped("It has no From line, so it is not a mail.", where, foreign=True)
        return
    if labels & {"Spam", "Trash", "Draft", "Drafts"}:
        raise InputError("It is spam, a draft or in the bin.")
    yield from (Skipped("It is a file that came with a mail.", where) for _ in mail.iter_attachments())
    name, address = getaddresses([sender])[0]
    subject, text = _header(mail, "Subject"), _body(mail)
    own, quoted = _parted(text)
    topic = subject[found.end() :] if (found := _ANSWERS.match(subject)) else subject
    identity = _header(mail, "Message-ID") or f"{address} {_header(mail, 'Date')} {subject}"
    earlier = re.findall(r"<[^<>]+>", f"{_header(mail, 'References')} {_header(mail, 'In-Reply-To')}")
    conversation = Conversation.of("mail", [*earlier, identity][0], topic or name or address, source.name)
    made, at = derived_id("message", "mail", identity), _date(mail) or source.modified
    said = Said(conversation, made, "user", quoted, at, speaker=QUOTED)
    # A mailbox has the message that a reply quotes, and a forgotten one must not return as a quotation.
    if quoted and earlier and source.suffix != ".eml" and not re.match("fw", subject, re.IGNORECASE):
        yield Skipped("It is the quotation in a reply.", where)
    elif quoted:
        owners = tuple(derived_id("message", "mail", each) for each in earlier)
        yield replace(said, id=derived_id("message", made, "quoted"), formerly=owners)
    # The subject of an answer is somebody else's words.
    if words := "\n".join(filter(None, ("" if found or earlier else subject, own))):
        speaker = clip(name or address or sender, 200)
        by = Sender("mail", tuple(filter(None, (address, name))) or (speaker,), "Sent" in labels or None)
        yield replace(said, text=words, speaker=speaker, sender=by)


def _header(mail: EmailMessage, name: str) -> str:
    return one_line(encodable(str(mail.get(name) or "")))


def _date(mail: EmailMessage) -> datetime | None:
    with suppress(ValueError):
        return parsedate_to_datetime(_header(mail, "Date"))
    return None


def _body(mail: EmailMessage) -> str:
    if (part := mail.get_body(("plain", "html"))) is None:
        return ""
    data, charset = part.get_payload(decode=True), part.get_content_charset("utf-8")
    assert isinstance(data, bytes)
    try:  # mail that says GB2312 or ASCII is written in their larger successors
        text = data.decode({"gb2312": "gb18030", "us-ascii": "utf-8"}.get(charset, charset), "replace")
    except LookupError:
        raise InputError(f"Its character set {charset[:30]} is not known.") from None
    return markup.from_html(text) if part.get_content_subtype() == "html" else "\n".join(text.splitlines())


def _parted(text: str) -> tuple[str, str]:
    """The sender's own words, and what they quote or forward. An answer may stand between quoted lines."""
    lines = text.split("\n")
    own: list[str] = []
    quoted: list[str] = []
    start = _unmarked_quote(lines)
    for line in lines[:start]:
        if not line.lstrip().startswith(">"):
            own.append(line)
            continue
        if not quoted:
            quoted += _pop_attribution(own)
        quoted.append(line)
    words = re.sub(r"\n{3,}", "\n\n", _SIGNATURE.sub("", "\n".join(own)))
    return words.strip().removesuffix("\n---").strip(), "\n".join(quoted + lines[start:]).strip()


def _pop_attribution(own: list[str]) -> list[str]:
    """Take off the "On 3 March, Priya wrote:" that stands above a quotation, in any language and on up to two lines."""
    last = max((place for place, line in enumerate(own) if line.strip()), default=0)
    first = last - 1 if last and own[last - 1].strip() and not re.search(r"\d{4}|\d:\d\d", own[last]) else last
    said = " ".join(own[first : last + 1]).strip()
    if not (said.endswith((":", "：")) and re.search(r"\d{4}|\d:\d\d|@", said)):
        return []
    del own[first:]
    return [said]


def _unmarked_quote(lines: list[str]) -> int:
    """The line where an unmarked quotation begins, as in a forward or an Outlook reply, if there is one."""
    # The patterns take cubic time in a line's length, and need only its ends.
    ends = [line.strip() if len(line) < 200 else line[:100] + line[-100:].rstrip() for line in lines]
    ends = [">" if line.startswith(">") else line for line in ends]
    for top in range(0, len(lines), _LINES):
        text = "\n".join(ends[top : top + _LINES + 10])
        starts = [place for place, line in enumerate(ends[top : top + _LINES], top) if _is_rule(line, ends, place)]
        for header in _headers().finditer(text):
            if not text[header.end() :].lstrip().startswith(">") or header[0].strip().count("\n") > 1:
                blank = len(header[0]) - len(header[0].lstrip("\n"))
                starts.append(top + text.count("\n", 0, header.start() + blank))
        if starts:
            return min(starts)
    return len(lines)


def _is_rule(line: str, lines: list[str], place: int) -> bool:
    """Whether it is the "--- Forwarded message ---" of any language, which has a header under it."""
    below = next(filter(None, lines[place + 1 : place + 4]), "")
    return bool(_RULE.fullmatch(line) and re.match(r"\W*\w[\w ]{0,15}[:：]", below))


@cache
def _headers() -> re.Pattern[str]:
    from mailparser_reply.constants import MAIL_LANGUAGES
    from mailparser_reply.parser import EmailMessage as Reply

    pattern: re.Pattern[str] = Reply(text="", languages=list(MAIL_LANGUAGES)).HEADER_REGEX
    return pattern
