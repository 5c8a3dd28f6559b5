"""What an import did with each thing that it read."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Tally:
    added: Counter[str] = field(default_factory=Counter)  # by kind
    present: Counter[str] = field(default_factory=Counter)
    replaced: int = 0  # facts that were saved here, and gave way to an imported value
    mended: int = 0  # items that an earlier import had misread, or that their file has again
    outdated: int = 0  # paragraphs that their file has lost
    renamed: int = 0  # files
    skipped: Counter[str] = field(default_factory=Counter)  # by reason
    examples: dict[str, str] = field(default_factory=dict)  # the first place for each reason
    refused: dict[str, str] = field(default_factory=dict)  # the cause for each file that was not read to its end
    files: int = 0  # read to their end
    unclear: dict[str, list[str]] = field(default_factory=dict)  # by product, the speakers of whom none is the user yet
    unmet: list[str] = field(default_factory=list)  # the names that the user gave as theirs, and no speaker has

    def skip(self, reason: str, where: str) -> None:
        self.skipped[reason] += 1
        self.examples.setdefault(reason, where)
