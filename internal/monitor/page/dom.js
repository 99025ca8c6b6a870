// Makes elements and brings the page up to date. Strings only ever become text nodes.

export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const badge = (tone, text) => el("span", `badge ${tone}`, text);

// A row of a list: a head, a note at its right, and lines below.
export const row = (head, aside, ...lines) => el("li", "", el("div", "head", ...head, el("span", "aside", aside)), ...lines);

// A node with a key is the same node on the next refresh, wherever it has moved.
export function keyed(key, node) {
  node.dataset.key = key;
  return node;
}

const keyOf = (node) => node.dataset?.key;

// Remedies put commands in backticks.
export const prose = (text) => text.split("`").map((part, i) => (i % 2 ? el("code", "command", part) : part));

// patch changes only what differs, so that a selection survives while the text around it stays true.
export function patch(parent, children) {
  const wanted = new Set(children.map(keyOf));
  const byKey = new Map();
  for (const child of [...parent.children].filter(keyOf)) {
    if (wanted.has(keyOf(child))) byKey.set(keyOf(child), child);
    else child.remove();
  }
  children.forEach((child, i) => {
    const next = typeof child === "string" ? new Text(child) : child;
    const here = parent.childNodes[i] ?? null;
    const same = keyOf(next) ? byKey.get(keyOf(next)) : here?.nodeName === next.nodeName && !keyOf(here) && here;
    if (same !== here) parent.insertBefore(same || next, here);
    if (same) update(same, next);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function update(node, next) {
  if (node.isEqualNode(next)) return;
  if (node instanceof Text) {
    node.data = next.data;
    return;
  }
  for (const { name } of [...node.attributes]) if (!next.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of next.attributes) node.setAttribute(name, value);
  patch(node, [...next.childNodes]);
}
