"""Notes stay in step with their files, and a second import mends what version 0.1.0 misread."""

import time
from datetime import datetime

import pytest

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Conversation
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.records import log
from hitherto.memory.transfer import watching
from support.disk import on_disk
from tests.calling import configured
from tests.exports import chatgpt, moved, pdf_of, said, zipped

HOUSE = "# House\n\nThe boiler is a Vaillant.\n\nThe bins go out on Monday.\n\nThe roof was mended in May.\n"


@pytest.fixture
def vault(tmp_path):
    (folder := tmp_path / "vault").mkdir()
    (folder / "house.md").write_text(HOUSE)
    return folder


def sync(memory, folder, **options):
    list(memory.transfers.load(folder, tally := Tally(), **options))
    return tally


def texts(memory, *, outdated):
    sql = "SELECT text FROM messages WHERE (outdated_at IS NOT NULL) = ? ORDER BY seq"
    return [text.rpartition("\n")[2] for text in memory.db.column(sql, outdated)]


def test_edited_and_deleted_text_is_outdated_and_ranks_below_what_holds(memory, vault):
    sync(memory, vault)
    before = datetime.now()
    (vault / "house.md").write_text(
        "# House\n\nThe boiler is now a Bosch, fitted last week.\n\nThe bins go out on Monday."
    )
    assert (sync(memory, vault, dry_run=True).outdated, texts(memory, outdated=True)) == (2, [])
    assert sync(memory, vault).outdated == 2
    assert texts(memory, outdated=True) == ["The boiler is a Vaillant.", "The roof was mended in May."]
    hits = memory.recall("The boiler is a Vaillant")
    assert "Bosch" in hits[0].text and (hits[0].file, hits[0].place) == (str(vault / "house.md"), "house.md")
    assert [hit.outdated for hit in hits if "Vaillant" in hit.text] == [True]
    assert "Bosch" in memory.recall("The boiler is a Vaillant", limit=1)[0].text
    assert not memory.recall("boiler", as_of=before)[0].outdated
    (vault / "house.md").write_text(HOUSE)
    assert not sync(memory, vault).added
    assert texts(memory, outdated=True) == ["The boiler is now a Bosch, fitted last week."]


