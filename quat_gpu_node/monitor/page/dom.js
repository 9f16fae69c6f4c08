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

/** By element: the name of its item, and the item as JSON. */
const made = new WeakMap();
const FOCUSABLE = "button, input";

/**
 * Keep a child for each item, and return them. `nameOf` says which item is which, wherever it has moved to.
 * Only those that change are rebuilt; focus stays with its item, and so does selected text.
 */
export function fill(element, items, build, nameOf = (_, index) => index) {
  const olds = new Map([...element.children].map((child) => [made.get(child).name, child]));
  let focused = element.contains(document.activeElement) && document.activeElement;
  const children = items.map((item, index) => {
    const name = nameOf(item, index), json = JSON.stringify(item), old = olds.get(name);
    olds.delete(name);
    if (old && (made.get(old).json === json || isSelected(old))) return old;
    const child = build(item, index);
    made.set(child, { name, json });
    if (focused && old?.contains(focused)) focused = child.querySelectorAll(FOCUSABLE)[[...old.querySelectorAll(FOCUSABLE)].indexOf(focused)];
    return child;
  });
  const kept = new Set(children);
  for (const old of [...element.children]) if (!kept.has(old) && !isSelected(old)) old.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else element.insertBefore(child, next);
  }
  if (focused && focused !== document.activeElement) focused.focus({ preventScroll: true });
  return children;
}

function isSelected(element) {
  const selection = getSelection();
  return selection.type === "Range" && selection.containsNode(element, true);
}
