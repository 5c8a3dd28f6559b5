"""Which speaker in a chat with other people is the user. Until that is known, nobody's words count as theirs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.records import Said
from hitherto.memory.storage.database import Database
from hitherto.memory.text import folded, one_line

_OFFERED = 10


class Speakers:
    """`me` has the names or addresses that the user gave as their own. They overrule what was remembered."""

    def __init__(self, db: Database, me: Collection[str]) -> None:
        self._db, self._me = db, {_mark(name): name for name in me}
        self._known: dict[str, set[str]] = {}  # by product
        self._unknown: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._found: set[str] = set()  # the products in which the user has spoken
        self._met: set[str] = set()

    def resolve(self, said: Said) -> tuple[Said, bool]:
        """The message, with no speaker if it is the user's, and whether that is settled."""
        if (sender := said.sender) is None:
            return said, False
        marks, known = [_mark(name) for name in sender.names], self._remembered(sender.product)
        self._met.update(marks)
        own, is_user = _mark(sender.account or sender.names[0]), sender.is_user
        if is_user is None and self._me:
            is_user = not self._me.keys().isdisjoint(marks)
        elif is_user is None and own in known:
            is_user = True
        if sender.unless and not is_user:
            is_user = _mark(sender.unless) not in (self._me or known)
        if is_user:
            self._found.add(sender.product)
        elif sender.is_user is None:
            self._unknown[sender.product][sender.names[0]] += 1
        if sender.lasting and (is_user or (self._me and sender.is_user is None)):
            self._remember(sender.product, known | {own} if is_user else known - {own})
        return replace(said, speaker=None) if is_user else said, is_user is not None

    @property
    def unclear(self) -> dict[str, list[str]]:
        """For each product in which none is known to be the user, those who speak most."""
        lacking = (product for product in self._unknown if product not in self._found)
        return {product: [name for name, _ in self._unknown[product].most_common(_OFFERED)] for product in lacking}

    @property
    def unmet(self) -> list[str]:
        return [name for mark, name in self._me.items() if mark not in self._met]

    def _remembered(self, product: str) -> set[str]:
        if product not in self._known:
            self._known[product] = set(self._db.get(f"me:{product}", ()))
        return self._known[product]

    def _remember(self, product: str, marks: set[str]) -> None:
        if marks != self._known[product]:
            self._known[product] = marks
            self._db.put(f"me:{product}", sorted(marks))


def _mark(name: str) -> str:
    """A hash, so that an erasure has no name to find here."""
    return derived_id("session", "speaker", one_line(folded(name)))
