"""Gathering the two hundred or so passages worth ranking: by keyword, by date, by meaning, and their neighbours."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date, datetime

import numpy as np

from hitherto.memory.classifiers.classify import classify
from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index import keywords, passages, vectors
from hitherto.memory.index.catalog import NONE, Catalog, Mask, Rows, Scores, Seqs, Table, rows_of
from hitherto.memory.index.keywords import Keywords
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language.analysis import shows
from hitherto.memory.language.terms import terms
from hitherto.memory.recall import misspelling, signals
from hitherto.memory.recall.query import DAY, Query, Span, read
from hitherto.memory.recall.signals import Candidates
from hitherto.memory.records import subjects
from hitherto.memory.records.projects import Reach
from hitherto.memory.storage.database import Database
from hitherto.memory.text import folded

BY_KEYWORD, BY_MEANING, FACTS, WITH_NEIGHBOURS = 100, 60, 10, 25
LATEST_FACTS = 1000  # are always compared with the query, or years of talk would crowd them out
RARE = 30  # passages. A code in more of them, such as utf-8, is only a keyword
MOST_DATED = 2000  # passages that name a day in one period
TOLD_LATER = 14 * DAY
_EVENTS = """SELECT p.seq FROM facts f JOIN passages p ON p.item = f.id
WHERE f.kind = 'event' AND f.day BETWEEN ? AND ? ORDER BY f.day DESC LIMIT ?"""
_KEYED = "SELECT p.seq FROM facts f JOIN passages p ON p.item = f.id WHERE f.folded_key = ?"


@dataclass(frozen=True)
class Bounds:
    """What a recall may return."""

    now: datetime
    as_of: datetime | None = None
    session: str | None = None
    without: str | None = None
    before: str = ""  # the turns that a follow-up leans on
    hidden: Sequence[str] = ()  # and their ids
    reach: Reach | None = None

    @property
    def moment(self) -> datetime:
        """The moment at which a fact must hold to be returned."""
        return (self.as_of or datetime.now()).astimezone()


def gather(db: Database, semantic: Semantic, text: str, bounds: Bounds, limit: int) -> Candidates | None:
    """The best passage of each item that might answer the query, or None when there is nothing to search."""
    with ExitStack() as stack:
        with keywords.current(db) as index:
            table, seqs, facts = index.catalog.table, index.catalog.seqs, index.catalog.facts
            times = index.catalog.column("at")
            query, visible = _understood(db, index, text, bounds)
            if not visible.any():
                return None
            meaning = stack.enter_context(semantic.searching(query.parts, wanted := max(BY_MEANING, limit)))
            happening = _happening(db, query, seqs, visible)
            coverage = index.scores(db, query.terms)
            coverage *= visible
            named = _named(db, index, query)
            holders = {code: index.holding(db, code) for code in query.ids}
            keyed = rows_of(seqs, db.column(_KEYED, folded(text.strip())))
        exact = np.concatenate([keyed, *(rows for rows in holders.values() if len(rows) <= RARE)])
        exact = np.sort(exact[visible[exact]])
        dated = _around_periods(query, times, visible)
        by_keyword = _by_keyword(query, table, coverage, named, happening, exact, dated, max(BY_KEYWORD, 2 * limit))
        read_meanwhile = dict(zip(*vectors.among(db, seqs[by_keyword].tolist()), strict=True))
        vector, near = meaning()

    by_meaning = _by_meaning(semantic, vector, near, seqs, visible, wanted)
    if table["question"][by_meaning].sum() > wanted / 2:  # one that is asked daily hides its answer
        by_meaning = _by_meaning(semantic, vector, semantic.search(vector, 5 * wanted), seqs, visible, 5 * wanted)
    near_facts = semantic.compare_all(vector, FACTS, seqs[facts[visible[facts]][-LATEST_FACTS:]].tolist())
    neighbours = _neighbours(table, np.concatenate([by_keyword[:WITH_NEIGHBOURS], by_meaning[:WITH_NEIGHBOURS]]))
    rows = np.unique(
        np.concatenate([by_keyword, by_meaning, rows_of(seqs, list(near_facts)), neighbours[visible[neighbours]]])
    )
    if not len(rows):
        return None
    made = vectors.of(db, seqs[rows].tolist(), len(vector), read_meanwhile)
    cosines = np.einsum("pd,d->p", made, vector)  # `@` would wake BLAS's threads
    # Until a passage has a vector, its keywords stand in for its meaning.
    closeness = np.where(made.any(axis=1), semantic.embedder.closeness(cosines), coverage[rows].clip(max=1) * 0.7)
    revises = classify(semantic.embedder, "change", made)
    content = classify(semantic.embedder, "content", made)
    return Candidates(
        query=query,
        turn={kind: float(chance[0]) for kind, chance in classify(semantic.embedder, "turn", vector[None]).items()},
        filler=content["filler"],
        sensitive=content["sensitive"],
        change=revises["change"],
        correction=revises["correction"],
        absent=[code for code, holding in holders.items() if not visible[holding].any()],
        passages=table[rows],
        vectors=made,
        closeness=closeness,
        coverage=coverage[rows],
        named=named[rows],
        happens=_looked_up(happening, rows),
        exact=exact.searchsorted(rows, "right") - exact.searchsorted(rows),
    ).best_of_each()


def _understood(db: Database, index: Keywords, text: str, bounds: Bounds) -> tuple[Query, Mask]:
    """The query with its misspelt names put right, and the passages that may answer it."""
    sitting = _last_sitting(db, index.catalog, bounds) if shows("last_sitting", text) else None
    speakers = list(filter(None, index.catalog.speakers))

    def understood(words: str) -> Query:
        meant = subjects.meant_in(db, f"{words}\n{bounds.before}")
        return read(words, bounds.now, speakers, before=bounds.before, sitting=sitting, subjects=meant)

    visible = _visible(db, index.catalog, query := understood(text), bounds)
    if (
        visible.any()
        and not query.open_ended
        and (corrected := misspelling.corrected(db, index, text, visible)) != text
    ):
        query = understood(corrected)
    return query, visible


def _visible(db: Database, catalog: Catalog, query: Query, bounds: Bounds) -> Mask:
    table, facts, moment = catalog.table, catalog.facts, bounds.moment.timestamp()
    visible = catalog.column("at") <= moment if bounds.as_of else np.ones(len(table), bool)
    since, until = table["at"][facts], table["until"][facts]
    # "Where did I live last March?" is also answered by what held then.
    moments = [moment, *(min(span.end - 1, moment) for span in query.spans[:1])]
    visible[facts] = np.any([(since <= then) & (then < until) for then in moments], axis=0)
    if bounds.session:
        sessions = catalog.column("session")
        visible &= (sessions == NONE) | (sessions == catalog.sessions.get(bounds.session, NONE))
    if bounds.reach:
        visible &= _within(db, catalog, bounds.reach)
    for item in filter(None, (bounds.without, *bounds.hidden)):
        visible[rows_of(catalog.seqs, db.column("SELECT seq FROM passages WHERE item = ?", item))] = False
    return visible


def _within(db: Database, catalog: Catalog, reach: Reach) -> Mask:
    """Whichever list is the shorter is read: the project's own, or else the other projects'."""
    test = "project != ?" if reach.personal else "project = ?"
    by_session = np.zeros(len(catalog.sessions) + 1, bool)  # the last place is for NONE
    names = db.column(f"SELECT name FROM sessions WHERE {test}", reach.project)
    by_session[[catalog.sessions[name] for name in names if name in catalog.sessions]] = True
    listed: Mask = by_session[catalog.column("session")]
    sql = f"SELECT p.seq FROM facts f CROSS JOIN passages p ON p.item = f.id WHERE {test}"
    listed[rows_of(catalog.seqs, db.column(sql, reach.project))] = True
    return ~listed if reach.personal else listed


def _last_sitting(db: Database, catalog: Catalog, bounds: Bounds) -> Span | None:
    """The time span of the latest sitting, other than the one in which the question is asked."""
    table = catalog.table
    own = rows_of(catalog.seqs, db.column("SELECT seq FROM passages WHERE item = ?", bounds.without))
    others = table["user"] & (table["at"] <= bounds.now.timestamp()) & ~np.isin(table["sitting"], table["sitting"][own])
    if not others.any():
        return None
    times = table["at"][table["sitting"] == table["sitting"][np.argmax(table["at"] * others)]]
    return Span(times.min(), times.max() + 0.01, 1, exact=True)


def _happening(db: Database, query: Query, seqs: Seqs, visible: Mask) -> dict[int, float]:
    """Score the passages that mention a day in the query's periods. A precise date scores more than a vague one."""
    fits: dict[int, float] = {}
    for span in (span for span in query.spans[:8] if not span.exact):
        first, last = date.fromtimestamp(span.start + DAY / 2), date.fromtimestamp(span.end - DAY / 2)
        for seq, start, end in passages.during(db, first, last, MOST_DATED):
            share = ((min(end, last) - max(start, first)).days + 1) / ((end - start).days + 1)
            fits[seq] = max(fits.get(seq, 0), span.confidence * share**0.5)
        for seq in db.column(_EVENTS, str(first), str(last), MOST_DATED):
            fits[seq] = max(fits.get(seq, 0), span.confidence)
    rows = rows_of(seqs, list(fits))
    return {row: fits[seqs[row]] for row in rows[visible[rows]].tolist()}


