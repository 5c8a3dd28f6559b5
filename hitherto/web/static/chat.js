// The chat: it shows a turn as it streams, then swaps in the server's own rendering of what was stored.
// Whatever comes from the model is set as text, and never parsed.

const composer = document.querySelector("#composer");
const live = document.querySelector("#live");
const { message, send, stop, files, attach, detach } = composer.elements;
const store = composer.elements.from_store.value; // the server refuses this page once it has another store
const GO_PRIVATE = /^[/／]private(?![a-z0-9/]|[_.-][a-z0-9])[\s:,.：，。]*/i;
const SETTLE = 400; // milliseconds in which a new approval takes no click, since nobody has read it yet
let offRecord = "private" in composer.dataset;
let running = null; // the conversation whose turn this page is showing
let answer = null;
let chosen = []; // the files for the next message

function add(tag, className, text) {
  const element = Object.assign(document.createElement(tag), { className, textContent: text });
  return live.appendChild(element);
}

function toEnd() {
  scrollTo(0, document.body.scrollHeight);
}

async function post(path, body) {
  const isFile = body instanceof File;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json", "hitherto-store": store };
  const response = await fetch(path, { method: "POST", headers, body: isFile ? body : JSON.stringify(body) });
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
    button.disabled = true;
    setTimeout(() => (button.disabled = false), SETTLE);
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
  tool_result: ({ call, is_error, denied }) => is_error && add("p", "meta", `${call.name} ${denied ? "denied" : "failed"}`),
  compaction: ({ folded }) => add("p", "meta", `Folded ${folded} older messages into a digest`),
  approval: askApproval,
  notice({ message, retracts }) {
    if (retracts) answer?.remove();
    add("p", "notice", message);
  },
  reply: ({ stop }) => stop === "stopped" && add("p", "notice", "Stopped."),
  error: ({ detail }) => fail(new Error(detail)),
};

async function load(address) {
  const response = await fetch(address, { headers: { "hitherto-store": store } });
  return [new DOMParser().parseFromString(await response.text(), "text/html"), response.url];
}

async function showStored() {
  const [page] = await load(location.href);
  const stored = page.querySelector("#log");
  if (stored) document.querySelector("#log").replaceWith(stored);
  return stored;
}

// In place, so that what is typed and attached goes off the record too, without passing through any storage.
async function goPrivate() {
  const [page, address] = await load("/ui/chat?private=1");
  const other = page.querySelector("#composer[data-private]");
  if (!other) throw new Error(`This is still on the record. ${page.querySelector("main p")?.textContent ?? ""}`);
  keepDraft("");
  offRecord = true;
  Object.assign(composer.dataset, other.dataset);
  Object.assign(message, { placeholder: other.elements.message.placeholder, spellcheck: false });
  for (const part of ["#opening", "#log"]) document.querySelector(part).replaceWith(page.querySelector(part));
  live.replaceChildren();
  history.replaceState(null, "", address);
  message.focus({ preventScroll: true });
}

