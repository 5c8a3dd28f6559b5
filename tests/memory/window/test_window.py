"""The memory manager, as people who bring their own loop use it."""

import itertools
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hitherto import BudgetError, Digest, HithertoError, Memory, Note
from hitherto.memory.text import is_cjk
from support.fake_anthropic import blocks, check_messages, count_messages, text_in

ENGLISH = "The garden needs water, and the trains along the coast were late again this morning. "
CHINESE = "今天早上沿海的火车又晚点了，花园里的花也该浇水了。"

prose = st.builds(
    lambda sentence, times: sentence * times,
    st.sampled_from([ENGLISH, CHINESE, "4,317 + 90210 = x; ", "🙂 ", "ok "]),
    st.sampled_from([1, 1, 2, 5, 20, 400]),
)
events = st.one_of(
    st.tuples(st.sampled_from(["user", "assistant"]), prose),
    st.tuples(st.sampled_from(["together", "one by one", "unanswered"]), st.lists(prose, min_size=1, max_size=4)),
    st.tuples(st.just("compact"), st.sampled_from([500, 1000, 2000, 4000])),
)


def play(session, kind, detail, serial):
    if kind in ("user", "assistant"):
        session.append({"role": kind, "content": detail})
        return
    ids = [f"call_{next(serial)}" for _ in detail]
    calls = [{"type": "tool_use", "id": call, "name": "look", "input": {"at": "it"}} for call in ids]
    session.append({"role": "assistant", "content": calls})
    results = [{"type": "tool_result", "tool_use_id": c, "content": text} for c, text in zip(ids, detail, strict=True)]
    for batch in {"together": [results], "one by one": [[r] for r in results], "unanswered": []}[kind]:
        session.append({"role": "user", "content": batch})


def fill(session, turns=8, sentence=ENGLISH):
    for _ in range(turns):
        session.append({"role": "user", "content": sentence * 3})
        session.append({"role": "assistant", "content": sentence * 3})


def window_text(session, budget=1000):
    return text_in({"messages": session.window(budget=budget)})


@settings(max_examples=80)
@given(st.lists(events, min_size=1, max_size=30))
@example([("user", "go"), ("one by one", [ENGLISH * 20] * 3), ("compact", 500), ("together", [CHINESE * 400])])
def test_any_history_gives_a_valid_window_in_budget_and_loses_no_message(history):
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        memory.db.run("PRAGMA synchronous = OFF")
        session, serial = memory.session(), itertools.count()
        session.append({"role": "user", "content": "Hello"})
        for kind, detail in [*history, ("compact", 1000)]:
            if kind != "compact":
                play(session, kind, detail, serial)
                continue
            session.compact(budget=detail)
            window = session.window(budget=detail)
            check_messages(window)
            assert count_messages(window) <= detail
            assert session.compact(budget=detail) is None

            ranges = memory.db.rows("SELECT first, last FROM digests")
            first = memory.db.value("SELECT layout ->> 'first' FROM frames ORDER BY seq DESC") or 0
            homes = {m.seq: [tuple(r) for r in ranges if r[0] <= m.seq <= r[1]] for m in session.messages()}
            assert all(len(digests) + (seq >= first) == 1 for seq, digests in homes.items())
            sent = {block.get("id") for message in window for block in blocks(message)}
            for call, asked, answered in memory.db.rows("SELECT id, message, result FROM calls"):
                assert (call in sent) == (asked >= first)
                assert answered is None or homes[asked] == homes[answered]


@pytest.mark.parametrize(
    ("stands", "dropped", "reversal", "filler"),
    [
        (
            "We decided to use Postgres for the orders.",
            "We decided to hold the launch party in Reykjavik.",
            "Change of plans: the launch party is cancelled.",
            ENGLISH,
        ),
        ("我们决定订单系统采用Postgres。", "我们决定发布会在Reykjavik举办。", "发布会取消了，不再举办。", CHINESE),
    ],
)
def test_after_100_compactions_a_standing_decision_is_in_the_window_and_a_reversed_one_is_not(
    memory, stands, dropped, reversal, filler
):
    memory.db.run("PRAGMA synchronous = OFF")
    session = memory.session()
    for text in (stands, dropped):
        session.append({"role": "user", "content": text})
    for i in range(100):
        session.append({"role": "user", "content": reversal if i == 20 else f"Parcel {i} from Sender cost €{i}99."})
        fill(session, 5, filler)
        assert session.compact(budget=1000)
        assert ("Reykjavik" in window_text(session)) == (i < 20)
    assert "Postgres" in window_text(session)


