"""The quantised export against sentence-transformers, other models, and changing the model of a store."""

import os
import shutil
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitherto import Memory
from hitherto.memory.embedding.conversion import export
from hitherto.memory.embedding.embedder import DEFAULT, Embedder, embedder, export_folder
from hitherto.memory.embedding.encoders import Quantised, Reference
from hitherto.memory.errors import EmbedderError
from hitherto.memory.index import vectors

TEXTS = [
    "My sister lives in Porto.",
    "猫",
    "订单AB12已发货，请在周五前签收。",
    "Ｆｕｌｌ-width ①, naïve café 🙂 and\ttabs",
    "A long report about the harbour and its ships. " * 60,
]


@pytest.fixture
def embed_once():
    """Here, every vector is computed afresh."""


@pytest.fixture(scope="module")
def reference():
    return Reference(DEFAULT)


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A folder with a tiny untrained model, which has prompts and another kind of tokenizer."""
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    plain, folder = tmp_path_factory.mktemp("bert"), tmp_path_factory.mktemp("other")
    letters = [prefix + letter for prefix in ("", "##") for letter in string.ascii_lowercase]
    vocabulary = {piece: i for i, piece in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters])}
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(plain)
    BertTokenizer(vocab=vocabulary).save_pretrained(plain)
    prompts = {"query": "qqqq qqqq ", "document": "zzzz zzzz "}
    SentenceTransformer(str(plain), device="cpu", prompts=prompts).save(str(folder))
    yield str(folder)
    shutil.rmtree(cached := export_folder(str(folder)), ignore_errors=True)
    cached.with_name(f"{cached.name}.lock").unlink(missing_ok=True)


def test_the_export_does_the_work_and_agrees_with_the_reference(reference):
    model = embedder(DEFAULT)
    assert isinstance(model.load(), Quantised)
    cosines = np.sum(model.passages(TEXTS) * reference.encode(TEXTS, "passage"), axis=1)
    assert cosines.min() > 0.97
    assert np.median(cosines) > 0.99


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("the quick 我们的猫很好，。"), max_size=300))
def test_any_text_gets_the_reference_tokens(reference, text):
    expected = reference.model.tokenizer(text, truncation=True, max_length=reference.model.max_seq_length)
    assert embedder(DEFAULT).load().ids(text) == expected["input_ids"]


def test_a_vector_does_not_depend_on_its_batch():
    model = embedder(DEFAULT)
    assert np.array_equal(model.passages(TEXTS)[0], model.passages(TEXTS[:1])[0])


def test_a_folder_is_used_with_its_query_and_passage_prompts(other):
    model, original = embedder(other), Reference(other).model
    asked, stored = original.encode(["qqqq qqqq cat", "zzzz zzzz cat"], normalize_embeddings=True)
    assert isinstance(model.load(), Quantised)
    assert model.query("cat") @ asked > 0.999 > asked @ stored
    assert model.passages(["cat"])[0] @ stored > 0.999


@pytest.mark.filterwarnings("ignore")  # the tracer has many
def test_a_model_saved_at_half_precision_is_exported_too(other, tmp_path):
    Reference(other).model.bfloat16().save(str(tmp_path / "half"))
    (tmp_path / "export").mkdir()
    export(str(tmp_path / "half"), tmp_path / "export")
    assert Quantised(tmp_path / "export").encode(["cat"], "query")[0] @ embedder(other).query("cat") > 0.99


def test_a_store_refuses_another_model_until_it_is_reindexed(home, other, cli, monkeypatch):
    with Memory(home) as memory:
        memory.save("My cat is called Miso.")
        memory.recall("cat")
    monkeypatch.setenv("HITHERTO_EMBEDDER", other)
    with Memory(home) as memory:
        memory.save("The boiler is new.")
        with pytest.raises(EmbedderError, match=r"made by .*MiniLM.*hitherto reindex"):
            memory.recall("cat")
        assert vectors.pending(memory.db) == 1
        assert "2 passages" in cli("reindex").stdout
        assert memory.recall("cat")[0].text == "My cat is called Miso."
        assert memory.db.column("SELECT length(vector) FROM vectors") == [32 * 4] * 2


def test_a_reindex_that_was_stopped_goes_on_where_it_was(home, other):
    with Memory(home) as memory, memory.db.write():
        for number in range(70):
            memory.save(f"Fact {number}")
        memory.semantic.catch_up()
    with Memory(home, embedder=other) as memory:
        steps = memory.semantic.reindex()
        assert [next(steps), next(steps)] == [70, 6]
    with Memory(home, embedder=other) as memory:
        assert list(memory.semantic.reindex())[:2] == [6, 0]
        assert not memory.semantic.chroma.behind()


def test_a_folder_keeps_its_identity_when_moved_but_not_when_its_weights_change(other, tmp_path):
    moved, changed = (shutil.copytree(other, tmp_path / name) for name in ("moved", "changed"))
    weights = changed / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[::-1])
    assert embedder(str(moved)).identity == embedder(other).identity != embedder(str(changed)).identity


def test_a_model_that_is_missing_is_named_and_costs_no_vectors(home, tmp_path):
    with Memory(home) as memory:
        memory.save("My cat is called Miso.")
        memory.recall("cat")
    with Memory(home, embedder=str(tmp_path / "nowhere")) as memory:
        with pytest.raises(EmbedderError, match="nowhere does not exist"):
            list(memory.semantic.reindex())
        assert vectors.pending(memory.db) == 0


@pytest.mark.parametrize("name", ["weights.bin", "pieces.db", "unigram.json"])
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_damaged_export_is_removed_and_makes_no_vectors(name, is_lost, tmp_path, monkeypatch):
    embedder(DEFAULT).load()
    copy = shutil.copytree(export_folder(DEFAULT), tmp_path / "export", copy_function=os.symlink)
    whole = (copy / name).read_bytes()
    (copy / name).unlink()
    if not is_lost:
        (copy / name).write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    monkeypatch.setattr("hitherto.memory.embedding.embedder.export_folder", lambda name: copy)
    with pytest.raises(EmbedderError, match="was damaged and is removed") as raised:
        Embedder(DEFAULT).query("cat")
    assert not copy.exists() and isinstance(raised.value.__cause__, FileNotFoundError if is_lost else ValueError)
