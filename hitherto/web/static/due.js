// The banners of every page: what is due, and why reminders have stopped. A todo's text is never parsed.

const banners = document.querySelector("#banners");
const due = banners.querySelector("#due");
const EVERY = 15_000; // milliseconds
const MOST = 3;
let shown = [];

const dismissed = () => JSON.parse(sessionStorage.getItem("dismissed") ?? "[]");

async function look() {
  const response = await fetch("/ui/todos/due").catch(() => null);
  banners.querySelector("#unreachable").hidden = Boolean(response);
  banners.querySelector("#signed-out").hidden = response?.status !== 401;
  if (!response?.ok) return;
  shown = (await response.json()).filter(({ key }) => !dismissed().includes(key));
  const texts = shown.slice(0, MOST).map(({ text }) => text);
  const line = `${banners.dataset.due} ${texts.join(" · ")}${shown.length > MOST ? ` · +${shown.length - MOST}` : ""}`;
  if (due.firstElementChild.textContent !== line) due.firstElementChild.textContent = line;
  due.hidden = !shown.length;
}

async function shareClock() {
  if (Number(banners.dataset.offset) === -new Date().getTimezoneOffset()) return;
  const body = JSON.stringify({ zone: Intl.DateTimeFormat().resolvedOptions().timeZone });
  const response = await fetch("/ui/todos/clock", { method: "POST", headers: { "content-type": "application/json" }, body });
  banners.querySelector("#other-clock").hidden = response.ok;
}

due.lastElementChild.onclick = () => {
  sessionStorage.setItem("dismissed", JSON.stringify([...dismissed(), ...shown.map(({ key }) => key)]));
  due.hidden = true;
};
shareClock().then(look, look);
setInterval(look, EVERY);
document.addEventListener("visibilitychange", () => document.hidden || look());
