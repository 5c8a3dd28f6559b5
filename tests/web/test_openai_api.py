"""The OpenAI-compatible endpoint, through OpenAI's own SDK."""

import base64
import io

import httpx2
import openai
import pytest
from PIL import Image

from hitherto import Memory
from support.disk import on_disk
from support.fake_anthropic import Fail, Say, text_in
from support.serving import serving

APP = "https://chat.test"


class App:
    """A chat app, which keeps the history and sends it each time."""

    def __init__(self, client, api):
        self.client, self.api, self.history = client, api, []

    def send(self, messages, **options):
        return self.client.chat.completions.create(**{"model": "hitherto", "messages": messages} | options)

    def say(self, text, reply, *, keep=99, **options):
        self.api.script.append(Say(reply))
        self.history.append({"role": "user", "content": text})
        chunks = self.send(self.history[-keep:], stream=True, **options)
        shown = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        self.history.append({"role": "assistant", "content": shown})
        return shown

    def back(self, turns):
        del self.history[-2 * turns :]


@pytest.fixture
def server(api, memory):
    with serving(memory, origins=[APP]) as running:
        yield running


@pytest.fixture
def app(api, server):
    with openai.OpenAI(
        base_url=f"{server.url}/v1", api_key=server.token, http_client=httpx2.Client(trust_env=False)
    ) as c:
        yield App(c, api)


def conversations(memory):
    listed = reversed(memory.views.conversations.latest())
    return [[m.text for m in memory.session(each.name).messages() if m.searchable] for each in listed]


def user(content):
    return [{"role": "user", "content": content}]


def test_it_answers_from_memory_whole_or_streamed(app, api, memory):
    memory.save("My berth is B14")
    assert [model.id for model in app.client.models.list()] == ["hitherto", "hitherto-plain"]
    whole = app.send([{"role": "system", "content": "Talk like a sailor."}, *user("Which berth is mine?")])
    assert whole.choices[0].message.content == "OK." and whole.usage.total_tokens > whole.usage.prompt_tokens > 0
    assert "B14" in text_in(api.requests[0]) and "sailor" in str(api.requests[0]["system"])
    first, *_, last, usage = app.send(user("Hello"), stream=True, stream_options={"include_usage": True})
    assert first.choices[0].delta.role == "assistant" and last.choices[0].finish_reason == "stop"
    assert usage.choices == [] and usage.usage.completion_tokens > 0


@pytest.mark.parametrize("keep", [99, 2])
def test_history_is_stored_once_through_trimming_edits_and_regenerations(app, api, memory, keep):
    app.say("My cat is Miso", "First try.")
    app.back(1)
    app.say("My cat is Miso", "A fine name.")
    app.say("She is a zebra", "Really?", keep=keep)
    app.back(1)
    app.say("She is a tabby", "Lovely.", keep=keep)
    app.say("go on", "More.", keep=keep)
    app.back(1)
    app.say("go on", "Much more.", keep=keep)
    expected = ["My cat is Miso", "A fine name.", "She is a tabby", "Lovely.", "go on", "Much more."]
    assert conversations(memory) == [expected] and "zebra" not in text_in(api.requests[-1])


def test_an_app_can_return_to_a_branch_or_bring_history_from_elsewhere(app, memory):
    app.history = [*user("Plan a trip"), {"role": "assistant", "content": "Where to?"}]
    app.say("Oslo", "Cold.")
    oslo = list(app.history)
    app.back(1)
    app.say("Rome", "Warm.")
    app.history = oslo
    app.say("Book it", "Booked.")
    assert conversations(memory) == [["Plan a trip", "Where to?", "Oslo", "Cold.", "Book it", "Booked."]]


def test_chats_that_begin_alike_stay_apart_and_an_id_tells_of_an_edited_opening(app, api, memory):
    other, named = App(app.client, api), {"extra_headers": {"X-OpenWebUI-Chat-Id": "c1"}}
    for chat, topic in ((app, "cats"), (other, "dogs")):
        chat.say("Hi", "Hello!")
        chat.say(topic, "Yes.")
    app.say("more cats", "Meow.")
    third = App(app.client, api)
    third.say("Helo", "What?", **named)
    third.back(1)
    third.say("Hello", "Hi.", **named)
    assert sorted(conversations(memory)) == [
        ["Hello", "Hi."],
        ["Hi", "Hello!", "cats", "Yes.", "more cats", "Meow."],
        ["Hi", "Hello!", "dogs", "Yes."],
    ]


@pytest.mark.parametrize("whole", [False, True])
def test_erased_text_stays_erased_when_it_is_sent_again(app, api, memory, home, whole):
    app.say("Hi", "Hello!")
    app.say("I crashed the zeppelin", "Poor zeppelin.")
    memory.forget(memory.views.conversations.latest()[0].name) if whole else memory.forget(matching="zeppelin")
    app.say("Anyway", "Yes?")
    assert "zeppelin" not in text_in(api.requests[-1])
    app.back(2)
    assert "off the record" in app.say("I crashed the zeppelin", "Oh no.")
    app.say("What now?", "Rest.")
    assert not on_disk(home, "zeppelin") and any("What now?" in each for each in conversations(memory))