def _looked_up(scores: dict[int, float], rows: Rows) -> Scores:
    return np.array([scores.get(row, 0.0) for row in rows.tolist()]) if scores else np.zeros(len(rows))


def _named(db: Database, index: Keywords, query: Query) -> Scores:
    """Marks what the named speakers said, and the facts about them. The first one named is most often the subject."""
    catalog = index.catalog
    named = np.zeros(len(catalog.table), np.float32)
    for place, name in reversed(list(enumerate(query.speakers))):
        about = catalog.facts
        for term in terms(name.partition(" ")[0]):
            about = about[rows_of(about, index.holding(db, term))]
        share = np.float32(0.6 if place else 1)
        named[about] = share
        named[np.flatnonzero(catalog.column("speaker") == catalog.speakers[name])] = share
    return named


def _around_periods(query: Query, times: Scores, visible: Mask) -> Rows:
    """What was said in the periods that the query names, or soon after."""
    said = [(times >= span.start) & (times < span.end + TOLD_LATER) for span in query.spans]
    return np.flatnonzero(np.logical_or.reduce(said) & visible) if said else np.empty(0, np.intp)


def _by_keyword(
    query: Query,
    table: Table,
    coverage: Scores,
    named: Scores,
    happening: dict[int, float],
    exact: Rows,
    dated: Rows,
    count: int,
) -> Rows:
    """The best by what is known without a vector, best first."""
    relative = coverage / (coverage.max() or 1)
    relative[exact] += 100  # more than any keywords
    rows = _best(relative, 10 * count)
    if query.spans:
        rows = np.union1d(rows, dated[_best(relative[dated] + 1 + 0.01 / (1 + table["turn"][dated]), 10 * count)])
        rows = np.union1d(rows, np.fromiter(happening, np.intp))
    rows = np.sort(rows)
    return rows[
        _best(signals.promise(query, table[rows], relative[rows], named[rows], _looked_up(happening, rows)), count)
    ]


