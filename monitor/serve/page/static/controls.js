// Applies a choice as it is made. The address holds every choice, so Back undoes the last.
"use strict";

const TYPING_MS = 150;
const NO_CHOICE = { range: "none" };
const filters = byId("filters");

document.body.classList.add("scripted");

function addressOf(form) {
  const fields = new FormData(form);
  if (fields.get("range") !== "custom") ["from", "to", "tz"].forEach((name) => fields.delete(name));
  const chosen = [...fields].filter(([name, value]) => value !== (NO_CHOICE[name] ?? ""));
  return `?${new URLSearchParams(chosen)}`;
}

function goTo(changes) {
  const query = new URLSearchParams(location.search);
  for (const name of ["range", "from", "to", "tz", "page"]) query.delete(name);
  location.search = new URLSearchParams([...query, ...new URLSearchParams(changes)]);
}

if (filters) {
  let typing, edited;
  const apply = (field) => {
    // A word is one step back, not one for each letter.
    const isSameWord = field.type === "search" && edited === field;
    history[isSameWord ? "replaceState" : "pushState"](null, "", addressOf(filters));
    edited = field;
    refresh();
    fill();
  };
  filters.addEventListener("input", ({ target }) => {
    // The two ends wait for Apply, as a half-typed date is no range.
    if (target.type === "datetime-local" || (target.id === "range" && target.value === "custom")) return;
    clearTimeout(typing);
    if (target.type === "search") typing = setTimeout(apply, TYPING_MS, target);
    else apply(target);
  });
  filters.addEventListener("submit", (event) => {
    event.preventDefault();
    location.search = addressOf(filters);
  });
  filters.addEventListener("focusout", () => (edited = null));

  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select") || !filters.search) return;
    event.preventDefault();
    filters.search.focus();
  });
  addEventListener("popstate", async () => {
    clearTimeout(typing);
    edited = null;
    filters.querySelector(":focus")?.blur();
    await refresh();
    filters.reset(); // to what the server has chosen for this address
    fill();
  });
}

const zone = byId("zone");
const ownZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zone) {
  zone.hidden = ownZone === "UTC" && zone.ariaPressed === "false";
  zone.addEventListener("click", () => {
    const wanted = zone.ariaPressed === "true" ? "" : encodeURIComponent(ownZone);
    document.cookie = `trustmon-zone=${wanted}; max-age=31536000; samesite=lax`;
    const query = new URLSearchParams(location.search);
    if (!["tz", "from", "to"].some((name) => query.has(name))) return location.reload();
    goTo(document.querySelector("[data-kept]")?.dataset.kept);
  });
}

// Dragging across a chart zooms in on that stretch.
document.addEventListener("pointerdown", (press) => {
  const chart = press.target.closest(".chart");
  if (!chart || press.button || press.pointerType === "touch") return;
  const box = chart.querySelector(".grid").getBoundingClientRect();
  const [from, to] = [chart.dataset.from, chart.dataset.to].map(Number);
  const mark = document.body.appendChild(document.createElement("div"));
  const drag = new AbortController();
  const stretch = ({ clientX }) =>
    [press.clientX, Math.min(Math.max(clientX, box.left), box.right)].sort((a, b) => a - b);
  const listen = (type, act) => addEventListener(type, act, { signal: drag.signal });
  mark.className = "stretch";
  listen("pointermove", (move) => {
    const [left, right] = stretch(move);
    const { top, height } = chart.getBoundingClientRect();
    mark.style.cssText = `left:${left}px; width:${right - left}px; top:${top}px; height:${height}px`;
  });
  listen("pointerup", (release) => {
    drag.abort();
    mark.remove();
    const [left, right] = stretch(release);
    const minute = (x) => (from + ((x - box.left) / box.width) * (to - from)) / 60;
    if (right - left < 5) return;
    goTo({ from: 60 * Math.floor(minute(left)), to: 60 * Math.ceil(minute(right)) });
  });
});
