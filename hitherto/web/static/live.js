// A turn as it streams. What comes from the model is set as text, until the server has made safe HTML of it.

import { post, worded, words } from "./server.js";

export const live = document.querySelector("#live");
const scroller = document.querySelector("#scroller");
const SETTLE = 400; // milliseconds in which a new approval takes no click, since nobody has read it yet
const REDRAW = 150; // milliseconds between two renderings of an answer's Markdown
let answer = null;
let passing = null; // a notice that holds only until the model goes on

export function add(tag, className, text) {
  return live.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

export function toEnd() {
  scroller.scrollTop = scroller.scrollHeight;
}

// The page follows a change only if the reader is at its end.
export function inPlace(change) {
  const top = scroller.scrollTop;
  const following = top + scroller.clientHeight > scroller.scrollHeight - 60;
  change();
  scroller.scrollTop = following ? scroller.scrollHeight : top;
}

export function fail(error) {
  add("p", "notice bad", error instanceof TypeError ? words.unreachable : error.message).setAttribute("role", "alert");
  toEnd();
}

async function draw(shown) {
  shown.drawing = true;
  for (let text; text !== shown.text && shown.element.isConnected; ) {
    text = shown.text;
    const html = await post("/ui/chat/prose", { text }).then((response) => response.text(), () => null);
    inPlace(() => (html === null ? (shown.element.textContent = text) : (shown.element.innerHTML = html)));
    await new Promise((done) => setTimeout(done, REDRAW));
  }
  shown.drawing = false;
}

function askApproval({ id, name, preview }) {
  const card = document.querySelector("#approval").content.firstElementChild.cloneNode(true);
  card.querySelector("code").textContent = name;
  card.querySelector("pre").textContent = preview;
  for (const button of card.querySelectorAll("button")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), SETTLE);
    button.onclick = () => {
      card.remove();
      document.querySelector("#composer textarea").focus();
      post(`/approvals/${id}`, { allow: button.value === "allow" }).catch(fail);
    };
  }
  live.appendChild(card).focus(); // the card and not a button, so that a stray Enter approves nothing
}

const views = {
  text({ text }) {
    answer ??= { element: add("div", "message assistant prose", text), text: "" };
    answer.text += text;
    if (!answer.drawing) draw(answer);
  },
  tool_call: ({ name }) => add("p", "meta", worded("calling", name)),
  compaction: () => add("p", "meta", words.folded),
  approval: askApproval,
  notice({ message, retracts }) {
    if (retracts) answer?.element.remove();
    const line = add("p", "notice", message);
    if (message.endsWith("Trying again.")) passing = line;
  },
  reply: ({ stop }) => stop === "stopped" && add("p", "notice", words.stopped),
  error: ({ detail }) => fail(new Error(detail)),
};

export function show(name, data) {
  inPlace(() => {
    passing?.remove();
    views[name]?.(data);
  });
  if (name !== "text") answer = null;
  if (name === "approval") toEnd();
}
