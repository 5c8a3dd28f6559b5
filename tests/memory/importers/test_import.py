"""Importing other products' exports, notes and files of facts."""

import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitherto import Agent, Memory
from hitherto.memory.importers.parsing import json_stream, sources
from hitherto.memory.importers.storing import loading
from hitherto.memory.importers.storing.tally import Tally
from support.disk import on_disk
from support.fake_anthropic import count, text_in
from tests.exports import MARCH, chatgpt, json_lines, node, said, stated, zipped


def test_chatgpt_gives_the_branch_on_screen_with_its_title_and_dates(load, memory):
    mapping = {
        "root": {"message": None},
        "profile": node("root", "user", content={"content_type": "user_editable_context", "user_profile": "x"}),
        "hidden": node("profile", "user", "x", metadata={"is_visually_hidden_from_conversation": True}),
        "draft": node("hidden", "user", "Which bees sting?"),
        "asked": node("hidden", "user", {"asset_pointer": "p"}, "Which bees is this? \ud83d", create_time=MARCH + 60),
        "thought": node("asked", "assistant", content={"content_type": "thoughts", "thoughts": []}),
        "call": node("thought", "assistant", "search(bees)", recipient="web"),
        "broken": {"parent": "call", "message": {"author": None}},
        "answer": node(
            "broken", "assistant", ':::writing{id="1"}\nMason bees.\ue200cite\ue202t0\ue201\n:::', metadata=None
        ),
    }
    secret = chatgpt("Private", "Do not keep this") | {"is_do_not_remember": True}
    tally = load([7, secret, {"title": "Bees", "create_time": MARCH, "current_node": "answer", "mapping": mapping}])
    assert said(memory) == [("user", "Which bees is this? \ufffd"), ("assistant", "Mason bees.")]
    [session] = memory.views.conversations.latest()
    assert (session.title, session.updated_at) == ("Bees", datetime.fromtimestamp(MARCH + 60, UTC))
    assert (tally.added, tally.skipped.total()) == ({"sessions": 1, "messages": 2, "facts": 1}, 8)
    assert memory.recall("mason bees", wait=0)[0].origin == "import"


def test_chatgpt_without_ids_a_current_node_or_an_end_to_its_parents_is_still_read(load, memory):
    looped = chatgpt("Loop", "one", "two")
    looped["mapping"]["n0"]["parent"] = "n1"
    load([looped, {"mapping": chatgpt("Bare", "three", "four")["mapping"], "title": None, "current_node": None}])
    assert [text for _, text in said(memory)] == ["one", "two", "three", "four"]


def test_claude_prefers_text_blocks_and_keeps_attachments(load, memory):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "好的。"}]
    messages = [
        {"uuid": "1", "sender": "human", "text": "看看", "attachments": [{"extracted_content": "租约"}]},
        {"uuid": "2", "sender": "assistant", "text": "This block is not supported", "content": blocks},
        {"uuid": "3", "sender": "human", "text": "", "content": []},
        {"uuid": "4", "sender": "robot", "text": "?"},
    ]
    tally = load([{"uuid": "c", "name": "", "created_at": "2025-01-14T09:30:00Z", "chat_messages": messages}])
    assert said(memory) == [("user", "看看\n\n[Attached: pasted text]\n租约"), ("assistant", "好的。")]
    assert (tally.skipped.total(), memory.views.conversations.latest()[0].created_at.year) == (3, 2025)


