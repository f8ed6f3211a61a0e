// Brings a part of the page up to date in place. What has not changed is left as it is, so that a
// selection, the keyboard's place and whatever was chosen in a form all outlast a refresh.
"use strict";

function morph(old, fresh) {
  const twins = Map.groupBy([...old.childNodes], keyOf);
  const wanted = [...fresh.childNodes].map((child) => {
    const twin = twins.get(keyOf(child))?.shift();
    if (twin && !twin.isEqualNode(child)) update(twin, child);
    return twin ?? child;
  });
  for (const node of [...twins.values()].flat()) node.remove();
  arrange(old, wanted);
}

function keyOf(node) {
  const name = node.dataset?.key ?? (node.id || node.getAttribute?.("href"));
  return `${node.nodeName} ${node.nodeName === "OPTION" ? node.value : name}`;
}

function update(old, fresh) {
  if (!old.attributes) return void (old.data = fresh.data);
  // A menu may be open, and a field half typed.
  if (old.matches("input:focus, select:focus")) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const chosen = old.value;
  morph(old, fresh);
  if (old.nodeName === "SELECT") old.value = chosen;
}

// A node that is moved loses its focus and its selection, so the others move around that one.
function arrange(parent, nodes) {
  if (nodes.every((node, place) => parent.childNodes[place] === node)) return;
  const held = [document.activeElement, getSelection().anchorNode];
  const place = nodes.findIndex((node) => held.some((each) => node.contains(each)));
  if (place < 0) return parent.replaceChildren(...nodes);
  nodes[place].before(...nodes.slice(0, place));
  nodes[place].after(...nodes.slice(place + 1));
}
