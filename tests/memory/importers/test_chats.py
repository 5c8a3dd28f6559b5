"""Chats with other people keep their speakers and dates, and only the user's own words count as theirs."""

from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from hitherto import Finding
from hitherto.memory.importers import formats
from support.disk import on_disk
from tests.exports import zipped

CHAT = """\
13/03/2024, 21:04 - Messages and calls are end-to-end encrypted. No one outside of this chat can read them.
13/03/2024, 21:05 - Priya: I am pregnant!
Due: October
13/03/2024, 21:06 - Sam Lee: I keep bees now
13/03/2024, 21:06 - Priya: <Media omitted>
13/03/2024, 21:07 - Priya changed the subject to "News: big"
"""
PRIYAS, SAMS = ("Priya", "I am pregnant!\nDue: October"), ("Sam Lee", "I keep bees now")


def spoken(memory):
    return [tuple(row) for row in memory.db.rows("SELECT speaker, text FROM messages ORDER BY seq")]


def times(memory):
    return [memory.get(item).at for item in memory.db.column("SELECT id FROM messages ORDER BY seq")]


def learned_from(memory):
    """Have a learner that believes every message, and return the facts that it leaves."""
    memory.learn(lambda messages, known: [Finding(each.text, [each.id]) for each in messages], imports=True)
    return [fact.text for fact in memory.facts()]


@pytest.mark.parametrize(
    "stamp",
    [
        "13/03/2024, 21:05 - ",
        "3/13/24, 9:05\u202fPM - ",
        "\u200e[13/03/2024, 21:05:00] ",
        "[3/13/24, 9:05:00\u202fPM] ",
        "[13.03.24, 21:05:00] ",
        "13.03.24, 9:05 abends - ",
        "13/3/24, 9:05\xa0p.\xa0m. - ",
        "13/03/2024 à 21:05 - ",
        "13-03-2024 21.05 - ",
        "2024-03-13, 9:05 p.m. - ",
        "2024/3/13 晚上9:05 - ",
        "[2024. 3. 13. 오후 9:05:00] ",
        "١٣\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
        "[21:05, 13/03/2024] ",
    ],
)
def test_whatsapp_is_read_in_each_phones_date_form(load, memory, stamp):
    load(f"\ufeff{stamp}Priya: At 5: tea\r\n{stamp}\u202a+44 7700 900123\u202c: OK\r\n", "export.txt")
    assert spoken(memory) == [("Priya", "At 5: tea"), ("+44 7700 900123", "OK")]
    assert times(memory)[0].replace(tzinfo=None) == datetime(2024, 3, 13, 21, 5)


def test_a_date_that_could_be_either_is_settled_by_the_order_of_the_messages_or_asked_about(load, memory):
    assert "--date-order" in str(load("01/02/2024, 10:00 - A: x\n01/02/2024, 10:01 - B: y", "a.txt").refused)
    load("05/02/2024, 10:00 - A: x\n01/03/2024, 10:01 - B: y", "a.txt")
    assert [at.month for at in times(memory)] == [2, 3]


@pytest.mark.parametrize(
    ("name", "content"),
    [("WhatsApp Chat with Priya.txt", CHAT), ("WhatsApp Chat - Priya (1).zip", zipped(**{"_chat.txt": CHAT}))],
    ids=["android", "iphone"],
)
def test_in_a_chat_of_two_the_user_is_the_one_that_it_is_not_named_after(load, memory, name, content):
    tally = load(content, name)
    assert (spoken(memory), tally.skipped.total(), tally.unclear) == ([PRIYAS, (None, SAMS[1])], 3, {})
    assert learned_from(memory) == [SAMS[1]]


def test_the_users_word_beats_the_name_of_a_file_that_a_friend_exported(load, memory):
    load(CHAT, "WhatsApp Chat with Priya.txt")
    for me in (["Priya"], []):
        load(CHAT, "WhatsApp Chat with Priya.txt", me=me)
        assert spoken(memory) == [(None, PRIYAS[1]), SAMS]


