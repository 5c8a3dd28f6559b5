"""Off the record, spaces, and secrets that stay at home."""

import json
import re

import pytest

from hitherto import Agent, InputError, Memory
from hitherto.evaluation.runner import Case, run_case
from hitherto.library.agent import full_assistant
from hitherto.memory.secrets.masking import MASK, mask
from hitherto.settings import load
from support.disk import on_disk
from support.fake_anthropic import Say, text_in
from support.serving import client_of, serving

FILLER = "The zeppelin needs helium, and the hangar along the coast was shut again this morning. " * 12


def dump(memory):
    return [line for line in memory.db.connection.iterdump() if '"vectors"' not in line and '"meta"' not in line]


def test_a_private_conversation_reads_the_memory_and_writes_nothing(api, folder, memory, home):
    memory.save("My cat is called Miso")
    memory.save("Call me Sam", pinned=True)
    memory.profile()  # which rates the new facts
    before = dump(memory)
    agent = full_assistant(memory, session=memory.session(private=True))
    calls = [("save_memory", {"value": "zeppelin"}), ("update_plan", {"plan": "zeppelin"})]
    api.script += [Say(calls=[*calls, ("researcher", {"task": "zeppelin"})]), Say("Found."), Say("Miso.")]
    assert agent.run("What is my cat called? I ask from a zeppelin.").text == "Miso."
    assert "Miso" in text_in(api.requests[0]) and "Sam" in api.requests[0]["system"]
    assert not {tool["name"] for tool in api.requests[0]["tools"]} & {"save_memory", "add_todo", "write_file"}
    agent.run(FILLER)
    assert "Miso." in text_in(api.requests[-1])
    assert agent.compact().folded
    assert dump(memory) == before and on_disk(home, "zeppelin") == []


def test_a_private_conversation_lets_go_of_what_is_erased(api, memory):
    fact, agent = memory.save("My cat is called Miso"), Agent(memory, private=True)
    agent.run("What is my cat called?")
    memory.forget(fact.id)
    agent.run("Thanks")
    assert "Miso" in text_in(api.requests[0]) and "Miso" not in text_in(api.requests[1])


@pytest.mark.parametrize("arguments", [["ask", "--private"], ["chat", "--private"], ["chat"]])
def test_the_commands_go_off_the_record_and_say_so(api, cli, home, arguments):
    done = cli(*arguments, stdin=("" if "--private" in arguments else "/private\n") + "I flew a zeppelin\n")
    assert "Off the record" in done.stderr and "OK." in done.stdout
    assert on_disk(home, "zeppelin") == [] and json.loads(cli("sessions", "--json").stdout) == []


def test_the_server_keeps_a_private_conversation_in_ram_until_it_is_ended(api, memory, home):
    with serving(memory) as server, client_of(server) as client:
        session = client.post("/agent", json={"message": "I flew a zeppelin", "private": True}).json()["session"]
        client.post("/agent", json={"message": "And back, in the zeppelin", "session": session})
        assert "I flew a zeppelin" in text_in(api.requests[-1])
        page = client.get("/ui/chat", params={"session": session}).text
        assert "<h1>Off the record" in page and "I flew a zeppelin" in page
        client.post("/ui/chat/end", data={"session": session})
        assert "zeppelin" not in client.get("/ui/chat", params={"session": session, "private": 1}).text
    assert on_disk(home, "zeppelin") == []


@pytest.mark.parametrize("name", [None, "diary"])
def test_a_private_conversations_name_is_private_after_a_restart_and_in_another_space(api, memory, home, name):
    with serving(memory) as server, client_of(server) as client:
        name = client.post("/agent", json={"message": "Hello", "session": name, "private": True}).json()["session"]
    with Memory(space="work") as work, serving(work) as server, client_of(server) as client:
        assert client.post("/agent", json={"message": "I flew a zeppelin", "session": name}).json()["result"] == "OK."
        assert "<h1>Off the record" in client.get("/ui/chat", params={"session": name}).text
        assert client.post("/agent", json={"message": "/private A zeppelin"}).status_code == 422
        client.post("/agent", json={"message": "I flew a kite", "session": "private-matters"})
    with pytest.raises(InputError, match="name of a private conversation"):
        memory.session(name)
    assert on_disk(home, "zeppelin") == on_disk(home, "diary") == [] and on_disk(home, "kite")


