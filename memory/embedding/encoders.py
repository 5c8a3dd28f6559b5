"""Two ways to run an embedding model: sentence-transformers, which is the reference, and its quantised export."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent import futures
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.errors import EmbedderError
from hitherto.memory.network import hub
from hitherto.memory.storage.home import checksum
from hitherto.memory.worker import in_background

Vectors = NDArray[np.float32]
Role = Literal["query", "passage"]
CARD, GRAPH, TOKENIZER = "card.json", "model.onnx", "tokenizer.json"
THREADS = min(os.cpu_count() or 1, 4)


class Reference:
    def __init__(self, name: str) -> None:
        folder = hub.model_folder(name)
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self.name = name
        try:
            self.model: Any = SentenceTransformer(str(folder), device="cpu", local_files_only=True)
        except Exception as error:  # each file format has errors of its own
            cause = str(error).partition("\n")[0].rstrip(".")
            raise EmbedderError(f"Cannot load {name} as a sentence-transformers model: {cause}.") from error
        self.model.float()  # weights kept at half precision would not export
        self.prompts: dict[Role, str] = {
            "query": self._prompt("query"),
            "passage": self._prompt("document", "passage", "corpus"),
        }

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        made = self.model.encode(
            list(texts), prompt=self.prompts[role], normalize_embeddings=True, show_progress_bar=False
        )
        return np.asarray(made, dtype=np.float32)

    def _prompt(self, *names: str) -> str:
        return next(filter(None, map(self.model.prompts.get, (*names, self.model.default_prompt_name))), "")


class Quantised:
    """Runs the int8 ONNX export. Each text is encoded alone on one thread, so a query never waits for a batch."""

    def __init__(self, folder: Path) -> None:
        card = json.loads((folder / CARD).read_text("utf-8"))
        if any(checksum(folder / name) != value for name, value in card["checksums"].items()):
            raise ValueError("a file has changed")  # damaged weights would load, and give wrong vectors
        self.prompts: dict[Role, str] = card["prompts"]
        options = (onnxruntime := runtime()).SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL  # the export did that
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / GRAPH, options, providers=["CPUExecutionProvider"])
        self.ids = _tokenizer(folder, card["tokens"])

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        made: dict[int, Vectors] = {}

        def work(places: range) -> None:
            made.update((place, self._vector(self.prompts[role] + texts[place])) for place in places)

        own, *others = (range(first, len(texts), THREADS) for first in range(THREADS))
        running = [in_background(partial(work, places), "embedder") for places in others if places]
        try:
            work(own)
        finally:
            futures.wait(running)  # a process that ends while the runtime is at work can crash
        for other in running:
            other.result()
        return np.stack([made[place] for place in range(len(texts))])

    def _vector(self, text: str) -> Vectors:
        ids = np.array([self.ids(text)], dtype=np.int64)
        vector: Vectors = self._session.run(None, {"ids": ids})[0][0]
        return vector / np.float32(np.linalg.norm(vector) or 1)


def runtime() -> Any:
    """ONNX Runtime, with its telemetry off."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _tokenizer(folder: Path, most: int) -> Callable[[str], list[int]]:
    from tokenizers import Tokenizer

    from hitherto.memory.embedding import unigram

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    if (folder / unigram.PIECES).exists():
        return unigram.Unigram(folder, tokenizer, most).ids
    tokenizer.no_padding()
    tokenizer.enable_truncation(most)
    return lambda text: list(tokenizer.encode(text).ids)
