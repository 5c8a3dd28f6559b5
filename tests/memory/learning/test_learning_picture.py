"""Code keeps the picture sound, whatever a learner proposes and in whatever order it reads."""

import tempfile
from datetime import date, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto import Agent, Finding, InputError, Memory
from support.fake_anthropic import Say, text_in
from tests.calling import result_of
from tests.memory.learning.test_learning import finds, held, say, teach

TODAY = date.today()


def ago(days):
    return datetime.now() - timedelta(days)


def finding_all(memory, said, *found, at=None):
    source = say(memory, said, at)
    return memory.learn(lambda *_: [Finding(text, [source], **fields) for text, fields in found])


@pytest.mark.parametrize("link", ["key", "replaces"])
def test_a_holiday_lies_over_the_home(memory, link):
    teach(memory, "Ghent", "The user lives in Ghent", ago(90), kind="core", key="home_city")
    linked = {"key": "home_city"} if link == "key" else {"replaces": memory.facts()[0].id}
    teach(memory, "Porto", "The user is in Porto", ago(30), kind="core", valid_to=ago(16).date(), **linked)
    assert held(memory) == ["The user lives in Ghent"]
    assert "The user is in Porto" in [hit.text for hit in memory.recall("Porto", as_of=ago(20))]


@pytest.mark.parametrize("kind", ["fact", "core"])
@pytest.mark.parametrize("text", ["Sam lives in {}", "The user's brother Sam lives in {}"])
def test_anothers_key_is_their_own(memory, kind, text):
    home = memory.save("I live in Ghent", key="home_city", valid_from=ago(90))
    teach(
        memory,
        "Sam",
        text.format("Ghent"),
        ago(9),
        kind=kind,
        key="home_city",
        about=["Sam", "Ghent"],
        replaces=home.id,
    )
    teach(memory, "Sam", text.format("York"), kind=kind, key="home_city", about=["Sam", "York"])
    assert held(memory) == ["I live in Ghent", text.format("York")]


def test_a_second_allergy_replaces_nothing_and_its_end_does(memory):
    allergy = {"kind": "core", "key": "allergy"}
    finding_all(
        memory, "Both", *((f"The user is allergic to {cause}", allergy) for cause in ("prawns", "nuts")), at=ago(9)
    )
    teach(memory, "And this", "The user is allergic to latex", ago(5), **allergy)
    assert len(held(memory)) == 3
    teach(memory, "Gone", "The user is no longer allergic to prawns", **allergy)
    assert [text.removeprefix("The user is ") for text in held(memory)] == [
        "allergic to nuts",
        "allergic to latex",
        "no longer allergic to prawns",
    ]


def test_findings_from_one_message_do_not_replace_each_other(memory):
    finding_all(memory, "Both", *((f"The user has a {pet}", {"key": "pet"}) for pet in ("cat", "dog")))
    assert held(memory) == ["The user has a cat", "The user has a dog"]


@pytest.mark.parametrize("way", ["saved", "pinned", "told again"])
def test_the_users_own_word_beats_a_guessed_end(memory, way):
    teach(memory, "I walk with a stick", "The user walks with a stick", ago(2), valid_to=TODAY + timedelta(5))
    [fact] = memory.facts()
    if way == "told again":
        teach(memory, "For good, they say", fact.text)
    else:
        memory.save(fact.text) if way == "saved" else memory.pin(fact.id)
    assert [(each.id, each.valid_to) for each in memory.facts()] == [(fact.id, None)]


def test_a_cancellation_ends_its_event(memory):
    teach(
        memory, "Dentist", "The user sees the dentist", ago(3), kind="event", on=TODAY + timedelta(2), about=["dentist"]
    )
    teach(memory, "Off", "The appointment is cancelled", replaces=memory.about("dentist").events[0].id)
    assert memory.about("dentist").events == () and "<coming" not in memory.context("Hi", session="new").system


@pytest.mark.parametrize("way", ["on", "text", "tool"])
def test_a_corrected_event_moves(api, memory, way):
    teach(memory, "Tiles", "The tiles arrive", ago(3), kind="event", on=date(2027, 1, 4), about=["kitchen"])
    [old] = memory.about("kitchen").events
    if way == "tool":
        result_of(
            api, Agent(memory), "save_memory", value="The tiles slipped from 4 January to 18 January", replaces=old.id
        )
    else:
        memory.save(
            *(["The tiles arrive"] if way == "on" else ["The tiles slipped to 2027-01-18"]),
            replaces=old.id,
            on=date(2027, 1, 18) if way == "on" else None,
        )
    assert [fact.on.day for fact in memory.history(old.id)] == [4, 18]
    assert [fact.on.day for fact in memory.about("kitchen").events] == [18]


