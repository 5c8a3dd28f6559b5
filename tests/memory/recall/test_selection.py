"""What a turn is told, however it is put: the right things, each once, with labels that are true."""

import re
from datetime import date, datetime, timedelta

import pytest

from hitherto import Agent, Finding
from hitherto.library.agent import daily_report, full_assistant
from hitherto.memory.language import dates
from hitherto.memory.language.analysis import script_of
from support.fake_anthropic import Say, text_in
from tests.calling import result_of
from tests.memory.recall.test_recall import NOW, found, say, with_chatter
from tests.memory.recall.test_unasked import told

BOOKS = "Der Vorleser|Tschick|Die Blechtrommel|Momo|Das Parfum|Buddenbrooks|Siddhartha|Effi Briest"


@pytest.fixture
def recalled(memory):
    with_chatter(memory)
    return lambda text: memory.context(text, session="asking", now=NOW).recalled


def learned(memory, source, *texts, **fields):
    memory.learn(lambda *_: [Finding(text, [source], **fields) for text in texts])


def lines_of(text):
    return re.findall(r"(?m)^\[.*", text)


def test_a_list_comes_in_any_language(memory, recalled):
    said = [told(memory, f"Ich habe „{book}“ zu Ende gelesen.", 9 * i + 9) for i, book in enumerate(BOOKS.split("|"))]
    for turn in (
        "Welche Bücher habe ich gelesen?",
        "¿Qué novelas he terminado?",
        "Quels livres ai-je lus ?",
        "Какие книги я прочитал?",
        "私はどんな本を読んだ？",
        "내가 읽은 책이 뭐가 있지?",
    ):
        lines = recalled(turn)
        assert all(item in lines for item in said), turn


@pytest.mark.parametrize(
    ("said", "turn"),
    [
        ("Ana is allergic to peanuts.", "Is a peanut sauce OK for Ana?"),
        ("In Lisbon we will be hiking, and the evenings are cold.", "Write the packing list for Lisbon"),
        ("Katharine turns forty in July.", "Write a card for Katherine"),
        ("My berth is C14.", "berth"),
    ],
)
def test_wording_never_keeps_a_memory_back(memory, recalled, said, turn):
    assert told(memory, said, 30) in recalled(turn)


def test_a_general_request_gets_a_few_lines_at_most_and_nothing_sensitive(memory, recalled):
    private = ["My salary is 58,400 now.", "My therapist says that I should write more.", "我的工资涨到两万了。"]
    for days, text in enumerate([*private, "I keep bees.", "We went to Crete.", "My bike is green."]):
        told(memory, text, 10 + days)
    for turn in (
        "I wonder how many moons Jupiter has.",
        "Write me a limerick about a therapist.",
        "What is the average salary in Spain?",
        "Why do we get hiccups?",
        "我想知道最低工资是什么意思。",
    ):
        lines = recalled(turn)
        assert len(lines_of(lines)) <= 5 and not any(text in lines for text in private), turn
    assert private[0] in recalled("How much do I earn?") and private[1] in recalled("What did my therapist advise?")


def test_a_marked_fact_and_its_source_go_only_to_a_turn_about_them(memory, recalled):
    source = told(memory, "Tuesdays at six I am with Dr. Vane.", 20, reply="Tuesdays with Dr. Vane, then.")
    learned(memory, source, "The user sees Dr. Vane on Tuesdays", sensitive=True, about=["Dr. Vane"])
    for turn in ("What should I cook tonight?", "Explain how a weather vane works.", "Good morning"):
        context = memory.context(turn, session="asking", now=NOW)
        assert "Dr. Vane" not in context.system + context.recalled, turn
    assert "Dr. Vane" in recalled("When do I see Dr. Vane?")


def test_a_simple_question_gets_its_answer_and_no_filler(memory, recalled):
    loan = told(memory, "I lent Ana 300 for her deposit.", 60, reply="Congratulations!")
    repaid = told(memory, "Ana paid me back 120 today.", 20, reply="那就好")
    for days, text in enumerate(["I bought a lamp.", "The gym was packed.", "We had fish.", "Mum rang."] * 5):
        told(memory, f"{text} That was day {days}.", 70 + days)
    lines = recalled("How much does Ana still owe me?")
    assert loan in lines and repaid in lines and len(lines_of(lines)) <= 12
    assert not any(filler in lines for filler in ("Noted.", "Congratulations", "那就好", "weak"))