@pytest.mark.parametrize("command", ["／private ", "/private: ", "/Private，", "/private这个"])
def test_private_is_heeded_however_it_is_typed(api, cli, home, command):
    assert "Nothing was stored" in cli("ask", f"{command}zeppelin", code=1).stderr
    assert cli("chat", stdin=f"/private/tmp has a kite\n{command}zeppelin\n").stdout.count("OK.") == 2
    assert on_disk(home, "zeppelin") == [] and on_disk(home, "kite")


def test_what_is_attached_off_the_record_does_not_follow_onto_it(api, cli, home, tmp_path):
    (tmp_path / "a.txt").write_text("A zeppelin")
    done = cli("chat", stdin=f"/private Is a zeppelin safe?\n/attach {tmp_path / 'a.txt'}\n/new\nHello\n")
    assert done.stdout.count("OK.") == 2 and on_disk(home, "zeppelin") == []


def test_a_page_of_one_space_cannot_write_into_another(memory):
    with serving(memory) as server, client_of(server) as client:
        [mark] = set(re.findall('name="from_store" value="(\\w+)"', client.get("/ui/facts").text))
        assert client.post("/ui/facts", data={"text": "I row", "from_store": mark}).status_code == 200
    with Memory(space="work") as work, serving(work) as server, client_of(server) as client:
        refused = client.post("/ui/facts", data={"text": "I row", "from_store": mark})
        assert refused.status_code == 409 and "now has the space work" in refused.text
        assert client.post("/agent", json={"message": "I row"}, headers={"hitherto-store": mark}).status_code == 409
        assert work.views.overview.is_empty()


def test_an_evaluation_in_a_space_gets_none_of_its_folders(api, home, tmp_path):
    (tmp_path / "plan.txt").write_text("A zeppelin")
    settings = load(space="work", spaces={"work": {"folders": [tmp_path]}})
    api.script += [Say(calls=[("read_file", {"path": str(tmp_path / "plan.txt")})]), Say("Done.")]
    run_case(Case.model_validate({"name": "a", "turn": [{"say": "Read the plan", "tools": ["read_file"]}]}), settings)
    assert len(api.requests) == 2 and "zeppelin" not in text_in(api.requests[-1])


@pytest.mark.parametrize("message", ["{}", "ANTHROPIC_API_KEY={}", "ok here is my key: {}"])
def test_a_pasted_api_key_is_not_stored_and_the_user_is_told_where_it_goes(memory, home, message):
    with pytest.raises(InputError, match=re.escape(str(home / ".env"))):
        Agent(memory).run(message.format("sk-ant-api03-" + "aB3" * 20))
    assert on_disk(home, "aB3aB3") == [] and Agent(memory).run("I use sk-learn at work").text == "Remembered."


def test_spaces_share_the_settings_and_nothing_else(cli, home, folder, tmp_path):
    (home).mkdir()
    (home / "config.toml").write_text(f"budget = 9000\n[spaces.Work]\nfolders = ['{tmp_path}']\n")
    cli("save", "My cat is called Miso")
    assert "is new" in cli("--space", "WORK", "save", "The launch is in May").stderr
    assert "Miso" not in cli("--space", "work", "recall", "cat").stdout
    assert "covers the space default only, and not work" in cli("backup", tmp_path / "copy.db").stderr
    assert [space["name"] for space in json.loads(cli("spaces", "--json").stdout)] == ["default", "work"]
    cli("--space", "play", "restore", tmp_path / "copy.db")
    with Memory(space="work") as work, Memory(space="play") as play, Memory() as own:
        assert [fact.text for fact in work.facts()] == ["The launch is in May"] and play.facts() == own.facts()
        assert work.settings.budget == 9000
        assert [each.settings.readable for each in (work, play, own)] == [[tmp_path], [], [folder]]