def test_an_apps_own_requests_are_answered_and_not_remembered(app, api, memory):
    memory.save("My berth is B14")
    task = "### Task:\nGenerate a concise title.\n<chat_history>\nUSER: berth\n</chat_history>"
    naming = [{"role": "system", "content": "Summarize the conversation into a title"}, *user("berth")]
    api.respond = lambda body: Say('{"title": "Boats"}')
    for messages, model in ((user(task), "hitherto"), (naming, "hitherto"), (user("My berth?"), "hitherto-plain")):
        assert app.send(messages, model=model).choices[0].message.content == '{"title": "Boats"}'
    assert conversations(memory) == [] and not any("B14" in str(request) for request in api.requests)
    app.send(user("### Task:\nRespond to the user query using the context.\n<user_query>Why?</user_query>"))
    app.send(user("Please give this conversation a name"))
    assert len(conversations(memory)) == 2


def test_a_picture_is_shown_and_stored_once(app, api, memory):
    Image.new("RGB", (40, 40), "red").save(data := io.BytesIO(), "PNG")
    url = f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
    app.say([{"type": "image_url", "image_url": {"url": url}}], "Red.")
    assert "'type': 'image'" in str(api.requests[-1])
    app.say("Sure?", "Yes.")
    assert memory.db.value("SELECT count(*) FROM files") == 1
    with pytest.raises(openai.BadRequestError, match="data: URL"):
        app.send(user([{"type": "image_url", "image_url": {"url": "http://127.0.0.1:9/a.png"}}]))


def test_hanging_up_stops_the_model_and_the_chat_goes_on(app, api, memory):
    api.script.append(Say("A long story that goes on and on", stall="midway"))
    with app.send(user("Tell a story"), stream=True) as chunks:
        part = next(chunk.choices[0].delta.content for chunk in chunks if chunk.choices[0].delta.content)
    assert api.hung_up.wait(20)
    app.history = [*user("Tell a story"), {"role": "assistant", "content": part}]
    app.say("Shorter", "The end.")
    [texts] = conversations(memory)
    assert texts.count("Tell a story") == 1 and texts[-1] == "The end."


def test_failures_have_openais_shape_and_a_retry_stores_nothing_twice(app, api, memory, server):
    with pytest.raises(openai.AuthenticationError) as refused:
        app.client.with_options(api_key="wrong").models.list()
    assert "token" in refused.value.body["message"]
    api.script.append(Fail(403))
    with pytest.raises(openai.InternalServerError):
        app.send(user("Hello there"))
    app.say("Hello there", "Hi.")
    app.history += user("sk-ant-api03-" + "aB3x" * 20)
    for messages in (app.history, app.history[:2], []):
        with pytest.raises(openai.BadRequestError):
            app.send(messages)
    app.say("Oops", "No harm.")
    assert conversations(memory) == [["Hello there", "Hi.", "Oops", "No harm."]]


def test_only_an_allowed_page_may_call_it_and_only_with_the_token(server):
    with httpx2.Client(base_url=server.url, trust_env=False, headers={"origin": APP}) as page:
        asking = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
        assert page.options("/v1/chat/completions", headers=asking).headers["access-control-allow-origin"] == APP
        assert page.get("/v1/models").status_code == 401
        page.headers["authorization"] = f"Bearer {server.token}"
        assert page.get("/v1/models").headers["access-control-allow-origin"] == APP
        assert page.get("/facts").status_code == 403
        assert page.get("/v1/models", headers={"origin": "https://other.test"}).status_code == 403


def test_two_conversations_that_begin_alike_both_stay(app, api, memory):
    other = App(app.client, api)
    app.say("hi", "Hello!")
    other.say("hi", "Hello there!")
    app.say("My boat is the Kestrel", "Nice.")
    other.say("My car is a Saab", "Good.")
    app.say("thanks", "Welcome.")
    assert sorted(conversations(memory)) == [
        ["hi", "Hello there!", "My car is a Saab", "Good."],
        ["hi", "Hello!", "My boat is the Kestrel", "Nice.", "thanks", "Welcome."],
    ]


def test_resent_history_is_known_after_an_export_and_import(app, api, memory, cli, tmp_path):
    app.say("My locker is at the Zanzibar gym", "Zanzibar, noted.")
    app.say("I like tea", "Tea it is.")
    memory.forget(matching="Zanzibar")
    cli("export", tmp_path / "all.jsonl")
    for _ in range(2):
        cli("--home", tmp_path / "new", "import", tmp_path / "all.jsonl")
    with Memory(tmp_path / "new") as moved, serving(moved) as server:
        sql = "SELECT * FROM exchanges"
        assert list(map(tuple, moved.db.rows(sql))) == list(map(tuple, memory.db.rows(sql)))
        app.client = app.client.with_options(base_url=f"{server.url}/v1", api_key=server.token)
        app.say("And cake", "Cake too.")
        assert conversations(moved) == [["I like tea", "Tea it is.", "And cake", "Cake too."]]
    assert "Zanzibar" not in text_in(api.requests[-1])
