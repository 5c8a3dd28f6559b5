"""A folder of notes imports as its owner sees it in Obsidian or Logseq."""

import base64
import logging
import random

import pytest
import zstandard

from hitherto import InputError
from hitherto.memory.importers.parsing import sources
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Conversation
from hitherto.memory.importers.storing import loading
from hitherto.memory.transfer.watching import Watcher
from support.disk import on_disk
from tests.exports import json_lines, said, zipped
from tests.memory.importers.test_notes import old_message, sync, texts

PICTURE = "![](data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(3000)).decode() + ")"


@pytest.fixture
def vault(tmp_path):
    def write(files):
        for name, text in files.items():
            (path := tmp_path / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return tmp_path / "vault"

    return write


def stored(memory):
    return [text for _, text in said(memory)]


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("Odile Farrow.md", "Likes figs.", ["Odile Farrow\nLikes figs."]),
        ("Odile Farrow.md", "## Food\nFigs.", ["Food (Odile Farrow)\nFigs."]),
        ("odile-farrow.md", "# Odile Farrow\nFigs.", ["Odile Farrow\nFigs."]),
        ("2024_05_01.md", "Rain.", ["Rain."]),
        (
            "Odile.md",
            "---\naliases: [Odie, 奥迪]\n---\nFigs.",
            ["Odile (Odie, 奥迪)\naliases: Odie, 奥迪", "Odile (Odie, 奥迪)\nFigs."],
        ),
        (
            "Dune.md",
            '---\ncssclasses: wide\nauthor:\n  - "[[Frank Herbert]]"\nrating: 07\nlent: no\ncover:\nnote: Re: flat #4\n'
            "tags: [books, sf]\nshelf: [[Hall]]\nloan:\n  to: Mei\n---\n",
            [
                "Dune\nauthor: [[Frank Herbert]]\nrating: 07\nlent: no\nnote: Re: flat #4\n"
                "tags: books, sf\nshelf: [[Hall]]\nloan: to: Mei"
            ],
        ),
        ("Dune.md", '+++\ntags = ["sf"]\n+++\n', ["Dune\ntags: sf"]),
        (
            "people___Odile%3F.md",
            "alias:: Odie\n\n- Figs\n  id:: 6512ab34-0000-4000-8000-123456789abc\n  collapsed:: true\n\t- Ripe\n-\n"
            "- Meeting\n  template:: meeting\n\t- Who:\n- DONE Call\n"
            "  :LOGBOOK:\n  CLOCK: [2024-01-01 Mon 10:00]\n  :END:",
            ["people/Odile? (Odie)\nalias:: Odie", "people/Odile? (Odie)\n- Figs\n\t- Ripe\n- DONE Call"],
        ),
        (
            "1.md",
            f"-\n\n{PICTURE}\n\nThe roof {PICTURE}\n\n```dataview\nLIST\n```\n\n🎉\n\n```\n-\n```",
            ["The roof ", "🎉", "```\n-\n```"],
        ),
        ("1.md", '{"a": 1} is what it sent.\n\n<html> too.', ['{"a": 1} is what it sent.', "<html> too."]),
    ],
    ids=range(10),
)
def test_a_note_has_its_names_and_properties_and_no_debris(load, memory, name, written, expected):
    load(written, name)
    assert stored(memory) == expected


def test_a_note_is_found_by_its_name_and_alias(vault, memory):
    sync(memory, vault({"Odile Farrow.md": "---\nalias: Odie\n---\nShe likes figs.", "Car.md": "The car is blue."}))
    for name in ("Odile Farrow", "Odie"):
        assert any("figs" in hit.text for hit in memory.recall(name, limit=2, wait=0))


def test_templates_and_copies_are_counted_and_notes_that_resemble_them_stay(vault, memory):
    skipped = [
        *("Templates/Day.md", "Meta/Forms/Person.md", "Work/templates/Call.md", "logseq/bak/pages/Car/2024.md"),
        *("Car.sync-conflict-20240101-120000-ABCDEFG.md", "Car (Mei's conflicted copy 2024-01-01).md"),
        *("Car.md~", "Car.md.bak", "~$Car.docx", "Plan.excalidraw.md", "Empty.md"),
    ]
    kept = [
        "Car.md",
        "Conflict.md",
        "Mei (conflict at work).md",
        "Templates I like.md",
        "Work/templates/Fees.md",
        "Backup.md",
    ]
    files = {name: f"Text {number}" for number, name in enumerate(skipped + kept)} | {"Empty.md": ""}
    files |= {".obsidian/templates.json": '{"folder": "Meta/Forms"}', "Work/templates/Call.md": "On {{date}}"}
    tally = sync(memory, vault(files))
    assert sorted(text.rpartition("\n")[2] for text in stored(memory)) == sorted(files[name] for name in kept)
    assert (tally.skipped.total(), tally.refused) == (len(skipped), {})


def test_what_an_earlier_release_took_for_notes_gives_way_and_what_was_forgotten_stays_away(vault, memory, home):
    folder = vault({"Car.md": f"-\n\nBlue {PICTURE}\n\nCode zq7741xk {PICTURE}", "Car.sync-conflict-1.md": "Red"})
    for path in folder.iterdir():
        for text in path.read_text().split("\n\n"):
            conversation = Conversation(note_files.session_id(str(path)), path.name, path.stem, str(path))
            old_message(memory, conversation, note_files.stem(path.name, text) + note_files.heading_mark(""), text)
    memory.forget(matching="zq7741xk")
    sync(memory, folder)
    assert (texts(memory, outdated=False), texts(memory, outdated=True)) == (["Blue "], ["-", "Red"])
    assert on_disk(home, "zq7741xk") == []


