"""What hitherto knows of one language, as data. `english` and `chinese` each fill one in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# A cue adds a hint to a search, a date or an extractive digest. None decides whether a turn gets its memories.
Cue = Literal[
    "asks_when",  # in a query
    "asks_assistant",
    "asks_who_i_am",
    "looks_ahead",
    "last_sitting",
    "sitting_words",
    "about_anything",  # words that leave a query with no topic: "what happened?"
    "counting",  # words that ask for a count, which no answer has
    "open_period",
    "aimed",  # just before a date: "moved to", "due"
    "past_auxiliary",  # around a date
    "future",
    "past",
    "present",
    "decides",  # in a statement
    "reverses",
    "promises",
    "finishes",
    "clause_break",
]

# Of the widely used languages, in their `plain` spelling. Where a name stood, one of these still means that name.
PRONOUNS = frozenset(
    [
        *("he", "she", "they", "it", "his", "her", "their", "他", "她", "它", "彼", "그", "er", "sie", "el", "ella"),
        *("il", "elle", "lui", "lei", "ele", "ela", "hij", "zij", "on", "ona", "он", "она", "هو", "هي", "वह"),
    ]
)


@dataclass(frozen=True, kw_only=True)
class Lexicon:
    cues: Mapping[Cue, re.Pattern[str]] = field(default_factory=dict)  # each matches a text in its `plain` spelling
    stop_words: frozenset[str] = frozenset()
    pleasantries: str = ""
    first_person: frozenset[str] = frozenset()
    second_person: frozenset[str] = frozenset()
    introduction: str = ""  # what is searched for in place of "who am I?"


def compiled(patterns: Mapping[Cue, str]) -> dict[Cue, re.Pattern[str]]:
    return {name: re.compile(pattern, re.ASCII | re.IGNORECASE) for name, pattern in patterns.items()}
