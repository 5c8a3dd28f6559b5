"""A coding agent's hooks, and the projects that they keep apart."""

import json
import select
import socket
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest

from hitherto import Finding, Memory
from hitherto.integrations import hook_command, hooks
from hitherto.memory.embedding.embedder import Embedder
from support.disk import on_disk
from support.serving import client_of, serving

WHY = "We pinned the payments library to version 4 because version 5 drops refunds."
NOTED = "Understood, the payments library stays at version 4."


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    (tmp_path / "shop/src").mkdir()
    return tmp_path / "shop"


@pytest.fixture
def blog(tmp_path):
    (tmp_path / "blog/.git").mkdir(parents=True)
    return tmp_path / "blog"


def event(name, folder, session="one", **fields):
    return {"hook_event_name": name, "cwd": str(folder), "session_id": session, **fields}


def fire(memory, *about, personal=False, **fields):
    output = hooks.answer(memory, hooks.Call(event=event(*about, **fields), personal=personal))
    return output.get("hookSpecificOutput", {}).get("additionalContext", "")


def turn(memory, folder, prompt=WHY, answer=NOTED, session="one"):
    fire(memory, "UserPromptSubmit", folder, session, prompt=prompt)
    fire(memory, "Stop", folder, session, last_assistant_message=answer)


def said(memory):
    return [item.text for item in memory.browse(limit=200).items]


def transcript(folder, *texts, session="one"):
    """Claude Code's. A text that begins with > is the user's."""
    rows = [
        {
            "parentUuid": None,
            "sessionId": session,
            "cwd": str(folder),
            "uuid": f"row-{number}",
            "timestamp": datetime.now(UTC).isoformat(),
            "type": "user" if text.startswith(">") else "assistant",
            "message": {"content": text.removeprefix(">")},
        }
        for number, text in enumerate(texts)
    ]
    return "\n".join(map(json.dumps, rows))


def test_what_was_said_comes_back_in_its_project_and_in_no_other(memory, shop, blog):
    turn(memory, shop / "src")
    asked = {"prompt": "Why is the payments library pinned?"}
    assert "drops refunds" in fire(memory, "UserPromptSubmit", shop, "two", **asked)
    assert "We pinned the payments" in fire(memory, "SessionStart", shop, "three")
    for personal in (False, True):
        assert "refunds" not in fire(memory, "UserPromptSubmit", blog, "four", personal=personal, **asked)
    assert not any("<recalled" in text for text in said(memory))
    assert "payments" not in memory.context("Good morning").system


def test_personal_memories_need_the_users_choice_and_secrets_stay(memory, shop):
    memory.save("Answer in British English", instruction=True)
    memory.save("I use tabs", pinned=True)
    memory.save("My bank password is hunter2-Zq81", pinned=True)
    memory.save("I live in Ghent")
    memory.save("I see a therapist for depression", sensitive=True)
    memory.save("Ada's recital", on=date.today() + timedelta(days=3))
    memory.session().append({"role": "user", "content": "My sister Mei is getting married in Lisbon."})
    asked = {"prompt": "Where is my sister Mei getting married, and where do I live?"}
    plain, personal = (
        fire(memory, "SessionStart", shop, personal=chosen)
        + fire(memory, "UserPromptSubmit", shop, str(chosen), personal=chosen, **asked)
        for chosen in (False, True)
    )
    assert "British English" in plain and "I use tabs" in plain
    assert [word for word in ("Ghent", "Lisbon", "recital") if word in plain or word not in personal] == []
    assert "hunter2" not in plain + personal and "therapist" not in plain + personal


def test_a_key_is_its_projects_own_whether_saved_or_learned(memory, shop, blog):
    memory.save("I use npm", key="package_manager")
    memory.save("The package manager is yarn", key="package_manager", project=blog)
    turn(memory, shop, "This repository uses pnpm. Always answer tersely.")

    def learner(messages, known):
        assert not any("yarn" in fact.text for fact in known)
        sources, [own] = [messages[0].id], memory.history("package_manager")
        yield Finding(
            "The package manager is pnpm", sources=sources, key="package_manager", kind="core", replaces=own.id
        )
        yield Finding("Answer tersely", sources=sources, kind="instruction")

    assert memory.learn(learner).proposed == 1
    memory.save("The package manager is bun", key="package_manager", project=blog)
    assert [fact.text for fact in memory.profile()] == ["I use npm"]
    assert [fact.text[-4:] for fact in memory.history("package_manager", project=blog)] == ["yarn", " bun"]
    start = fire(memory, "SessionStart", shop, "two")
    assert "is pnpm" in start and "bun" not in start and "use npm" not in start
    assert memory.learning.accept(memory.learning.proposals()[0].id).folder == str(shop)