def test_a_title_that_was_erased_does_not_come_back_before_the_paragraphs(vault, memory):
    sync(memory, folder := vault({"Ingrid.md": "Likes figs."}))
    memory.db.run("UPDATE messages SET text = 'Likes figs.'")  # as an earlier release stored it, and then erased
    memory.db.run("UPDATE sessions SET title = '[erased]', file_stamp = ''")
    sync(memory, folder)
    assert stored(memory) == ["Likes figs."]


def test_notes_follow_their_files_after_a_word_of_their_path_is_forgotten(vault, memory):
    sync(memory, folder := vault({"Zanzibar/Car.md": "Blue", "Zanzibar/Van.md": "Red"}))
    memory.forget(matching="Zanzibar")
    (folder / "Zanzibar/Van.md").unlink()
    sync(memory, folder)
    assert (texts(memory, outdated=False), texts(memory, outdated=True)) == (["Blue"], ["Red"])


def look(watcher):
    while watcher.step():
        pass


def test_a_watched_folder_gives_its_notes_beside_an_export_and_is_left_alone_while_idle(vault, memory, monkeypatch):
    folder = vault({"conversations.json": "[]", "user.json": "{}", "file-9Xa.txt": "Uploaded", "Car.md": "Blue"})
    look(watcher := Watcher(memory.db, [folder]))
    assert stored(memory) == ["Car\nBlue"]
    monkeypatch.setattr(loading, "load", None)
    look(watcher)


def test_a_drive_that_is_not_mounted_outdates_nothing(vault, memory, caplog):
    look(watcher := Watcher(memory.db, [folder := vault({"Car.md": "Blue", "Van.md": "Red"})]))
    folder.rename(away := folder.with_name("away"))
    vault({".DS_Store": ""})
    with caplog.at_level(logging.WARNING):
        look(watcher), look(watcher)
    with pytest.raises(InputError, match="not mounted"):
        sync(memory, folder)
    assert texts(memory, outdated=True) == [] and caplog.text.count("not mounted") == 1
    (away / "Car.md").rename(folder / "Car.md")
    look(watcher)
    assert texts(memory, outdated=True) == ["Red"]


def test_an_empty_folder_keeps_its_only_note(vault, memory):
    sync(memory, folder := vault({"Car.md": "Blue"}))
    (folder / "Car.md").unlink()
    with pytest.raises(InputError, match="not mounted"):
        sync(memory, folder)
    assert texts(memory, outdated=True) == []


def test_each_block_of_a_logseq_outline_is_a_message(vault, memory, home):
    day = "- Met Odile\n\t- she likes figs\n- To buy:\n- milk\n- Dentist on Friday"
    answer = "- Asked Bo what is the wifi password\n- sunflower99"
    sync(memory, vault({"journals/2024_01_15.md": day, "journals/2024_01_16.md": answer, "a.md": "- eggs\n- tea"}))
    blocks = ["- Met Odile\n\t- she likes figs", "- To buy:\n- milk", "- Dentist on Friday"]
    assert sorted(stored(memory)) == sorted([*blocks, answer, "- eggs\n- tea"])
    memory.forget(about="Odile")
    sync(memory, vault({"journals/2024_01_15.md": f"{day}\n- Rain"}))
    assert on_disk(home, "figs") == texts(memory, outdated=True) == []
    assert {*blocks[1:], "- Rain"} < set(stored(memory))


def test_an_outline_that_was_forgotten_whole_does_not_return_in_blocks(vault, memory, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(note_files, "_OUTLINES", ())
        sync(memory, folder := vault({"journals/a.md": "- Met Odile\n- Figs", "journals/b.md": "- Rain\n- Tea"}))
    memory.forget(about="Odile")
    memory.db.run("UPDATE sessions SET file_stamp = ''")
    sync(memory, folder)
    assert stored(memory) == ["- Rain", "- Tea"]


def test_a_zips_names_are_read_as_utf_8_without_the_flag(load, memory, monkeypatch):
    archive = zipped(**{"XXXXXX.md": "晴\n\n密码 zq7741xk"}).replace(b"XXXXXX", "日记".encode())
    with monkeypatch.context() as earlier:
        earlier.setattr(sources, "_name", lambda member: member.filename)
        load(archive, "notes.zip")
    memory.forget(matching="zq7741xk")
    memory.db.run("UPDATE sessions SET file_stamp = ''")
    assert load(archive, "notes.zip").renamed == 1 and stored(memory) == ["日记\n晴"]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("package.json", {"name": "site", "description": "My site"}),
        ("app.json", {"name": "site", "main": "index.js", "license": "MIT"}),
        ("app.json", {"name": "site", "description": "Mine", "author": "Mei", "devDependencies": {"vite": "5"}}),
    ],
)
def test_a_programs_manifest_is_no_facts(load, memory, name, fields):
    assert load(fields, name).refused and memory.facts() == []
    assert load({"name": "Mei", "license": "Class B"}, "me.json").added == {"facts": 2}


def test_a_compressed_codex_session_is_read(vault, memory):
    said_ = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Fix it"}]}
    rows = json_lines({"type": "session_meta", "payload": {"id": "a"}}, {"type": "response_item", "payload": said_})
    folder = vault({"rollout-2.jsonl.zst": "not compressed"})
    (folder / "rollout-1.jsonl.zst").write_bytes(zstandard.compress(rows.encode()))
    assert "damaged" in str(sync(memory, folder).refused) and stored(memory) == ["Fix it"]
