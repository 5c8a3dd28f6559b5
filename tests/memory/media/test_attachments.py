"""Files in a conversation: what the model is sent, what is kept, and what erasure takes."""

import base64
import io
import json

import pytest
from PIL import Image

from hitherto import Agent, InputError, Notice
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.media import attachments, pictures
from hitherto.memory.messages import pictures_in
from support.disk import on_disk
from support.fake_anthropic import Fail, Say, count, count_block, text_in
from support.serving import client_of, serving
from tests.calling import chatter, result_of
from tests.exports import moved, pdf_of, picture

LEASE = pdf_of("The rent is 900 a month", "", "The gate code is zq7741xk")


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def seen(request):
    return [block for message in request["messages"] for block in pictures_in(message["content"])]


def stored(memory):
    return memory.db.column("SELECT data FROM files ORDER BY rowid")


def test_a_pdf_reaches_the_model_and_is_recalled_elsewhere_with_its_name_and_page(api, memory, file):
    events = list(Agent(memory).stream("What is the rent?", files=[file("lease.pdf", LEASE)]))
    assert text_in(api.requests[0]).count("The rent is 900") == 1 and stored(memory) == [LEASE]
    assert Notice("These pages of lease.pdf have no text to read: 2.") in events
    hit = memory.recall("gate code")[0]
    assert (hit.file, hit.place, hit.origin) == ("lease.pdf", "lease.pdf, page 3", "tool")
    Agent(memory, session="other").run("How much is the rent a month?")
    assert "lease.pdf, page 1" in text_in(api.requests[1])


def test_a_long_file_gives_the_part_that_is_asked_about_and_can_be_read_to_its_end(api, memory, file):
    pages = [f"Clause {number}. " + "The tenant keeps the flat clean. " * 20 for number in range(12)]
    pages[9] = "A ferret may be kept."
    agent = Agent(memory, budget=4000)
    agent.run("Can I have a ferret?", files=[file("lease.pdf", pdf_of(*pages))])
    assert count(api.requests[0]) <= 4000 and "A ferret may be kept" in text_in(api.requests[0])
    [item], read, offset = memory.db.column("SELECT id FROM files"), "", "0"
    while offset.isdigit():
        read += (page := result_of(api, agent, "read_memory", id=item, offset=int(offset)).text)
        offset = page.partition("offset=")[2].partition(".")[0]
    assert read.count("lease.pdf, page") == 12 and max(map(count, api.requests)) <= 4000


def test_a_picture_is_sent_upright_without_its_metadata_and_within_the_budget(api, memory, file):
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "SecretCamera"})
    Agent(memory, budget=4000).run("What is this?", files=[file("a.jpg", picture(4000, 3000, "JPEG", exif=exif))])
    [block] = seen(api.requests[0])
    data = base64.b64decode(block["source"]["data"])
    assert (sent := Image.open(io.BytesIO(data))).height > sent.width > 300 and b"SecretCamera" not in data
    assert count(api.requests[0]) <= 4000 and pictures.tokens(block) == count_block(block)


def test_after_a_compaction_a_picture_is_found_by_what_was_said_of_it_and_shown_again(api, memory, file):
    agent = Agent(memory, budget=4000)
    api.script.append(Say("A heron standing on a jetty."))
    agent.run("What is this?", files=[file("IMG_1.png", picture())])
    chatter(agent, 2)
    agent.compact()
    agent.run("Which bird was standing on the jetty?")
    hit = next(each for each in memory.recall("heron") if each.file == "IMG_1.png")
    assert not seen(api.requests[-1]) and "about the picture IMG_1.png" in text_in(api.requests[-1])
    result_of(api, agent, "read_memory", id=hit.id)
    assert len(seen(api.requests[-1])) == 1
    memory.forget(memory.session().messages()[0].id)
    assert stored(memory) == [] and not any(pictures_in(each.content) for each in memory.session().messages())
    assert agent.run("Thanks").stop == "end_turn"


