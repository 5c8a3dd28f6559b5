"""Unigram tokenisation from a plain dictionary.

The `tokenizers` library builds a trie of the default model's 250,000 pieces. In a new process, loading it and encoding
one query takes 1.4 CPU seconds and 296 MB, and this takes 0.3 and 62 MB (medians of three). Every `hitherto recall`
would pay that, so here the library only normalises the text and splits it into words. A test compares their tokens.
"""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

PIECES, SCORES = "pieces.json", "scores.npy"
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
    listing = {
        "pieces": pieces,
        "longest": {piece[-1]: len(piece) for piece in sorted(pieces, key=len)},  # that ends in each character
        "unknown": model["unk_id"],
        "opening": sample.ids[:first],
        "closing": sample.ids[len(sample.ids) - last :],
    }
    (folder / PIECES).write_text(json.dumps(listing, ensure_ascii=False), "utf-8")
    np.save(folder / SCORES, np.array(scores))
    model["vocab"] = model["vocab"][: model["unk_id"] + 1]
    return Tokenizer.from_str(json.dumps(parts | {"added_tokens": []}))


class Unigram:
    def __init__(self, folder: Path, rest: Tokenizer, most: int) -> None:
        listing: dict[str, Any] = json.loads((folder / PIECES).read_text("utf-8"))
        scores = np.load(folder / SCORES)
        self._ids = dict(zip(listing["pieces"], range(len(scores)), strict=True))
        self._scores: list[float] = scores.tolist()
        self._longest, self._unknown = listing["longest"], listing["unknown"]
        self._unknown_score = float(scores.min()) - _UNKNOWN_PENALTY
        self._opening, self._closing = listing["opening"], listing["closing"]
        self._rest, self._room = rest, most - len(self._opening) - len(self._closing)

    def ids(self, text: str) -> list[int]:
        words = self._rest.pre_tokenizer.pre_tokenize_str(self._rest.normalizer.normalize_str(text))
        ids = (piece for word, _ in words for piece in self._split(word))
        return [*self._opening, *islice(ids, self._room), *self._closing]

    def _split(self, word: str) -> Iterator[int]:
        """The likeliest pieces, by Viterbi's algorithm. A run of unknown characters is one piece."""
        best = [(0.0, 0, 0)]  # for each prefix: its score, and where its last piece starts and which it is
        for stop in range(1, len(word) + 1):
            choice = (-np.inf, 0, 0)
            for start in range(max(stop - self._longest.get(word[stop - 1], 1), 0), stop):
                piece = self._ids.get(word[start:stop])
                if piece is not None and (score := best[start][0] + self._scores[piece]) > choice[0]:
                    choice = (score, start, piece)
            if piece is None and (score := best[-1][0] + self._unknown_score) > choice[0]:
                choice = (score, stop - 1, self._unknown)
            best.append(choice)
        backwards: list[int] = []
        while len(best) > 1:
            _, start, last = best[-1]
            if last != self._unknown or backwards[-1:] != [last]:
                backwards.append(last)
            del best[start + 1 :]
        return reversed(backwards)
