// Building the page. Strings only ever become text nodes or attribute values, so no one's words can become markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

/** An element. An attribute that is a function listens to the event of its name; empty children are left out. */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Swaps in new children only if they differ, so that a refresh does not take the keyboard's focus away. */
export function update(parent, children) {
  const same =
    children.length === parent.children.length && children.every((c, i) => c.isEqualNode(parent.children[i]));
  if (!same) parent.replaceChildren(...children);
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));
