// Keeps the page current by fetching it again and updating its [data-live] parts.
// The server renders everything, and every link and form works without any script.
"use strict";

const PERIOD_MS = 2000;
const SLOW_PERIOD_MS = 20000;
const PATIENCE_MS = 10000;

const byId = (id) => document.getElementById(id);

async function load(url, patience) {
  const reply = await fetch(url, { signal: AbortSignal.timeout(patience) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (page.body.dataset.view && reply.status <= 404) return page;
  const cause = page.querySelector("main .notice")?.textContent ?? `status ${reply.status}`;
  throw new Error(reply.status === 401 ? "Reload to log in again." : `(${cause})`);
}

function showFailure(error) {
  byId("offline").hidden = false;
  byId("failure").textContent = error.name === "Error" ? error.message : "";
  document.title = "Not current · trustmon";
  document.querySelector("h1[data-calm]")?.replaceChildren("The scores are not current");
}

async function refresh() {
  const url = location.href;
  const page = await load(url, PATIENCE_MS).catch((error) => error);
  if (url !== location.href) return;
  if (page instanceof Error) return showFailure(page);
  byId("offline").hidden = true;
  // The first call, or an eviction, turns this into a different view.
  if (page.body.dataset.view !== document.body.dataset.view) return location.reload();
  document.title = page.title;
  for (const part of document.querySelectorAll("[data-live]")) {
    // A link must not change between the press and the release.
    if (!part.querySelector("a:active, button:active")) morph(part, page.getElementById(part.id));
  }
}

// A part that takes seconds to compute has a page of its own, and is filled in from there.
async function fill() {
  const query = location.search;
  for (const part of document.querySelectorAll("[data-source]")) {
    const page = await load(part.dataset.source + query, 6 * PATIENCE_MS).catch(() => null);
    const fresh = page?.getElementById(part.id);
    if (fresh && query === location.search) morph(part, fresh);
  }
}

const isLive = () => !document.hidden && byId("paused").hidden;

// A server that answers slowly is asked less often, so that open pages leave it time to learn.
async function repeat(task, period) {
  for (;;) {
    const began = performance.now();
    if (isLive()) await task();
    const rest = Math.min(4 * (performance.now() - began), SLOW_PERIOD_MS);
    await new Promise((resume) => setTimeout(resume, Math.max(rest, period)));
  }
}

byId("pause").hidden = false;
byId("pause").addEventListener("click", ({ target }) => {
  byId("paused").hidden = !byId("paused").hidden;
  target.ariaPressed = String(!byId("paused").hidden);
});
document.addEventListener("visibilitychange", () => isLive() && refresh());

setTimeout(repeat, PERIOD_MS, refresh, PERIOD_MS);
repeat(fill, SLOW_PERIOD_MS);
