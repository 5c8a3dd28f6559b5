"""Which words are secrets, and which only look so."""

import re
from pathlib import Path

import pytest

from hitherto.memory.secrets import vocabulary
from hitherto.memory.secrets.masking import MASK, mask
from support.serving import client_of, serving

CASES = Path(__file__).with_name("secrets.txt").read_text("utf-8").splitlines()[1:]


def test_just_the_secret_of_each_case_is_masked():
    wrong = []
    for case in CASES:
        before, _, marked = case.replace("⏎", "\n").rpartition("⇒")
        if (masked := mask(re.sub("[⟦⟧]", "", marked), about=before)) != re.sub("(?s)⟦.*?⟧", MASK, marked):
            wrong.append(f"{case} → {masked!r}")
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    ("text", "asked"),
    [("Mein WLAN-Passwort ist Sonnenblume", "Wie ist mein Passwort?"), ("Mi DNI es 12345678Z", "¿Cuál es mi DNI?")],
)
def test_a_secret_can_be_asked_for_in_its_language(text, asked):
    assert mask(text, asked) == text != mask(text, "Wie wird das Wetter?")


@pytest.mark.parametrize(
    "piece", ['{"login": "anna", "id": 4471}, ', "Passwords:\n", "site,password\n", "pin 4471 ", "a,pin,b\n"]
)
def test_the_words_read_grow_in_step_with_the_text(piece, monkeypatch):
    read, words = [], vocabulary.Vocabulary.words
    monkeypatch.setattr(vocabulary.Vocabulary, "words", lambda *given: read.append(1) or words(*given))
    mask(piece * 50)
    few = len(read)
    mask(piece * 500)
    assert len(read) - few < 12 * few


def test_what_is_held_back_is_marked_and_one_step_overrules_it(cli, memory):
    saved = cli("save", "The door code is 4471")
    assert "hitherto unmask" in saved.stderr and "(secret, held back)" in cli("list").stdout
    said = memory.session().append({"role": "user", "content": "The password is swordfish, in the film"})
    with serving(memory) as server, client_of(server) as client:
        assert "held back unless pinned" in client.get("/ui/facts").text
        assert "memory: swordfish" in client.get(f"/ui/find/{said}").text
        assert "Models get all of this" in client.post(f"/ui/unmask/{said}").text
    assert memory.profile() == [] and memory.held_back(memory.get(said)) == []
    cli("unmask", saved.stdout.strip())
    assert [fact.text for fact in memory.profile()] == ["The door code is 4471"]
