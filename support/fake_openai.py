"""A strict stand-in for a chat.completions server, which the real SDK reaches over loopback HTTP."""

import json
import re
import time
from collections import deque

from support.fake_anthropic import Fail, LoopbackServer, Rejected, Say, count_text, require

FIELDS = {"model", "messages", "stream", "stream_options", "tools", "tool_choice", "response_format"}
FIELDS |= {"max_completion_tokens", "reasoning_effort"}
MESSAGE_FIELDS = {
    "system": {"role", "content"},
    "user": {"role", "content"},
    "assistant": {"role", "content", "tool_calls"},
    "tool": {"role", "content", "tool_call_id"},
}


def count(body):
    return count_text(json.dumps([body["messages"], body.get("tools")], ensure_ascii=False).replace('"', ""))


def check(body):
    require(set(body) <= FIELDS, f"unknown fields: {set(body) - FIELDS}")
    require(body.get("tools") != [] and ("tools" in body or "tool_choice" not in body), "tools are missing or empty")
    for tool in body.get("tools", []):
        require(tool["type"] == "function" and re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]), "bad tool")
        require(tool["function"]["parameters"]["type"] == "object", "bad parameters")
    open_calls, previous = set(), None
    for message in body["messages"]:
        role = message["role"]
        require(set(message) <= MESSAGE_FIELDS[role] and isinstance(message["content"], str), f"bad message: {message}")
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
    """Scripted like `FakeAnthropic`. Arguments that are text are sent as they are. Ids start again in every reply."""

    def __init__(self):
        self.script = deque()
        self.respond = lambda body: Say("OK.")
        self.requests, self.digest_requests, self.rejected = [], [], []

    def post(self, handler, body):
        try:
            require(handler.path == "/v1/chat/completions", "wrong path")
            check(body)
        except Rejected as error:
            self.rejected.append(str(error))
            reply = Fail(400, str(error))
        else:
            reply = self._reply(body)
        if isinstance(reply, Fail):
            payload = json.dumps({"error": {"message": reply.message, "type": "error"}}).encode()
            return self.send(handler, reply.status, payload, headers=[("retry-after", reply.retry_after)])
        time.sleep(reply.delay)
        events = [f"data: {event}\n\n" for event in _events(body, reply)]
        if reply.stall:
            return self.stall(handler, "".join(events[:2]) if reply.stall == "midway" else None)
        payload = "".join(events).encode()
        headers = [("x-request-id", f"req_{len(self.requests)}")]
        return self.send(handler, 200, payload, "text/event-stream", headers, short_by=100 * (reply.fault == "drop"))

    def _reply(self, body):
        if "decisions" in json.dumps(body.get("response_format")):
            self.digest_requests.append(body)
            lists = {kind: [] for kind in ("entities", "decisions", "tasks", "figures")}
            return Say(json.dumps({"summary": "A local digest.", **lists}))
        self.requests.append(body)
        return self.script.popleft() if self.script else self.respond(body)


def _events(body, say):
    def chunk(choices, **more):
        return json.dumps({"id": "c1", "object": "chat.completion.chunk", "model": "local", "choices": choices, **more})

    deltas = [{"role": "assistant", "content": None}, *({"content": half} for half in _halves(say.text))]
    calls = [] if body.get("tool_choice") == "none" else say.calls
    for i, (name, arguments) in enumerate(calls):
        deltas.append({"tool_calls": [{"index": i, "id": f"call.{i}", "type": "function", "function": {"name": name}}]})
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        deltas += [{"tool_calls": [{"index": i, "function": {"arguments": half}}]} for half in _halves(written)]
    if say.fault != "empty":
        yield from (chunk([{"index": 0, "delta": delta, "finish_reason": None}]) for delta in deltas)
    if say.fault == "error_event":
        yield json.dumps({"error": {"message": "Overloaded"}})
    if say.fault is None:
        yield chunk([{"index": 0, "delta": {}, "finish_reason": say.stop or ("tool_calls" if calls else "stop")}])
        if body.get("stream_options", {}).get("include_usage"):
            used = {"prompt_tokens": count(body), "completion_tokens": count_text(say.text)}
            yield chunk([], usage=used | {"total_tokens": sum(used.values())})
        yield "[DONE]"


def _halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
