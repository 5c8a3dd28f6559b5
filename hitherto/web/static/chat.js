// The chat: it shows a turn as it streams, then swaps in the server's own rendering of what was stored.

import { chosen, drop, upload } from "./attachments.js";
import { add, fail, inPlace, live, show, toEnd } from "./live.js";
import { events, load, post, store, worded, words } from "./server.js";

const composer = document.querySelector("#composer");
const scroller = document.querySelector("#scroller");
const search = document.querySelector("#search");
const side = document.querySelector("#side");
const { message, send, stop } = composer.elements;
const GO_PRIVATE = /^[/／]private(?![a-z0-9/]|[_.-][a-z0-9])[\s:,.：，。]*/i;
const COMMAND = /^[/／]([a-z]+)(?:\s+(.*))?$/is;
const isTouch = matchMedia("(pointer: coarse)").matches; // its keyboard has no Shift+Enter, and covers the answer
let offRecord = "private" in composer.dataset;
let running = false;
let length = null; // how many messages are shown, once the user has asked for earlier ones

const copyOf = (template) => document.querySelector(template).content.firstElementChild.cloneNode(true);
const lastQuestion = () => [...document.querySelectorAll("#log .user")].at(-1);

function address() {
  const query = { session: composer.dataset.session, q: search.elements.q.value, private: offRecord };
  return `/ui/chat?${new URLSearchParams(length ? { ...query, show: length } : query)}`;
}

function swap(page, parts) {
  for (const part of parts) document.querySelector(part).replaceWith(page.querySelector(part));
  decorate();
}

async function fetchStored() {
  const [page] = await load(address()).catch(() => []);
  return page?.querySelector("#log") ? page : null;
}

async function showStored() {
  const page = await fetchStored();
  if (page && !running) inPlace(() => swap(page, ["#log", "#opening", "#chats"]));
}

function decorate() {
  for (const block of document.querySelectorAll("#log .prose pre:not(:has(button))")) {
    block.append(Object.assign(document.createElement("button"), { className: "quiet", textContent: words.copy }));
    block.lastChild.dataset.act = "copy";
  }
  // Another tab is answering, or a reload has stopped the turn and overtaken its end.
  if (document.querySelector("#log").dataset.ending === "running") setTimeout(showStored, 1000);
}

function setRunning(state) {
  running = state;
  [send.hidden, stop.hidden] = [state, !state];
  live.setAttribute("aria-busy", state);
}

// In place, so that what is typed and attached goes off the record too, without passing through any storage.
async function goPrivate() {
  const [page, place] = await load("/ui/chat?private=1");
  const other = page.querySelector("#composer[data-private]");
  if (!other) throw new Error(`${words.onRecord} ${page.querySelector("main p")?.textContent ?? ""}`);
  keepDraft("");
  offRecord = true;
  Object.assign(composer.dataset, other.dataset);
  Object.assign(message, { placeholder: other.elements.message.placeholder, spellcheck: false });
  swap(page, ["#log", "#opening", "#chats"]);
  live.replaceChildren();
  history.replaceState(null, "", place);
  side.togglePopover(false);
  message.focus({ preventScroll: true });
}

// Nothing can be sent meanwhile, since it would go on the record.
async function switchToPrivate() {
  running = true;
  await goPrivate().catch(fail);
  running = false;
}

function draftKey() {
  return `draft ${store} ${composer.dataset.session}`;
}

// The draft is kept for this tab alone, so that it outlives a reload and nothing else.
function keepDraft(text) {
  if (offRecord) return; // a browser may write that to the disk
  text && !GO_PRIVATE.test(text) ? sessionStorage.setItem(draftKey(), text) : sessionStorage.removeItem(draftKey());
}

function setDraft(text) {
  message.value = text;
  keepDraft(text);
}

function hideAfter(element) {
  while ((element = element?.nextElementSibling)) element.hidden = true;
}

// `how` says that it `replaces` a turn, or is a `retry` of the last.
async function takeTurn(text, how = {}) {
  const sent = how.retry ? [] : chosen;
  setRunning(true);
  live.replaceChildren();
  document.querySelectorAll(".welcome, .news, [data-act=retry]").forEach((each) => each.remove());
  if (!how.retry) add("div", "message user", "").append(add("p", "text", text || sent.map(({ name }) => name).join(", ")));
  toEnd();
  let taken = false;
  try {
    const files = await Promise.all(sent.map(upload));
    const where = { session: composer.dataset.session, private: offRecord };
    const response = await post("/agent/stream", { message: text, files, approvals: true, ...where, ...how });
    taken = true;
    drop(sent);
    for await (const [name, data] of events(response)) show(name, data);
  } catch (error) {
    fail(error);
  }
  show("end");
  const unsent = () => `${text}\n${message.value}`.trim();
  if (!taken) keepDraft(unsent()); // at once, since a reload may come before what is stored
  const before = lastQuestion()?.id;
  const page = await fetchStored();
  inPlace(() => {
    if (page) swap(page, ["#log", "#opening", "#chats"]);
    const reason = document.querySelector("#log article:last-of-type .notice")?.textContent;
    const kept = page || !taken ? live.querySelectorAll(".notice") : live.querySelectorAll(":scope > :not(.approval)");
    live.replaceChildren(...[...kept].filter((line) => line.textContent !== reason));
    setRunning(false);
  });
  const wasStored = lastQuestion()?.id !== before && lastQuestion()?.dataset.said === text;
  if (!taken) setDraft(wasStored ? message.value : unsent());
  if (!isTouch && !document.activeElement.closest("input, textarea")) message.focus({ preventScroll: true });
}

