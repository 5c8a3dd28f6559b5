"""mem0's side of the comparison, run by the Python of its own environment: mem0_side.py FOLDER MODEL.

It reads a JSON list of texts, then one JSON query a line. It answers each with its hits and the seconds that it took.
"""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any


def opened(folder: Path, model: str) -> Any:
    os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder), "HF_HUB_OFFLINE": "1"}
    from fastembed import SparseTextEmbedding
    from mem0 import Memory
    from spacy.lang.en.stop_words import STOP_WORDS

    memory = Memory.from_config(
        {
            "llm": {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}},
            "embedder": {"provider": "huggingface", "config": {"model": model}},
            "vector_store": {
                "provider": "qdrant",
                "config": {"path": str(folder / "qdrant"), "embedding_model_dims": 384, "on_disk": True},
            },
            "history_db_path": str(folder / "history.db"),
        }
    )
    # Its BM25 would download a list of stop words, and without one it silently searches by vector alone.
    (folder / "english.txt").write_text("\n".join(sorted(STOP_WORDS)), "utf-8")
    memory.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(folder))
    return memory


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    memory, texts = opened(folder, sys.argv[2]), json.loads(input())
    held = memory.vector_store.client.count(memory.vector_store.collection_name).count
    for text in texts[held:]:
        memory.add(text, user_id="me", infer=False)
    for line in sys.stdin:
        started = time.perf_counter()
        found = memory.search(json.loads(line), top_k=10, filters={"user_id": "me"})["results"]
        seconds = time.perf_counter() - started
        print(json.dumps({"seconds": seconds, "hits": [hit["memory"] for hit in found]}), flush=True)


if __name__ == "__main__":
    main()