def test_calls_that_await_their_results_are_not_folded_however_large(memory):
    session, ids = memory.session(), [f"call_{i}" for i in range(30)]
    session.append({"role": "user", "content": "Look everywhere"})
    session.append(
        {"role": "assistant", "content": [{"type": "tool_use", "id": i, "name": "n", "input": {}} for i in ids]}
    )
    session.compact(budget=500)
    session.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": i} for i in ids]})
    check_messages(session.window(budget=4000))
    session.compact(budget=500)
    check_messages(session.window(budget=500))


def test_a_summarisers_later_note_replaces_or_closes_its_earlier_one(memory):
    session = memory.session()
    written = [
        Digest(decisions=[Note("database", "MySQL"), Note("venue", "the barn")], tasks=[Note("invoice", "send it")]),
        Digest(decisions=[Note("Database", "Postgres")], tasks=[Note("invoice", closed=True)]),
    ]
    for digest in written:
        fill(session)
        session.compact(budget=1000, summarize=lambda messages, digest=digest: digest)
    text = window_text(session)
    assert ("Postgres" in text, "the barn" in text, "MySQL" in text, "send it" in text) == (True, True, False, False)


@pytest.mark.parametrize(
    "summarize",
    [lambda messages: Digest(), lambda messages: None, lambda messages: 1 / 0, lambda m: Digest(summary=str(m))],
    ids=["empty", "nothing", "raises", "echoes"],
)
def test_a_bad_summariser_neither_grows_the_window_nor_loses_earlier_digests(memory, summarize):
    session = memory.session()
    session.append({"role": "user", "content": "The quote was €4,317."})
    for _ in range(5):
        fill(session)
        assert session.compact(budget=1000, summarize=summarize).after < 800
    assert "€4,317" in window_text(session)
    assert set(memory.db.column("SELECT method FROM digests")) == {"extractive"}


def test_compacting_with_nothing_new_keeps_the_digests(memory):
    session = memory.session()
    session.append({"role": "user", "content": "We decided to paint the door green."})
    fill(session)
    for _ in range(3):
        session.compact(budget=1000, force=True)
    assert "paint the door green" in window_text(session)


def test_a_chinese_conversation_gets_a_chinese_digest(memory):
    session = memory.session()
    session.append({"role": "user", "content": "我们决定下个月搬到杭州。"})
    fill(session, sentence=CHINESE)
    session.compact(budget=1000)
    assert all(map(is_cjk, memory.db.column("SELECT text FROM digests")))
    assert "搬到杭州" in window_text(session)


def test_3000_chinese_characters_are_far_over_a_budget_of_1000_and_are_stored_whole(memory):
    session = memory.session()
    message = session.append({"role": "user", "content": CHINESE * 120})
    with pytest.raises(BudgetError, match=r"about [3-9],\d\d\d tokens.*compact\(budget=1000\)"):
        session.window(budget=1000)
    session.compact(budget=1000)
    assert f'characters left out: read_memory(id="{message}"' in window_text(session)
    assert memory.get(message).text == CHINESE * 120


def test_an_old_tool_result_is_slimmed_and_says_how_much_is_left_out(memory):
    session = memory.session()
    session.append({"role": "user", "content": "Look it up"})
    play(session, "together", [ENGLISH * 40], itertools.count())
    session.append({"role": "assistant", "content": "Found it."})
    session.append({"role": "user", "content": "Thanks"})
    session.compact(budget=1000)
    assert f"[{len(ENGLISH) * 40 - 160:,} characters left out" in window_text(session)


def test_a_restart_sends_the_very_same_window(home):
    with Memory(home) as memory:
        fill(memory.session(), 12)
        memory.session().compact(budget=1000)
        before = memory.session().window(budget=1000)
    with Memory(home) as memory:
        assert memory.session().window(budget=1000) == before


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ({"role": "system", "content": "x"}, "role"),
        ({"role": "user", "content": " "}, "empty"),
        ({"role": "user", "content": None}, "must be text"),
        ({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "nope"}]}, "answers no open tool_use"),
        ({"role": "user", "content": [{"type": "tool_use", "id": "a", "name": "n", "input": {}}]}, "cannot be in"),
        ({"role": "user", "content": "x" * 2_000_001}, "limit is 2,000,000"),
    ],
)
def test_a_message_that_the_api_would_reject_is_refused_with_the_cause(memory, message, cause):
    with pytest.raises(HithertoError, match=cause):
        memory.session().append(message)
    assert memory.session().messages() == []