def test_two_projects_facts_are_listed_as_theirs_and_are_no_conflict(memory, shop, blog, cli):
    cli("save", "The package manager is pnpm", "--project", shop)
    memory.save("The package manager is pnpm", project=blog)
    assert f"pnpm (in {shop})" in cli("list").stdout and len(memory.facts()) == 2
    assert memory.review.items() == []


def test_a_worktree_is_its_repositorys_project(memory, shop, tmp_path):
    (linked := shop / ".git/worktrees/fix").mkdir(parents=True)
    (linked / "commondir").write_text("../..\n")
    (tmp_path / "fix").mkdir()
    (tmp_path / "fix/.git").write_text(f"gitdir: {linked}\n")
    assert memory.save("It deploys on Fridays", project=tmp_path / "fix").folder == str(shop)


def test_projects_survive_an_export_and_their_names_can_be_erased(memory, shop, tmp_path, cli):
    turn(memory, shop)
    memory.save("It deploys on Fridays", key="deploys", project=shop)
    cli("export", tmp_path / "all.jsonl")
    cli("--space", "copy", "import", tmp_path / "all.jsonl")
    with Memory(space="copy") as copy:
        assert copy.projects.all() == memory.projects.all() != [] and copy.profile() == []
    memory.forget(matching="shop")
    assert "shop" not in memory.projects.all()[0].folder and "Fridays" in fire(memory, "SessionStart", shop)


def test_an_excluded_folder_and_the_programs_own_words_are_not_stored(memory, shop, blog):
    memory.projects.exclude(shop)
    turn(memory, shop / "src")
    for prompt in ("/review", "<task-notification>Done</task-notification>", "sk-ant-api03-" + "aB3x" * 20):
        fire(memory, "UserPromptSubmit", blog, prompt=prompt)
    fire(memory, "UserPromptSubmit", blog, prompt="Wake up", source="loop_wakeup")
    fire(memory, "Stop", blog, last_assistant_message="A sub-agent's report", agent_id="a1")
    for _ in range(2):
        fire(memory, "UserPromptSubmit", blog, prompt="/etc/hosts is wrong <system-reminder>Hm</system-reminder>")
    memory.projects.exclude(shop, undo=True)
    turn(memory, shop, session="two")
    assert said(memory) == ["/etc/hosts is wrong", WHY, NOTED]


@pytest.mark.parametrize(
    "words", ["The deploy script number {} lives in the tools folder. ", "部署脚本{}放在工具目录里。"]
)
def test_the_output_fits_every_clients_limit(memory, shop, words):
    for number in range(12):
        memory.save(words.format(number) * 12, project=shop)
        memory.save(words.format(number + 50) * 12, pinned=True)
    start = fire(memory, "SessionStart", shop, personal=True)
    prompt = fire(memory, "UserPromptSubmit", shop, prompt=words.format(3), personal=True)
    assert "<project" in start and all(0 < len(text.encode()) < 9000 for text in (start, prompt))


def test_importing_the_transcript_adds_only_what_the_hooks_missed(memory, shop, load):
    turn(memory, shop)
    turn(memory, shop, "go on", "Done.")
    texts = f">{WHY}", "Let me look.", NOTED, ">go on", "Done.", ">go on", "Done again."
    for session in ("one", "one"):
        load(transcript(shop, *texts, session=session))
    assert said(memory) == [WHY, NOTED, "go on", "Done.", "go on", "Done again."]
    load(transcript(shop, *texts[:3], session="resumed"))
    assert said(memory).count(WHY) == said(memory).count(NOTED) == 1


@pytest.mark.parametrize("way", ["words", "messages", "conversation"])
def test_an_import_does_not_bring_back_what_was_erased(memory, home, shop, load, way):
    turn(memory, shop)
    turn(memory, shop, "Now fix the footer", "Fixed.")
    first, second, *_ = memory.browse().items
    if way == "words":
        memory.forget(matching="payments library")
    else:
        memory.forget(first.session if way == "conversation" else first.id, also=[second.id])
    for session in ("one", "resumed"):
        load(transcript(shop, f">{WHY}", "Checking the payments library.", NOTED, session=session))
    assert not on_disk(home, "payments library")
    assert ("Now fix the footer" in said(memory)) == (way != "conversation")


