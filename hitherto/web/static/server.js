// The chat's requests to the server, and its own words in the page's language.

export const store = document.querySelector("#composer").elements.from_store.value; // the server refuses this page once it has another
export const words = JSON.parse(document.querySelector("#words").dataset.all);

export function worded(name, value) {
  return words[name].replace("{}", () => value);
}

export async function post(path, body) {
  const isFile = body instanceof File;
  const headers = { "content-type": isFile ? "application/octet-stream" : "application/json", "hitherto-store": store };
  const response = await fetch(path, { method: "POST", headers, body: isFile ? body : JSON.stringify(body) });
  if (response.status === 401) throw new Error(words.signedOut);
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

export async function load(address) {
  const response = await fetch(address, { headers: { "hitherto-store": store } });
  return [new DOMParser().parseFromString(await response.text(), "text/html"), response.url];
}

export async function* events(response) {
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
