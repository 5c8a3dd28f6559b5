"""What a stretch of text looks like, as the value of a secret."""

import re
import unicodedata
from dataclasses import dataclass

from hitherto.memory.secrets.vocabulary import UNSPACED

Span = tuple[int, int]
_QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’", "「": "」", "『": "』", "«": "»", "„": "“"}
_CHARACTER = rf"[^\s{UNSPACED}，。；：！？、（）「」“”«»،।\"`<>,;]"
_BARE = re.compile(
    r"\d{1,6}(?: \d{1,6}){1,8}(?![\w-])"  # in groups
    rf"|(?:{_CHARACTER}|[,;](?=[^\s\"'{UNSPACED}])(?!\w[\w ]*=))+"
)
_LEADING = "!@#$%^&*+~_-/.<{["
_LONGEST = 4000
_PLACEHOLDER = re.compile(
    r"\$\{.*|\$\(.*|\$[A-Z_]+|\$[a-z_]+|%\w+%|%\(?\w*\)?s|\{.*|<.*|\[.*|(?i:[x*•._#-]+|(?:.*[\W_])?(?:your|here|xxxx+)(?:[\W_].*)?)"
    r"|[A-Za-z_][\w.]*[(\[](?:\D.*|\d\]?)?|!secret|(?:self|this|os|process|env|config|settings|req|request|args|var|secrets)\.[\w.]+"
    r"|(?:~|\.\.?)?(?:/[a-z_.-]+\d?){2,}|.*\.\.\.|.*…|[A-Z]+(?:_[A-Z]+)+"
)
_SOMETHING_ELSE = re.compile(
    r"(?:19|20)\d\d[./-]\d\d?[./-]\d\d?(?:T.*)?|\d\d?[./-]\d\d?[./-](?:19|20)\d\d|\d\d?:\d\d.{0,5}|v?\d\d?(?:\.\d{1,3}){1,2}"
    r"|(?:\d{1,3}\.){3}\d{1,3}|\d+(?:st|nd|rd|th|am|pm|k|s|x|h|d|ms|mm|mv|ma|mah|mhz|kg|km|cm|min|gb|mb|%)|\d{1,3}(?:,\d{3})+|\d+\.\d\d|\d+-[a-z]+(?:-[a-z]+)*"
    r"|[$€£¥][\d.,]+k?|[\w.+-]+@[\w-]+\.[a-z.]{2,}|\w+://.*|[\w-]+\.(?:com|org|net|io|txt|pdf|md|json|ya?ml|py|js|csv|pem|kdbx)(?:/.*)?"
    r"|\d\d?/(?:19|20)\d\d|(?:id_)?(?:ed25519|rsa\d*)"
    r"|1password|[2m]fa|wpa\d.*|sha-?\d+|aes-?\d+.*|argon2\w*|pbkdf2.*|base\d\d|oauth2|utf-?8|fido2|[a-z]+\d{0,3}\(\d*\)?",
    re.IGNORECASE,
)
_NAMES_ANOTHER = re.compile(
    r"(?i)(?:order|tracking|serial|invoice|part|sku|imei|ticket|booking|voucher|model|订单|单号)\D{0,16}$"
)
_DIGITS = re.compile(r"[#*]?\d[\d #*./-]*")


@dataclass(frozen=True)
class Value:
    text: str
    start: int
    quoted: bool = False

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.text)

    @property
    def digits(self) -> int:
        return sum(map(str.isdigit, self.text))

    @property
    def is_number(self) -> bool:
        return bool(_DIGITS.fullmatch(self.text))

    @property
    def is_year(self) -> bool:
        return bool(re.fullmatch(r"(?:19|20)\d\d", self.text))

    @property
    def is_odd(self) -> bool:
        """Whether it is not an ordinary word: it has a digit, a symbol or mixed capitals."""
        text = self.text
        if len(text) < 4 or (self.is_number and self.digits < 4):
            return False
        return bool(self.digits or re.search(r"[a-z][A-Z].*[a-z][A-Z]|[!#$%^&*@+~]\w|\w[#$%^&*@]", text))

    @property
    def is_password_like(self) -> bool:
        """Whether it looks like a password even without a label. A ticket number such as INC-2041 does not."""
        text = self.text
        return (
            len(text) >= 6
            and self.is_odd
            and any(map(str.islower, text))
            and not re.search(r"^0x|[a-z]{2}[:/.]\w", text)
        )

    @property
    def groups(self) -> int:
        """How many equal groups it is written in, as a licence key or a backup code is."""
        parts = re.split("[ -]", self.text)
        return len(parts) if len({*map(len, parts)}) == 1 and len(parts[0]) >= 4 and "".join(parts).isalnum() else 0

    @property
    def is_random(self) -> bool:
        """Made by a machine: a long run of mixed letters and digits, or groups of them."""
        changes = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])", self.text))
        return len(self.text) >= 12 and changes >= 4 and " " not in self.text


def at(text: str, start: int) -> Value | None:
    """The value whose first letter or digit is here, unless that is a placeholder, a date, an address or the like."""
    first = start
    while start and start > first - 4 and text[start - 1] in _LEADING:
        start -= 1
    if start < first and re.match(r"[A-Za-z)\]]", text[max(start - 1, 0) : start]):  # the middle of something
        return None
    closing = _QUOTES.get(text[start - 1 : start])
    if closing and not re.match("[A-Za-z0-9]", text[max(start - 2, 0) : start - 1]):  # or it is an apostrophe
        line = text[start : start + _LONGEST].partition("\n")[0]
        if closing in line:
            return _checked(Value(line.partition(closing)[0].rstrip(), start, quoted=True))
    if not (found := _BARE.match(text, start, start + _LONGEST)):
        return None
    word = found[0]
    if not word.startswith(("<", "{", "[")) and not word.endswith("..."):
        word = re.sub(r"&\w+=.*", "", word).rstrip(".?:)'’}]|")
        if "**" in (word[:2], word[-2:]) or word[:1] == word[-1:] == "*":  # Markdown
            start, word = start + len(word) - len(word.lstrip("*")), word.strip("*").rstrip(".")
    return _checked(Value(word, start))


def names_another_number(text: str, start: int) -> bool:
    """Whether the words before a number call it an order number or the like."""
    return bool(_NAMES_ANOTHER.search(text, max(start - 30, 0), start))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(text[:200]))


def _checked(value: Value) -> Value | None:
    text = unicodedata.normalize("NFKC", value.text[:200]).rstrip("!")
    return None if not text or is_placeholder(text) or _SOMETHING_ELSE.fullmatch(text) else value
