"""Which speaker in a chat with other people is the user. Until that is known, nobody's words count as theirs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.records import Said, Sender
from hitherto.memory.storage.database import Database
from hitherto.memory.text import folded, one_line

_OFFERED = 10


class Speakers:
    """`me` has the names or addresses that the user gave as their own, and `senders` all who speak in the import.

    The names overrule what was remembered of a product only if one of its speakers has one, so a typo changes nothing.
    """

    def __init__(self, db: Database, me: Collection[str], senders: Iterable[Sender]) -> None:
        self._db, marks = db, {_mark(name) for name in me}
        self._me: defaultdict[str, set[str]] = defaultdict(set)  # by product
        for sender in set(senders) if me else ():
            self._me[sender.product] |= marks.intersection(map(_mark, sender.names))
        self.unmet = [name for name in me if not any(_mark(name) in met for met in self._me.values())]
        self._known: dict[str, set[str]] = {}  # by product
        self._unknown: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._found: set[str] = set()  # the products in which the user has spoken

    def resolve(self, said: Said) -> tuple[Said, bool]:
        """Return the message, without a speaker if it is the user's, and whether the user's identity is known."""
        if (sender := said.sender) is None:
            return said, False
        me, known = self._me[sender.product], self._remembered(sender.product)
        own, is_user = _mark(sender.account or sender.names[0]), sender.is_user
        if is_user is None and me:
            is_user = not me.isdisjoint(map(_mark, sender.names))
        elif is_user is None and own in known:
            is_user = True
        if sender.unless and not is_user:
            is_user = _mark(sender.unless) not in (me or known)
        if is_user:
            self._found.add(sender.product)
        elif sender.is_user is None:
            self._unknown[sender.product][sender.names[0]] += 1
        if sender.lasting and (is_user or (me and sender.is_user is None)):
            self._remember(sender.product, known | {own} if is_user else known - {own})
        return replace(said, speaker=None) if is_user else said, is_user is not None

    @property
    def unclear(self) -> dict[str, list[str]]:
        """For each product in which none is known to be the user, those who speak most."""
        lacking = (product for product in self._unknown if product not in self._found)
        return {product: [name for name, _ in self._unknown[product].most_common(_OFFERED)] for product in lacking}

    def _remembered(self, product: str) -> set[str]:
        if product not in self._known:
            self._known[product] = set(self._db.get(f"me:{product}", ()))
        return self._known[product]

    def _remember(self, product: str, marks: set[str]) -> None:
        if marks != self._known[product]:
            self._known[product] = marks
            self._db.put(f"me:{product}", sorted(marks))


def _mark(name: str) -> str:
    """The stored form of one of the user's names. It is a hash, so that erasure need not look here."""
    return derived_id("session", "speaker", one_line(folded(name)))
