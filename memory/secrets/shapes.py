"""Secrets that need no label: by their own shape, or by their place in an address, a header or a command."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from hitherto.memory.secrets import value_forms as values
from hitherto.memory.secrets.value_forms import Span

_KEYS = re.compile(
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?:-----END [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----|$)"
    r"|(?<![\w-])(?:(?:[sr]k|gh[pousr]|github_pat|gl(?:pat|rt|dt|sa)|hf|npm|pypi|xox[abeprs]|xapp|whsec|shp(?:at|ss|ca)"
    r"|do[opr]_v1|sq0(?:atp|csp)|gsk|xai|pplx|r8|lin_api|ntn|secret|dckr_pat|tskey|sbp|nvapi|figd|PMAK|GOCSPX|xkeysib|key)"
    r"[-_](?=[\w-]{0,200}[0-9A-Z])(?=[\w-]{0,200}?[A-Za-z0-9]{10})[\w-]{16,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|hv[sb]\.[\w-]{20,}|s\.(?=\w*\d)[A-Za-z0-9]{24,}"
    r"|dapi[0-9a-f]{32}|SK[0-9a-f]{32}|[0-9a-f]{32}-us\d\d?|ATATT[\w=-]{20,}|AGE-SECRET-KEY-1[0-9A-Z]{20,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}|(?:bot)?\d{8,10}:AA[\w-]{30,}"
    r"|[xyz]prv\w{100,}|[5KL][1-9A-HJ-NP-Za-km-z]{50,51}(?!\w))"
    r"|\$(?:2[aby]|[156y]|argon2id?|apr1)\$[\w$./=,+]{20,}",
    re.ASCII,
)
_ARGUMENT = r"""(?:"([^"\n]{1,200})"|'([^'\n]{1,200})'|([^\s"'`-][^\s"'`]{0,200}))"""
_OPTIONS = {  # by command: what stands before the password
    r"mysql\w*|mariadb[\w-]*|7z[az]?|(?:un)?rar": r" -p",
    r"sshpass|(?:docker|podman|az|oc|helm registry) login|mongo\w*": r" -p ?",
    r"(?:un)?zip|sqlcmd|bcp|ipmitool|mosquitto_\w+": r" -P ?",
    r"redis-cli": r" -a ",
    r"ldap\w+": r" -w ",
    r"ssh-keygen": r" -[NP] ",
    r"openssl": r" (?:-k |-pass\w* pass:)",
    r"curl|wget|http": r""" (?:-u|--user|-a|--auth)[ =]?["']?[^\s:]{0,80}:""",
    r"smbclient|rpcclient": r" -U ?[^\s%]{1,80}%",
    r"htpasswd": r" -\w*b\w* \S+ \S+ ",
    r"wpa_passphrase|net user": r""" (?:"[^"\n]{1,80}"|\S+) """,
    r"nmcli|machine \S+\s+login": r" password ",
    r"net use": r" /user:\S+ ",
    r"sqlplus": r" \w+/",
}
_PLACES = [
    r"://[^\s/:@]{0,200}:([^\s/]{1,200})@",
    r"(?i:[?&](?:[\w-]{0,20}[_-])?(?:key|apikey|token|secret|sig|signature|auth|pwd|pass|password))=([\w%.~+/=-]{8,})",
    r"(?i:\b(?:bearer|authorization[\"']?: *[\"']?(?:basic|token|bot|apikey))) "
    r"((?=[\w.~+/-]{0,99}[\dA-Z=])[\w.~+/=-]{12,})",
    r"(?i:\b(?:\w{0,9}sess(?:ion)?_?(?:id)?|sid))=([\w%.-]{16,})",
    r"hooks\.slack\.com/\w+/([\w/]{20,})|discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})|://([0-9a-f]{32})@",
    rf"(?m:^ ?(?:requirepass|masterauth|rootpw) ){_ARGUMENT}",
    r"WIFI:[^\n]{0,200}?\bP:([^;\n]{1,200});",
    r"(?i:<(?:\w{0,20}password|passwd|pwd|secret|token|api_?key)>)([^<\n]{1,200})<",
    rf"(?i:\bidentified (?:with \w+ )?by|ConvertTo-SecureString) {_ARGUMENT}(?<=[\"'])",
    rf"\becho (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,80}}--password-stdin|passwd)",
    r"""\becho ["']?\w+:([^\s"']{1,200})["']? ?\| ?(?:sudo )?chpasswd""",
    r"""(?i:(?:auth ?= ?|login|basicauth))\( ?["'][^"'\n]{1,80}["'], ?["']([^"'\n]{1,200})["']""",
    r"""(?i:\( ?["']\w{0,20}(?:password|secret|api_?key)["']), ?["']([^"'\n]{1,200})["'] ?\)""",
    r"(?m:^[\w.*-]{1,80}:(?:\d{4,5}|\*):[\w*-]{1,80}:[\w*-]{1,80}:(\S{1,200})$)",  # .pgpass
    # After an email address
    r"@[\w-]{1,60}\.[a-z.]{2,10}(?::| / )((?=\S{0,60}\d)(?=\S{0,60}[A-Za-z])[^\s/@]{6,60})(?!\S)",
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b[\s\S]{1,100}?(?<![\w/+])([A-Za-z0-9/+]{40})(?![\w/+])",
]
_COMMAND = re.compile(rf"\b(?:{'|'.join(_OPTIONS)})\b", re.ASCII)
_TWO_DIGITS = re.compile(r"\d\d", re.ASCII)
_CARD = (
    r"(?<![\w.+])(?:[2-6]\d{3}([ .-]?)\d{4}\1\d{4}\1\d{4}"
    r"|3[0467]\d\d([ .-]?)\d{6}\2\d{4,5}|62\d\d(?:[ -]?\d){15})(?!\.?\d)"
)
# Each with the module of python-stdnum that checks it. A number that is only digits needs a label, as many would pass.
_NUMBERS = {
    r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?": "iban",
    r"\d{3}-\d\d-\d{4}": "us.ssn",
    r"\d{17}[\dXx]": "cn.ric",
    r"\d{6}-[1-4]\d{6}": "kr.rrn",
    r"\d{8}-?[A-Z]": "es.dni",
    r"[XYZ]-?\d{7}-?[A-Z]": "es.nie",
    r"[A-Z]{6}\d\d[A-Z]\d\d[A-Z]\d{3}[A-Z]": "it.codicefiscale",
    r"\d{3}\.\d{3}\.\d{3}-\d\d": "br.cpf",
    r"[A-Z]{4}\d{6}[HM][A-Z]{5}\w\d": "mx.curp",
    r"[12] \d\d \d\d \d[\dAB] \d{3} \d{3} \d\d": "fr.nir",
    r"756\.\d{4}\.\d{4}\.\d\d": "ch.ssn",
    r"\d{6}[-A]\d{3}[A-Y]": "fi.hetu",
    r"(?:19|20)\d{6}-\d{4}": "se.personnummer",
}
_WORD_ROW = re.compile(r"\b[a-z]{3,8}(?:(?:[\s,]{1,4})(?:\d\d?[.)] ?)?[a-z]{3,8}\b){11,}")
_SEED_WORDS = 12


def find(text: str) -> Iterator[tuple[Span, str]]:
    """Yield each secret's span, with its kind if the shape tells that."""
    yield from ((found.span(), "API key") for found in _KEYS.finditer(text))
    for pattern in [*_places(), *(_commands() if _COMMAND.search(text) else ())]:
        for found in pattern.finditer(text):
            if found.lastindex and not values.is_placeholder(found[found.lastindex]):
                yield found.span(found.lastindex), ""
    for pattern, module, kind in _numbers() if _TWO_DIGITS.search(text) else ():
        for found in pattern.finditer(text):
            is_another = values.names_another_number(text, found.start())
            number = re.sub(r"\D", "", found[0]) if module == "luhn" else found[0]
            if not is_another and import_module(f"stdnum.{module}").is_valid(number):
                yield found.span(), kind
    for found in _WORD_ROW.finditer(text):
        yield from ((span, "seed phrase") for span in _seeds(text, *found.span()))


def _seeds(text: str, start: int, stop: int) -> Iterator[Span]:
    """Find seed phrases: twelve or more consecutive words from the BIP 39 list."""
    row: list[Span] = []
    for word in (*re.compile("[a-z]+").finditer(text, start, stop), None):
        if word and word[0] in _seed_words():
            row.append(word.span())
            continue
        if len(row) >= _SEED_WORDS:
            yield row[0][0], row[-1][1]
        row = []


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)


@cache
def _places() -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.ASCII) for pattern in _PLACES]


@cache
def _commands() -> list[re.Pattern[str]]:
    patterns = (rf"\b(?:{command})\b[^\n|;]{{0,300}}?{option}{_ARGUMENT}" for command, option in _OPTIONS.items())
    return [re.compile(pattern, re.ASCII) for pattern in patterns]


@cache
def _numbers() -> list[tuple[re.Pattern[str], str, str]]:
    ids = [(rf"(?<![\w.-]){shape}(?![\w-])", module, module.rpartition(".")[2]) for shape, module in _NUMBERS.items()]
    return [(re.compile(pattern, re.ASCII), module, kind) for pattern, module, kind in [(_CARD, "luhn", "card"), *ids]]
