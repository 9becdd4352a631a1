// Keeps a page up to date by fetching it again and changing only what differs,
// so that what the reader has opened, typed, focused or scrolled stays.
"use strict";

const main = document.querySelector("main");
const offline = document.getElementById("offline");
const skew = Date.now() - Number(main.dataset.now); // of this clock against the server's
let latest = 0; // only the newest fetch may change the page

// morph makes a node like fresh. Children are matched by id, and else in order.
function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const spare = Map.groupBy(node.childNodes, key);
  const children = [...fresh.childNodes].map((child) => {
    const old = spare.get(key(child))?.shift();
    if (old) morph(old, child);
    return old ?? child;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  children.forEach((child, i) => {
    if (node.childNodes[i] !== child) node.insertBefore(child, node.childNodes[i] ?? null);
  });
}

// key tells which old node a fresh one stands for. Text belongs to the element
// after it, so that no element has to move: that would take its focus and scroll.
function key(node) {
  if (node.nodeType === Node.ELEMENT_NODE) return `${node.nodeName}#${node.id}`;
  return "before " + (node.nextElementSibling ? key(node.nextElementSibling) : "the end");
}

// show fetches an address, and reports whether the page now shows it.
async function show(address) {
  const mine = ++latest;
  const response = await fetch(address, { headers: { "Poing-Live": main.dataset.live } });
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const text = await response.text();
  if (response.status === 204 || mine !== latest) return false;
  const page = new DOMParser().parseFromString(text, "text/html");
  morph(main, page.querySelector("main"));
  document.title = page.title;
  tick();
  return true;
}

function tick() {
  for (const clock of document.querySelectorAll("[data-since]")) {
    const seconds = Math.max(Math.floor((Date.now() - skew - Number(clock.dataset.since)) / 1000), 0);
    const [h, m, s] = [seconds / 3600, (seconds / 60) % 60, seconds % 60].map(Math.floor);
    const two = (n) => String(n).padStart(2, "0");
    const text = h ? `${h}:${two(m)}:${two(s)}` : `${m}:${two(s)}`;
    if (clock.firstChild.nodeValue !== text) clock.firstChild.nodeValue = text;
  }
}

let filtering = 0;

async function follow() {
  while (main.dataset.live) {
    await new Promise((resolve) => setTimeout(resolve, main.dataset.live === "list" ? 2000 : 700));
    if (document.hidden || filtering) continue;
    offline.hidden = await show(location.href).then(() => true, () => false);
  }
}

// filter shows another choice without leaving the page, so the keyboard stays where it is.
async function filter(address, shown) {
  filtering++;
  try {
    if (await show(address)) shown();
  } catch {
    location.assign(address);
  }
  filtering--;
}

const filters = document.querySelector(".filters");
if (filters) {
  const resetFilters = () => filters.reset(); // to what the server says that the page shows
  filters.addEventListener("change", () => filters.requestSubmit());
  filters.addEventListener("submit", (event) => {
    event.preventDefault();
    const address = new URL(filters.action);
    address.search = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
    filter(address, () => address.href === location.href || history.pushState(null, "", address));
  });
  addEventListener("popstate", () => filter(location.href, resetFilters));
  addEventListener("pageshow", resetFilters);
}
setInterval(tick, 250);
follow();