@pytest.mark.parametrize("name", ["..", "a/b", "", " ", "-x", "x" * 41, "a\0"])
def test_a_space_cannot_be_named_like_a_path(name):
    with pytest.raises(InputError, match="space's name"):
        Memory(space=name)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("The wifi password is sunFlower42!", "sunFlower42"),
        ("the password for the garage wifi is sunflower, by the way", "sunflower"),
        ("sunFlower42 is my router's password", "sunFlower42"),
        ("My passphrase is correct horse battery staple.", "horse"),
        ("password: 'two words'", "words"),
        ("家里的WiFi密码是mimi2024，别忘了", "mimi2024"),
        ("銀行密碼：883921", "883921"),
        ("My PIN is 1987.", "1987"),
        ("The door code is 44 71 09", "71"),
        ("export OPENAI_API_KEY=sk-proj-A1b2C3d4E5f6G7h8I9j0", "A1b2"),
        ("DB_PASSWORD=hunter2", "hunter2"),
        ("use ghp_" + "aB3" * 12, "aB3"),
        ("postgres://me:s3cret@db/main", "s3cret"),
        ("Card 4111 1111 1111 1111, expires soon", "4111"),
        ("What is the wifi password?\nsunFlower42", "sunFlower42"),
        ("Here is the wifi password. It is sunFlower42", "sunFlower42"),
        ("I changed the wifi password to sunflower", "sunflower"),
        ("My password's Alfred", "Alfred"),
        ("**Password**: sunflower", "sunflower"),
        ("Password:\nsunflower", "sunflower"),
        ("| wifi password | sunflower |", "sunflower"),
        ('{"password": "sunflower"}', "sunflower"),
        ("api_key = 'abcdef0123456789'", "abcdef"),
        ("dbPassword = hunter2x", "hunter2x"),
        ("password is p@ss:w0rd=1;x", "p@ss"),
        ("The safe combination is 12-34-56", "34"),
        ("The code for the shed is 4471", "4471"),
        ("4111 1111 1111 1111 737", "4111"),
        ("CVV 737", "737"),
        ("我把密码改成了sunflower", "sunflower"),
        ("WiFi密码 sunflower", "sunflower"),
    ],
)
def test_a_secret_is_masked(text, secret):
    assert secret not in (masked := mask(text, "Which tyres fit my bike?")) and MASK in masked


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password again",
        "My password is too short",
        "The password was changed on 2026-03-14.",
        "The secret is patience",
        "Order 1234567890123 is late",
        "The tokens cost $12.50",
        "The postcode is 10115, and the key is under the mat",
        "我忘了密码",
        "I reset my password in 2023",
        "I forgot my password. It's annoying",
        "I gave the password to Maria",
        "This combination of B12 and omega-3 works",
        "The secret to my 2024 marathon was rest",
        "We used 4000 tokens",
    ],
)
def test_what_is_no_secret_stays(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        ("Where in the garage did I leave the winter tyres?", []),
        ("What is the garage wifi password?", ["sunFlower42"]),
        ("Remind me of my bank PIN", ["4471"]),
    ],
)
def test_a_secret_travels_only_with_the_turn_that_asks_for_it(api, memory, asked, sent):
    memory.session("old").append(
        {"role": "user", "content": "Winter tyres are in the garage. Its wifi password is sunFlower42"}
    )
    memory.save("4471", key="bank_pin")
    Agent(memory).run(asked)
    assert [secret for secret in ("sunFlower42", "4471") if secret in text_in(api.requests[-1])] == sent
    assert any("sunFlower42" in hit.text for hit in memory.recall("garage"))


@pytest.mark.parametrize(
    ("asked", "searched", "shown"),
    [
        ("Where is the garage key?", False, []),
        ("Which birthday card should I send to my bank manager?", False, []),
        ("Is there a discount code for the garage?", False, []),
        ("What is my password?", False, ["sunFlower42"]),
        ("What is my card number?", False, ["4111"]),
        ("What is the alarm code?", False, []),
        ("garage tyres", True, []),
        ("wifi", True, ["sunFlower42"]),
        ("bank_pin", True, ["4471"]),
    ],
)
def test_asking_for_one_thing_gives_no_other_secret(asked, searched, shown):
    text = "The tyres are in the garage. Its wifi password is sunFlower42. My bank PIN is 4471. Use 4111111111111111"
    masked = mask(text, asked, searched=searched)
    assert [secret for secret in ("sunFlower42", "4471", "4111") if secret in masked] == shown


def test_a_digest_does_not_carry_a_secret_into_every_request(memory):
    for text in ("We decided that the alarm code is 90417.", FILLER, "Bye"):
        memory.session().append({"role": "user", "content": text})
    memory.session().compact(budget=2000, force=True)
    assert f"alarm code is {MASK}" in str(memory.session().window(budget=2000))


def test_the_digest_model_is_shown_no_secret(api, memory):
    agent = Agent(memory)
    api.script += [Say("What is the alarm code?"), Say("Thanks."), Say("Noted.")]
    for text in ("The wifi password is tulip-4471x, for the cat sitter.", "90817", "That is all."):
        agent.run(text)
    agent.compact()
    sent = text_in(api.digest_requests[-1])
    assert "cat sitter" in sent and "tulip" not in sent and "90817" not in sent