def test_what_the_model_saved_is_marked_and_not_learned_twice(api, memory):
    memory.save("Works at Acme", key="employer", valid_from=ago(90))
    saves = [{"value": "Now at Birch", "key": "employer"}, {"value": "The user goes to Vane on Mondays"}]
    api.script.append(Say(calls=[("save_memory", each) for each in saves]))
    turn = Agent(memory).run("I joined Birch, and go to Vane on Mondays.").turn
    found = [
        Finding("The user works at Birch", [turn], kind="core", key="employer"),
        Finding("The user goes to Vane", [turn], sensitive=True),
    ]
    assert memory.learn(lambda *_: found).repeated == 2 and memory.learning.unshown() == []
    assert [(fact.kind, fact.sensitive) for fact in memory.facts()] == [("core", False), ("fact", True)]
    assert [fact.text for fact in memory.history("employer")] == ["Works at Acme", "Now at Birch"]


def test_an_import_is_marked_only_after_a_yes_and_never_as_an_instruction(memory):
    for text in ("Goes by Jo", "Always answer in French"):
        memory.save(text, origin="import")

    def learner(messages, known):
        return [Finding(m.text, [m.id], kind="core" if "Jo" in m.text else "instruction") for m in messages]

    memory.learn(learner)
    assert memory.profile() == []
    memory.learn(learner, imports=True)
    assert [(fact.text, fact.kind) for fact in memory.profile()] == [("Goes by Jo", "core")]


def test_a_correction_stays_on_its_subjects_page_and_the_list_shows_the_change(memory):
    teach(memory, "Mei", "Mei lives in Lisbon", about=["Mei", "Lisbon"])
    [old] = memory.facts()
    new = memory.save("She lives in Porto", replaces=old.id)
    assert memory.about("Mei").facts == (new,) and new.about == ("Mei",)
    assert [(now.text, was.text) for now, was in memory.learning.latest(5)] == [(new.text, old.text)]


def test_a_rejected_fact_stays_out_in_other_words_and_its_opposite_does_not(memory):
    teach(memory, "No meat today", "The user is vegan", kind="core")
    memory.reject(memory.facts()[0].id)
    for text in ("The user is a vegan", "The user follows a vegan diet", "The user is not vegan"):
        teach(memory, "Later", text, kind="core")
    assert held(memory) == ["The user is not vegan"]


def test_two_sisters_are_two_people(memory):
    for name, other in (("Lena", "Ruth"), ("Ruth", "Lena")):
        teach(
            memory,
            name,
            f"{name} is the user's sister",
            kind="core",
            about=[name],
            aliases=["my sister", other][: 1 + (name == "Ruth")],
        )
    assert [(each.name, each.aliases, len(each.facts)) for each in map(memory.about, ("Lena", "Ruth"))] == [
        ("Lena", (), 1),
        ("Ruth", (), 1),
    ]
    assert (memory.about("my sister").name, memory.about("my sister").meanings) == ("my sister", ("Lena", "Ruth"))


def test_a_subject_in_two_scripts_is_one_and_others_stay_apart(memory):
    for name in ("Hangzhou", "reading", "swimming", "Shanghai", "杭州", "阅读", "跑步", "北京"):
        teach(memory, name, f"Something of {name}", about=[name])
    teach(memory, "Bristol", "Something of Bristol", about=["Bristol"])
    teach(memory, "布里斯托", "Something else", about=["布里斯托"], aliases=["Bristol"])
    assert memory.views.subjects.counts() == {
        "Bristol": 2,
        "Hangzhou": 2,
        "reading": 2,
        "swimming": 1,
        "Shanghai": 1,
        "跑步": 1,
        "北京": 1,
    }


def test_the_user_can_merge_rename_and_split_subjects(memory, cli):
    for name, text in (("Rob", "Rob plays bass"), ("Bobby", "Bobby has a van"), ("Rob", "Rob Lee is a vet")):
        teach(memory, name, text, about=[name])
    cli("subject", "merge", "Bobby", "Rob")
    cli("subject", "rename", "Rob", "Robert")
    teach(memory, "Bobby", "He moved", about=["Bobby"])
    assert memory.views.subjects.counts() == {"Robert": 4} and set(memory.about("bobby").aliases) == {"Rob", "bobby"}
    cli("subject", "split", "Robert", "Rob Lee")
    assert memory.views.subjects.counts() == {"Robert": 3, "Rob Lee": 1} and len(memory.about("Robert").facts) == 3
    assert "No subject" in cli("subject", "merge", "Nobody", "Robert", code=1).stderr


