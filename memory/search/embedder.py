"""The embedding model, loaded on first use and shared by every store in the process."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

import hitherto.memory.hub  # noqa: F401  (turns the hub's telemetry off)
from hitherto.memory.errors import EmbedderError

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Vectors = NDArray[np.float32]


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model: Any = None
        self._lock = threading.Lock()

    def load(self) -> None:
        with self._lock:
            if self._model is None:
                from sentence_transformers import SentenceTransformer

                try:
                    self._model = SentenceTransformer(self.name, device="cpu")
                except (OSError, ValueError) as error:
                    raise EmbedderError(f"Cannot load the embedding model {self.name}. Check the network.") from error

    def passages(self, texts: Sequence[str]) -> Vectors:
        self.load()
        with self._lock:
            return np.asarray(self._model.encode(list(texts), normalize_embeddings=True), dtype=np.float32)

    def query(self, text: str) -> Vectors:
        return np.asarray(self.passages([text])[0])


@cache
def embedder(name: str) -> Embedder:
    return Embedder(name)
