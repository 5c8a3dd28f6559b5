"""A strict stand-in for a chat.completions server, which the real SDK reaches over loopback HTTP."""

import json
import re
import time
from collections import deque
from dataclasses import replace

from support.fake_anthropic import Fail, LoopbackServer, Rejected, Say, check_schema, count_text, require, subschemas

FIELDS = {"model", "messages", "stream", "stream_options", "tools", "tool_choice", "response_format"}
FIELDS |= {"max_tokens", "max_completion_tokens", "reasoning_effort"}
MESSAGE_FIELDS = {
    "system": {"role", "content"},
    "user": {"role", "content"},
    "assistant": {"role", "content", "tool_calls"},
    "tool": {"role", "content", "tool_call_id"},
}
NO_REASONING = "The `reasoning_content` in the thinking mode must be passed back to the API."
NO_SCHEMAS = "This response_format type is unavailable now"
NOT_STRICT = "Without `strict`, a reply is not held to its schema."
NO_SIGNATURE = "Function call is missing a thought_signature in functionCall parts."
REASONING_FIELDS = {
    "deepseek": {"reasoning_content"},
    "vllm": {"reasoning"},
    "openrouter": {"reasoning", "reasoning_details"},
}
DETAILS = {"type": "reasoning.text", "index": 0, "text": "Let me see.", "signature": "c2ln"}
NO_MAX_TOKENS = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."


def count(body):
    text = json.dumps([body["messages"], body.get("tools")], ensure_ascii=False)
    text, pictures = re.subn(r"data:image/\w+;base64,[\w+/=]+", "", text)
    return count_text(text.replace('"', "")) + 85 * pictures


def check(body, kind=None):
    require(not {"max_tokens", "max_completion_tokens"} <= set(body), "only one limit may be set")
    require(kind != "openai" or "max_tokens" not in body, NO_MAX_TOKENS)
    wanted = body.get("response_format", {}).get("type")
    require(kind != "deepseek" or wanted != "json_schema", NO_SCHEMAS)
    require(wanted != "json_object" or "json" in json.dumps(body["messages"]), "Prompt must contain the word 'json'")
    require(wanted != "json_schema" or body["response_format"]["json_schema"].get("strict"), NOT_STRICT)
    require(set(body) <= FIELDS, f"unknown fields: {set(body) - FIELDS}")
    require(body.get("tools") != [] and ("tools" in body or "tool_choice" not in body), "tools are missing or empty")
    for tool in body.get("tools", []):
        require(tool["type"] == "function" and re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]), "bad tool")
        check_schema(tool["function"]["parameters"])
        for schema in subschemas(tool["function"]["parameters"]):
            require(schema.get("type") != "object" or "properties" in schema, "object schema missing properties")
            require(schema.get("type") != "array" or "items" in schema, "array schema missing items")
    open_calls, previous = set(), None
    for message in body["messages"]:
        role = message["role"]
        reasons = kind == "deepseek" and role == "assistant"
        fields = MESSAGE_FIELDS[role] | REASONING_FIELDS.get(kind, set())
        if calls := message.get("tool_calls"):
            require(kind != "gemini" or calls[0].get("extra_content", {}).get("google", {}), NO_SIGNATURE)
            require(kind == "gemini" or not any("extra_content" in call for call in calls), "unknown field in a call")
        require(message.get("reasoning_details", [DETAILS]) == [DETAILS], "the details were changed")
        parts = message["content"] if role == "user" and isinstance(message["content"], list) else []
        require(all(set(part) == {"type", part["type"]} <= {"type", "text", "image_url"} for part in parts), "bad part")
        require(set(message) <= fields and (parts or isinstance(message["content"], str)), f"bad message: {message}")
        require(not (reasons and "tools" in body) or message.get("reasoning_content"), NO_REASONING)
        require(role == "tool" or role != previous, "roles must alternate")
        require(role != "system" or previous is None, "the system message comes first")
        if role == "tool":
            require(message["tool_call_id"] in open_calls, "a tool message answers no call")
            open_calls.remove(message["tool_call_id"])
        else:
            require(not open_calls, "a call has no tool message")
            open_calls = {call["id"] for call in message.get("tool_calls", [])}
            require(all(isinstance(c["function"]["arguments"], str) for c in message.get("tool_calls", [])), "bad call")
        previous = role
    require(not open_calls and previous != "assistant", "the last message must be the user's or a result")


