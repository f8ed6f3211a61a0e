// Adds and ends silences through the API. The browser holds only the read token, so a change
// carries the report token that the reader has typed, which is stored nowhere.
"use strict";

const field = byId; // from live.js

function say(text, tone) {
  field("outcome").textContent = text;
  field("outcome").className = `notice ${tone}`;
}

async function change(button, method, query, body, done) {
  const token = field("token");
  if (token && !token.reportValidity()) return;
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token.value}`;
  // With credentials, a wrong token would have the browser ask again for the page's own password.
  const credentials = token ? "omit" : "same-origin";
  button.disabled = true;
  try {
    const reply = await fetch(`v1/silences${query}`, { method, headers, credentials, body });
    const { error, warnings = [] } = await reply.json();
    if (!reply.ok) say(`Refused: ${error}.`, "critical");
    else if (warnings.length) say(`${done}, but ${warnings.join(", and ")}.`, "warning");
    else say(`${done}.`, "good");
  } catch {
    say("The monitor did not answer. Check the list before you try again.", "critical");
  }
  button.disabled = false;
  await refresh(); // from live.js
}

field("silence").hidden = false;
field("silence").addEventListener("submit", (event) => {
  event.preventDefault();
  const silence = {
    [field("scope").value]: field("name").value,
    start: field("start").value || null,
    duration: field("duration").value,
    comment: field("comment").value,
  };
  const button = event.target.querySelector("button");
  change(button, "POST", "", JSON.stringify(silence), "The silence is added");
});

field("results").addEventListener("click", ({ target }) => {
  const id = target.dataset.silence;
  if (id) change(target, "DELETE", `?${new URLSearchParams({ id })}`, null, "The silence is removed");
});