function retry() {
  hideAfter(lastQuestion());
  lastQuestion()?.querySelectorAll(".notice, .tag").forEach((each) => each.remove());
  takeTurn("", { retry: true });
}

function replace(article, text) {
  hideAfter(article);
  article.hidden = true;
  takeTurn(text, { replaces: article.id });
}

function edit(article) {
  if (!article || article.querySelector(".editor")) return;
  const form = article.appendChild(copyOf("#editor"));
  const box = form.querySelector("textarea");
  Object.assign(box, { value: article.dataset.said, spellcheck: !offRecord, onkeydown: onKey }).focus();
  form.onreset = () => {
    form.remove();
    message.focus();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!running && box.value.trim()) replace(article, box.value.trim());
  };
}

async function undo() {
  const undone = await (await post("/agent/undo", { session: composer.dataset.session })).json();
  await showStored();
  add("p", "notice", words.undone);
  setDraft(undone.message);
}

async function copy(button) {
  const text = button.closest("pre")?.firstChild.textContent ?? button.closest("article").dataset.said;
  await navigator.clipboard.writeText(text);
  button.textContent = words.copied;
  setTimeout(() => (button.textContent = words.copy), 1500);
}

async function showEarlier(button) {
  length = button.value;
  const below = scroller.scrollHeight - scroller.scrollTop;
  await showStored();
  scroller.scrollTop = scroller.scrollHeight - below;
}

function findChats(text = "") {
  if (!search.checkVisibility()) side.showPopover();
  search.elements.q.value = text;
  search.elements.q.focus();
  search.oninput();
}

const visit = (path, query = {}) => location.assign(`${path}?${new URLSearchParams(query)}`);
const commands = new Map(
  Object.entries({
    help: () => live.append(copyOf("#help")),
    new: () => visit("/ui/chat", { new: 1 }),
    retry,
    edit: (text) => (text && lastQuestion() ? replace(lastQuestion(), text) : edit(lastQuestion())),
    undo,
    sessions: findChats,
    todos: () => visit("/ui/todos"),
    review: () => visit("/ui/review"),
    about: (name) => visit("/ui/about", { name }),
    recall: (q) => visit("/ui/recall", { q }),
  }),
);

function onKey(event) {
  if (event.isComposing || event.keyCode === 229) return; // an input method's Enter only chooses a character
  if (event.key === "Enter" && !event.shiftKey && !isTouch) event.target.form.requestSubmit();
  else if (event.key === "Escape" && event.target !== message) event.target.form.reset();
  else if (event.key === "ArrowUp" && !event.target.value && !running) edit(lastQuestion());
  else return;
  event.preventDefault();
}

composer.onsubmit = async (event) => {
  event.preventDefault();
  const typed = message.value.trim();
  if (running || !(typed || chosen.length)) return;
  if (GO_PRIVATE.test(typed) && !offRecord) await switchToPrivate();
  if (GO_PRIVATE.test(typed) && !offRecord) return;
  const text = typed.replace(GO_PRIVATE, "");
  const [, name, rest] = text.match(COMMAND) ?? [];
  live.replaceChildren();
  if (name && !commands.has(name.toLowerCase())) return fail(new Error(worded("noCommand", `/${name}`)));
  setDraft("");
  if (name) Promise.resolve(commands.get(name.toLowerCase())(rest ?? "")).then(toEnd, fail);
  else if (text || !typed) takeTurn(text);
};
document.querySelector("#go-private").onclick = (event) => {
  event.preventDefault();
  running ? fail(new Error(words.busy)) : switchToPrivate();
};
scroller.onclick = ({ target }) => {
  const { act } = target.dataset;
  if (act === "copy") copy(target).catch(fail);
  else if (act && running) fail(new Error(words.busy));
  else if (act === "retry") retry();
  else if (act === "edit") edit(target.closest("article"));
  else if (act === "earlier") showEarlier(target);
};
search.onsubmit = (event) => {
  event.preventDefault();
  document.querySelector("#chats a")?.focus();
};
search.oninput = async () => {
  const asked = address();
  await new Promise((done) => setTimeout(done, 200));
  const page = asked === address() && (await fetchStored());
  if (page && asked === address()) swap(page, ["#chats"]);
};
message.oninput = () => keepDraft(message.value);
message.onkeydown = onKey;
document.onkeydown = (event) => {
  if (event.key === "Escape" && running && !event.isComposing && !event.defaultPrevented) stop.click();
  if (event.key === "k" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    findChats();
  }
};
stop.onclick = async () => {
  // Until the turn ends, since the first request can overtake the one that begins it.
  while (running) {
    const { stopped } = await (await post("/agent/stop", { session: composer.dataset.session })).json();
    if (stopped) break;
    await new Promise((done) => setTimeout(done, 100));
  }
};
if (!offRecord) message.value ||= sessionStorage.getItem(draftKey()) ?? "";
if (!isTouch) message.focus({ preventScroll: true });
decorate();
toEnd();