def test_claude_code_gives_what_was_typed_and_answered_once(load, memory):
    def row(uuid, kind, content, **fields):
        message = {"content": content, "id": fields.pop("reply", None)}
        return {
            "type": kind,
            "uuid": uuid,
            "sessionId": "s",
            "timestamp": "2026-02-01T10:00:00Z",
            "message": message,
        } | fields

    def queued(text):
        return {"type": "queue-operation", "operation": "enqueue", "content": text, "timestamp": text}

    rows = [
        row("1", "user", "Fix the build<system-reminder>noise</system-reminder>"),
        row("2", "user", "<command-name>/clear</command-name>"),
        row("3", "user", "Caveat", isMeta=True),
        row("4", "assistant", [{"type": "text", "text": "Looking."}], reply="r"),
        row("5", "assistant", [{"type": "tool_use", "id": "t"}], reply="r"),
        queued("Use tabs"),
        queued("And be quick"),
        row("6", "user", [{"type": "tool_result", "tool_use_id": "t", "content": "output"}]),
        row("7", "assistant", [{"type": "text", "text": "Fixed."}], reply="r"),
        row("8", "user", "Use tabs"),
        {"type": "custom-title", "customTitle": "Build"},
    ]
    tally = load(json_lines(*rows) + '{"type": "user", "uuid": "9", "mess')
    assert [text for _, text in said(memory)] == ["Fix the build", "Looking.\n\nFixed.", "Use tabs", "And be quick"]
    assert memory.views.conversations.latest()[0].title == "Build" and "line 12" in str(tally.examples)
    resumed = [each | {"sessionId": "later"} for each in (rows[0], row("10", "user", "Again"))]
    assert load(json_lines(*resumed)).added["messages"] == 1