@pytest.mark.parametrize("remove", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_a_deleted_or_emptied_file_is_outdated_and_no_other_folders_is(memory, vault, remove):
    (other := vault.with_name("vault2")).mkdir()
    (other / "car.md").write_text("The car is blue.")
    sync(memory, vault), sync(memory, other)
    (vault / "empty.md").touch()
    remove(vault / "house.md")
    (other / "car.md").unlink()
    assert sync(memory, vault).outdated == 3 and texts(memory, outdated=False) == ["The car is blue."]


def test_a_file_that_cannot_be_read_keeps_its_text(memory, vault):
    sync(memory, vault)
    (vault / "house.md").write_bytes("旧的".encode("gbk"))
    assert sync(memory, vault).refused and texts(memory, outdated=True) == []


def test_an_unchanged_file_is_not_opened(memory, vault, monkeypatch):
    sync(memory, vault)
    monkeypatch.setattr(type(vault), "open", None)
    tally = sync(memory, vault)
    assert (tally.files, tally.present) == (1, {"messages": 3})


@pytest.mark.parametrize("edit", ["", "\nThe gate squeaks.\n"])
def test_a_renamed_file_is_followed_and_what_was_forgotten_in_it_stays_away(memory, vault, home, edit):
    sync(memory, vault)
    memory.forget(matching="Vaillant")
    (vault / "house.md").unlink()
    (vault / "home.md").write_text(HOUSE + edit)
    tally = sync(memory, vault)
    assert (tally.renamed, tally.outdated, tally.added.total()) == (1, 0, bool(edit))
    assert memory.recall("bins", wait=0)[0].place == "home.md" and on_disk(home, "Vaillant") == []
    (vault / "house.md").write_text("A new note under the old name.")
    assert sync(memory, vault).added == {"sessions": 1, "messages": 1} and texts(memory, outdated=True) == []


def test_a_moved_folder_is_followed_also_after_an_export(memory, vault, tmp_path):
    sync(memory, vault)
    (vault / "house.md").rename(vault / "home.md")
    (vault / "home.md").write_text(HOUSE.replace("Monday", "Friday"))
    sync(memory, vault)
    with moved(memory, tmp_path) as other:
        assert texts(other, outdated=True) == ["The bins go out on Monday."]
        tally = sync(other, vault.rename(tmp_path / "elsewhere"))
        assert (tally.renamed, tally.added.total(), tally.outdated) == (1, 0, 0)


def test_a_forgotten_note_stays_away_under_another_name(memory, vault):
    sync(memory, vault)
    memory.forget("house.md")
    (vault / "house.md").rename(vault / "home.md")
    (vault / "car.md").write_text("The car is blue.")
    sync(memory, vault)
    assert texts(memory, outdated=False) == ["The car is blue."]


def test_a_new_heading_repeats_nothing_but_the_same_words_can_stand_under_two(memory, vault):
    sync(memory, vault)
    (vault / "house.md").write_text(HOUSE.replace("House", "Home") + "# Flat\n\nThe bins go out on Monday.")
    tally = sync(memory, vault)
    assert (tally.added, tally.outdated) == ({"messages": 1}, 0)
    assert [text.partition("\n")[0] for _, text in said(memory)] == [*["Home (house)"] * 3, "Flat (house)"]


def test_words_that_were_cut_from_a_paragraph_or_a_heading_do_not_return(memory, vault, home):
    note = "# {}\n\nBuy milk. My locker code is zq7741xk. Call Mei.\n\n# Jonas\n\nHe owes me ten.\n"
    (vault / "house.md").write_text(note.format("Gym"))
    sync(memory, vault)
    memory.forget(memory.save("My locker code is zq7741xk").id)
    memory.forget(matching="Jonas")
    (vault / "house.md").write_text(note.format("Sport") + "\nHe moved away.\n")
    sync(memory, vault)
    assert on_disk(home, "zq7741xk") == on_disk(home, "Jonas") == []
    assert texts(memory, outdated=False) == ["Buy milk. [erased]. Call Mei.", "He moved away."]


def test_a_paragraph_in_two_files_of_one_name_holds_while_either_has_it(memory, vault):
    (vault / "z").mkdir()
    (vault / "z" / "house.md").write_text("# House\n\nThe bins go out on Monday.\n\nThe flat is small.")
    sync(memory, vault)
    (vault / "house.md").write_text(HOUSE.replace("Monday", "Friday"))
    sync(memory, vault)
    assert texts(memory, outdated=False).count("The bins go out on Monday.") == 1


def test_a_zip_and_a_pdf_stay_in_step_too(load, memory):
    load(zipped(**{"a.md": "One", "b.md": "Gone", "c.pdf": pdf_of("Rent is 900")}), "notes.zip")
    load(zipped(**{"a.md": "Two", "c.pdf": pdf_of("Rent is 950")}), "notes.zip")
    assert texts(memory, outdated=False) == ["Two", "Rent is 950"]
    assert memory.recall("rent", wait=0)[0].place == "c.pdf, page 1"


def test_a_forgotten_fact_stays_away_from_its_own_csv_also_in_a_new_store(load, memory, tmp_path):
    fact, _ = memory.save("I keep bees"), memory.save("I row")
    with (path := tmp_path / "mine.csv").open("w", newline="") as file:
        memory.transfers.export(file, "csv")
    memory.save("I sing")
    load("text\ni sing\nI ski\n", "more.csv")
    for item in (fact, *memory.facts()[2:]):
        memory.forget(item.id)
    with moved(memory, tmp_path) as other:
        sync(other, path), sync(other, tmp_path / "more.csv")
        assert [each.text for each in other.facts()] == ["I row"]


def test_the_folders_of_a_space_are_kept_up_to_date_and_give_only_notes(home, vault, monkeypatch):
    monkeypatch.setattr(watching, "EVERY", 0.02)
    (vault / "facts.csv").write_text("key,value\ncity,Leeds\n")
    with configured(
        home, f"notes = [{str(vault / 'missing')!r}, {str(vault)!r}]\n[spaces.work]\nnotes = ['w']"
    ) as memory:
        assert [path.name for path in memory.settings.in_space("work").watched] == ["w"]
        assert memory.settings.in_space("other").watched == []
        memory.watch(memory.settings.watched)
        for text in ("The gate squeaks.", "The gate is oiled."):
            (vault / "house.md").write_text(text)
            deadline = time.monotonic() + 30
            while texts(memory, outdated=False) != [text]:
                assert time.monotonic() < deadline
                time.sleep(0.02)
        assert memory.facts() == []


def old_message(memory, conversation, item, text, role="user"):
    """Store a message as version 0.1.0 did."""
    with memory.db.write():
        name = Intake(memory.db, Tally(), dry_run=False).session(conversation, datetime.now())
        log.append(memory.db, name, {"role": role, "content": text}, origin="import", message_id=item)


def test_a_note_of_the_first_release_keeps_its_ids_and_gains_its_date(load, memory, tmp_path):
    path = str(tmp_path / "trip.md")
    stored = {  # with the ids that it gave them
        "m_7kmjgbc2sqobj": "date: 2022-01-15\ntags: travel",
        "m_kwbg3slvppsi5": "Trip\nWe took the ferry.",
        "m_5ezdvsgcwpsi5": "Trip\nIt rained",
    }
    for item, text in stored.items():
        old_message(memory, Conversation(note_files.session_id(path), "trip.md", "trip", path), item, text)
    tally = load("---\ndate: 2022-01-15\ntags: travel\n---\n# Trip\nWe took the ferry.\n\nIt rained all day", "trip.md")
    assert (tally.added, texts(memory, outdated=True)) == ({"messages": 1}, ["It rained"])
    assert texts(memory, outdated=False) == ["tags: travel", "We took the ferry.", "It rained all day"]
    assert memory.get("m_kwbg3slvppsi5").at.year == 2022


def test_a_misread_message_is_reworded_unless_an_erasure_has_touched_it(load, memory):
    marker = '\ue200entity\ue202["restaurant","Osteria Velluto"]\ue201'
    conversation = Conversation.of("chatgpt", "A", "A", "upload")
    for key, text in (("n0", "Try ."), ("n1", "Try , code [erased].")):
        old_message(memory, conversation, derived_id("message", conversation.id, key), text)
    tally = load([chatgpt("A", f"Try {marker}.", f"Try {marker}, code 7741.")])
    assert (tally.mended, tally.added) == (1, {})
    assert [text for _, text in said(memory)] == ["Try Osteria Velluto.", "Try , code [erased]."]
    assert memory.recall("Velluto", wait=0)[0].text == "Try Osteria Velluto."


def test_a_forgotten_paragraph_does_not_return_inside_a_block_of_code(load, memory, home):
    load("Keys\n\nMy code is zq7741xk\n\nEnd", "a.md")
    memory.forget(matching="zq7741xk")
    load("```\nKeys\n\nMy code is zq7741xk\n\nEnd\n```\n\nI run.", "a.md")
    assert on_disk(home, "zq7741xk") == [] and texts(memory, outdated=False) == ["I run."]