def test_where_the_user_is_unclear_nobody_is_until_they_say_and_they_can_correct_it(load, memory):
    assert load(CHAT, "group.txt").unclear == {"WhatsApp": ["Priya", "Sam Lee"]}
    assert spoken(memory) == [PRIYAS, SAMS] and learned_from(memory) == []
    load(CHAT, "group.txt", me=["Priya"])
    assert learned_from(memory) == ["I am pregnant! Due: October"]
    assert not load(CHAT, "group.txt", me=["sam lee"]).added
    assert learned_from(memory) == [SAMS[1]]
    assert load(CHAT, "group.txt", me=["Sma"]).unmet == ["Sma"] and spoken(memory) == [PRIYAS, (None, SAMS[1])]
    tally = load(CHAT + "14/03/2024, 08:00 - Sam Lee: Hi\n14/03/2024, 08:00 - Priya: Hi", "later.txt")
    assert (spoken(memory)[2:], tally.unclear) == ([(None, "Hi"), ("Priya", "Hi")], {})


def test_the_command_asks_who_the_user_is(cli, tmp_path):
    (tmp_path / "group.txt").write_text(CHAT)
    assert "Which of these is you (WhatsApp): Priya, Sam Lee?" in cli("import", "group.txt", "--no-embed").stderr
    assert "No speaker is called Sam." in cli("import", "group.txt", "--no-embed", "--me", "Sam").stderr


def test_a_chat_that_was_stored_as_a_note_is_replaced_and_what_was_erased_stays_erased(load, memory, home, monkeypatch):
    chat = CHAT + "13/03/2024, 21:08 - Priya: The code\n\nzq7741xk\n13/03/2024, 21:09 - Priya: Not zq7741xk\n"
    with monkeypatch.context() as earlier:
        earlier.setattr(formats, "_chat_format", lambda source: None)
        load(chat, "group.txt")
    memory.forget(matching="zq7741xk")
    assert "pregnant" in learned_from(memory)[0]
    memory.db.run("UPDATE sessions SET file_stamp = ''")
    load(chat, "group.txt"), load(chat, "copy.txt")
    assert spoken(memory)[:2] == [PRIYAS, SAMS] and memory.facts() == [] and on_disk(home, "zq7741xk") == []


def test_a_diary_with_times_is_still_a_note(load, memory):
    load("13/03/2024, 07:00 - Run: 5 km\n14/03/2024, 07:00 - Swim: 1 km", "Log.md")
    assert [speaker for speaker, _ in spoken(memory)] == [None]


def telegram(kind, number):
    def row(name, account, text, **more):
        when = {"date": "2024-03-13T05:00:00", "date_unixtime": "1710363900"}
        return {"type": "message", **when, "from": name, "from_id": f"user{account}", "text": text, **more}

    rows = [
        {"type": "service", "actor": "Priya", "action": "phone_call", "text": ""},
        row("Priya", 7, ["I am ", {"type": "bold", "text": "pregnant"}]),
        row("Sam", 1, "I keep bees"),
        row("Sam", 1, "I won", forwarded_from="Mei"),
        row("Sam", 1, "", photo="a.jpg"),
    ]
    return {"name": "Priya", "type": kind, "id": number, "messages": rows}


@pytest.mark.parametrize(
    "export",
    [
        telegram("personal_chat", 7),
        {"about": "", "personal_information": {"user_id": 1}, "chats": {"list": [telegram("private_group", 99)]}},
    ],
    ids=["chat", "account"],
)
def test_telegram_tells_the_user_and_the_exact_time(load, memory, export):
    assert load(export, "result.json").skipped.total() == 2
    assert spoken(memory) == [("Priya", "I am pregnant"), (None, "I keep bees"), ("Mei", "I won")]
    assert set(times(memory)) == {datetime(2024, 3, 13, 21, 5, tzinfo=UTC)}


