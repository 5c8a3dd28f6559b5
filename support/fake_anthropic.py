"""A strict stand-in for the Messages API, which the real SDK reaches over loopback HTTP.

It rejects what the real one rejects, signs its thinking, and counts tokens in a way of its own.
"""

import base64
import hashlib
import io
import itertools
import json
import math
import re
import select
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.prompt_cache import PromptCache

KEY = "sk-ant-test-0123456789"
FIELDS = {
    "model",
    "max_tokens",
    "messages",
    "system",
    "tools",
    "tool_choice",
    "stream",
    "cache_control",
    "output_config",
    "thinking",
}
THINKING_TOKENS = 100  # that it spends before any text, and that count towards the cap
BLOCK_FIELDS = {
    "text": {"type", "text", "citations"},
    "server_tool_use": {"type", "id", "name", "input"},
    "web_search_tool_result": {"type", "tool_use_id", "content"},
    "web_fetch_tool_result": {"type", "tool_use_id", "content"},
    "image": {"type", "source"},
    "thinking": {"type", "thinking", "signature"},
    "redacted_thinking": {"type", "data"},
    "tool_use": {"type", "id", "name", "input"},
    "tool_result": {"type", "tool_use_id", "content", "is_error"},
}
THINKING_TOKENS = 40
WEB_TOOLS = {
    "web_search_20250305": {"type", "name", "max_uses"},
    "web_fetch_20250910": {"type", "name", "max_uses", "max_content_tokens", "citations"},
}
UPDATES_BETA = "thinking-display-updates-2026-08-18"
WRITES_UPDATES = re.compile(r"claude-((sonnet|opus)-5-[5-9]|fable-5.*)")
KEYWORDS = {"type", "enum", "const", "required", "description", "title", "default", "examples", "format", "pattern"}
KEYWORDS |= {"$ref", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems"}
KEYWORDS |= {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}


@dataclass
class Say:
    """A scripted reply. `calls` are (name, arguments) pairs; `fault` breaks the stream in one of the known ways."""

    text: str = ""
    calls: list = field(default_factory=list)
    stop: str | None = None
    fault: str | None = None  # error_event, overload_event, drop, early_end or empty
    delay: float = 0
    thinking: bool = True
    stall: str | None = None  # falls silent 'before' the reply or 'midway' through its text, until the client hangs up
    details: dict | None = None  # a refusal's category and explanation
    update: str = ""  # said just before the calls, which newer models write as thinking
    web: list = field(default_factory=list)  # blocks before the text, as `searched` and `fetched` make them


def searched(query, url, title, quote, claim):
    """A search, its result, and a claim that cites it."""
    use = {"type": "server_tool_use", "id": f"srvtoolu_{seal(query)}", "name": "web_search", "input": {"query": query}}
    page = {"type": "web_search_result", "url": url, "title": title}
    page["encrypted_content"] = base64.b64encode(quote.encode()).decode()
    cited = {"type": "web_search_result_location", "url": url, "title": title, "cited_text": quote}
    return [
        use,
        {"type": "web_search_tool_result", "tool_use_id": use["id"], "content": [page]},
        {"type": "text", "text": claim, "citations": [cited | {"encrypted_index": seal(quote)}]},
    ]


def fetched(url, title, text):
    use = {"type": "server_tool_use", "id": f"srvtoolu_{seal(url)}", "name": "web_fetch", "input": {"url": url}}
    document = {
        "type": "document",
        "title": title,
        "source": {"type": "text", "media_type": "text/plain", "data": text},
    }
    page = {"type": "web_fetch_result", "url": url, "content": document}
    return [use, {"type": "web_fetch_tool_result", "tool_use_id": use["id"], "content": page}]


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    retry_after: str | None = "0"
    code: str | None = None
    body: object = None  # instead of the usual shape

    @property
    def headers(self):
        return [] if self.retry_after is None else [("retry-after", self.retry_after)]


class Rejected(Exception):
    pass


def blocks(message):
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


@lru_cache(maxsize=4096)  # each request repeats the one before
def count_text(text):
    """About 1.5 times tiktoken on English, 1.2 tokens for a Chinese character, and digits in pairs."""
    pieces = re.findall(r"[A-Za-z]+|\d+|\S", text)
    return math.ceil(
        sum(
            math.ceil(len(p) / 3.6)
            if p.isalpha() and p.isascii()
            else math.ceil(len(p) / 2) * (1 if p.isascii() else 1.2)
            for p in pieces
        )
    )


def count_picture(media_type, data):
    """It must be what it claims to be."""
    from PIL import Image

    picture = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
    require(picture.get_format_mimetype() == media_type and max(picture.size) <= 2000, "bad picture")
    return math.ceil(picture.width / 28) * math.ceil(picture.height / 28)


def count_block(block):
    if block["type"] == "image":
        return count_picture(block["source"]["media_type"], block["source"]["data"])
    if block["type"] == "text":
        return count_text(block["text"])
    if block["type"] == "tool_result":
        return 12 + sum(map(count_block, blocks({"content": block.get("content", "")})))
    if block["type"].startswith("web_"):
        return 12 + count_text(json.dumps(block["content"], ensure_ascii=False))
    if block["type"].endswith("tool_use"):
        return 12 + count_text(block["name"] + json.dumps(block["input"], ensure_ascii=False))
    return THINKING_TOKENS + count_text(block.get("thinking", ""))


def count_messages(messages):
    return sum(4 + sum(map(count_block, blocks(message))) for message in messages)


def count(body):
    tools = 300 + count_text(json.dumps(body["tools"], ensure_ascii=False).replace('"', "")) if body.get("tools") else 0
    return tools + count_text(body.get("system", "")) + count_messages(body["messages"])


def text_in(body):
    """All the text of a request, unescaped, for asking whether something reached the model."""

    def strings(value):
        if isinstance(value, dict | list):
            return [s for item in (value.values() if isinstance(value, dict) else value) for s in strings(item)]
        return [value] if isinstance(value, str) else []

    return "\n".join(strings([body.get("system", ""), body["messages"]]))


def last_results(body):
    return [block for block in blocks(body["messages"][-1]) if block["type"] == "tool_result"]


def require(condition, message):
    if not condition:
        raise Rejected(message)


def check_messages(messages):
    require(messages and messages[0]["role"] == "user", "the first message must be the user's")
    seen, open_calls = set(), set()
    for message in messages:
        require(set(message) == {"role", "content"} and message["role"] in ("user", "assistant"), "bad message")
        content = blocks(message)
        require(content, "a message is empty")
        for block in content:
            require(set(block) - {"cache_control"} <= BLOCK_FIELDS.get(block["type"], set()), f"unknown field: {block}")
            require(block["type"] != "text" or block["text"].strip(), "text blocks must not be blank")
            require(block["type"] != "thinking" or block.get("signature"), "thinking.signature: Field required")
        require(content[-1]["type"] != "thinking", "the final block in an assistant message cannot be `thinking`")
        results = [block for block in content if block["type"] == "tool_result"]
        require(content[: len(results)] == results, "tool_result blocks must come first")
        require(not results or message["role"] == "user", "tool_result in an assistant message")
        require(sorted(b["tool_use_id"] for b in results) == sorted(open_calls), "tool_use and tool_result do not pair")
        require(all(b.get("content") or not b.get("is_error") for b in results), "is_error needs content")
        open_calls = set()
        for call in (block for block in content if block["type"] == "tool_use"):
            require(message["role"] == "assistant" and isinstance(call["input"], dict), "bad tool_use")
            require(re.fullmatch(r"[a-zA-Z0-9_-]+", call["id"]) and call["id"] not in seen, "bad or duplicate id")
            seen.add(call["id"])
            open_calls.add(call["id"])
    require(not open_calls, "tool_use without a tool_result")


def check_web(messages):
    """Returns whether the last message is a paused reply, which alone may end a request."""
    waiting, cited = set(), False
    for message in messages:
        content = blocks(message)
        is_said = message["role"] == "user" and content[0]["type"] != "tool_result"
        require(not (waiting and is_said), "server_tool_use without its result")
        for block in content:
            if block["type"] == "server_tool_use":
                waiting.add(block["id"])
            elif block["type"].startswith("web_"):
                require(block["tool_use_id"] in waiting, "a web result without its server_tool_use")
                waiting.remove(block["tool_use_id"])
                cited = True
            require(cited or not block.get("citations"), "a citation of a page that is not in the request")
    return any(block["type"] == "server_tool_use" for block in blocks(messages[-1]))


def signatures(body):
    """For each position in the messages, the signature of a thinking block there: it binds all that came before."""
    running = hashlib.sha256(
        json.dumps([body["model"], body.get("system"), body.get("tools")], sort_keys=True).encode()
    )
    for message in body["messages"]:
        yield running.hexdigest()
        visible = [block for block in blocks(message) if "thinking" not in block["type"]]
        running.update(json.dumps([message["role"], visible], sort_keys=True).encode())
    yield running.hexdigest()


def thoughts(body):
    for message, expected in zip(body["messages"], signatures(body), strict=False):
        yield from ((block, expected) for block in blocks(message) if block["type"] == "thinking")


def seal(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def subschemas(schema):
    """A schema and all those inside it."""
    require(isinstance(schema, dict | bool), f"JSON schema is invalid: {schema}")
    if isinstance(schema, bool):
        return
    yield schema
    for key, value in schema.items():
        if key in ("properties", "patternProperties", "$defs"):
            inner = value.values()
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            inner = value
        elif key in ("items", "additionalProperties", "propertyNames", "not"):
            inner = [value]
        else:
            require(key in KEYWORDS, f"unsupported schema keyword: {key}")
            inner = []
        for each in inner:
            yield from subschemas(each)


def check_schema(root):
    """The real API refuses unknown keywords only in output schemas and strict tools. Here no schema may have one."""
    require(root.get("type") == "object" and not {"anyOf", "oneOf", "allOf", "$ref"} & set(root), "bad schema root")
    for schema in subschemas(root):
        for name in schema.get("properties", {}):
            require(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name), f"Property keys should match pattern: {name}")
        require(isinstance(schema.get("required", []), list), "JSON schema is invalid: required")
        require(not isinstance(schema.get("exclusiveMinimum"), bool), "JSON schema is invalid: exclusiveMinimum")
        if "$ref" in schema:
            require(schema["$ref"].removeprefix("#/$defs/") in root.get("$defs", {}), "a $ref leads nowhere")


def check(body, betas=""):
    if "thinking" in body:
        known = UPDATES_BETA in betas and WRITES_UPDATES.fullmatch(body["model"])
        asked = body["thinking"] == {"type": "adaptive", "display": "updates"}
        require(known and asked, "thinking.adaptive.display: Input should be 'summarized' or 'omitted'")
    require(set(body) <= FIELDS, f"unknown fields: {set(body) - FIELDS}")
    require(body.get("tool_choice", {"type": "auto"})["type"] in ("auto", "none"), "tool_choice cannot be forced")
    require("tools" not in body or isinstance(body["tools"], list), "tools must be a list")
    names = [tool["name"] for tool in body.get("tools", [])]
    require(len(set(names)) == len(names), "tool names must be unique")
    for tool in body.get("tools", []):
        if "type" in tool:
            require(set(tool) <= WEB_TOOLS.get(tool["type"], set()), "unknown server tool or field")
            continue
        require(set(tool) <= {"name", "description", "input_schema"}, "unknown field in a tool")
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"]), "bad tool name")
        check_schema(tool["input_schema"])
    if "output_config" in body:
        check_schema(body["output_config"]["format"]["schema"])
    bounds = re.search(r'"(minimum|maximum|minLength|maxLength|maxItems)"', json.dumps(body.get("output_config", {})))
    require(not bounds, "output schemas take no bounds")
    check_messages(body["messages"])
    is_paused = check_web(body["messages"])
    require(is_paused or body["messages"][-1]["role"] == "user", "this model does not support assistant prefill")
    previous = None
    for block, expected in thoughts(body):
        signed, serial, after, sealed = block["signature"].split(".")
        require(sealed == seal(block["thinking"]), "`thinking` blocks cannot be modified")
        bound = signed == expected and previous in (None, after)  # only the oldest kept block may follow a dropped one
        require(bound, "Invalid `signature` in `thinking` block. The block is bound to a different conversation")
        previous = serial


class LoopbackServer:
    """An HTTP server on a free loopback port, which passes each POST to `self.post(handler, body)`."""

    def get(self, handler):
        self.send(handler, 404, b"{}")

    def stall(self, handler, sent=None):
        """Send the start of a stream, or nothing at all, and wait for the client to go."""
        if sent is not None:
            self.send(handler, 200, sent.encode(), "text/event-stream", short_by=100)
        self.stalled.set()
        if select.select([handler.connection], [], [], 60)[0]:
            self.hung_up.set()
        handler.close_connection = True

    def __enter__(self):
        outer = self
        self.stalled, self.hung_up = threading.Event(), threading.Event()

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                outer.post(self, json.loads(self.rfile.read(int(self.headers["content-length"]))))

            def do_GET(self):
                outer.get(self)

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, request, client_address):
                pass  # clients hang up on purpose in these tests

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exc):
        self._server.shutdown()
        self._server.server_close()

    @staticmethod
    def send(handler, status, payload, content_type="application/json", headers=(), short_by=0):
        handler.send_response(status)
        for name, value in [("content-type", content_type), ("content-length", len(payload) + short_by), *headers]:
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(payload)
        handler.close_connection = bool(short_by)


