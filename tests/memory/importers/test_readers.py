"""Each source is read for what it is, and a file of no known kind gives no facts."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitherto.memory.importers.parsing import paragraphs, timestamps
from hitherto.memory.importers.storing import loading
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.media import pdf
from tests.exports import MARCH, chatgpt, json_lines, node, pdf_of, said, stated, zipped

AT = "2025-03-15T12:00:00Z"
LATER = "2025-03-15T12:05:00Z"


def deepseek():
    def part(parent, at, **fragments):
        listed = [{"type": kind, "content": text} for kind, text in fragments.items()]
        return {"parent": parent, "message": {"inserted_at": at, "fragments": listed}}

    mapping = {
        "root": {"parent": None, "message": None},
        "1": part("root", AT, REQUEST="我的猫叫 Miso"),
        "3": part("1", LATER, THINK="hm", RESPONSE="A fine name."),
        "2": part("1", AT, RESPONSE="First try"),
    }
    return [{"id": "c", "title": "Cat", "inserted_at": AT, "mapping": mapping}]


def codex():
    def item(role, *texts):
        content = [{"type": "input_text", "text": text} for text in texts]
        return {
            "timestamp": AT,
            "type": "response_item",
            "payload": {"type": "message", "role": role, "content": content},
        }

    return json_lines(
        {"timestamp": AT, "type": "session_meta", "payload": {"id": "c"}},
        item("developer", "<permissions instructions>"),
        item("user", "# AGENTS.md instructions for /x\n\nBe brief", "<environment_context>x</environment_context>"),
        item("user", "# Context from my IDE setup:\n## Open tabs: a.py\n## My request for Codex:\n我的猫叫 Miso"),
        {"timestamp": AT, "type": "event_msg", "payload": {"type": "user_message", "message": "我的猫叫 Miso"}},
        {"timestamp": AT, "type": "response_item", "payload": {"type": "function_call", "name": "shell"}},
        item("assistant", "A fine name."),
    )


def takeout(title="Prompted 我的猫叫 Miso"):
    answer = [{"html": "<p>A <b>fine</b> name&#46;</p>"}]
    return [
        {"header": "Gemini Apps", "title": "Used Gemini Apps", "time": LATER},
        {"header": "Gemini Apps", "title": title, "time": AT, "safeHtmlItem": answer},
    ]


GEMINI_CLI = [
    {"id": "1", "timestamp": AT, "type": "user", "content": [{"text": "我的猫叫 Miso"}]},
    {"id": "2", "timestamp": AT, "type": "info", "content": "Signed in"},
    {"id": "3", "timestamp": AT, "type": "gemini", "content": "A fine name.", "thoughts": [{"subject": "hm"}]},
]
GEMINI_HEAD = {"sessionId": "c", "projectHash": "p"}


def gemini_lines():
    undone = {"id": "4", "timestamp": AT, "type": "user", "content": "Undo me"}
    partial = GEMINI_CLI[2] | {"content": "A fi"}
    return json_lines(GEMINI_HEAD, *GEMINI_CLI[:2], partial, GEMINI_CLI[2], {"$set": {}}, undone, {"$rewindTo": "4"})


def librechat(*, nested):
    asked = {
        "messageId": "1",
        "parentMessageId": "0",
        "isCreatedByUser": True,
        "text": "我的猫叫 Miso",
        "createdAt": AT,
    }
    first = {"messageId": "2", "parentMessageId": "1", "isCreatedByUser": False, "text": "First try"}
    content = [{"type": "think", "think": "hm"}, {"type": "text", "text": "A fine name."}]
    second = first | {"messageId": "3", "text": "", "content": content}
    messages = (
        {"messagesTree": [asked | {"children": [first, second]}]} if nested else {"messages": [asked, first, second]}
    )
    return {"conversationId": "c", "title": "Cat", "endpoint": "openAI"} | messages


def open_webui():
    folded = '<details type="reasoning" done="true"><summary>Thought</summary>hm</details>\nA fine name.'
    messages = {
        "1": {"parentId": None, "role": "user", "content": "我的猫叫 Miso", "timestamp": 1742040000},
        "2": {"parentId": "1", "role": "assistant", "content": folded, "timestamp": 1742040001},
        "3": {"parentId": "1", "role": "assistant", "content": "Not shown", "timestamp": 1742040002},
    }
    return {"id": "c", "title": "Cat", "chat": {"history": {"currentId": "2", "messages": messages}}}


ROWS = [
    {"role": "system", "content": "Be brief", "date": AT},
    {"role": "user", "content": "我的猫叫 Miso", "date": AT},
    {"role": "assistant", "content": "A fine name.", "date": AT},
]
CHATS = {
    "deepseek": deepseek(),
    "codex": codex(),
    "takeout": takeout(),
    "takeout in German": takeout("Eingegebener Prompt: 我的猫叫 Miso"),
    "gemini cli": GEMINI_HEAD | {"messages": GEMINI_CLI},
    "gemini cli lines": gemini_lines(),
    "librechat": librechat(nested=False),
    "librechat tree": librechat(nested=True),
    "open webui": [open_webui()],
    "one open webui chat": open_webui(),
    "rows": json_lines(*ROWS),
    "rows in an object": {"title": "Cat", "messages": ROWS},
    "csv": f"Role;Text;Date\nsystem;Be brief;{AT}\nuser;我的猫叫 Miso;{AT}\nassistant;A fine name.;{AT}\n",
}


@pytest.mark.parametrize("source", CHATS)
def test_each_product_gives_what_was_said_once_with_its_date_and_counts_the_rest(load, memory, source):
    tally = load(CHATS[source])
    assert said(memory) == [("user", "我的猫叫 Miso"), ("assistant", "A fine name.")]
    assert memory.db.value("SELECT min(at) FROM messages").startswith("2025-03-15T12:00")
    assert tally.skipped and not tally.refused and stated(memory) == []
    assert load(CHATS[source]).present == {"messages": 2}


def test_a_long_nested_librechat_conversation_is_not_too_deep(load, memory):
    tree = []
    for number in reversed(range(200)):
        tree = [{"messageId": f"m{number}", "isCreatedByUser": True, "text": f"line {number}", "children": tree}]
    load({"conversationId": "c", "messagesTree": tree})
    assert [text for _, text in said(memory)] == [f"line {number}" for number in range(200)]


def test_takeouts_newest_first_becomes_the_order_in_which_it_was_said(load, memory):
    rows = [("Prompted second", LATER), ("Prompted first", AT)]
    load([{"header": "Gemini Apps", "title": title, "time": at} for title, at in rows])
    assert said(memory) == [("user", "first"), ("user", "second")]


def test_chatgpt_keeps_the_words_of_a_marker_and_a_canvas(load, memory):
    fields = chatgpt(
        "A",
        "Where?",
        'Try \ue200entity\ue202["restaurant","Osteria \\"Velluto\\"","Turin"]\ue201 or '
        "\ue200url\ue202this guide\ue202https://example.org\ue201.\ue200cite\ue202turn0\ue201",
    )
    canvas = json.dumps({"name": "Menu", "type": "document", "content": "Soup, then fish"})
    fields["mapping"]["n2"] = node("n1", "assistant", canvas, recipient="canmore.create_textdoc")
    load([fields | {"current_node": "n2"}])
    assert [text for _, text in said(memory)[1:]] == [
        'Try Osteria "Velluto" or this guide.',
        "[Canvas: Menu]\nSoup, then fish",
    ]


def remembering(name, at=MARCH, profile="I am a nurse"):
    context = {"content_type": "user_editable_context", "user_profile": f"The user provided this:\n```{profile}```"}
    mapping = {
        "a": node(None, "user", content=context, metadata={"is_visually_hidden_from_conversation": True}),
        "b": node("a", "user", f"I have a {name}"),
        "c": node("b", "assistant", f"User has a {name}.", recipient="bio"),
        "d": node("c", "assistant", "Forget that the user smokes.", recipient="bio"),
    }
    return {"id": name, "create_time": at, "current_node": "d", "mapping": mapping}


def test_chatgpts_memories_and_custom_instructions_become_facts(load, memory):
    load([remembering("cat", MARCH + 2e6), remembering("dog", MARCH + 1e6), remembering("hen", profile="I study")])
    assert {fact.text for fact in memory.facts()} == {
        "I am a nurse",
        *(f"User has a {pet}." for pet in ("cat", "dog", "hen")),
    }
    assert [fact.text for fact in memory.history("chatgpt_profile")] == ["I study", "I am a nurse"]


def test_a_claude_artifact_is_kept_and_another_call_is_counted(load, memory):
    blocks = [
        {"type": "text", "text": "Here."},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Toast", "content": "To Mei and Jonas"}},
        {"type": "tool_use", "name": "web_search", "input": {"query": "toasts"}},
    ]
    tally = load([{"uuid": "c", "chat_messages": [{"uuid": "1", "sender": "assistant", "content": blocks}]}])
    assert (
        said(memory) == [("assistant", "Here.\n\n[Artifact: Toast]\nTo Mei and Jonas")] and tally.skipped.total() == 1
    )


@pytest.mark.parametrize(
    ("blocks", "typed"),
    [
        (["<ide_opened_file>The user opened a.py</ide_opened_file>", "Fix it"], "Fix it"),
        (["Fix it\n<ide_selection>lines 1 to 2\nx = 1</ide_selection>"], "Fix it"),
        (['<next_years_tag kind="x">noise</next_years_tag>', "Fix it"], "Fix it"),
        (["<user-prompt-submit-hook>ok</user-prompt-submit-hook>"], None),
        (["<my-button>Go</my-button>"], "<my-button>Go</my-button>"),
        (["What is <ide_selection> for?"], "What is <ide_selection> for?"),
    ],
)
def test_what_claude_code_injects_is_left_out_and_what_was_typed_stays(load, memory, blocks, typed):
    content = [{"type": "text", "text": text} for text in blocks]
    load(json_lines({"type": "user", "uuid": "1", "sessionId": "s", "message": {"content": content}}), "s.jsonl")
    assert said(memory) == ([("user", typed)] if typed else [])


@pytest.mark.parametrize(
    "content",
    [
        "sender,text\nPriya,I am allergic to nuts\nme,ok\nPriya,See you\nme,ok\n",
        "Time\tFrom\tMessage\n\tPriya\tI am allergic to nuts\n\tMe\tok\n\tPriya\tSee you\n\tMe\tok\n",
        json_lines(
            *(
                {"author": {"name": who}, "text": text}
                for who, text in [("Priya", "I am allergic to nuts"), ("me", "ok"), ("Priya", "See you"), ("me", "ok")]
            )
        ),
    ],
)
def test_rows_with_a_sender_are_a_conversation_with_speakers(load, memory, content):
    load(content)
    assert stated(memory) == [] and memory.db.column("SELECT speaker FROM messages ORDER BY seq") == ["Priya", None] * 2


MEM0 = {"id": "1", "memory": "Likes tea", "user_id": "sam", "created_at": AT, "updated_at": None}
GRAPH = [
    {"type": "entity", "name": "Mei", "entityType": "person", "observations": ["Plays the cello"]},
    {"type": "relation", "from": "Mei", "to": "Acme", "relationType": "works_at"},
]
MEMORIES = {
    "mem0": ({"results": [MEM0]}, ["Likes tea"]),
    "mem0 of two": ([MEM0, MEM0 | {"user_id": "mei"}], ["sam: Likes tea", "mei: Likes tea"]),
    "graph": (json_lines(*GRAPH), ["Mei (person): Plays the cello", "Mei works at Acme"]),
    "graph of one line": (GRAPH[0], ["Mei (person): Plays the cello"]),
    "graph as read": (
        {"entities": GRAPH[:1], "relations": GRAPH[1:]},
        ["Mei (person): Plays the cello", "Mei works at Acme"],
    ),
}


@pytest.mark.parametrize("source", MEMORIES)
def test_other_memories_become_facts(load, memory, source):
    content, expected = MEMORIES[source]
    load(content, "memory.json")
    assert [fact.text for fact in memory.facts()] == expected
    assert not load(content, "memory.json").added


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({"description": "Explore the repository"}, "agent-a1.meta.json"),
        ({"name": "left-pad", "version": "1.0.0", "description": "Pads"}, "package.json"),
        ({"description": "A chat", "turns": [{"q": "Hi", "a": "Hello"}]}, "export.json"),
        ({"description": {"en": "x"}, "theme": {"dark": True}}, "app.json"),
        ([{"conversation": {"x": 1}, "responses": []}], "export.json"),
        ([{"mapping": {"a": {"message": {"body": "Hi"}}}}], "conversations.json"),
        ([1, 2], "numbers.json"),
        ("date,value,payee\n2025-03-15,-£12.50,Tesco\n2025-03-16,900,Acme\n", "statement.csv"),
        (json_lines(*[{"session_id": "s", "ts": 1, "text": "Fix it"}] * 2), "history.jsonl"),
        ([{"header": "Search", "title": "Searched for: shoes", "time": AT}], "MyActivity.json"),
    ],
)
def test_a_file_of_no_known_format_is_refused_and_changes_no_fact(load, memory, content, name):
    memory.save("Tall, with glasses", key="description")
    tally = load(content, name)
    assert (tally.files, len(tally.refused), said(memory)) == (0, 1, [])
    assert [fact.text for fact in memory.facts()] == ["Tall, with glasses"]


def test_in_a_folder_an_object_gives_facts_only_if_its_name_says_so(memory, tmp_path):
    (folder := tmp_path / "all" / "tool-results").mkdir(parents=True)
    (folder / "out.txt").write_text("total 84")
    (folder.parent / "settings.json").write_text('{"theme": "dark"}')
    (folder.parent / "my facts.json").write_text('{"city": "Leeds"}')
    (folder.parent / "more.csv").write_text("key,value\njob,Nurse\n")
    (folder.parent / "sensor.csv").write_text("timestamp,value,unit\n2024-01-01,21.5,C\n")
    list(loading.load(memory.db, folder.parent, tally := Tally()))
    assert ([fact.text for fact in memory.facts()], said(memory), len(tally.refused)) == (["Nurse", "Leeds"], [], 2)


@pytest.mark.parametrize("zone", ["UTC+8", "GMT+08:00", "(UTC+8)", "utc +8", "+0800", "GMT+0800 (China Standard Time)"])
def test_a_zone_ahead_of_utc_is_read_as_people_mean_it(zone):
    assert timestamps.typed(f"2024-03-10 23:30 {zone}", None) == datetime(2024, 3, 10, 15, 30, tzinfo=UTC)


def test_a_zones_abbreviation_is_not_guessed(load):
    assert "time zone IRST" in str(load("value,date\nI moved,2024-03-10 23:30 IRST\n").skipped)


@pytest.mark.parametrize(
    ("top", "name"),
    [
        ("---\ndate: 2022-01-15\n---\n", "a.md"),
        ('---\ntitle: "Trip: day one"\ntags:\n  - travel\ncreated: "2022-01-15T10:00"\n---\n\n', "2024-05-01.md"),
        ("+++\ndate = 2022-01-15\n+++\n", "a.md"),
        ("", "2022_01_15.md"),
        ("", "trip 20220115.txt"),
        ("", "2022年1月15日.md"),
        ("---\n\n", "2022.01.15.md"),
    ],
)
def test_a_note_is_dated_by_its_front_matter_or_its_name(load, memory, top, name):
    load(f"{top}We took the ferry.\n", name)
    hit = memory.recall("ferry", wait=0)[0]
    assert (hit.text.rpartition("\n")[2], f"{hit.at:%Y-%m-%d}") == ("We took the ferry.", "2022-01-15")
    assert "2022-01-15" not in str(said(memory))


def test_markdown_is_read_by_its_rules():
    note = "# A #\n````\n```\n# code\n\n```\n````\n\n- item\n---\n> # quoted\n\n#tag"
    assert list(paragraphs.under_headings(note.splitlines())) == [
        ("A", "````\n```\n# code\n\n```\n````"),
        ("A", "- item"),
        ("A", "> # quoted"),
        ("A", "#tag"),
    ]


@given(
    st.lists(st.sampled_from(["# One", "Two\n===", "text\nmore", "- a\n- b", "```\n# x\n\n" + "y\n" * 30 + "```"])),
    st.integers(20, 90),
)
def test_a_note_is_read_the_same_wherever_its_pieces_end(blocks, piece):
    lines = "\n\n".join(blocks).splitlines(keepends=True)
    whole = list(paragraphs.under_headings(lines))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paragraphs, "_PIECE", piece)
        assert list(paragraphs.under_headings(lines)) == whole


@pytest.mark.parametrize(
    "wrap", [lambda data: (data, "lease.pdf"), lambda data: (zipped(**{"lease.pdf": data}), "a.zip")]
)
def test_a_pdf_gives_each_page_with_its_name_and_number(load, memory, wrap):
    tally = load(*wrap(pdf_of("Rent is 900", "", "No pets", password="")))
    assert [text for _, text in said(memory)] == ["lease.pdf, page 1\nRent is 900", "lease.pdf, page 3\nNo pets"]
    assert "page 2" in str(tally.examples)


def test_a_pdf_that_cannot_be_read_is_refused_with_the_cause(load, memory, monkeypatch):
    monkeypatch.setattr(pdf, "PAGES", 2)
    files = {
        "scan": pdf_of(""),
        "password": pdf_of("x", password="y"),
        "damaged": pdf_of("x")[:200],
        "limit is 2": pdf_of(*"abc"),
    }
    for cause, content in files.items():
        assert cause in str(load(content, "a.pdf").refused.values())
    assert said(memory) == []


def test_a_title_that_is_underlined_with_tildes_does_not_swallow_the_rest():
    note = "Long title\n~~~~~~~~~~\n\nOne\n\nEnding\n~~~~~~\n\nTwo\n\nThree"
    assert [text for _, text in paragraphs.under_headings(note.splitlines())][-2:] == ["Two", "Three"]


def test_a_broken_first_row_does_not_hide_a_files_format(load, memory):
    assert load([MEM0 | {"memory": None}, MEM0]).added == {"facts": 1}


@pytest.mark.parametrize("text", [None, 5, {"a": "b"}])
def test_a_message_whose_text_is_no_text_is_skipped_alone(load, memory, text):
    export = librechat(nested=False)
    export["messages"][0]["text"] = text
    assert load(export).skipped["It is not shaped as its format says."] == 1
    assert said(memory) == [("assistant", "A fine name.")]


@pytest.mark.parametrize(
    "content",
    [
        "时间,发送人,内容\n2025/3/15 下午3:05,小明,你好\n",
        "日期,時間,發送人,內容\n2025年3月15日 星期六,下午 3:05:00,小明,你好\n",
        "Message Date,Sender Name,Text\n2025-03-15 15:05,小明,你好\n",
    ],
)
def test_a_chat_table_is_dated_in_its_own_words(load, memory, content):
    load(content, "chat.csv")
    assert [(f"{m.at:%F %R}", m.speaker, m.text) for m in memory.browse().items] == [
        ("2025-03-15 15:05", "小明", "你好")
    ]


def test_an_exchange_that_is_repeated_without_times_is_kept_each_time(load, memory):
    for _ in range(2):
        load("sender,text\n" + "me,Coffee?\nPriya,Yes\n" * 3, "chat.csv")
        assert [text for _, text in said(memory)] == ["Coffee?", "Yes"] * 3