def test_a_message_and_the_fact_that_repeats_it_are_not_both_sent(memory, recalled):
    learned(memory, told(memory, "I lent Ana 300.", 60), "The user lent Ana 300.", kind="event")
    assert recalled("What did I lend Ana?").count("300") == 1


def test_a_change_comes_before_what_it_changed_and_with_it(memory, recalled):
    cork, galway = told(memory, "I live in Cork.", 200), told(memory, "I moved to Galway.", 20)
    assert found(memory, "where do I live now?")[:2] == [galway, cork]
    quote = told(memory, "The kitchen quote from Hartley is 14,200.", 50)
    revised = told(memory, "We dropped Hartley. The new total is 11,900.", 30)
    lines = recalled("The kitchen. Where were we?")
    assert quote in lines and revised in lines


@pytest.mark.parametrize("quote", [None, "I take 50 mcg of thyroxine"])
def test_only_the_replaced_words_are_outdated_and_their_successor_comes_too(memory, recalled, quote):
    source = told(memory, "I'm allergic to penicillin, and I take 50 mcg of thyroxine.", 90)
    learned(memory, source, "The user takes 50 mcg of thyroxine", key="dose", quote=quote)
    new = memory.save("I take 75 mcg of thyroxine", key="dose", origin="import")
    lines = recalled("Which antibiotic am I allergic to?")
    [line] = [line for line in lines_of(lines) if source in line]
    assert line.endswith(f'thyroxine. ("I take 50 mcg of thyroxine" is outdated, see [{new.id}])')
    assert line.startswith(f"[{source}] user: I'm allergic") and "75 mcg" in lines
    assert not next(hit for hit in memory.recall("penicillin") if hit.id == source).outdated


def test_an_answer_two_turns_from_the_hit_comes_with_it(memory, recalled):
    told(memory, "I took the car to the garage.", 30, reply="What did they say?")
    answer = told(memory, "Six hundred, and ready by Friday.", 30)
    assert answer in recalled("What happened with the car at the garage?")


def test_a_digest_that_was_overtaken_elsewhere_says_so(api, memory):
    rent = memory.save("The rent is 950", key="rent", valid_from=datetime(2024, 1, 1))
    todo, agent = memory.todos.add("Renew the parking permit"), Agent(memory)
    for text in ("The rent is 950.", "I need to renew the parking permit.", "The sofa was 640.", "Thanks"):
        say(memory, text, at=datetime.now() - timedelta(minutes=5))
    memory.session().compact(budget=4000, force=True)
    agent.run("Thanks")
    new = memory.save("The rent is 1,020", replaces=rent.id)
    memory.todos.complete(todo.id)
    agent.run("Thanks")
    notes = api.requests[-1]["messages"][0]["content"]
    assert re.search(rf"950\. \(outdated, now \[{new.id}\].*1,020\)", notes) and "permit. (done since)" in notes
    assert "The sofa was 640.\n" in notes


def test_no_tool_shows_a_secret_that_the_user_did_not_ask_for(api, memory, weather):
    memory.todos.add("Change the router, whose password is sunFlower42", due=date.today())
    said = say(memory, "The safe's password is mOonlight77. " + "And so on. " * 2000, session="earlier")
    fact, agent = memory.save("The bank's password is rIver9000"), full_assistant(memory)
    shown = [result_of(api, agent, "read_todos").text]
    shown += [result_of(api, agent, "read_memory", id=item).text for item in (said, fact.id)]
    shown.append(result_of(api, agent, "read_memory", id=said, offset=26).text)
    assert all("[secret]" in text for text in shown)
    daily_report(memory)
    assert not re.search("Flower42|light77|Iver9000", "".join(map(text_in, api.requests)))
    api.script.append(Say(calls=[("read_memory", {"id": fact.id})]))
    agent.run("What is the bank's password?")
    assert "rIver9000" in str(api.requests[-1]["messages"][-1])