class FakeAnthropic(LoopbackServer):
    """Replies come from `script`, then from `respond(body)`. Requests for a digest go to `digest(body)`."""

    def __init__(self):
        self.script = deque()
        self.respond = lambda body: Say("OK.")
        self.digest = lambda body: Say(
            json.dumps({"summary": "", "entities": [], "decisions": [], "tasks": [], "figures": []})
        )
        self.learn = lambda body: Say(json.dumps({"findings": []}))
        self.requests, self.digest_requests, self.learning_requests, self.rejected = [], [], [], []
        self.context_size = 1_000_000
        self.knows_betas = True  # a gateway may drop the header
        self._serial = itertools.count()
        self.cache = PromptCache()

    def post(self, handler, body):
        if KEY not in (handler.headers.get("authorization", "").removeprefix("Bearer "), handler.headers["x-api-key"]):
            return self._fail(handler, Fail(401, "invalid x-api-key"))
        try:
            check(body, handler.headers.get("anthropic-beta", "") if self.knows_betas else "")
        except Rejected as error:
            self.rejected.append(str(error))
            return self._fail(handler, Fail(400, str(error)))
        if count(body) > self.context_size:
            return self._fail(handler, Fail(400, f"prompt is too long: {count(body)} tokens > {self.context_size}"))
        if "findings" in json.dumps(body.get("output_config", {})):
            self.learning_requests.append(body)
            reply = self.learn(body)
        elif "decisions" in json.dumps(body.get("output_config", {})):
            self.digest_requests.append(body)
            reply = self.digest(body)
        else:
            self.requests.append(body)
            reply = self.script.popleft() if self.script else self.respond
            reply = reply(body) if callable(reply) else reply
        if isinstance(reply, Say) and reply.thinking and body["max_tokens"] < THINKING_TOKENS:
            reply = Say(stop="max_tokens")
        return self._fail(handler, reply) if isinstance(reply, Fail) else self._stream(handler, body, reply)

    def _fail(self, handler, fail):
        error = {"type": "api_error", "message": fail.message}
        error |= {"details": {"error_code": fail.code}} if fail.code else {}
        payload = json.dumps(fail.body or {"type": "error", "error": error}).encode()
        self.send(handler, fail.status, payload, headers=fail.headers)

    def bill(self, body, usage):
        """Called with the whole usage of each reply, for a benchmark to add up."""

    def _stream(self, handler, body, say):
        time.sleep(say.delay)
        serial = next(self._serial)
        after = [None, *(block["signature"].split(".")[1] for block, _ in thoughts(body))][-1]
        bound = list(signatures(body))[-1]

        def thought(text, number):
            return {"type": "thinking", "thinking": text, "signature": f"{bound}.{number}.{after}.{seal(text)}"}

        content = [thought("", serial)] * say.thinking + say.web
        content += [{"type": "text", "text": say.text}] * bool(say.text)
        calls = [] if body.get("tool_choice") == {"type": "none"} else say.calls
        if say.update and WRITES_UPDATES.fullmatch(body["model"]):
            after = serial if say.thinking else after
            content.append(thought(say.update if "thinking" in body else "", f"{serial}u"))
        elif say.update:
            content.append({"type": "text", "text": say.update})
        for i, (name, arguments) in enumerate(calls):
            content.append(
                {"type": "tool_use", "id": f"toolu_{id(self):x}_{serial}_{i}", "name": name, "input": arguments}
            )
        usage = self.cache.usage(body, count(body)) | {"output_tokens": 1}
        start = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        events = [{"type": "message_start", "message": start | {"stop_reason": None, "usage": usage}}]
        for index, block in enumerate(content):
            events += _block_events(index, block)
        ending = {"stop_reason": say.stop or ("tool_use" if calls else "end_turn"), "stop_sequence": None}
        ending["stop_details"] = say.details and {"type": "refusal", "category": None, **say.details}
        used = {"output_tokens": sum(map(count_block, content))}
        self.bill(body, usage | used)
        if searches := sum(block["type"] == "web_search_tool_result" for block in content):
            used["server_tool_use"] = {"web_search_requests": searches, "web_fetch_requests": 0}
        if say.fault == "error_event":
            events.append({"type": "error", "error": {"type": "api_error", "message": "Internal server error"}})
        elif say.fault == "overload_event":
            events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
        elif say.fault is None:
            events += [{"type": "message_delta", "delta": ending, "usage": used}, {"type": "message_stop"}]
        payload = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events * (say.fault != "empty"))
        if say.stall:
            start = payload[: payload.find("\n\n", payload.find("text_delta")) + 2]
            return self.stall(handler, start if say.stall == "midway" else None)
        headers = [("request-id", f"req_{serial}")]
        return self.send(
            handler, 200, payload.encode(), "text/event-stream", headers, short_by=100 * (say.fault == "drop")
        )


def _block_events(index, block):
    if block["type"] == "text":
        half = len(block["text"]) // 2
        empty, deltas = (
            {"text": ""},
            [{"type": "text_delta", "text": t} for t in (block["text"][:half], block["text"][half:])],
        )
        if "citations" in block:
            empty["citations"] = []
            deltas += [{"type": "citations_delta", "citation": each} for each in block["citations"]]
    elif block["type"].startswith("web_"):
        empty, deltas = {}, []
    elif block["type"] == "thinking":
        empty = {"thinking": "", "signature": ""}
        deltas = [{"type": "thinking_delta", "thinking": word} for word in re.findall(r"\s*\S+", block["thinking"])]
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    else:
        written = block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])
        empty, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": written}]
    return [
        {"type": "content_block_start", "index": index, "content_block": block | empty},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]