// Nothing can be sent meanwhile, since it would go on the record.
async function switchToPrivate() {
  setRunning(composer.dataset.session);
  await goPrivate().catch(fail);
  setRunning(null);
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

function setChosen(list) {
  chosen = list;
  const line = document.querySelector("#chosen");
  line.firstElementChild.textContent = list.map((file) => file.name).join(", ");
  line.hidden = !list.length;
}

async function upload(file) {
  const limit = Number(files.dataset.limit);
  if (file.size > limit) throw new Error(`${file.name} cannot be attached. It is over the limit of ${limit / 1e6} MB.`);
  return (await (await post(`/uploads?${new URLSearchParams({ name: file.name })}`, file)).json()).id;
}

function setRunning(session) {
  running = session;
  [send.disabled, stop.hidden] = [Boolean(running), !running];
  live.setAttribute("aria-busy", Boolean(running));
}

// A turn goes to the conversation that the page names, whether or not Open was pressed.
async function openNamed(session) {
  if (session === composer.dataset.session) return;
  composer.dataset.session = session;
  history.replaceState(null, "", `?${new URLSearchParams({ session })}`);
  await showStored();
}

async function takeTurn(text) {
  setRunning(document.querySelector("#opener").elements.session.value.trim() || composer.dataset.session);
  live.replaceChildren();
  document.querySelector("#retry")?.remove();
  add("p", "message user text", text);
  toEnd();
  let taken = false;
  try {
    await openNamed(running);
    const sent = chosen;
    const ids = await Promise.all(sent.map(upload));
    const response = await post("/agent/stream", { message: text, files: ids, session: running, approvals: true, private: offRecord });
    taken = true;
    setChosen(chosen.filter((file) => !sent.includes(file)));
    for await (const [name, data] of events(response)) {
      const following = innerHeight + scrollY > document.body.scrollHeight - 120;
      show[name]?.(data);
      if (name !== "text") answer = null;
      if (following || name === "approval") toEnd();
    }
  } catch (error) {
    fail(error);
  }
  answer = null;
  const unsent = () => `${text}\n${message.value}`.trim();
  if (!taken) keepDraft(unsent()); // at once, since a reload may come before what is stored
  const stored = await showStored().catch(() => null);
  if (!taken) setDraft(stored?.querySelector("#retry")?.value === text ? message.value : unsent());
  const reason = stored?.querySelector("article:last-of-type .notice")?.textContent;
  const kept = stored || !taken ? live.querySelectorAll(".notice") : live.querySelectorAll(":scope > p");
  live.replaceChildren(...[...kept].filter((line) => line.textContent !== reason));
  setRunning(null);
  message.focus({ preventScroll: true });
  toEnd();
}

composer.onsubmit = async (event) => {
  event.preventDefault();
  const typed = message.value.trim();
  if (running || !typed) return;
  if (GO_PRIVATE.test(typed) && !offRecord) await switchToPrivate();
  if (GO_PRIVATE.test(typed) && !offRecord) return;
  setDraft("");
  const text = typed.replace(GO_PRIVATE, "");
  if (text) takeTurn(text);
};
document.querySelector("#go-private").onclick = (event) => {
  event.preventDefault();
  running ? fail(new Error("Stop this turn first, or wait for its end.")) : switchToPrivate();
};
attach.onclick = () => files.click();
detach.onclick = () => setChosen([]);
files.onchange = () => {
  setChosen([...chosen, ...files.files]);
  files.value = "";
  message.focus();
};
composer.ondragover = (event) => {
  if (event.dataTransfer.types.includes("Files")) event.preventDefault();
};
composer.ondrop = message.onpaste = (event) => {
  const given = event.dataTransfer ?? event.clipboardData;
  // Text that is copied from an office program comes with a picture of itself.
  if (!given.files.length || (event.clipboardData && given.types.includes("text/plain"))) return;
  event.preventDefault();
  setChosen([...chosen, ...given.files]);
};
message.oninput = () => setDraft(message.value);
document.addEventListener("click", ({ target }) => target.id === "retry" && !running && takeTurn(target.value));
message.onkeydown = (event) => {
  // An input method's Enter only chooses a character.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    composer.requestSubmit();
  }
};
stop.onclick = async () => {
  // Until the turn ends, since the first request can overtake the one that begins it.
  for (const session = running; running && running === session; await new Promise((done) => setTimeout(done, 100))) {
    const { stopped } = await (await post("/agent/stop", { session })).json();
    if (stopped) break;
  }
};
if (!offRecord) message.value ||= sessionStorage.getItem(draftKey()) ?? "";
// A reload stops the turn, and can overtake the storing of what was shown.
if (performance.getEntriesByType("navigation")[0].type === "reload") setTimeout(() => running || showStored(), 1000);
message.focus({ preventScroll: true });
toEnd();