def mail(sender, subject, body, subtype="plain", charset="utf-8", **headers):
    message = EmailMessage()
    headers |= {"From": sender, "Subject": subject, "Date": "Wed, 13 Mar 2024 22:05:00 +0100"}
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(body, subtype=subtype, charset=charset, cte="quoted-printable")
    return message


def test_a_mail_has_its_sender_and_date_in_any_character_set(load, memory):
    message = mail("Zoë <zoe@example.org>", "Nouvelles", "Je déménage", charset="iso-8859-1")
    message.add_attachment(b"x", "image", "png", filename="a.png")
    tally = load(message.as_bytes(), "news.eml")
    assert (spoken(memory), tally.skipped.total()) == ([("Zoë", "Nouvelles\nJe déménage")], 1)
    assert times(memory) == [datetime(2024, 3, 13, 21, 5, tzinfo=UTC)] and learned_from(memory) == []


@pytest.mark.parametrize(
    ("body", "subtype"),
    [
        ("I keep bees.\n\nOn Wed, 13 Mar 2024 at 10:00, Priya <\np@example.org> wrote:\n> I am pregnant.", "plain"),
        ("13.03.2024 Priya kirjoitti:\n> I am pregnant.\n\nI keep bees.\n-- \nSam, Acme", "plain"),
        ("I keep bees.\n\nFrom: Priya\nSent: Wednesday\nTo: Sam\n\nI am pregnant.", "plain"),
        ("I keep bees.\n\nVon: Priya\nGesendet: Mittwoch\nAn: Sam\n\nI am pregnant.", "plain"),
        ("I keep bees.\n\nOn 13 March 2024, Priya wrote:\n\nI am pregnant.", "plain"),
        ("I keep bees.\n---------- Välitetty viesti ---------\nLähettäjä: Priya\n\nI am pregnant.", "plain"),
        ("<style>p{}</style><p>I keep bees.</p><blockquote>I am pregnant.</blockquote>", "html"),
        ("<p>I keep bees.</p><hr><div><b>From:</b> Priya<br><b>Sent:</b> Wed</div><p>I am pregnant.</p>", "html"),
    ],
    ids=range(8),
)
def test_what_the_user_quotes_or_forwards_is_not_theirs(load, memory, body, subtype):
    load(mail("Sam <sam@example.org>", "Re: I am pregnant", body, subtype).as_bytes(), "a.eml", me=["Sam@example.org"])
    (quoter, quoted), own = spoken(memory)
    assert (quoter, own) == ("[quoted]", (None, "I keep bees.")) and "pregnant" in quoted


def test_a_mailbox_becomes_threads_and_its_sent_mail_tells_the_user(load, memory):
    mails = [
        mail("Priya <p@example.org>", "News", "I am pregnant.", Message_ID="<1@x>"),
        mail("sam@example.org", "Re: News", "Hurray\n> I am pregnant.", In_Reply_To="<1@x>", X_Gmail_Labels="Sent"),
        mail("x@example.org", "Prize", "You won", X_Gmail_Labels="Spam"),
    ]
    box = b"".join(b"From 1@xxx Wed Mar 13 21:05:00 +0000 2024\n" + each.as_bytes() + b"\n" for each in mails)
    assert load(box, "All mail.mbox").added == {"sessions": 1, "messages": 2}
    assert spoken(memory) == [("Priya", "News\nI am pregnant."), (None, "Hurray")]
    assert not load(box, "again.mbox").added


def test_a_chat_under_a_title_keeps_its_speakers_and_a_diary_stays_a_note(load, memory):
    chat = "13/03/2024, 21:05 - Priya: I am pregnant\n13/03/2024, 21:06 - Sam: Wow\n"
    assert load(f"Saved from my phone\n\n{chat}", "saved.txt").unclear == {"WhatsApp": ["Priya", "Sam"]}
    load("Diary\n14/03/2024, 07:05 - Gym: squats\n15/03/2024, 07:05 - Gym: rowing", "log.txt")
    assert memory.db.column("SELECT speaker FROM messages ORDER BY rowid") == ["Priya", "Sam", None]
