// Keeps a page up to date by fetching it again and swapping in the parts that
// changed, so that what the reader has opened, selected or scrolled stays.
"use strict";

const main = document.querySelector("main");
const offline = document.getElementById("offline");
const received = new WeakMap(); // each part's HTML as the server sent it

function remember(parent) {
  for (const part of parent.children) {
    if ("parts" in part.dataset) remember(part);
    else received.set(part, part.outerHTML);
  }
}

// merge makes parent's children those of fresh, matching them by id.
function merge(parent, fresh) {
  const old = new Map([...parent.children].map((part) => [part.id, part]));
  const parts = [...fresh.children].map((part) => {
    const before = old.get(part.id);
    if (before && "parts" in part.dataset) {
      merge(before, part);
      return before;
    }
    if (before && received.get(before) === received.get(part)) return before;
    for (const details of part.querySelectorAll("details")) {
      details.open = document.getElementById(details.id)?.open ?? false;
    }
    return part;
  });
  const kept = new Set(parts);
  for (const part of old.values()) if (!kept.has(part)) part.remove();
  parts.forEach((part, i) => {
    if (parent.children[i] !== part) parent.insertBefore(part, parent.children[i] ?? null);
  });
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "Poing-Live": main.dataset.live } });
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  if (response.status === 204) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("main");
  remember(fresh);
  merge(main, fresh);
  main.dataset.live = fresh.dataset.live;
  document.title = page.title;
}

async function follow() {
  remember(main);
  while (main.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, main.dataset.live === "list" ? 2000 : 700));
    if (document.hidden) continue;
    offline.hidden = await refresh().then(() => true, () => false);
  }
}

document.addEventListener("change", (event) => event.target.closest(".filters")?.requestSubmit());
follow();
