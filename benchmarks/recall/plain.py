"""The baseline: sentence-transformers and Chroma, used as their own documentation shows.

python -m benchmarks.recall.plain FOLDER MODEL QUERY
"""

import sys
from pathlib import Path
from typing import Any

import chromadb
from chromadb.config import Settings

BATCH = 5000


def collection_in(folder: Path) -> Any:
    client = chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False))
    return client.get_or_create_collection(
        "texts", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
    )


def model_named(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, device="cpu", local_files_only=True)


def add(collection: Any, texts: list[str], vectors: Any) -> None:
    for start in range(0, len(texts), BATCH):
        part = slice(start, start + BATCH)
        collection.add(ids=list(map(str, range(len(texts))[part])), documents=texts[part], embeddings=vectors[part])


def search(collection: Any, model: Any, query: str) -> list[str]:
    return list(collection.query(query_embeddings=model.encode([query]), n_results=10)["documents"][0])


if __name__ == "__main__":
    print(*search(collection_in(Path(sys.argv[1])), model_named(sys.argv[2]), sys.argv[3]), sep="\n")