def test_a_compatible_server_gets_pictures_and_one_that_cannot_see_answers_without(compatible, memory, file):
    agent = Agent(memory)
    agent.run("What is this?", files=[file("a.png", picture())])
    result_of(compatible, agent, "read_memory", id=memory.session().messages()[0].id)
    assert json.dumps(compatible.requests[-1]).count("data:image/png;base64,") == 2
    compatible.script.append(Fail(500, "image input is not supported - hint: provide the mmproj"))
    *events, reply = agent.stream("And now?")
    assert reply.text == "OK." and any("cannot see pictures" in getattr(each, "message", "") for each in events)
    agent.run("Thanks")
    assert "data:image" not in json.dumps(compatible.requests[-2:]) and len(stored(memory)) == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.doc", b"\xd0\xcf\x11\xe0\0", "Save it as .docx"),
        ("a.zip", b"PK\3\4\0\0", "not a PDF"),
        ("a.pdf", pdf_of("x", password="y"), "password"),
        ("a.pdf", LEASE[:300], "damaged"),
        ("a.png", picture()[:200], "damaged"),
        ("a.heic", b"\0\0\0\x18ftypheic", "damaged picture"),
        ("a.docx", b"PK\3\4\0\0", "damaged Word"),
        ("a.txt", "旧的".encode("gbk"), "UTF-8"),
        ("a.txt", b" \n", "empty"),
        ("a.txt", b"x" * 100_001, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_is_named_with_its_cause_and_the_words_stay(
    api, memory, file, monkeypatch, name, content, cause
):
    monkeypatch.setattr(attachments, "BYTES", 100_000)
    with pytest.raises(InputError, match=f"{name} cannot be attached.*{cause}"):
        Agent(memory).run("Is this fair?", files=[file("fine.txt", b"Fine"), file(name, content)])
    [message] = memory.session().messages()
    assert (message.text, message.outcome, api.requests, stored(memory)) == ("Is this fair?", "failed", [], [])


def test_forgetting_words_of_a_file_takes_its_bytes_and_leaves_its_other_pages_and_other_files(
    api, memory, file, home, tmp_path
):
    Agent(memory).run("Keep these", files=[file("lease.pdf", LEASE), file("a.png", picture())])
    with moved(memory, tmp_path) as other:
        assert stored(other) == [LEASE, picture()] or stored(other) == [picture(), LEASE]
        assert other.session().window(budget=32000) == memory.session().window(budget=32000)
    assert "Attached files (1):\n  lease.pdf" in memory.forget(matching="zq7741xk", dry_run=True).describe()
    memory.forget(matching="zq7741xk")
    list(memory.transfers.load(tmp_path / "export.jsonl", Tally()))
    assert on_disk(home, "zq7741xk") == [] and stored(memory) == [picture()]
    assert memory.recall("rent", wait=0)[0].place == "lease.pdf, page 1"
    Agent(memory).run("Thanks")
    assert len(seen(api.requests[-1])) == 1


def test_forgetting_a_conversation_takes_its_files_and_no_others(api, memory, file, home):
    Agent(memory, session="one").run("Read this", files=[file("lease.pdf", LEASE)])
    Agent(memory, session="two").run("Thanks", files=[file("list.txt", b"Eggs")])
    memory.forget("one")
    assert on_disk(home, "zq7741xk") == on_disk(home, "lease.pdf") == [] and stored(memory) == [b"Eggs"]


def test_a_file_in_a_private_conversation_never_reaches_the_disk(api, memory, file, home):
    agent = Agent(memory, private=True)
    agent.run("What is this?", files=[file("lease.pdf", LEASE), file("a.png", picture())])
    assert "zq7741xk" in text_in(api.requests[0]) and len(seen(api.requests[0])) == 1
    assert result_of(api, agent, "read_memory", id=agent.session.messages()[0].id).pictures
    assert on_disk(home, "zq7741xk") == on_disk(home, "lease.pdf") == stored(memory) == []


def test_the_commands_attach_with_or_without_a_model(cli, file):
    path = file("my lease.pdf", LEASE)
    assert "my lease.pdf, page 1" in cli("ask", "What is the rent?", "--attach", path).stdout
    done = cli("chat", stdin=f"/attach missing.pdf\n/attach '{file('a b.png', picture())}'\nMy heron\n")
    assert "no file missing.pdf" in done.stderr and "No model is connected to look at a b.png" in done.stderr


@pytest.mark.parametrize(("kind", "shown"), [("TIFF", "PNG"), ("GIF", "GIF")])
def test_the_page_gets_a_picture_in_a_format_that_browsers_show(api, memory, kind, shown):
    Agent(memory).run("Look", files=[attachments.Attachment.of("scan", data := picture(80, 60, kind))])
    address = f"/files/{memory.db.value('SELECT id FROM files')}"
    with serving(memory) as server, client_of(server) as client:
        assert Image.open(io.BytesIO(client.get(f"{address}/picture").content)).format == shown
        assert client.get(address).content == data


def test_the_api_takes_an_upload_larger_than_any_other_body_and_gives_it_back(api, memory):
    data = picture() + b"\0" * 5_000_000
    with serving(memory) as server, client_of(server) as client:
        assert "password" in client.post("/uploads?name=a.pdf", content=pdf_of("x", password="y")).json()["detail"]
        question = {"message": "Look", "files": [client.post("/uploads?name=猫.png", content=data).json()["id"]]}
        assert [client.post("/agent", json=question).status_code for _ in range(2)] == [200, 404]
        given = client.get(f"/files/{memory.db.value('SELECT id FROM files')}")
    assert (given.content, given.headers["content-type"], len(seen(api.requests[0]))) == (data, "image/png", 1)
