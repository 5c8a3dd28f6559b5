// Shows the todos whose time has come, on every page and while it stays open. Their text is never parsed.

const banner = document.querySelector("#due");
const EVERY = 15_000; // milliseconds
const MOST = 3;

async function look() {
  const response = await fetch("/ui/todos/due").catch(() => null);
  if (!response?.ok) return;
  const texts = await response.json();
  const more = texts.length > MOST ? `, and ${texts.length - MOST} more` : "";
  const text = texts.length ? `Due: ${texts.slice(0, MOST).join(" · ")}${more}` : "";
  if (banner.firstElementChild.textContent !== text) banner.firstElementChild.textContent = text;
  banner.hidden = !text;
}

look();
setInterval(look, EVERY);
document.addEventListener("visibilitychange", () => document.hidden || look());