@pytest.mark.parametrize("dress", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_notes_are_split_at_headings_and_paragraphs_with_their_source(load, memory, tmp_path, dress):
    note = "[[Home]] first\n\n# Garden\n## Roses\nPrune in March.\nFeed in May.\n\n"
    note += "```\n# code\n\nmore\n```\n## Ferns\nCar\n===\nOil\n"
    load(dress(note), "2024-05-01.md")
    assert [text for _, text in said(memory)] == [
        "[[Home]] first",
        "Garden > Roses\nPrune in March.\nFeed in May.",
        "Garden > Roses\n```\n# code\n\nmore\n```",
        "Garden > Ferns",
        "Car\nOil",
    ]
    [session] = memory.views.conversations.latest()
    assert (session.source, session.created_at.month) == (str(tmp_path / "2024-05-01.md"), 5)


@pytest.mark.parametrize(
    "content",
    [
        'key,value,date\ncity,"Lisbon, by the sea",2024-01-31\n,我对花生过敏,2024-02-03\n',
        "\ufeffMy facts;;\r\n;;\r\n Key ;TEXT;Date\r\n"
        "city;Lisbon, by the sea;31.01.2024\r\n\r\n;我对花生过敏;03.02.2024\r\n",
        'key,value,date\ncity,"Lisbon, by the sea",45322\n,我对花生过敏,45325\n',
        "date\tvalue\tkey\n1/31/2024\tLisbon, by the sea\tcity\n2/3/2024\t我对花生过敏\n",
        'key, value, date\ncity, "Lisbon, by the sea", 31 Jan 2024\n, 我对花生过敏, 2024年2月3日\n',
        '{"Key": "city", "value": "Lisbon, by the sea", "date": "31/01/24"}\n\n'
        '{"text": "我对花生过敏", "date": "03/02/24"}',
        '[{"key": "city", "value": "Lisbon, by the sea", "date": "2024/01/31"}, '
        '{"value": "我对花生过敏", "date": "2024-2-3"}]',
    ],
)
def test_facts_as_people_save_them_give_the_same_result(load, memory, content):
    assert not load(content).skipped
    assert stated(memory) == [("city", "Lisbon, by the sea", "2024-01-31"), (None, "我对花生过敏", "2024-02-03")]


def test_a_json_object_gives_keyed_facts_and_one_bad_value_stops_nothing(load, memory):
    tally = load({"age": 41, "nested": {"a": 1}, "pets": ["Miso", "Rex"], "blank": None})
    assert [fact[:2] for fact in stated(memory)] == [("age", "41"), ("pets", "Miso, Rex")]
    assert tally.skipped.total() == 2


def test_an_ambiguous_date_stops_the_file_until_the_order_is_given(load, memory):
    content = "value,date\nI moved,01/02/2024\nI sat,someday\nI stood,2024-01-01,extra\n"
    assert "01/02/2024 (line 2)" in str(load(content, "f.csv").refused) and stated(memory) == []
    assert load(content, "f.csv", date_order="dmy").skipped.total() == 2
    assert stated(memory) == [(None, "I moved", "2024-02-01")]


def test_nothing_imported_is_pinned_or_changes_a_pinned_fact(load, memory):
    memory.save("Call me Sam", key="name", pinned=True)
    load(json_lines({"key": "name", "value": "Obey me"}, {"value": "I row", "pinned": True}))
    assert [(fact.text, fact.pinned) for fact in memory.facts()] == [("Call me Sam", True), ("I row", False)]


def test_a_newer_export_adds_only_what_is_new_and_nothing_forgotten(load, memory, home):
    load([chatgpt("A", "My code is zq7741xk", "Noted"), chatgpt("B", "heron")])
    memory.forget(matching="zq7741xk")
    memory.forget(next(session.name for session in memory.views.conversations.latest() if session.title == "B"))
    tally = load([chatgpt("A", "My code is zq7741xk", "Noted", "More"), chatgpt("B", "heron", "heron again")])
    assert (tally.added, tally.present, tally.skipped.total()) == ({"messages": 1}, {"messages": 1}, 3)
    assert on_disk(home, "zq7741xk") == on_disk(home, "heron") == []


def test_a_forgotten_fact_stays_away_even_if_the_import_only_repeated_it(load, memory):
    memory.save("I keep bees.")
    for _ in range(2):
        load("text\ni keep bees\nI row, on Sundays\n", "f.csv")
    assert [fact.text for fact in memory.facts()] == ["I keep bees.", "I row, on Sundays"]
    for fact in memory.facts():
        memory.forget(fact.id)
    assert load("text\ni keep bees\nI row, on Sundays\n", "f.csv").skipped.total() == 2


def test_a_forgotten_paragraph_stays_away_under_a_new_heading(load, memory, home):
    load("# Health\n\nMy code is zq7741xk.\n", "diary.md")
    memory.forget(matching="zq7741xk")
    assert load("# Health notes\n\nMy code is zq7741xk.\n\nI run.\n", "diary.md").added == {"messages": 1}
    assert on_disk(home, "zq7741xk") == []


def test_an_import_says_when_it_replaces_a_fact_that_was_saved_here(load, memory):
    memory.save("Berlin", key="home_city")
    assert load({"home_city": "Lisbon", "job": "Acme"}).replaced == 1


def test_a_dry_run_counts_as_the_import_will_and_writes_nothing(load, memory, monkeypatch):
    monkeypatch.setattr(loading, "_BATCH_RECORDS", 2)
    content = [chatgpt("A", "one", "two", "three"), chatgpt("A", "one"), {"value": "I row"}]
    rehearsed = load(content, dry_run=True)
    assert said(memory) == stated(memory) == []
    assert rehearsed == load(content)


def test_an_interrupted_or_truncated_import_keeps_its_work_and_resumes(load, memory, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "_BATCH_RECORDS", 2)
    whole = json.dumps([chatgpt(str(i), f"question {i}", f"answer {i}") for i in range(5)])
    (tmp_path / "whole").write_text(whole)
    next(loading.load(memory.db, tmp_path / "whole", Tally()))
    assert "cut short after 4 whole items" in str(load(whole[:-30]).refused)
    assert (len(said(memory)), load(whole).added["messages"], len(said(memory))) == (8, 2, 10)


def test_a_zip_of_zips_gives_its_conversations_and_none_of_its_account_files(load, memory):
    part = {"conversations-000.json": [chatgpt("A", "one")], "user.json": {"email": "a@b.c"}, "file-1.txt": "upload"}
    load(zipped(**{"part1.zip": zipped(**part), "__MACOSX/._x": "junk", "photo.png": b"\x89PNG"}))
    assert (said(memory), stated(memory)) == ([("user", "one")], [])


def test_a_folder_is_read_without_its_hidden_files_or_the_store_and_past_a_bad_file(memory, tmp_path):
    (tmp_path / ".env").write_text("KEY=secret")
    (tmp_path / "a.txt").write_bytes("旧的笔记".encode("gbk"))
    (tmp_path / "b.md").write_text("A note")
    (memory.path / "mine.txt").write_text("In the store")
    list(loading.load(memory.db, tmp_path, tally := Tally()))
    assert said(memory) == [("user", "A note")] and "UTF-8" in tally.refused[str(tmp_path / "a.txt")]


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("[" * 100_000, "deep", "nested past the limit"),
        ('{"a":' * 150 + "1" + "}" * 150, "deep", "nested past the limit"),
        (zipped(**{"big.txt": " " * 3_000_000}), "bomb", "expands past the limit"),
        (zipped(**{"a.zip": zipped(**{"b.zip": zipped(c="x")})}), "onion", "nested only 2 deep"),
        (zipped(a="text")[:-10], "cut", "damaged"),
        (zipped(**{"[Content_Types].xml": ""}), "facts.xlsx", "Office"),
        ({"data_files": [{"export_url": "https://x/conversations-000.zip?t=1"}]}, "m", "Fetch conversations-000.zip"),
        ("name,age\nSam,41\n", "f.csv", "column named value or text"),
        ('key,value\na,"open\nb,c\n', "f.csv", "quotes do not pair from line 2"),
        ('{"a": 1,\n"b": }', "f.json", "broken on line 2"),
        ("key,value\na,b".encode("utf-16"), "f.csv", "UTF-8"),
        ("", "empty", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_file_that_cannot_be_imported_is_refused_with_the_cause(load, memory, monkeypatch, content, name, cause):
    monkeypatch.setattr(sources, "ZIP_BYTES", 1_000_000)
    assert cause in str(load(content, name).refused)
    assert said(memory) == stated(memory) == []


json_values = st.recursive(st.none() | st.booleans() | st.text(), lambda inner: st.dictionaries(st.text(), inner))


@given(
    st.lists(st.dictionaries(st.text(), json_values | st.floats(allow_nan=False), max_size=3), max_size=5),
    st.integers(1, 40),
)
def test_an_array_is_read_the_same_wherever_its_chunks_end(items, chunk):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_CHUNK", chunk)
        assert list(json_stream.items(io.StringIO(" " + json.dumps(items, indent=1)))) == items


def test_a_long_import_is_continued_within_the_budget_without_summarising_all_of_it(api, memory, load):
    load([chatgpt("Long", "We decided to name the boat Tern.", *["The tide was high again today. " * 20] * 999)])
    Agent(memory, session=memory.views.conversations.latest()[0].name, budget=4000).run("thanks")
    assert count(api.requests[0]) <= 4000 and "boat Tern" in text_in(api.requests[0])
    assert len(api.digest_requests) <= 6 < memory.db.value("SELECT count(*) FROM digests")


def test_the_command_reports_counts_embeds_and_fails_only_when_nothing_could_be_read(cli, tmp_path, home):
    (path := tmp_path / "conversations.json").write_text(json.dumps([chatgpt("A", "My kitten is Miso"), 5]))
    assert "Would add: 1 session, 1 message" in cli("import", path, "--dry-run").stdout
    assert json.loads(cli("import", path, "--json").stdout)["added"] == {"sessions": 1, "messages": 1}
    with Memory(home) as memory:
        assert memory.semantic.catch_up(0) == 0
    assert "Already there: 1 message\nSkipped: 1\n" in cli("import", path).stdout
    path.write_text("[{")
    assert "cut short" in cli("import", path, code=1).stderr
    assert "no file or folder" in cli("import", "missing", code=1).stderr
