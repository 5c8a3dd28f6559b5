"""The embedding model: exported once for the machine, loaded on first use, and shared by every store in the process."""

import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from filelock import FileLock

from hitherto.memory.cache import cache_folder
from hitherto.memory.embedding.encoders import CARD, Quantised, Reference
from hitherto.memory.embedding.encoders import Vectors as Vectors
from hitherto.memory.errors import EmbedderError
from hitherto.memory.network import hub

DEFAULT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
EXPORT_FORMAT = 3
_UNRELATED = (
    ("How long should rice be boiled?", "我的自行车放在哪里？", "Who signed the contract?"),
    ("The river froze early this winter.", "她收藏了很多老唱片。", "My nephew is learning to juggle."),
)
logger = logging.getLogger(__name__)


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._encoder: Quantised | Reference | None = None
        self._loading = threading.Lock()

    @property
    def loaded(self) -> bool:
        return self._encoder is not None

    @property
    def is_prepared(self) -> bool:
        """Whether it can be loaded with no download and no export."""
        return self.loaded or (export_folder(self.name) / CARD).exists()

    @cached_property
    def identity(self) -> str:
        """An id for this model.

        For a local folder it is based on the files, so moving the folder does not change it.
        """
        if not Path(self.name).is_absolute():
            return self.name
        digest = hashlib.sha256()
        for path in sorted(hub.model_folder(self.name).iterdir()):
            if path.is_file() and path.suffix in (".json", ".safetensors", ".bin"):
                with path.open("rb") as file:
                    for start in range(0, size := path.stat().st_size, max(size // 64, 4096)):
                        file.seek(start)
                        digest.update(file.read(4096))
        return digest.hexdigest()

    def load(self) -> Quantised | Reference:
        with self._loading:
            self._encoder = self._encoder or _open(self.name)
            return self._encoder

    def warm_up(self) -> None:
        """Do all that a first search would wait for, unless that needs a download."""
        if self.is_prepared:
            _ = self.unrelated

    def passages(self, texts: Sequence[str]) -> Vectors:
        """A unit vector for each text."""
        return self.load().encode(texts, "passage")

    def query(self, *parts: str) -> Vectors:
        """One unit vector for a query, which may be in parts."""
        total: Vectors = self.load().encode(parts, "query").sum(axis=0)
        return total / np.float32(np.linalg.norm(total) or 1)

    def closeness(self, cosines: Vectors) -> Vectors:
        """Cosines on a scale that all models share: 0 for unrelated texts, and 1 for the same."""
        return np.maximum((cosines - self.unrelated) / (1 - self.unrelated), 0)

    @cached_property
    def unrelated(self) -> float:
        """The cosine of texts that have nothing to do with each other."""
        questions, statements = self.load().encode(_UNRELATED[0], "query"), self.passages(_UNRELATED[1])
        return min(float(np.mean(questions @ statements.T)), 0.99)


def embedder(name: str) -> Embedder:
    """The model with this name on the hub, or in this folder."""
    folder = Path(name).expanduser()
    if name.startswith((".", "~")) or folder.is_absolute() or (folder / "config.json").is_file():
        return _shared(str(folder.resolve()))
    return _shared(name if "/" in name else f"sentence-transformers/{name}")


_shared = cache(Embedder)


def export_folder(name: str) -> Path:
    """Where a model's export is cached. A folder's files are part of its identity, since they can be replaced."""
    files = sorted(Path(name).glob("*.*")) if Path(name).is_absolute() else []
    identity = [EXPORT_FORMAT, name, [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]
    return cache_folder() / "embedders" / f"{Path(name).name}-{digest}"


def _open(name: str) -> Quantised | Reference:
    folder = export_folder(name)
    try:
        if not (folder / CARD).exists():
            _export(name, folder)
    except OSError as error:
        logger.warning("Cannot cache a faster copy of the embedding model in %s: %s.", folder.parent, error.strerror)
        return Reference(name)
    try:
        if "unexported" not in json.loads((folder / CARD).read_text("utf-8")):
            return Quantised(folder)
    except Exception as error:  # onnxruntime and tokenizers raise nothing narrower
        shutil.rmtree(folder, ignore_errors=True)
        raise EmbedderError(f"The cached embedding model in {folder} was damaged and is removed. Try again.") from error
    return Reference(name)


def _export(name: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (folder / CARD).exists():
            return
        source = hub.model_folder(name)
        print("Preparing the embedding model. This happens once, and takes about half a minute.", file=sys.stderr)
        for left in (folder, *folder.parent.glob(f"{folder.name}.partial-*")):
            shutil.rmtree(left, ignore_errors=True)
        partial = Path(f"{folder}.partial-{os.getpid()}")
        partial.mkdir()
        # -P: modules in the working directory must not shadow the libraries.
        command = [sys.executable, "-P", "-m", "hitherto.memory.embedding.conversion", str(source), str(partial)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        if done.returncode:
            shutil.rmtree(partial, ignore_errors=True)
            cause = done.stderr.strip().rpartition("\n")[2] or f"the export ended with code {done.returncode}"
            raise EmbedderError(f"Cannot prepare the embedding model: {cause.rstrip('.')}.")
        partial.replace(folder)