def _by_meaning(
    semantic: Semantic, vector: Vectors, near: dict[int, float], seqs: Seqs, visible: Mask, count: int
) -> Rows:
    """The nearest that are visible, nearest first. Chroma filters slowly, so its answer is filtered afterwards."""
    rows = rows_of(seqs, sorted(near, key=near.__getitem__, reverse=True))
    if visible[rows].sum() < len(near) / 3:
        rows = rows_of(seqs, list(semantic.search_among(vector, count, seqs[visible])))
    return rows[visible[rows]][:count]


def _neighbours(table: Table, rows: Rows) -> Rows:
    """The message before each of these, and the two after."""

    def step(items: Rows, side: str) -> Rows:
        reached: Rows = table[side][items]
        return np.compress((reached != NONE) & (reached < len(table)), reached)

    items = table["item"][rows]
    replies = step(items, "after")
    resumed = items[items < len(table) - 2][:3] + 2  # a correction may come after the sitting has ended
    return np.concatenate([step(items, "before"), replies, step(replies, "after"), resumed, resumed - 1])


def _best(scores: Scores, count: int) -> Rows:
    """Where the highest positive scores are, best first. Of equals, the later comes first."""
    # The bar that an even sample sets is one that enough will clear, and it spares sorting them all.
    sample = np.sort(scores[:: max(len(scores) // (10 * count), 1)])
    rows = np.flatnonzero(scores >= max(sample[-count] if len(sample) > count else 0, 1e-9))
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    best: Rows = rows[np.argsort(scores[rows], kind="stable")[::-1][:count]]
    return best
