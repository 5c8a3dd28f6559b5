"""What a turn carries unasked: it suits the question, and says when it is weak or cut short."""

import re
from datetime import date, datetime, timedelta

import pytest

from hitherto import Agent, Finding
from support.disk import on_disk
from support.fake_anthropic import Say, text_in
from tests.exports import pdf_of
from tests.memory.recall.test_recall import NOW, say, with_chatter


@pytest.fixture
def ask(api, memory):
    """Asks in a new session, and gives the lines that the last turn carried."""
    with_chatter(memory)

    def run(*turns, at=NOW, **options):
        agent = Agent(memory, session=f"asking {len(api.requests)}", **options)
        for turn in turns:
            agent.run(turn, at=at)
        asked = [message for message in agent.session.messages() if message.starts_turn][-1]
        assert all(copy.text in text_in(api.requests[-1]) for copy in asked.recalled)
        return "\n".join(copy.text for copy in asked.recalled)

    return run


def told(memory, text, days_ago, reply="Noted."):
    said = say(memory, text, at=NOW - timedelta(days_ago))
    say(memory, reply, at=NOW - timedelta(days_ago), role="assistant")
    return said


def learn(memory, *findings):
    """Each is a text and the fields of its finding."""
    source = say(memory, "Let me catch you up.", at=NOW - timedelta(1), session="told")
    memory.learn(lambda *_: [Finding(text, [source], **fields) for text, fields in findings])


def swims(count):
    days = [date(2025, 6, 1) - timedelta(7 * week) for week in range(count)]
    return [("The user went to the pool.", {"kind": "event", "on": day, "about": ["swimming"]}) for day in days]


def test_a_general_request_carries_nothing_sensitive_and_a_personal_one_does(memory, ask):
    told(memory, "My salary is 58,400 now.", 30)
    told(memory, "My therapist says that I should write more.", 20)
    told(memory, "我的工资涨到两万了。", 10)
    learn(
        memory,
        ("The user's salary is 58,400.", {"about": ["salary"]}),
        ("The user sees a therapist on Mondays.", {"about": ["therapist"]}),
    )
    impersonal = (
        "Write me a limerick about a goose.",
        "Write a limerick about a therapist.",
        "What does a therapist do?",
        "What is the average salary in Spain?",
        "How many moons does Jupiter have?",
        "什么是最低工资？",
    )
    assert not [text for text in impersonal if re.search("58,400|I should write|Mondays|两万", ask(text))]
    assert ask("Why do magnets attract iron?") == ""
    assert "58,400" in ask("How much do I earn?")
    assert "两万" in ask("我的工资是多少？")


def test_a_question_without_a_personal_word_is_still_answered(memory, ask):
    told(memory, "The spare key is in the blue vase.", 30)
    assert "blue vase" in ask("Where is the spare key?")


def test_a_fact_in_the_profile_is_not_attached_again(api, memory, ask):
    memory.save("I keep bees on the roof")
    memory.save("The bees swarmed in May", origin="import")
    assert "swarmed" in ask("When did the bees on my roof swarm?")
    assert text_in(api.requests[-1]).count("on the roof") == api.requests[-1]["system"].count("on the roof") == 1


def test_a_list_goes_deep_and_says_what_does_not_fit(memory, ask):
    with memory.db.write():
        said = [told(memory, f"I went swimming and did {number + 10} lengths.", number + 1) for number in range(45)]
    question = "How many times did I go swimming?"
    lines = ask(question)
    assert all(item in lines for item in said) and "more matched" not in lines
    lines = ask(question, budget=4000)
    assert 0 < (listed := sum(item in lines for item in said)) < 45
    assert 45 <= listed + int(re.search(r"(\d+) more matched", lines)[1]) <= 47  # with the first asking and its reply


def test_a_turn_that_only_tells_carries_fewer_memories_than_any_kind_of_request(memory, ask):
    with memory.db.write():
        said = [told(memory, f"I went swimming and did {number + 10} lengths.", number + 1) for number in range(60)]

    def carried(turn):
        lines = ask(turn)
        return sum(item in lines for item in said)

    told_only = [
        carried(each)
        for each in ("I went swimming again and my shoulder held up.", "I love swimming", "我又去游泳了。")
    ]
    assert min(told_only) > 0
    for request in (
        "Tell me about my swimming.",
        "I need a list of all the times I went swimming.",
        "did i go swimming",
        "my swimming lengths",
        "Put my swimming in a table.",
        "I've lost track of the times I went swimming.",
    ):
        assert carried(request) > sum(told_only) / 3, request


def test_a_period_brings_all_of_it_and_nothing_else(memory, ask):
    days = {"We chose a kitchen.": 105, "Father moved house.": 95, "The tender was lost.": 85, "I got a cold.": 60}
    said = [told(memory, text, ago) for text, ago in days.items()]
    for question in ("What did we talk about in March?", "我們三月聊了什麼？"):
        lines = ask(question)
        assert [item in lines for item in said] == [True, True, True, False]


def test_a_period_that_is_cut_short_says_so(memory, ask):
    with memory.db.write():
        for number in range(60):
            told(memory, f"Shelf {number} is painted.", 80 + number % 25)
    lines = ask("What did we talk about in March?", budget=4000)
    assert "More was said in that period. browse_memory since=2025-03-01 until=2025-03-31" in lines