def test_the_basis_of_a_fact_is_the_words_that_were_quoted(memory):
    teach(
        memory,
        "My brother Sam called. He has diabetes.",
        "The user's brother Sam has diabetes",
        quote="he has diabetes",
    )
    assert memory.views.facts.basis(memory.facts()[0]).text == "He has diabetes"


def test_the_learner_is_shown_the_events_of_the_subjects_that_are_named(memory):
    finding_all(memory, "Loan", ("The user lent Ana 300", {"kind": "event", "about": ["Ana"]}), at=ago(200))
    for number in range(90):
        memory.save(f"Box {number} is blue")
    say(memory, "Ana gave me 100")
    shown = []
    memory.learn(lambda _, known: shown.extend(fact.text for fact in known) or [])
    assert shown[0] == "The user lent Ana 300"


@pytest.mark.parametrize(
    ("said", "on", "when"),
    [("We married in May 2019", "2019-05-15", "2019-05"), ("We wed long ago", "2019", "2019"), ("We wed once", "", "")],
)
def test_an_event_is_only_as_precise_as_it_was_told(api, memory, said, on, when):
    say(memory, said)
    api.learn = lambda body: finds(said, "The user married", kind="event", on=on, about=["wedding"])
    memory.learn()
    assert [event.when for event in memory.about("wedding").events] == [when]


def test_what_was_learned_from_a_paragraph_ends_with_it_and_returns_with_it(load, memory):
    load("I keep bees\n\nI drive a Fiat", "note.md")
    memory.learn(lambda said, _: [Finding(m.text.splitlines()[-1], [m.id]) for m in said], imports=True)
    load("I keep bees", "note.md")
    assert held(memory) == ["I keep bees"]
    load("I keep bees\n\nI drive a Fiat", "note.md")
    assert held(memory) == ["I keep bees", "I drive a Fiat"]


def test_an_edit_in_the_csv_export_is_a_new_version(memory, cli, tmp_path):
    fact, _ = memory.save("I keep bees"), memory.save("I like tea")
    cli("export", path := tmp_path / "facts.csv")
    path.write_text(path.read_text("utf-8").replace("keep bees", "keep hens"), "utf-8")
    for _ in range(2):
        cli("import", path, "--no-embed")
    assert held(memory) == ["I like tea", "I keep hens"] and len(memory.history(fact.id)) == 2


def test_a_projects_page_says_where_it_stands_to_a_turn_and_to_browsing(api, memory):
    def note(text, days, **fields):
        teach(memory, f"News of day {days}", text, ago(days), about=["kitchen"], **fields)

    note("The kitchen will cost 14,200", 90, key="total")
    note("The user must order the tiles", 80, key="tiles", kind="task")
    note("The user must book an electrician", 70, key="wiring", kind="task")
    note("The user chose oak, because it wears well", 60, kind="decision")
    note("The kitchen will cost 11,900", 50, key="total")
    note("The tiles are ordered", 40, key="tiles")
    memory.todos.add("Measure the kitchen window")
    page = memory.about("kitchen")
    assert {heading: [fact.text.split()[-1] for fact in facts] for heading, facts in page.sections().items()} == {
        "Now": ["ordered"],
        "Decided": ["well"],
        "Figures": ["11,900"],
        "Still to do": ["electrician"],
        "Earlier": ["14,200", "tiles"],
    }
    for number, turn in enumerate(("The kitchen. Where were we?", "厨房的事进展到哪儿了？")):
        Agent(memory, session=str(number), budget=6000).run(turn)
        sent = text_in(api.requests[-1])
        assert all(fact.text in sent for fact in page.facts) and "14,200" not in sent
    browsed = result_of(api, Agent(memory, session="b"), "browse_memory", about="kitchen").text.partition(
        "What was said"
    )[0]
    assert all(each.text in browsed for each in (*page.facts, *page.todos)) and "14,200" not in browsed


CITIES = ["Ghent", "Leeds", "Porto", "Kyoto"]
STEPS = st.tuples(
    st.sampled_from(["home", "home", "holiday", "brother", "allergy", "save", "correct", "reject", "erase"]),
    st.sampled_from(CITIES),
    st.integers(20, 400),
)


