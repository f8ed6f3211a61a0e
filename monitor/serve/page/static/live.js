// Keeps the page current by fetching it again and swapping its [data-live] parts.
// The server renders everything, and every link and form works without this script.
"use strict";

const PERIOD_MS = 2000;
const SLOW_PERIOD_MS = 20000;
const PATIENCE_MS = 10000;

const pause = document.getElementById("pause");
const offline = document.getElementById("offline");
const filters = document.getElementById("filters");

async function load(url, patience) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(patience) });
  if (!reply.headers.get("Content-Type").startsWith("text/html") || reply.status > 404) {
    throw new Error(reply.statusText);
  }
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

// Replace a part's content, but not under a click or a selection, and keep the keyboard's place.
function swap(part, fresh) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && part.contains(selection.anchorNode);
  if (!fresh || selected || part.matches(":active") || part.innerHTML === fresh.innerHTML) return;
  const focused = document.activeElement;
  const twins = () => [...part.querySelectorAll("a")].filter((link) => link.href === focused.href);
  const place = twins().indexOf(focused);
  part.replaceChildren(...fresh.childNodes);
  if (place >= 0) (twins()[place] ?? twins()[0])?.focus({ preventScroll: true });
}

async function refresh() {
  const url = location.href;
  const page = await load(url, PATIENCE_MS).catch(() => null);
  if (url !== location.href) return;
  offline.hidden = page !== null;
  if (!page) return;
  // The first call, or an eviction, turns this into a different view.
  if (page.body.dataset.view !== document.body.dataset.view) return location.reload();
  document.title = page.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    swap(part, page.getElementById(part.id));
  }
  for (const list of document.querySelectorAll("select:not(:focus)")) {
    const fresh = page.getElementById(list.id);
    if (fresh && fresh.length !== list.length) list.replaceChildren(...fresh.childNodes);
  }
}

// A part that takes seconds to compute has a page of its own, and is filled in from there.
async function fill(part) {
  const page = await load(part.dataset.source, 6 * PATIENCE_MS).catch(() => null);
  swap(part, page?.getElementById(part.id));
}

// A server that answers slowly is asked less often, so that open pages leave it time to learn.
async function repeat(task, period) {
  for (;;) {
    const began = performance.now();
    if (!document.hidden && pause.ariaPressed !== "true") await task();
    const rest = Math.min(4 * (performance.now() - began), SLOW_PERIOD_MS);
    await new Promise((resume) => setTimeout(resume, Math.max(rest, period)));
  }
}

pause.hidden = false;
pause.addEventListener("click", () => {
  pause.ariaPressed = String(pause.ariaPressed !== "true");
});

if (filters) {
  let typing;
  filters.querySelector("button").hidden = true;
  const apply = () => {
    const chosen = [...new FormData(filters)].filter(([, value]) => value);
    history.replaceState(null, "", `?${new URLSearchParams(chosen)}`);
    refresh();
  };
  filters.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(apply, 150);
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    filters.elements.search.focus();
  });
}

setTimeout(repeat, PERIOD_MS, refresh, PERIOD_MS);
for (const part of document.querySelectorAll("[data-source]")) {
  repeat(() => fill(part), SLOW_PERIOD_MS);
}
