"""The inspector in Chromium, on a replayed conversation. Any console error or outside request fails a test."""

import os
import re
import sys
import threading
import time

import pytest
from playwright.sync_api import expect

from hitherto import Agent, Digest, Note
from hitherto.web.pages import facts
from support import sample_store
from support.disk import on_disk
from support.fake_anthropic import Fail, Say, searched
from support.serving import CHROMIUM, chromium, serving
from tests.exports import pdf_of, picture

MARKUP = (
    '"></textarea></pre><script>window.ran=1</script><img src=/pixel onerror="window.ran=1"> ![x](/pixel) [y](/away)'
)
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)("the browser tests need chromium on PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def server(browser, api, memory):
    with serving(memory) as running:
        yield running


@pytest.fixture
def page(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and "status of" not in line.text and faults.append(line))
        ours = re.compile(re.escape(server.url) + r"/($|\?|ui/|static/|docs|agent/|approvals/|uploads|files/)")
        page.on("request", lambda request: ours.match(request.url) or faults.append(request.url))
        page.goto(server.link)
        assert page.url.endswith("/ui/chat")
        page.goto("/ui/facts")
        yield page
    assert faults == []


def click(target):
    """A click returns as soon as the next page begins, before it has its scripts or a history to go back in."""
    target.click()
    target.page.wait_for_load_state()


def follow(within, name):
    click(within.get_by_role("link", name=name, exact=True).first)


def press(within, name):
    click(within.get_by_role("button", name=name, exact=True))


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def say(page, text):
    box(page).fill(text)
    page.keyboard.press("Enter")


def test_signing_in_by_keyboard_leads_to_an_empty_store_that_explains_itself(page, server):
    assert server.token not in page.url
    page.context.clear_cookies()
    page.goto("/ui/facts?state=all")
    for token, shown in [("wrong", "That is not the token"), (server.token, "Nothing is remembered yet")]:
        expect(page.get_by_label("Token")).to_be_focused()
        page.keyboard.type(token + "\n")
        expect(page.locator("main")).to_contain_text(shown)
    assert page.url.endswith("/ui/facts?state=all")
    for view in ("Conversations", "Context", "Recall", "Usage"):
        follow(page, view)
        expect(page.locator("h1")).to_have_text(view)
        expect(page.locator(".none")).to_be_visible()
    page.goto("/ui/facts")
    for key in ("Tab", "Enter", *["Tab"] * 3):  # the skip link, then on to the form
        page.keyboard.press(key)
    page.keyboard.type("I play the cello\n")
    expect(page.locator("h1")).to_have_text("I play the cello")


def test_a_fact_is_found_traced_corrected_pinned_and_forgotten(sample, page, memory, home):
    page.get_by_label("Search").fill("live")
    page.get_by_label("Show").select_option("replaced")
    press(page, "Search")
    expect(page.locator(".facts .title")).to_have_text(["I live in Lisbon"])
    follow(page, "Source")
    expect(page.locator(":target")).to_contain_text("a small flat near the river")
    follow(page.locator(":target"), "I live in Lisbon")
    page.get_by_label("Correct it").fill("I live in Matosinhos")
    press(page, "Save correction")
    expect(page.locator(".timeline > li > .text")).to_contain_text(["Matosinhos", "Porto", "Lisbon"])
    follow(page, "Facts")
    row = page.locator(".facts > li", has_text="Matosinhos")
    press(row, "Pin")
    expect(row).to_contain_text("pinned")
    assert memory.history("home_city")[-1].pinned
    follow(row, "Forget")
    expect(page.locator(".preview")).to_contain_text("a small flat near the river")
    assert on_disk(home, "Matosinhos")
    press(page, "Erase for good")
    expect(page.locator("h1")).to_have_text("Erased")
    assert memory.history("home_city") == on_disk(home, "Matosinhos") == []


def test_a_transcript_pairs_calls_and_sets_digests_beside_their_messages(sample, page):
    for link in ("Conversations", "Hello! I live in Lisbon, in a small flat near the river.", "Go to the start"):
        follow(page, link)
    call = page.locator(".call", has_text="840 * 3")
    call.locator("summary").click()
    expect(call.locator("pre").last).to_contain_text("2520")
    run = page.locator(".run", has_text="My cat Miso turned four").first  # a later turn recalls it
    expect(run.locator(".digest")).to_contain_text("aged four")
    log, digest = (run.locator(part).bounding_box() for part in (".log", "aside"))
    assert digest["y"] == log["y"] and digest["x"] > log["x"] + log["width"]


def test_context_recall_and_usage_explain_an_answer(sample, page, memory):
    page.goto("/ui/chat")
    follow(page.locator(".message", has_text="They quoted"), "What was sent")
    expect(page.locator(".sent.recalled").last).to_contain_text("MV-20417")
    parts = [int(text.replace(",", "")) for text in page.locator(".parts strong").all_inner_texts()]
    bar, *widths = (each.bounding_box()["width"] for each in page.locator(".stack, .stack rect").all())
    assert len(parts) == 6 and all(parts)
    assert [width / bar * sample_store.BUDGET for width in widths] == pytest.approx(parts, abs=3)
    click(page.locator(".chart a").first)
    expect(page.locator(".request")).not_to_contain_text("MV-20417")
    expect(page.locator(".request")).to_contain_text("I live in Lisbon")

    follow(page, "Recall")
    page.get_by_label("Query").fill("MV-20417")
    press(page, "Recall")
    hit = page.locator(".hits > li", has=page.locator(".found", has_text="The movers quoted"))
    for text in ("2026-09-13", "1180 + 2520", "has the id or key that you gave"):
        expect(hit).to_contain_text(text)

    follow(page, "Usage")
    tokens = memory.db.value("SELECT sum(input_tokens) FROM usage WHERE day = '2026-09-22'")
    expect(page.get_by_role("row", name="2026-09-22")).to_contain_text(f"{tokens:,}")
    follow(page, "Turns")
    trace = page.locator(".trace", has_text="There is a flat in Bonfim")
    trace.locator("summary").click()
    expect(trace.get_by_role("row", name="calculator")).to_be_visible()
    follow(page, "Indexes")
    press(page, "Check in full")
    expect(page.locator(".rows .tag")).to_have_text(["ok"] * 6)


def test_chat_streams_asks_for_approval_and_shows_the_memories_used(api, page, memory):
    fact, seen = memory.save("My cat is called Miso", origin="import"), threading.Event()  # not in the profile
    api.script.append(Say("Let me check.", calls=[("calculator", {"expression": "1"})]))
    api.respond = lambda body: Say("She is **Miso**." * seen.wait(60))
    page.goto("/ui/chat")
    say(page, "What is my cat called?")
    expect(page.locator("#live")).to_contain_text("Let me check.")  # while the turn is still with the model
    seen.set()
    answer = page.locator("#log .message").last
    expect(answer.locator(".prose strong")).to_have_text("Miso")
    expect(answer.locator(".recalled a")).to_have_attribute("href", f"/ui/find/{fact.id}")

    for button, left in [("Deny", [fact]), ("Allow", [])]:
        api.script.extend([Say(calls=[("forget_memory", {"id": fact.id})]), Say(f"After {button}.")])
        say(page, "Drop that.")
        expect(page.locator(".approval")).to_contain_text(fact.text)
        press(page, button)
        expect(answer).to_contain_text(f"After {button}.")
        assert memory.facts() == left
    expect(page.locator("main")).not_to_contain_text(fact.text)


def test_chat_says_what_went_wrong_and_can_be_stopped(api, page, memory):
    page.goto("/ui/chat")
    with memory.session("main").turn():
        say(page, "Not lost")
        expect(page.get_by_role("alert")).to_contain_text("busy")
    expect(box(page)).to_have_value("Not lost")
    api.script.extend([Fail(401), Say(calls=[("save_memory", {"value": "I like tea", "pinned": True})])])
    press(page, "Send")
    expect(page.locator("#log")).to_contain_text("ANTHROPIC_API_KEY")  # the alert gives way to the stored reason
    expect(page.locator("#log")).to_contain_text("Not lost")
    say(page, "Pin it")
    expect(page.locator(".approval")).to_be_visible()
    press(page, "Stop")
    expect(page.locator("#live")).to_have_text("Stopped.")
    assert memory.facts() == []


def test_markup_stays_text_in_every_view(api, page, memory):
    def check():
        expect(page.locator("main")).to_contain_text("<script>window.ran=1</script>")
        assert page.locator("main :is(script, img, a[href='/away'])").count() == 0, page.url
        assert page.evaluate("window.ran") is None

    api.script.extend([Say(calls=[("save_memory", {"value": MARKUP, "key": MARKUP})]), Say(MARKUP), Say(MARKUP)])
    agent = Agent(memory, session=MARKUP)
    turn = agent.run(MARKUP).turn
    agent.run(MARKUP * 3)
    agent.session.compact(budget=4000, force=True, summarize=lambda _: Digest(entities=[Note(MARKUP[:60], MARKUP)]))
    [fact] = memory.facts()
    views = ["facts", f"facts/{fact.id}", f"forget?target={fact.id}", "conversations", f"find/{turn}"]
    for view in [*views, f"messages/{turn}", "context", "recall?q=window.ran", "usage/turns"]:
        page.goto(f"/ui/{view}")
        check()
    page.goto(f"/ui/find/{turn}")
    follow(page, "Continue")
    api.script.append(Say(MARKUP, calls=[("forget_memory", {"id": fact.id})]))
    say(page, MARKUP)
    expect(page.locator(".approval")).to_be_visible()
    check()
    press(page, "Deny")
    expect(page.locator("#log .message").last).to_contain_text("OK.")
    check()


def test_every_view_fits_a_phone_and_follows_the_dark_theme(sample, page, memory):
    memory.save("unbroken" * 80, key="k" * 200)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    for name, address in sample_store.views(memory).items():
        assert page.goto(address).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name
    colours = page.evaluate("['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])")
    paper, ink = (max(map(int, re.findall(r"\d+", colour))) for colour in colours)
    assert paper < 60 and ink > 200


def test_stop_and_reload_keep_what_was_shown_and_free_the_conversation(api, page):
    page.goto("/ui/chat")
    for turns, end in enumerate((lambda: press(page, "Stop"), page.reload), 1):
        api.script.append(Say("First half|other half", stall="midway"))
        say(page, "Hello")
        expect(page.locator("#live")).to_contain_text("First half")
        end()
        expect(page.locator("#log .assistant", has_text="stopped")).to_contain_text(["First half"] * turns)
    follow(page, "What was sent")
    expect(page.locator(".card .tag")).to_have_text("stopped")


def test_a_failed_turn_shows_its_reason_after_a_reload_and_can_be_retried(api, page):
    api.script.append(Fail(400, "no credit"))
    page.goto("/ui/chat")
    say(page, "Hello")
    expect(page.locator("#log")).to_contain_text("no credit")
    page.reload()
    expect(page.locator(".notice.bad")).to_contain_text("no credit")
    press(page, "Retry")
    expect(page.locator("#log .assistant")).to_contain_text("OK.")
    expect(page.locator("#retry")).to_have_count(0)


def test_a_double_click_acts_once(api, page, memory):
    api.script.append(Say(calls=[("save_memory", {"value": f"I like {it}", "pinned": True}) for it in ("tea", "gin")]))
    page.goto("/ui/chat")
    box(page).fill("Pin both")
    page.get_by_role("button", name="Send").dblclick(delay=100)
    page.get_by_role("button", name="Allow").dblclick(delay=100)
    expect(page.locator(".approval")).to_contain_text("gin")
    press(page, "Deny")
    expect(page.locator("#log .call .tag")).to_have_text(["denied"])
    [fact] = memory.facts()
    page.goto(f"/ui/forget?target={fact.id}")
    page.get_by_role("button", name="Erase for good").dblclick(delay=20)
    expect(page.locator("h1")).to_have_text("Erased")


def test_a_draft_outlives_a_busy_conversation_and_a_reload(page, memory):
    page.goto("/ui/chat")
    # The reload comes before the page has fetched what is stored.
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = (url, how) => how?.method === "POST" ? real(url, how) : new Promise(() => {});
    }""")
    with memory.session().turn():
        memory.session().append({"role": "user", "content": "From the other tab"})
        say(page, "My draft")
        expect(page.locator("#live")).to_contain_text("busy")
    page.reload()
    expect(box(page)).to_have_value("My draft")
    press(page, "Send")
    expect(page.locator("#log .message")).to_contain_text(["From the other tab", "My draft", "OK."])


def test_a_file_goes_with_a_message_and_one_that_is_refused_leaves_the_words_in_the_box(page, api):
    page.goto("/ui/chat")
    page.locator("[name=files]").set_input_files({"name": "cut.pdf", "mimeType": "", "buffer": pdf_of("")[:40]})
    say(page, "What is this?")
    expect(page.get_by_role("alert")).to_contain_text("cut.pdf")
    expect(box(page)).to_have_value("What is this?")
    press(page, "Remove cut.pdf")
    page.locator("[name=files]").set_input_files({"name": "<b>cat.png", "mimeType": "", "buffer": picture()})
    press(page, "Send")
    expect(page.locator("#log .file")).to_have_text("<b>cat.png")
    expect(page.locator("#log .file img")).to_have_js_property("naturalWidth", 800)
    expect(page.locator("#chosen")).to_be_hidden()
    assert len(api.requests) == 1 and api.requests[0]["messages"][-1]["content"][-1]["type"] == "image"


def test_a_todo_is_added_shows_on_every_page_once_due_and_is_done(page, memory):
    page.goto("/ui/todos")
    page.get_by_label("What").fill(MARKUP[:60])
    page.get_by_label("Day", exact=True).fill("2020-01-12")
    page.get_by_label("Time").fill("09:30")
    page.get_by_label("Repeats").select_option("daily")
    press(page, "Add")
    page.goto("/ui/chat")
    expect(page.locator("#due a")).to_have_text(f"Due: {MARKUP[:60]}")
    click(page.locator("#due a"))
    press(page, "Stop repeating")
    expect(page.locator("main")).to_contain_text("Nothing is open")
    assert memory.todos.unfinished() == []


def test_unpinning_the_only_row_of_the_last_page_leads_to_a_page_that_has_rows(page, memory):
    oldest, *_ = (memory.save(f"Shelf {number} holds jam", pinned=True) for number in range(facts.PAGE + 1))
    page.goto("/ui/facts?state=pinned")
    follow(page, "Older →")
    expect(page.locator(".facts .title")).to_have_text([oldest.text])
    press(page, "Unpin")
    expect(page.locator(".facts > li")).to_have_count(facts.PAGE)
    expect(page.get_by_label("Show")).to_have_value("pinned")


def test_a_related_item_goes_only_once_it_is_picked_and_seen_in_the_preview(page, memory):
    for text in ("Jonas rang last night", "He wants his records back", "He also asked about the rent"):
        last = memory.session().append({"role": "user", "content": text})
    page.goto("/ui/facts")
    page.get_by_text("Forget a person or a topic").click()
    page.get_by_label("Name to forget").fill("Jonas")
    press(page, "See what would go")
    page.locator(".preview p", has_text="records").get_by_role("checkbox").check()
    expect(page.get_by_role("button", name="Erase for good")).to_be_disabled()
    press(page, "Update the preview")
    expect(page.locator(".preview")).to_contain_text("Messages (2)")
    assert len(memory.session().messages()) == 3
    press(page, "Erase for good")
    expect(page.locator("h1")).to_have_text("Erased")
    assert [message.id for message in memory.session().messages()] == [last]


def test_a_note_is_corrected_and_struck_out_beside_its_messages(sample, page, memory):
    before = memory.session().messages()
    page.goto(f"/ui/find/{memory.history('pet')[0].source}")
    follow(page.locator(".digest li", has_text="aged four").first, "Correct")
    page.get_by_label("Correct it").fill("A cat, aged five")
    press(page, "Save correction")
    follow(page.locator(".digest li", has_text="Miso: A cat, aged five"), "Correct")
    press(page, "Strike out")
    expect(page.locator(".digest").first).not_to_contain_text("aged f")
    assert memory.session().messages() == before


def test_a_private_chat_can_be_stopped_reloaded_and_ended_and_leaves_nothing(api, page, memory, home):
    page.goto("/ui/chat")
    page.get_by_role("link", name="Off the record").click()
    expect(page.locator("h1")).to_have_text("Off the record")
    api.script.append(Say("A zeppelin|other half", stall="midway"))
    page.locator("[name=files]").set_input_files({"name": "zeppelin.png", "mimeType": "", "buffer": picture()})
    say(page, "I flew a zeppelin")
    expect(page.locator("#live")).to_contain_text("A zeppelin")
    press(page, "Stop")
    expect(page.locator("#log .assistant")).to_contain_text("stopped")
    box(page).fill("A draft")
    page.reload()
    expect(page.locator("h1")).to_have_text("Off the record")
    expect(page.locator("#log")).to_contain_text("I flew a zeppelin")
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0
    press(page, "End it")
    expect(page.locator("h1")).to_have_text("New chat")
    page.go_back()
    expect(page.locator("h1")).to_have_text("Off the record")
    expect(page.locator("#log")).not_to_contain_text("zeppelin")
    assert on_disk(home, "zeppelin") == []


def test_a_draft_stays_with_its_conversation_or_goes_off_the_record_with_the_user(api, page, home):
    page.goto("/ui/chat")
    box(page).fill("About my zeppelin")
    page.goto("/ui/chat?session=garden")
    expect(box(page)).to_have_value("")
    page.goto("/ui/chat")
    page.get_by_role("link", name="Off the record").click()
    expect(page.locator("h1")).to_have_text("Off the record")
    expect(box(page)).to_have_value("About my zeppelin")
    press(page, "End it")
    expect(page.locator("h1")).to_have_text("New chat")
    expect(box(page)).to_have_value("")
    say(page, "/private I flew a zeppelin")
    expect(page.locator("#log .message")).to_contain_text(["I flew a zeppelin", "OK."])
    assert page.locator("h1").inner_text() == "Off the record" and on_disk(home, "zeppelin") == []


def test_a_message_is_regenerated_edited_copied_and_undone(api, page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    found = searched("ferry", "https://ferries.example/", "Timetable", "At nine", "At **nine**")
    api.script.extend([Fail(529), Say("First"), Say("Second"), Say(".", web=found)])
    page.goto("/ui/chat")
    said = page.locator("#log .message :is(.text, .prose)")
    say(page, "When is the fery?")
    expect(said).to_have_text(["When is the fery?", "First"])
    expect(page.locator("main")).not_to_contain_text("Trying again")
    press(page, "Regenerate")
    expect(said).to_have_text(["When is the fery?", "Second"])
    page.keyboard.press("ArrowUp")
    page.get_by_label("Your new words").fill("When is the ferry?")
    page.keyboard.press("Enter")
    expect(said).to_have_text(["When is the ferry?", "At nine."])
    expect(page.get_by_role("link", name="Timetable")).to_have_attribute("href", "https://ferries.example/")
    press(page.locator("#log .assistant"), "Copy")
    expect(page.locator("#log")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "At **nine**."
    say(page, "/help")
    expect(page.locator("#live")).to_contain_text("/retry")
    say(page, "/undo")
    expect(box(page)).to_have_value("When is the ferry?")
    assert said.count() == 0 and len(api.requests) == 4


def test_on_a_phone_conversations_are_started_searched_and_renamed(api, page, memory):
    for text in ("Planning the garden", "Ferns like shade"):
        memory.session().append({"role": "user", "content": text})
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/ui/chat")
    press(page, "Menu")
    follow(page, "New chat")
    page.evaluate("""() => {
        const dataTransfer = new DataTransfer();
        for (let i = 0; i < 11; i++) dataTransfer.items.add(new File(["Nine weeks"], `${i}.txt`));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }""")
    expect(page.get_by_role("alert")).to_contain_text("at most 10 files")
    assert len({page.get_by_role("button", name=name).bounding_box()["y"] for name in ("Attach", "Send")}) == 1
    press(page, "Send")
    expect(page.locator("#log .file")).to_have_count(10)
    press(page, "This conversation")
    page.get_by_label("Title").fill("Lease")
    press(page, "Rename")
    page.keyboard.press("Control+k")
    expect(page.locator("#chats a")).to_have_text(["Lease", "Planning the garden"])
    page.keyboard.type("fern")
    expect(page.locator("#chats a")).to_have_text(["Planning the garden"])


def test_the_page_stays_where_the_reader_has_scrolled(api, page):
    seen = threading.Event()
    api.script.append(Say("A line\n\n" * 80, calls=[("calculator", {"expression": "1"})]))
    api.respond = lambda body: Say("The end" * seen.wait(60))
    page.goto("/ui/chat")
    say(page, "Hello")
    expect(page.locator("#live .prose p")).to_have_count(80)
    page.locator("#scroller").evaluate("each => { each.scrollTop = 200 }")
    seen.set()
    expect(page.locator("#log")).to_contain_text("The end")
    assert page.locator("#scroller").evaluate("each => each.scrollTop") == 200


def test_a_todo_keeps_its_text_after_a_fault_and_is_moved_dismissed_reopened_and_removed(page, memory):
    page.goto("/ui/todos")
    page.get_by_label("What").fill("Ring the vet")
    page.get_by_label("Time").fill("09:30")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("needs a day")
    page.get_by_label("Day", exact=True).fill("2099-01-12")
    press(page, "Add")
    page.get_by_text("Change").click()
    page.locator(".todo").get_by_label("Day", exact=True).fill("2020-01-12")
    press(page, "Save")
    press(page, "Dismiss")
    for button in ("Done", "Reopen"):
        press(page, button)
    assert [(todo.text, todo.when) for todo in memory.todos.unfinished()] == [("Ring the vet", "2020-01-12 09:30")]
    expect(page.locator("#due")).to_be_hidden()
    page.get_by_text("Change").click()
    press(page, "Remove")
    expect(page.locator("main")).to_contain_text("Nothing is open")
    page.context.clear_cookies()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.locator("#signed-out")).to_be_visible()


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot change its time zone there")
def test_reminders_ring_by_the_browsers_clock(browser, server, memory):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "UTC")
            time.tzset()
            memory.todos.add("Ring the vet", due=time.strftime("%Y-%m-%dT%H:%M", time.gmtime(time.time() + 3600)))
            with browser.new_context(timezone_id="Asia/Shanghai") as context:
                (page := context.new_page()).goto(server.link)
                expect(page.locator("#due")).to_contain_text("Ring the vet")
    finally:
        time.tzset()
