// The chat: it shows a turn as it streams, then swaps in the server's own rendering of what was stored.
// Whatever comes from the model is set as text, and never parsed.

const composer = document.querySelector("#composer");
const live = document.querySelector("#live");
const { message, send, stop } = composer.elements;
let running = null;
let answer = null;

function add(tag, className, text) {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  return live.appendChild(element);
}

function toEnd() {
  scrollTo(0, document.body.scrollHeight);
}

async function post(path, body, signal) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.status === 401) throw new Error("You are signed out. Open the link that hitherto serve printed.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const blocks = (unread + piece.value).split("\n\n");
    unread = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/^event: (\w+)\ndata: (.*)$/s);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}

function askApproval({ id, name, preview }) {
  const card = document.querySelector("#approval").content.firstElementChild.cloneNode(true);
  card.querySelector("code").textContent = name;
  card.querySelector("pre").textContent = preview;
  for (const button of card.querySelectorAll("button")) {
    button.onclick = () => {
      card.remove();
      message.focus();
      post(`/approvals/${id}`, { allow: button.value === "allow" }).catch(fail);
    };
  }
  live.appendChild(card).focus(); // the card and not a button, so that a stray Enter approves nothing
}

function fail(error) {
  const text = error instanceof TypeError ? "The server cannot be reached. Is hitherto serve running?" : error.message;
  add("p", "notice bad", text).setAttribute("role", "alert");
}

const show = {
  text({ text }) {
    answer ??= add("p", "message text", "");
    answer.append(text);
  },
  recalled: ({ hits }) => add("p", "meta", `Recalled ${hits.length} ${hits.length === 1 ? "memory" : "memories"}`),
  tool_call: ({ name }) => add("p", "meta", `Calling ${name}`),
  tool_result: ({ call, is_error }) => is_error && add("p", "meta", `${call.name} failed`),
  compaction: ({ folded }) => add("p", "meta", `Folded ${folded} older messages into a digest`),
  approval: askApproval,
  notice({ message, retracts }) {
    if (retracts) answer?.remove();
    add("p", "notice", message);
  },
  error: ({ detail }) => fail(new Error(detail)),
};

// Returns whether the conversation has grown.
async function showStored() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  const [shown, stored] = [document, page].map((each) => each.querySelector("#log"));
  if (!stored) return false;
  const grown = shown.lastElementChild?.id !== stored.lastElementChild?.id;
  shown.replaceWith(stored);
  return grown;
}

function setRunning(controller) {
  running = controller;
  [send.hidden, stop.hidden] = [Boolean(running), !running];
  live.setAttribute("aria-busy", Boolean(running));
}

async function takeTurn(text) {
  setRunning(new AbortController());
  live.replaceChildren();
  add("p", "message user text", text);
  toEnd();
  try {
    const question = { message: text, session: composer.dataset.session, approvals: true };
    for await (const [name, data] of events(await post("/agent/stream", question, running.signal))) {
      const following = innerHeight + scrollY > document.body.scrollHeight - 120;
      show[name]?.(data);
      if (name !== "text") answer = null;
      if (following || name === "approval") toEnd();
    }
  } catch (error) {
    error.name === "AbortError" ? add("p", "notice", "Stopped.") : fail(error);
  }
  answer = null;
  if (!(await showStored().catch(() => false))) message.value ||= text; // it was not stored, so it is not lost
  live.replaceChildren(...live.querySelectorAll(".notice"));
  setRunning(null);
  message.focus({ preventScroll: true });
  toEnd();
}

composer.onsubmit = (event) => {
  event.preventDefault();
  const text = message.value.trim();
  if (running || !text) return;
  message.value = "";
  takeTurn(text);
};
message.onkeydown = (event) => {
  // An input method's Enter only chooses a character.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
};
stop.onclick = () => running?.abort();
message.focus({ preventScroll: true });
toEnd();