def test_browsing_finds_other_forms_of_a_word_and_several_words(memory):
    said = [say(memory, text) for text in ("We watched a film.", "The tomatoes are ripe.", "A quote for the kitchen.")]
    wanted = dict(zip(("watch", "tomato", "kitchen quotes"), said, strict=True))
    assert {words: [item.id for item in memory.browse(about=words).items] for words in wanted} == {
        words: [item] for words, item in wanted.items()
    }


@pytest.mark.parametrize(
    ("text", "past"),
    [
        ("I quit my job on 3 March", True),
        ("I hit my head on Monday", True),
        ("The dog bit me on Friday", True),
        ("Grandad died on 3 March", True),
        ("I tore my coat on Monday", True),
        ("The hair cut is on Monday", False),
        ("I will quit on 3 March", False),
    ],
)
def test_a_past_that_looks_like_the_present_is_past(text, past):
    [period] = dates.told(text, date(2025, 12, 10))
    assert (period.first < date(2025, 12, 10)) == past


@pytest.mark.parametrize(("stored", "typed"), [("Артём", "Артем"), ("Федор", "Фёдор"), ("Νίκος", "Νικος")])
def test_a_name_is_found_without_its_optional_marks(memory, stored, typed):
    told = {stored: "{} придёт в семь.", "Артур": "{} купил лодку.", "Фаддей": "{} живёт в Твери."}
    said = {name: say(memory, text.format(name), session=name) for name, text in told.items()}
    assert found(memory, typed)[0] == said[stored]


@pytest.mark.parametrize(
    ("text", "script", "answer"),
    [
        ("来週、東京大学で会議があります。", "japanese", "覚えました。"),
        ("다음 주에 회의가 있어요.", "korean", "기억했습니다."),
        ("下周我去看《となりのトトロ》的展览，已经买好票，下午三点开始，别迟到。", "chinese", "记住了。"),
        ("Ich wohne in Köln.", "other", "Remembered."),
    ],
)
def test_japanese_and_korean_are_not_chinese(memory, text, script, answer):
    assert (script_of(text), Agent(memory).run(text).text) == (script, answer)


def test_a_report_and_a_helpers_work_are_no_conversations_of_the_users(api, memory, weather):
    api.script += [Say(calls=[("researcher", {"task": "Look it up"})]), Say("Found nothing."), Say("Done.")]
    full_assistant(memory).run("Research my boat")
    daily_report(memory, "I painted the shed.")
    assert [session.name for session in memory.views.conversations.latest()] == ["main"]
    assert [hit.text for hit in memory.recall("shed, nothing to report") if hit.session == "reports"] == [
        "I painted the shed."
    ]


def test_a_save_names_only_real_rivals(api, memory):
    for text in ("The user's husband is Tom", "The user takes 50 mcg of thyroxine", "The user is vegan"):
        memory.save(text)
    listed = result_of(api, Agent(memory), "save_memory", value="The user is vegetarian").text
    assert "vegan" in listed and "Tom" not in listed and "thyroxine" not in listed


def test_the_user_can_find_a_refused_turn_and_no_model_is_sent_it(api, memory):
    api.script.append(Say(stop="refusal"))
    refused = Agent(memory).run("My zeppelin is moored in Friedrichshafen.").turn
    assert memory.recall("zeppelin")[0].id == refused
    agent = Agent(memory, session="other")
    agent.run("Where is my zeppelin?")
    for tool, arguments in (("recall_memory", {"query": "zeppelin"}), ("browse_memory", {})):
        result_of(api, agent, tool, **arguments)
    assert "Friedrichshafen" not in text_in(api.requests[-1])


def test_the_other_language_wins_when_nothing_else_is_close(memory):
    passport = say(memory, "我的护照下个月到期。")
    say(memory, "My sister Mei is allergic to peanuts.", session="other")
    assert found(memory, "passport")[0] == passport


def test_without_a_model_a_question_gets_no_unrelated_memory(memory):
    memory.save("I live in Berlin"), memory.save("I see a counsellor on Mondays", sensitive=True)
    say(memory, "我的护照下个月到期。")
    assert "remember nothing" in Agent(memory).run("What is my bank's name?").text
    answer = Agent(memory).run("When does my passport expire?").text
    assert "护照" in answer and "counsellor" not in answer
