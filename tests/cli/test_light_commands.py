"""A command imports only what it uses."""

import subprocess
import sys

import pytest

HEAVY = {"torch", "sentence_transformers", "transformers", "chromadb", "anthropic", "openai"}
MODEL = {"onnxruntime", "tokenizers", "numpy"}


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "hitherto", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}


@pytest.mark.parametrize("arguments", [["--help"], ["save", "I play the cello."], ["list"], ["stats"]])
def test_a_command_that_does_not_search_loads_no_model_index_or_sdk(memory, arguments):
    modules = imported(*arguments)
    assert "typer" in modules
    assert not modules & (HEAVY | MODEL)


def test_recall_runs_the_export_without_torch_or_chroma(memory):
    memory.save("I play the cello.")
    modules = imported("recall", "music")
    assert modules >= MODEL
    assert not modules & HEAVY