def test_what_is_coming_up_goes_by_the_dates_in_messages_and_of_events(api, memory, ask):
    soon, past = told(memory, "The MOT is booked for 27 June.", 40), told(memory, "My eye test is tomorrow.", 55)
    learn(memory, ("The user's mother visits.", {"kind": "event", "on": date(2025, 7, 2)}))
    ask("What is coming up?")
    lines = text_in(api.requests[-1])
    assert soon in lines and "event on 2025-07-02" in lines
    assert past not in lines.partition("<coming")[2].partition("</coming")[0]


def test_the_last_conversation_and_who_i_am_are_answerable(memory, ask):
    me = told(memory, "I'm Noor Haddad, 38, an engineer, and I live in Leeds.", 100)
    last = told(memory, "Chartership would take six months of evenings.", 2)
    lines = ask("What was our last conversation about?")
    assert last in lines and me not in lines
    assert me in ask("Who am I?")
    assert me in ask("我是谁？")


def test_a_follow_up_is_searched_with_the_turns_before_it(api, memory, ask):
    told(memory, "My bike is a Ribble.", 90)
    with memory.db.write():
        for number, thing in enumerate(["sofa", "kettle", "coat", "lamp", "ticket", "haircut"] * 3):
            told(memory, f"The {thing} was {number + 20} pounds.", 10 + number)
    price = told(memory, "Paid 1,150 at the cycle shop for the Ribble.", 80)
    earlier = [
        memory.get(say(memory, text, role=role, session="asking"))
        for role, text in (("user", "What bike do I have?"), ("assistant", "A Ribble."))
    ]

    def leaders(before):
        offered = memory.retrieval.offer("How much was it?", before, now=NOW, without=earlier[0].id)
        return [each.hit.id for each in offered.found[:5]]

    assert price in leaders(earlier) and price not in leaders([])
    ask("What bike do I have?", "How much was it?")
    assert price in text_in(api.requests[-1])


def test_a_question_that_matches_comes_with_its_reply_even_across_a_tool_call(api, memory, ask):
    api.script += [Say(calls=[("calculator", {"expression": "1+1"})]), Say("Boil equal parts of water and vinegar.")]
    Agent(memory).run("How do I descale a kettle?", at=NOW - timedelta(30))
    lines = ask("What did I ask about my kettle?")
    assert "descale" in lines and "vinegar" in lines and "1+1" not in lines


def test_a_guess_from_a_stale_memory_is_not_attached(api, memory, ask):
    told(memory, "My dentist is Dr. Lindqvist in Headingley.", 90)
    api.script.append(Say("Your dentist is Dr. Lindqvist in Headingley."))
    Agent(memory, session="guess").run("Who is my dentist?", at=NOW - timedelta(5))
    moved = told(memory, "I see Dr. Amari for my teeth these days.", 30)
    lines = ask("Who is my dentist?")
    assert moved in lines and "Your dentist" not in lines
    hits = memory.recall("Who is my dentist?", now=NOW, limit=30)
    guess = next(hit for hit in hits if hit.text.startswith("Your dentist"))
    assert guess.echo and [hit.id for hit in hits].index(moved) < hits.index(guess)


@pytest.mark.parametrize("question", ["How many times did I go swimming?", "How often have I swum?"])
def test_a_count_gets_all_the_dated_events_of_its_subject(memory, ask, question):
    learn(memory, *swims(30), ("The user ran.", {"kind": "event", "on": date(2025, 5, 2), "about": ["running"]}))
    lines = ask(question)
    assert all(f"event on {fields['on']}, learned: {text}" in lines for text, fields in swims(30))
    assert 'Events on record about "swimming": 30. All are shown.' in lines


def test_a_count_keeps_to_its_period_and_says_how_many_do_not_fit(memory, ask):
    learn(memory, *swims(60))
    assert '"swimming": 4. All' in ask("How many times did I go swimming in May?")
    assert '"swimming": 60. All' in ask("How many times have I been swimming since May?")
    lines = ask("How many times did I go swimming?", budget=4000)
    assert f'"swimming": 60. {60 - lines.count("event on")} more are not shown' in lines


def test_an_alias_leads_to_its_subject_and_the_tally_is_erased_with_it(api, home, memory, ask):
    visits = [("Meilin came to stay.", {"kind": "event", "on": date(2025, m, 3), "about": ["Meilin"]}) for m in (1, 4)]
    learn(memory, ("Meilin is a vet.", {"about": ["Meilin"], "aliases": ["my sister"]}), *visits)
    moved = told(memory, "Meilin is off to Porto for good.", 9)
    assert moved in ask("Where does my sister live?")
    ask("Write a limerick about Meilin.")
    assert "is a vet" in text_in(api.requests[-1])
    assert '"Meilin": 2. All' in ask("How often has my sister visited?")
    memory.forget(matching="Meilin")
    memory.close()
    assert not on_disk(home, "Meilin")


def test_a_hit_for_an_event_shows_its_day(memory, cli):
    learn(memory, *swims(1))
    assert memory.recall("pool")[0].on == date(2025, 6, 1)
    assert "event on 2025-06-01" in cli("recall", "pool").stdout


def test_thanks_carries_nothing(memory, ask):
    told(memory, "Thanks to Jonas, I got the job.", 3)
    assert ask("Thanks!", at=datetime(2025, 6, 19)) == ""


def test_an_imported_pdf_is_recalled_and_makes_no_general_request_personal(memory, load, ask):
    load(pdf_of("The notice period is three months"), "lease.pdf")
    told(memory, "My salary is 58,400 now.", 30)
    assert "58,400" not in ask("Explain how to convert a PDF document to Word.")
    assert "lease.pdf, page 1" in ask("What is my notice period?")
