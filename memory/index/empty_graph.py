"""The files that an embedded index starts from.

Chroma fills a new graph's files with uninitialised RAM, which can hold text that was erased or off the record. It does
that again at every opening until the graph is first saved, and never after. So a graph is made and saved by a process
that has held no text, and each index begins as a copy of it.
"""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from hitherto.memory.cache import cache_folder, read_cache, write_cache

_SAVED_EVERY = 1000  # vectors, which is Chroma's default


def copy_to(folder: Path, dimensions: int) -> None:
    if not (zipped := read_cache(cached := cached_path(dimensions))):
        write_cache(cached, zipped := _from_new_process(dimensions))
    ZipFile(io.BytesIO(zipped)).extractall(folder)


def cached_path(dimensions: int) -> Path:
    return cache_folder() / f"chroma-{version('chromadb')}-{dimensions}.graph"


def is_saved(files: Iterable[str]) -> bool:
    """Whether the index that has these files can be opened without Chroma making its graph anew."""
    return any(name.endswith("/index_metadata.pickle") for name in files)


def _from_new_process(dimensions: int) -> bytes:
    # -P: modules in the working directory must not shadow the libraries. In its own session, it outlives a Ctrl-C.
    command = [sys.executable, "-P", "-m", __name__, str(dimensions)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ChildProcessError(cause or f"the process that makes an empty index ended with code {done.returncode}")
    return done.stdout


def _make(folder: Path, dimensions: int) -> None:
    """Chroma saves only a graph that has a vector, so one is written until it does, and then deleted."""
    from hitherto.memory.index.chroma import COLLECTION, INDEX, client_settings, import_chroma

    with import_chroma().PersistentClient(folder, client_settings()) as client:
        eager = {"hnsw": INDEX["hnsw"] | {"sync_threshold": 2}}
        collection = client.create_collection(COLLECTION, configuration=eager, embedding_function=None)
        collection.upsert(ids=["0"], embeddings=[[1.0] * dimensions])
        for path in (*folder.glob("*/data_level0.bin"), *folder.glob("*/length.bin")):
            path.write_bytes(bytes(path.stat().st_size))
        collection.upsert(ids=["0"], embeddings=[[1.0] * dimensions])
        collection.modify(configuration={"hnsw": {"sync_threshold": _SAVED_EVERY}})
        collection.delete(ids=["0"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ZipFile(zipped := io.BytesIO(), "w") as archive:
        _make(Path(scratch), int(sys.argv[1]))
        for file in Path(scratch).rglob("*"):
            archive.write(file, file.relative_to(scratch))
    sys.stdout.buffer.write(zipped.getvalue())