class FakeOpenAI(LoopbackServer):
    """Scripted like `FakeAnthropic`. Arguments that are text are sent as they are. Ids start again in every reply.

    `kind` adds one server's ways:
    - openai refuses `max_tokens`.
    - deepseek reasons, wants that back in every reply, and takes no JSON schema.
    - ollama cuts a prompt to `context_size` without a word, or to half of it if the last message alone is too long,
      and reports what is left. It ignores `tool_choice`. With `tells`, it gives the size of a model that is loaded.
      It and deepseek ignore `max_completion_tokens`.
    - llama.cpp and vllm tell their `context_size`, and refuse a longer prompt. vllm reasons in `reasoning`.
    - openrouter reasons in `reasoning_details`, and gemini signs its calls. Each wants that back unchanged.
    """

    def __init__(self, kind=None):
        self.kind, self.context_size = kind, 4096
        self.tells, self.loaded = False, False
        self.script = deque()
        self.respond = lambda body: Say("OK.")
        self.requests, self.digest_requests, self.rejected = [], [], []

    def get(self, handler):
        loaded = [{"name": "local:latest", "context_length": self.context_size}] * self.loaded
        told = {
            ("ollama", "/api/ps"): self.tells and {"models": loaded},
            ("llama.cpp", "/props"): {"default_generation_settings": {"n_ctx": self.context_size}},
            ("vllm", "/v1/models"): {"data": [{"id": "local", "max_model_len": self.context_size}]},
        }.get((self.kind, handler.path))
        self.send(handler, 200 if told else 404, json.dumps(told or {}).encode())

    def post(self, handler, body):
        if (self.kind, handler.path, body) == ("ollama", "/api/generate", {"model": "local"}):
            self.loaded = True
            return self.send(handler, 200, b'{"done": true}')
        try:
            fits = self.kind not in ("llama.cpp", "vllm") or count(body) <= self.context_size
            require(fits, f"This model's maximum context length is {self.context_size} tokens")
            require(handler.path == "/v1/chat/completions", "wrong path")
            check(body, self.kind)
        except Rejected as error:
            self.rejected.append(str(error))
            reply = Fail(400, str(error))
        else:
            reply = self._reply(body)
        if isinstance(reply, Fail):
            error = {"message": reply.message, "type": "error", "code": reply.code}
            payload = json.dumps(reply.body or {"error": error}).encode()
            return self.send(handler, reply.status, payload, headers=reply.headers)
        time.sleep(reply.delay)
        cap = body.get("max_tokens") or (self.kind not in ("ollama", "deepseek") and body.get("max_completion_tokens"))
        if cap and count_text(reply.text) > cap:
            reply = replace(reply, text=reply.text[:cap], calls=[], stop="length")
        size = count(body)
        if self.kind == "ollama" and size > self.context_size:
            is_alone = count({"messages": body["messages"][-1:]}) > self.context_size
            size = self.context_size // 2 + 2 if is_alone else self.context_size
        reasoning = f"Reasoning {len(self.requests)}." if reply.thinking else ""
        events = [f"data: {event}\n\n" for event in _events(body, reply, size, reasoning, self.kind)]
        if reply.stall:
            return self.stall(handler, "".join(events[:2]) if reply.stall == "midway" else None)
        payload = "".join(events).encode()
        headers = [("x-request-id", f"req_{len(self.requests)}")]
        return self.send(handler, 200, payload, "text/event-stream", headers, short_by=100 * (reply.fault == "drop"))

    def _reply(self, body):
        if '"decisions": {' in json.dumps(body.get("response_format")) + body["messages"][0]["content"]:
            self.digest_requests.append(body)
            lists = {kind: [] for kind in ("entities", "decisions", "tasks", "figures")}
            return Say(json.dumps({"summary": "A local digest.", **lists}))
        self.requests.append(body)
        return self.script.popleft() if self.script else self.respond(body)


def _events(body, say, size, reasoning, kind):
    def chunk(choices, **more):
        return json.dumps({"id": "c1", "object": "chat.completion.chunk", "model": "local", "choices": choices, **more})

    deltas = [{"role": "assistant", "content": None}]
    if name := {"deepseek": "reasoning_content", "vllm": "reasoning"}.get(kind):
        deltas += [{"content": None, name: half} for half in _halves(reasoning) if half]
    if kind == "openrouter":
        pieces = [{"text": half, "signature": None} for half in _halves(DETAILS["text"])] + [{"text": ""}]
        deltas += [{"reasoning": piece["text"], "reasoning_details": [DETAILS | piece]} for piece in pieces]
    deltas += [{"content": half} for half in _halves(say.text)]
    calls = [] if "tools" not in body or (body.get("tool_choice") == "none" and kind != "ollama") else say.calls
    for i, (name, arguments) in enumerate(calls):
        deltas.append({"tool_calls": [{"index": i, "id": f"call.{i}", "type": "function", "function": {"name": name}}]})
        if kind == "gemini" and i == 0:
            deltas[-1]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": f"signed {reasoning}"}}
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        deltas += [{"tool_calls": [{"index": i, "function": {"arguments": half}}]} for half in _halves(written)]
    if say.fault != "empty":
        yield from (chunk([{"index": 0, "delta": delta, "finish_reason": None}]) for delta in deltas)
    if say.fault == "error_event":
        yield json.dumps({"error": {"message": "Internal server error"}})
    if say.fault is None:
        yield chunk([{"index": 0, "delta": {}, "finish_reason": say.stop or ("tool_calls" if calls else "stop")}])
        if body.get("stream_options", {}).get("include_usage"):
            used = {"prompt_tokens": size, "completion_tokens": count_text(say.text)}
            yield chunk([], usage=used | {"total_tokens": sum(used.values())})
        yield "[DONE]"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
