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

const keys = new WeakMap();
const FOCUSABLE = "button, input";

/** Keep a child for each item. Only those that change are rebuilt; focus stays, and so does selected text. */
export function fill(element, items, build) {
  const children = [...element.children];
  items.forEach((item, index) => {
    const key = JSON.stringify(item), old = children[index];
    if (keys.get(old) === key || (old && isSelected(old))) return;
    const child = build(item, index);
    keys.set(child, key);
    if (!old) return element.append(child);
    const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
    old.replaceWith(child);
    child.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  });
  for (const old of children.slice(items.length)) if (!isSelected(old)) old.remove();
}

function isSelected(element) {
  const selection = getSelection();
  return selection.type === "Range" && selection.containsNode(element, true);
}
