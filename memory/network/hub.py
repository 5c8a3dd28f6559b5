"""Files from the model hub: the local cache first, and no telemetry."""

import os
import sys
from pathlib import Path

from hitherto.memory.errors import EmbedderError

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read once, when the hub's client is imported
os.environ.setdefault("HF_HUB_VERBOSITY", "error")

_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "*.onnx", "*.h5", "*.ot", "*.msgpack", "*.gguf", "*.md", ".*"]
_REACH_SECONDS = 10


def use_mirror(url: str) -> None:
    os.environ["HF_ENDPOINT"] = url


def is_cached(repository: str, name: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    return isinstance(try_to_load_from_cache(repository, name), str)


def cached_file(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, name)
    return cached if isinstance(cached, str) else hf_hub_download(repository, name, endpoint=_mirror())


def hang_mark() -> Path:
    """The path of a marker file, which exists if a download from the hub has timed out before."""
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE, ".locks", "hitherto-waited")


def model_folder(name: str) -> Path:
    """The folder that holds a model, downloaded with a progress bar if it is not on this machine yet."""
    if Path(name).is_absolute():
        if not Path(name).is_dir():
            raise EmbedderError(f"The embedding model's folder {name} does not exist. Check HITHERTO_EMBEDDER.")
        return Path(name)
    try:
        return _cached_model(name) or _download(name)
    except Exception as error:  # the hub's client passes on the errors of its transport as they are
        raise EmbedderError(
            f"Cannot download the embedding model {name} ({type(error).__name__}): "
            "check the network and the name, set HF_ENDPOINT to a mirror, or set HITHERTO_EMBEDDER to a model's folder."
        ) from error


def _mirror() -> str | None:
    """Read at each download, since the client reads it only on import, which may come before the settings."""
    from huggingface_hub import constants

    if mirror := os.environ.get("HF_ENDPOINT", "").rstrip("/"):
        constants.HF_HUB_DISABLE_XET = True  # those downloads go to the hub's own storage, past the mirror
    return mirror or None


def _cached_model(name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    # A download that was cut short leaves some of these out.
    needs = (("*.safetensors", "*.bin"), ("tokenizer.json", "vocab.*", "*.model"))
    whole = all(any(any(folder.glob(pattern)) for pattern in patterns) for patterns in needs)
    return folder if whole and not (folder / ".downloading").exists() else None


def _download(name: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, snapshot_download

    mirror = _mirror()
    # One request with no retries, so that a machine without a network is told so at once.
    get_hf_file_metadata(hf_hub_url(name, "config.json", endpoint=mirror), timeout=_REACH_SECONDS, endpoint=mirror)
    print(f"Downloading the embedding model {name}. This happens once.", file=sys.stderr)
    marker = Path(hf_hub_download(name, "config.json", endpoint=mirror)).with_name(".downloading")
    marker.touch()
    folder = Path(snapshot_download(name, ignore_patterns=[*_OTHER_RUNTIMES, "*.bin"], endpoint=mirror))
    if not any(folder.glob("*.safetensors")):
        snapshot_download(name, ignore_patterns=_OTHER_RUNTIMES, endpoint=mirror)
    marker.unlink(missing_ok=True)
    return folder
