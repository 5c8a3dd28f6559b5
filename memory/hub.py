"""Files from the model hub: the local cache first, and no telemetry."""

import os

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, when the hub's client is imported
os.environ.setdefault("HF_HUB_VERBOSITY", "error")


def cached_file(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return cached if isinstance(cached, str) else hf_hub_download(repository, name)