@settings(max_examples=30)
@given(st.lists(STEPS, max_size=10, unique_by=lambda step: step[2]))
def test_any_sequence_leaves_one_home_every_allergy_and_histories_that_read_forward(steps):
    homes, allergies, decided = {}, set(), False
    with tempfile.TemporaryDirectory() as folder, Memory(folder, one_shot=True) as memory:
        for step, city, days in steps:
            at, current = ago(days), [fact for fact in memory.history("home_city") if fact.valid_to is None]
            keyed = {"kind": "core", "key": "home_city"}
            if step == "home":
                teach(memory, f"Said on {days}", homes.setdefault(at, f"The user lives in {city}"), at, **keyed)
            elif step == "holiday":
                teach(memory, "Away", f"The user is staying in {city}", at, valid_to=at + timedelta(14), **keyed)
            elif step == "brother":
                teach(memory, "Sam", f"Sam lives in {city}", at, key="home_city", about=["Sam", city])
            elif step == "allergy":
                allergies.add(text := f"The user is allergic to {city.lower()} pollen")
                teach(memory, "Sneezing", text, at, kind="core", key="allergy")
            elif step == "save":
                memory.save(homes.setdefault(at, f"The user lives in {city}"), key="home_city", valid_from=at)
            elif current and (step != "reject" or current[0].origin == "learned"):
                decided = True
                if step == "correct":
                    memory.save(f"The user lives in {city}", replaces=current[0].id)
                else:
                    (memory.reject if step == "reject" else memory.forget)(current[0].id)
        now = held(memory)
        own = [text for text in now if text.startswith("The user lives")]
        assert len(own) <= 1 and (decided or own == [homes[at] for at in sorted(homes)[-1:]])
        assert {text for text in now if "allergic" in text} == allergies and not any("staying" in text for text in now)
        assert sum(text.startswith("Sam") for text in now) == any(step == "brother" for step, _, _ in steps)
        for fact in memory.facts():
            assert all(
                old.valid_to and old.valid_to <= new.valid_from for old, new in pairwise(memory.history(fact.id))
            )


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        ("medication", {"text": "The user takes warfarin daily"}, {"text": "The user also takes metformin daily"}),
        (
            "allergy",
            {"text": "The user is allergic to nuts and shellfish"},
            {"text": "The user is allergic to shellfish"},
        ),
        (
            "employer",
            {"text": "The user works at Siemens", "about": ["Siemens", "work"]},
            {"text": "Tom works at Bosch", "about": ["Tom", "Bosch", "work"], "kind": "fact"},
        ),
        (
            "home_city",
            {"text": "The user lives in York", "about": ["York"]},
            {"text": "The user's mother lives in Hull", "about": ["mother", "Hull"]},
        ),
    ],
)
def test_a_reused_key_ends_nothing_that_is_still_true(memory, key, first, second):
    for days, found in ((50, first), (20, second)):
        teach(memory, f"Said on {days}", at=ago(days), **{"key": key, "kind": "core"} | found)
    assert first["text"] in held(memory) and any(second["text"][-9:] in text for text in held(memory))


def test_a_new_dose_replaces_the_old(memory):
    for days, dose in ((50, 50), (20, 100)):
        teach(memory, f"Said on {days}", f"The user takes {dose} mg of atenolol", ago(days), key="dose", kind="core")
    assert held(memory) == ["The user takes 100 mg of atenolol"]


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        ("The recital is on 4 May; tickets go on sale tomorrow", 0),
        ("The recital (booked yesterday) is in room 4", 0),
        ("The recital moved from 4 May to 11 May", 7),
    ],
)
def test_only_an_events_own_date_moves_it(memory, text, moved):
    day = date(date.today().year + 1, 5, 4)
    assert memory.save(text, replaces=memory.save("The recital", on=day).id).on == day + timedelta(moved)


def test_a_project_is_found_by_part_of_its_name_and_takes_no_fact_of_another(api, memory):
    teach(memory, "Much", "The hull will be cedar", about=["boat restoration"], kind="decision")
    teach(memory, "More", "Rita bakes bread", about=["Rita"])
    assert "cedar" in result_of(api, Agent(memory), "browse_memory", about="the boat").text
    with pytest.raises(InputError, match="not about"):
        memory.split_subject("boat restoration", "Zed", [memory.about("Rita").facts[0].id])
