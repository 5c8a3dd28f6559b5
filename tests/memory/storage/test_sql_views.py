"""The SQL views, through a connection that knows nothing of hitherto."""

import re
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from hitherto.memory.storage.paging import Cursor
from support import sample_store
from support.fake_anthropic import count
from tests import ROOT

MANUAL = (ROOT / "docs/sql.md").read_text("utf-8")


@pytest.fixture
def sql(memory):
    with closing(sqlite3.connect(f"{memory.db.path.as_uri()}?mode=ro", uri=True)) as connection:
        connection.execute("PRAGMA trusted_schema = OFF")  # as the sqlite3 shell has it
        yield lambda query: connection.execute(query).fetchall()


def test_the_views_have_the_columns_that_the_manual_promises(sql):
    rows = re.findall(r"^\| `(\w+)` \| [A-Z][^|]+ \| (`.*) \|$", MANUAL, re.MULTILINE)
    promised = {view: re.findall(r"\w+", columns) for view, columns in rows}
    views = [name for [name] in sql("SELECT name FROM sqlite_master WHERE type = 'view'")]
    assert {view: [column[1] for column in sql(f"PRAGMA table_info({view})")] for view in views} == promised
    assert len(promised) == 5


def test_facts_are_current_only_while_they_hold(memory, sql):
    memory.save("I will live in Oslo", key="city", valid_from=datetime.now() + timedelta(9))
    memory.save("I lived in Lisbon", key="city", valid_from=datetime(2020, 1, 1))
    fact = memory.save("I live in Porto", key="city")
    assert sql("SELECT id FROM current_facts") == [(fact.id,)]
    history = sql("SELECT version, id FROM fact_history ORDER BY version")
    assert history == [(i, version.id) for i, version in enumerate(memory.history("city"), 1)]
    memory.forget("city")
    assert sql("SELECT * FROM fact_history") == []


def test_a_conversation_and_its_cost_can_be_read_back(api, memory, sql):
    sample_store.fill(memory, api)
    said = sql("SELECT text FROM transcript WHERE origin = 'user' ORDER BY position")
    assert said == [(turn.said,) for turn in sample_store.TURNS]
    [(folded,)] = sql("SELECT max(last_position) FROM session_digests")
    assert sql(f"SELECT DISTINCT position <= {folded}, digest IS NOT NULL FROM transcript") == [(1, 1), (0, 0)]
    assert sql("SELECT sum(input_tokens) FROM usage") == [(sum(map(count, api.requests + api.digest_requests)),)]
    days = [(day.day, day.requests, day.input_tokens) for day in memory.views.usage.days(Cursor(), 30).items]
    assert sql("SELECT day, count(*), sum(input_tokens) FROM usage GROUP BY day") == days
    sources, dearest = (sql(query) for query in re.findall(r"```sql\n(.*?)```", MANUAL, re.DOTALL))
    assert {fact: said for fact, _, said in sources}["I live in Porto"].startswith("We made it.")
    assert len(dearest) == 10
