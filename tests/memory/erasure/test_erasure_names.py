"""Forgetting reaches names, in any script, and offers what speaks of a subject without one."""

import re
from datetime import datetime, timedelta

import pytest

from hitherto import Agent
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.messages import Copy, joined
from support.disk import on_disk
from support.fake_anthropic import Say, text_in
from support.serving import client_of, serving
from tests.memory.erasure.test_erasure_bounds import FILLER, ids, say, texts


def read_notes(memory, folder):
    list(memory.transfers.load(folder, Tally()))
    return {m.text.rpartition("\n")[2] for m in memory.browse().items if not m.outdated_at}


def test_a_note_or_a_file_that_is_named_after_someone_goes_and_stays_away(api, memory, home, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    (notes / "Ingrid.md").write_text("Owes me for the zeppelin.")
    (notes / "Garden.md").write_text("Plant the tulips.")
    read_notes(memory, notes)
    Agent(memory).run("Read this letter", files=[Attachment.of("ingrid_letter.txt", b"About the balloon.")])
    assert "zeppelin" in memory.forget(about="Ingrid", dry_run=True).describe().partition("These stay")[0]
    memory.forget(about="Ingrid")
    assert "Plant the tulips." in read_notes(memory, notes)
    assert on_disk(home, "Ingrid") == on_disk(home, "zeppelin") == on_disk(home, "balloon") == []


def test_a_name_is_found_joined_in_a_files_name_and_its_folder_is_offered(memory, home, tmp_path):
    (notes := tmp_path / "notes" / "Donald").mkdir(parents=True)
    (notes / "gifts.md").write_text("Likes oolong.")
    (notes.parent / "DonaldBerg.md").write_text("Has a zeppelin.")
    (notes.parent / "MacDonald.md").write_text("Sells eggs.")
    read_notes(memory, notes.parent)
    assert [item.text for item in memory.forget(about="Donald").related] == ["gifts\nLikes oolong."]
    assert read_notes(memory, notes.parent) == {"Likes oolong.", "Sells eggs."} and on_disk(home, "zeppelin") == []


def test_notes_follow_their_files_after_a_word_of_their_path_is_erased(memory, home, tmp_path):
    (notes := tmp_path / "zanzibar" / "notes").mkdir(parents=True)
    for name, text in {"a": "Plant the tulips.", "b": "Oil the gate.", "c": "Mend the roof."}.items():
        (notes / f"{name}.md").write_text(text)
    read_notes(memory, notes)
    memory.forget(matching="zanzibar")
    (notes / "a.md").write_text("Plant the yellow roses.")
    (notes / "b.md").unlink()
    assert read_notes(memory, notes) == {"Plant the yellow roses.", "Mend the roof."}
    assert on_disk(home, "zanzibar") == []


def test_a_conversation_is_renamed_and_carries_on(api, memory, home):
    agent = Agent(memory, session="Bruno")
    api.script += [Say(calls=[("recall_memory", {"query": "walks"})]), Say("Daily.")]
    for text in ("How often should a dog be walked?", FILLER, "Bye"):
        agent.run(text)
    agent.compact()
    say(memory, "Hello", session="bruno")
    say(memory, "Hello", session="Brunos of the world")
    erasure = memory.forget(about="Bruno")
    assert erasure.renamed == {"Bruno": "[erased]", "bruno": "[erased] 2"}
    assert "How often should a dog be walked?" in [item.text for item in erasure.related]
    agent.run("And now?")
    assert "Bye" in text_in(api.requests[-1]) and texts(memory, "[erased]")[-2:] == ["And now?", "OK."]
    assert memory.browse(session="[erased]").total > 4 and memory.forget("Brunos of the world")
    assert on_disk(home, "Bruno") == [] and next(memory.health.in_full()).ok


def test_what_speaks_of_a_partner_without_the_name_is_offered(memory):
    def on_day(day, text, session="main"):
        at = datetime(2026, 3, 1, 20) + timedelta(days=day)
        return memory.session(session).append({"role": "user", "content": text}, at=at)

    memory.save("Jonas is the user's partner, and works at Tidewell")
    offered = {on_day(-30, "My partner forgot my birthday"), on_day(-20, "Late again at Tidewell")}
    on_day(0, "Jonas and I split up")
    offered |= {on_day(1, "He had been seeing someone", "next"), on_day(200, "Das ist Jonasens Buch")}
    others = {on_day(2, "The boiler is leaking"), on_day(90, "The plumber came. He fixed the boiler")}
    related = ids(memory.forget(about="Jonas", dry_run=True).related)
    assert offered <= related and not others & related


@pytest.mark.parametrize(
    ("name", "taken", "offered"),
    [
        ("Mark", ["Mark rang", "I saw Mark", "mark's car"], ["Please mark the date: my biopsy", "Mark the date!"]),
        ("Will", ["Will rang"], ["Will you water the plants?"]),
        ("Rosa", ["Vi a Rosa ayer"], ["Compré una camisa rosa"]),
        ("Ingrid", ["lunch with ingrid", "I met INGRID"], ["Das ist Ingrids Buch"]),
        ("สมชาย", ["เมื่อวานเจอสมชายที่ตลาด"], []),
        ("أحمد", ["قلت لأحمد", "جاء خالد واحمد", "رأيت أَحْمَد"], []),
        ("عمر", ["جاء عمر"], ["كم العمر"]),
        ("דניאל", ["אמרתי לדניאל"], []),
    ],
)
def test_a_name_is_taken_in_any_script_and_the_word_like_it_only_offered(memory, name, taken, offered):
    for text in (*taken, *offered, "It is raining"):
        say(memory, text)
    related = {item.text for item in memory.forget(about=name).related}
    assert texts(memory) == [*offered, "It is raining"] and related >= set(offered)


@pytest.mark.parametrize("what", ["fact", "matching"])
def test_a_number_is_found_across_dots_and_line_breaks(memory, what):
    for text in ("Ring 06.12.34.56.78 now", "Ring 06123\n45678 now", "Ring 06.12.34.56.79 now"):
        say(memory, text)
    fact = memory.save("Her number is 0612345678")
    memory.forget(fact.id) if what == "fact" else memory.forget(matching="0612345678")
    assert [text for text in texts(memory) if text != "Ring [erased] now"] == ["Ring 06.12.34.56.79 now"]


def test_a_save_keeps_its_arguments_when_a_fact_that_its_result_listed_goes(memory):
    listed, saved, session = memory.save("The user has a cat"), memory.save("The user has a dog"), memory.session()
    call = {"type": "tool_use", "id": "a", "name": "save_memory", "input": {"value": saved.text}}
    lines = [Copy(saved.id, f"Saved as [{saved.id}]."), Copy(listed.id, listed.text)]
    result = {"type": "tool_result", "tool_use_id": "a", "content": joined(lines)}
    say(memory, "We got a puppy")
    say(memory, [call], role="assistant")
    session.journal.append({"role": "user", "content": [result]}, origin="tool", recalled=lines)
    memory.forget(listed.id)
    assert session.messages()[1].calls == [call] and "cat" not in str(session.messages())
    memory.forget(saved.id)
    assert session.messages()[1].calls == [call | {"input": {}}]


def test_the_preview_reads_as_what_will_happen(api, memory, home):
    fact = memory.save("My passport is E7654321", source=say(memory, "Note my passport", session="old"))
    reply = say(memory, "Noted: E7654321", session="old", role="assistant")
    Agent(memory).run("Which documents do I need for the ferry, a passport?")
    (home / "backups").mkdir(exist_ok=True)
    (home / "backups" / "before-restore-20260101-000000-000000.db").touch()
    preview = memory.forget(fact.id, dry_run=True)
    shown = preview.describe()
    assert "ferry" not in shown.partition("Related")[0] and "may be its only copy" in shown
    assert shown.count(reply) == 1 and shown.index(reply) > shown.index("These stay") and reply in ids(preview.related)


def test_on_the_page_a_tick_can_be_undone_and_only_what_was_shown_is_erased(memory):
    say(memory, "Jonas rang")
    later = say(memory, "He wants his records back")
    with serving(memory) as server, client_of(server) as client:

        def post(shown="", **fields):
            hidden = re.findall(r'type="hidden" name="(seen|also)" value="(\w+)"', shown)
            return client.post("/ui/forget", data={"about": "Jonas", **dict(hidden), **fields})

        assert post(post().text, picked=later).status_code == 409
        ticked = post(post().text, picked=later, update=1).text
        assert f'value="{later}" checked' in ticked
        undone = post(ticked, update=1).text
        assert '" checked' not in undone and len(texts(memory)) == 2
        assert "<h1>Erased" in post(undone).text
    assert texts(memory) == ["He wants his records back"]
