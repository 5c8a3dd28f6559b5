"""Exports a sentence-transformers model to int8 ONNX. It runs as a process of its own, so that torch leaves with it.

The graph takes one text's token ids, unpadded. Quantisation scales each call by its largest activation, so in a
batch a text's vector would depend on its neighbours.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from hitherto.memory.embedding import unigram
from hitherto.memory.embedding.encoders import CARD, GRAPH, TOKENIZER, Quantised, Reference, runtime
from hitherto.memory.errors import EmbedderError
from hitherto.memory.storage.home import checksum

AGREEMENT = 0.96  # the least cosine between an export's vector and the original's
PROBES = (
    "I am allergic to penicillin.",
    "我的护照明年三月到期，订单 AB12 已发货。",
    "After the long meeting on Tuesday we agreed to move the launch to the spring, and to keep the old price. " * 40,
)


def export(name: str, folder: Path) -> None:
    """Export the model to a folder. If that fails or changes its vectors, the folder's card records why."""
    reference = Reference(name)
    try:
        _write(reference, folder)
        _check(reference, Quantised(folder))
    except OSError:
        raise  # a full disk is no verdict on the model
    except Exception as error:  # noqa: BLE001  (tracing an unknown architecture can fail in any way)
        for file in folder.iterdir():
            file.unlink()
        (folder / CARD).write_text(json.dumps({"model": name, "unexported": repr(error)}), "utf-8")


def _write(reference: Reference, folder: Path) -> None:
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = reference.model

    class Graph(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any) -> Any:
            return self.model({"input_ids": ids, "attention_mask": torch.ones_like(ids)})["sentence_embedding"]

    model[0].auto_model.set_attn_implementation("eager")
    sample = model.tokenizer(PROBES[0], return_tensors="pt")["input_ids"]
    full, quantised = folder / "float.onnx", folder / "int8.onnx"
    torch.onnx.export(
        Graph().eval(), (sample,), full, input_names=["ids"], dynamic_axes={"ids": {1: "tokens"}}, dynamo=False
    )
    # reduce_range: without it, sums overflow on processors that lack VNNI.
    quantize_dynamic(full, quantised, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)
    _optimise(quantised, folder / GRAPH)
    full.unlink()
    quantised.unlink()
    unigram.set_aside(model.tokenizer.backend_tokenizer, folder).save(str(folder / TOKENIZER), pretty=False)
    card = {"model": reference.name, "tokens": model.max_seq_length, "prompts": reference.prompts}
    card["checksums"] = {file.name: checksum(file) for file in folder.iterdir()}
    (folder / CARD).write_text(json.dumps(card), "utf-8")


def _optimise(source: Path, target: Path) -> None:
    """Save the graph as the runtime rewrites it, with the weights in a file that it can map. It then opens at once."""
    options = (onnxruntime := runtime()).SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED  # suits any processor
    options.optimized_model_filepath = str(target)
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "weights.bin")
    slower_fused = ["SkipLayerNormFusion"]  # on a CPU
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"], disabled_optimizers=slower_fused)


def _check(reference: Reference, quantised: Quantised) -> None:
    for role in reference.prompts:
        least = np.sum(reference.encode(PROBES, role) * quantised.encode(PROBES, role), axis=1).min()
        if not least >= AGREEMENT:
            raise ValueError(f"the export's cosine with the original is {least:.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        export(sys.argv[1], Path(sys.argv[2]))
    except (EmbedderError, OSError) as failure:
        sys.exit(str(failure))