def test_without_the_embedding_model_it_stores_and_gives_the_facts(memory, shop, monkeypatch):
    monkeypatch.setattr(Embedder, "is_prepared", False)
    monkeypatch.setattr(Embedder, "load", lambda _: pytest.fail("a hook must not wait for a download"))
    memory.save("It deploys on Fridays", project=shop)
    turn(memory, shop)
    assert "Fridays" in fire(memory, "SessionStart", shop, "two", personal=True) and said(memory) == [WHY, NOTED]


def test_the_command_works_alone_and_exits_0_on_anything(memory, cli, shop, home):
    memory.save("It deploys on Fridays", project=shop)
    for bad in ("", "[]", "{", '{"hook_event_name": 5}', json.dumps(event("Stop", "\0"))):
        assert cli("hook", "--unknown", stdin=bad).stdout == ""
    (home / hook_command.ADDRESS_FILE).write_text("left by a crash")
    output = json.loads(cli("hook", stdin=json.dumps(event("BeforeAgent", shop, prompt="When do we deploy?"))).stdout)
    assert output["hookSpecificOutput"]["hookEventName"] == "BeforeAgent" and "Fridays" in str(output)
    assert cli("hook", stdin=json.dumps(event("AfterAgent", shop, prompt_response="Fridays."))).stdout == "{}\n"
    assert said(memory) == ["When do we deploy?", "Fridays."]


def test_the_store_can_be_named_on_either_side_and_other_commands_are_no_hook():
    read = hook_command.Options.read
    assert read(["--space", "work", "hook", "codex"]) == read(["hook", "--space=work", "codex"])
    assert read(["hook", "--space", "work"]) == hook_command.Options(space="work")
    assert [read(each) for each in ([], ["save", "hook"], ["--space", "hook"], ["hook", "--help"])] == [None] * 4


def test_it_downloads_nothing(memory, shop, tmp_path, monkeypatch):
    memory.save("It deploys on Fridays", project=shop)
    with socket.create_server(("127.0.0.1", 0)) as hub:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "empty"))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        command, stdin = [sys.executable, "-m", "hitherto", "hook"], json.dumps(event("SessionStart", shop))
        assert "Fridays" in subprocess.run(command, input=stdin, capture_output=True, text=True).stdout
        assert select.select([hub], [], [], 0)[0] == []


def test_a_busy_store_does_not_hold_the_client_up(memory, shop, warm):
    code = "from hitherto.integrations import hook_command as h; h.DEADLINE = 1; h.run(h.Options())"
    with memory.db.write():
        stdin = json.dumps(event("UserPromptSubmit", shop, prompt=WHY))
        done = subprocess.run([warm / "python", "-c", code], input=stdin, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stdout) == (0, "") and "busy" in done.stderr


def test_a_running_server_answers_only_if_it_proves_itself(memory, home, shop):
    memory.save("It deploys on Fridays", project=shop)
    call, file = (
        {"event": event("UserPromptSubmit", shop, prompt="When do we deploy?")},
        home / hook_command.ADDRESS_FILE,
    )
    with serving(memory) as server, client_of(server) as client:
        client.get("/v1/models")
        written = file.read_text()
        assert server.token not in written
        assert (
            client.get("/facts", headers={"authorization": f"Bearer {json.loads(written)['key']}"}).status_code == 401
        )
        file.write_text(json.dumps(json.loads(written) | {"proof": "another"}))
        assert hook_command._from_server(home, call) is None and said(memory) == []
        file.write_text(written)
        assert "Fridays" in str(hook_command._from_server(home, call))
    assert not file.exists()


@pytest.mark.parametrize("cut_short", [(), ("Let me look",)])
def test_a_prompt_that_was_interrupted_and_sent_again_is_not_imported_twice(memory, shop, load, cut_short):
    written = transcript(shop, ">Fix the tests", *cut_short, ">Fix the tests", "Fixed.", ">Thanks", "Welcome.")
    fire(memory, "UserPromptSubmit", shop, prompt="Fix the tests")
    turn(memory, shop, "Fix the tests", "Fixed.")
    load(written, "one.jsonl")
    assert sorted(said(memory)) == ["Fix the tests", "Fixed.", "Thanks", "Welcome."]
