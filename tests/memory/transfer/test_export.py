"""Leaving with everything, and coming back."""

import csv
import io
import json
from datetime import date

import pytest

from hitherto import Agent, HithertoError, Memory
from hitherto.memory.importers.storing import loading
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.records import trace
from hitherto.memory.transfer import export
from hitherto.memory.views import health
from support.disk import on_disk
from support.fake_anthropic import Say

FILLER = "The garden needs water, and the trains along the coast were late again this morning. " * 8


def exported(memory, write=export.as_json_lines):
    write(memory.db, text := io.StringIO())
    return text.getvalue()


def load(memory, text, **options):
    (path := memory.path.with_name("export.jsonl")).write_text(text, newline="")
    list(loading.load(memory.db, path, tally := Tally(), **options))
    return tally


@pytest.fixture
def lived_in(api, memory):
    agent = Agent(memory, budget=4000)
    memory.save("I live in Lisbon", key="home_city")
    memory.save("我住在柏林\u2028\0", key="home_city", pinned=True)
    api.script += [Say(calls=[("save_memory", {"value": "The boat is called Tern"})]), Say("Noted.")]
    turn = agent.run("We decided to name the boat Tern.").turn
    memory.session().journal.set_plan("1. Paint it", source=turn)
    memory.todos.add("Buy paint", due=date(2027, 1, 1), source=turn)
    gone = agent.run("Something private").turn
    for i in range(16):
        agent.run(f"{FILLER} ({i})")
        memory.session("side").append({"role": "user", "content": f"Aside {i}"}, speaker="Ana")
    memory.forget(gone)
    assert memory.db.value("SELECT count(*) FROM digests")
    return memory


def requests_of(memory):
    steps = [
        trace.Step.from_row(row) for row in memory.db.rows("SELECT * FROM steps WHERE kind = 'model' ORDER BY seq")
    ]
    return [memory.views.requests.in_full("main", 4000, step).messages for step in [*steps, None]]


def test_an_export_imports_back_to_an_equal_store_that_carries_on(api, lived_in, tmp_path):
    text = exported(lived_in)
    with Memory(tmp_path / "other") as other:
        rehearsed = load(other, text, dry_run=True)
        assert load(other, text).added == rehearsed.added and not rehearsed.skipped
        assert exported(other) == text
        assert other.history("home_city") == lived_in.history("home_city")
        assert requests_of(other) == requests_of(lived_in)
        assert not +load(other, text).added and exported(other) == text
        assert Agent(other, budget=4000).run("What is the boat called?").text == "OK."
        assert health.database(other.db).ok and health.keywords(other.db).ok


def test_an_export_that_was_reformatted_still_imports(lived_in, tmp_path):
    text = exported(lived_in)
    with Memory(tmp_path / "other") as other:
        load(other, "\ufeff" + json.dumps(list(map(json.loads, text.split("\n")[:-1])), sort_keys=True, indent=2))
        assert other.session().window(budget=9000) == lived_in.session().window(budget=9000)


def test_an_export_joins_a_store_that_has_the_same_names(lived_in, tmp_path):
    with Memory(tmp_path / "other") as other:
        other.session().append({"role": "user", "content": "Mine"})
        other.save("I live in Oslo", key="home_city")
        load(other, exported(lived_in))
        assert [message.text for message in other.session().messages()] == ["Mine"]
        assert other.session("main-2").window(budget=9000) == lived_in.session().window(budget=9000)
        assert [fact.valid_to is None for fact in other.history("home_city")] == [False, False, True]


def test_an_older_export_does_not_bring_back_what_was_forgotten(lived_in, home):
    text = exported(lived_in)
    lived_in.forget(matching="called Tern")
    assert load(lived_in, text).skipped
    assert on_disk(home, "called Tern") == on_disk(home, "boat Tern") == []


def test_a_broken_line_costs_only_itself_and_the_digests_over_it(lived_in, tmp_path):
    lines = exported(lived_in).split("\n")
    broken = next(i for i, line in enumerate(lines) if "(0)" in line)
    lines[broken] = lines[broken].replace('"role":"user"', '"role":"nobody"')
    with Memory(tmp_path / "other") as other:
        assert "Its message.role is missing or wrong." in load(other, "\n".join(lines)).skipped
        assert len(other.session().messages()) == len(lived_in.session().messages()) - 1
        assert other.session().compact(budget=1000).folded and health.database(other.db).ok


def test_an_export_from_a_newer_release_is_refused(memory):
    with pytest.raises(HithertoError, match="newer release"):
        load(memory, json.dumps({"type": "hitherto", "format": 99}))


def test_no_csv_cell_can_run_as_a_formula_and_all_import_back(memory, tmp_path):
    texts = ["=1+1", "+44 20", "-5 degrees", "@home", "'=quoted", "＝1＋2", 'a,"b";=c\nd']
    for i, text in enumerate(texts):
        memory.save(text, key=f"={i}")
    text = exported(memory, export.as_csv)
    assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell[0] in "=+-@＝"]
    with Memory(tmp_path / "other") as other:
        load(other, text)
        assert [(f.key, f.text, f.valid_from) for f in other.facts()] == [
            (f.key, f.text, f.valid_from) for f in memory.facts()
        ]


def test_markdown_is_readable_and_stored_markup_stays_text(lived_in):
    lived_in.session().append({"role": "user", "content": "# Big\n<script>x</script> ![a](http://127.0.0.1:9/a)"})
    text = exported(lived_in, export.as_markdown)
    assert "- home_city: I live in Lisbon (" in text and "- [ ] Buy paint" in text and "Digest of the above" in text
    assert "> # Big\n> \\<script>x\\</script> !\\[a\\](" in text


def test_the_command_writes_a_private_new_file_or_stdout(cli, memory, tmp_path):
    memory.save("我对花生过敏")
    assert cli("export").stdout == exported(memory)
    cli("export", path := tmp_path / "facts.csv")
    assert path.read_text("utf-8").startswith('\ufeff"id"') and not path.stat().st_mode & 0o077
    assert "new file" in cli("export", path, code=1).stderr
