// The files for the next message, which are chosen, pasted or dropped.

import { fail } from "./live.js";
import { post, worded, words } from "./server.js";

const { files, attach, message } = document.querySelector("#composer").elements;
const list = document.querySelector("#chosen");
export let chosen = [];

function chip(file) {
  const item = document.createElement("li");
  const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet", textContent: "×" });
  remove.ariaLabel = `${words.remove} ${file.name}`;
  remove.onclick = () => drop([file]);
  item.append(Object.assign(document.createElement("span"), { className: "hint", textContent: file.name }), remove);
  return item;
}

function set(all) {
  chosen = all;
  list.replaceChildren(...all.map(chip));
  list.hidden = !all.length;
}

function choose(given) {
  const isSmall = (file) => file.size <= Number(files.dataset.limit);
  for (const file of given.filter((file) => !isSmall(file))) fail(new Error(worded("tooLarge", file.name)));
  const all = [...chosen, ...given.filter(isSmall)];
  if (all.length > files.dataset.most) fail(new Error(worded("tooMany", files.dataset.most)));
  set(all.slice(0, Number(files.dataset.most)));
  message.focus();
}

export function drop(gone) {
  set(chosen.filter((file) => !gone.includes(file)));
}

export async function upload(file) {
  return (await (await post(`/uploads?${new URLSearchParams({ name: file.name })}`, file)).json()).id;
}

attach.onclick = () => files.click();
files.onchange = () => {
  choose([...files.files]);
  files.value = "";
};
document.ondragover = (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = message.onpaste = (event) => {
  document.body.classList.remove("dropping");
  const given = event.dataTransfer ?? event.clipboardData;
  // Text that is copied from an office program comes with a picture of itself.
  if (!given.files.length || (event.clipboardData && given.types.includes("text/plain"))) return;
  event.preventDefault();
  choose([...given.files]);
};
