// Building the page. Text only ever goes in as text.

export const byId = (id) => document.getElementById(id);

export function html(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

export function svg(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  element.textContent = text;
  return set(element, attributes);
}

export function set(element, attributes) {
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  return element;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

const shown = new WeakMap();

/** Rebuild an element only when its data changes, so that focus and selected text survive. */
export function fill(element, items, build) {
  const key = JSON.stringify(items);
  if (shown.get(element) !== key) element.replaceChildren(...items.flatMap(build));
  shown.set(element, key);
}
