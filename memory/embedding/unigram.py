"""Unigram tokenisation, with the vocabulary left on disk.

The `tokenizers` library builds a trie of the default model's 250,000 pieces, which takes a new process over a second
and 230 MB. Every single command would pay that, so here the library only normalises the text and splits it into words,
and a word's pieces are looked up in SQLite. A test compares their tokens.
"""

import json
import sqlite3
import threading
from contextlib import closing
from functools import lru_cache
from itertools import islice
from math import inf
from pathlib import Path

from tokenizers import Tokenizer

PIECES, SETTINGS = "pieces.db", "unigram.json"
# In one row, since a thread gives up the GIL for each row that it fetches.
_AMONG = "SELECT json_group_object(piece, json(entry)) FROM json_each(?) CROSS JOIN pieces ON piece = value"
_UNKNOWN_PENALTY = 10  # below the rarest piece, as in SentencePiece


def set_aside(tokenizer: Tokenizer, folder: Path) -> Tokenizer:
    """Write a Unigram tokenizer's vocabulary to the folder, and return the rest of it. Other kinds stay whole."""
    parts = json.loads(tokenizer.to_str())
    model = parts["model"]
    if (
        model["type"] != "Unigram"
        or model.get("byte_fallback")
        or not (tokenizer.normalizer and tokenizer.pre_tokenizer)
    ):
        return tokenizer
    pieces, scores = zip(*model["vocab"], strict=True)
    tokenizer.no_padding()
    sample = tokenizer.encode("a")
    first, last = sample.special_tokens_mask.index(0), sample.special_tokens_mask[::-1].index(0)
    settings = {
        "longest": {piece[-1]: len(piece) for piece in sorted(pieces, key=len)},  # that ends in each character
        "unknown": [model["unk_id"], min(scores) - _UNKNOWN_PENALTY],
        "opening": sample.ids[:first],
        "closing": sample.ids[len(sample.ids) - last :],
    }
    (folder / SETTINGS).write_text(json.dumps(settings), "utf-8")
    with closing(sqlite3.connect(folder / PIECES)) as db, db:
        db.execute("CREATE TABLE pieces (piece TEXT PRIMARY KEY, entry TEXT) WITHOUT ROWID")
        rows = ((piece, json.dumps([number, score])) for number, (piece, score) in enumerate(model["vocab"]))
        db.executemany("INSERT OR REPLACE INTO pieces VALUES (?, ?)", rows)
    model["vocab"] = model["vocab"][: model["unk_id"] + 1]
    return Tokenizer.from_str(json.dumps(parts | {"added_tokens": []}))


class Unigram:
    def __init__(self, folder: Path, rest: Tokenizer, most: int) -> None:
        settings = json.loads((folder / SETTINGS).read_text("utf-8"))
        self._longest: dict[str, int] = settings["longest"]
        self._unknown, self._unknown_score = settings["unknown"]
        self._opening, self._closing = settings["opening"], settings["closing"]
        self._rest, self._room = rest, most - len(self._opening) - len(self._closing)
        self._db = sqlite3.connect(
            f"{(folder / PIECES).absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False
        )
        self._reading = threading.Lock()
        self._split = lru_cache(8192)(self._likeliest)

    def ids(self, text: str) -> list[int]:
        words = self._rest.pre_tokenizer.pre_tokenize_str(self._rest.normalizer.normalize_str(text))
        ids = (piece for word, _ in words for piece in self._split(word))
        return [*self._opening, *islice(ids, self._room), *self._closing]

    def _likeliest(self, word: str) -> list[int]:
        """A word's pieces, by Viterbi's algorithm. A run of unknown characters is one piece."""
        starts = [range(max(stop - self._longest.get(last, 1), 0), stop) for stop, last in enumerate(word, 1)]
        known = self._among({word[start : each.stop] for each in starts for start in each})
        best = [(0.0, 0, 0)]  # for each prefix: its score, and where its last piece starts and which it is
        for stop, possible in enumerate(starts, 1):
            choice = (-inf, 0, 0)
            for start in possible:
                if (piece := known.get(word[start:stop])) and (score := best[start][0] + piece[1]) > choice[0]:
                    choice = (score, start, piece[0])
            if piece is None and (score := best[-1][0] + self._unknown_score) > choice[0]:
                choice = (score, stop - 1, self._unknown)
            best.append(choice)
        backwards: list[int] = []
        while len(best) > 1:
            _, start, last = best[-1]
            if last != self._unknown or backwards[-1:] != [last]:
                backwards.append(last)
            del best[start + 1 :]
        return backwards[::-1]

    def _among(self, candidates: set[str]) -> dict[str, tuple[int, float]]:
        """The id and score of each candidate that is a piece."""
        with self._reading:
            [found] = self._db.execute(_AMONG, [json.dumps(list(candidates), ensure_ascii=False)]).fetchone()
        return dict(json.loads(found))
