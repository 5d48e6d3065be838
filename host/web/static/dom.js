// Building and updating elements. Text only ever becomes text nodes: no string is parsed as HTML.

import { grouped } from "./lists.js";

const PROPERTIES = new Set(["value", "checked"]);
const settings = new WeakMap();

/** An element. `on…` settings are handlers, `style` is an object, and false or null leaves an attribute out. */
export function h(tag, given = {}, ...children) {
  const element = document.createElement(tag);
  element.append(...nodes(children));
  apply(element, given);
  return element;
}

/** Make `parent` hold `children`, reusing its elements, so that focus, scrolling and a press in progress survive. */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  const spare = grouped(parent.childNodes, identity);
  const kept = wanted.map((node) => {
    const old = spare.get(identity(node))?.shift();
    return old ? update(old, node) : node;
  });
  for (const unused of [...spare.values()].flat()) unused.remove();
  kept.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index] ?? null);
  });
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

function identity(node) {
  return `${node.nodeName} ${settings.get(node)?.key ?? node.getAttribute?.("class") ?? ""}`;
}

function update(old, node) {
  if (settings.has(old)) {
    patch(old, [...node.childNodes]);
    apply(old, settings.get(node));
  } else if (old.nodeType === Node.TEXT_NODE && old.data !== node.data) {
    old.data = node.data;
  }
  return old;
}

function apply(element, given) {
  const before = settings.get(element) ?? {};
  settings.set(element, given);
  for (const name of Object.keys({ ...before, ...given })) {
    const value = given[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name === "style") Object.assign(element.style, value);
    else if (PROPERTIES.has(name)) element[name] = value ?? "";
    else if (value === false || value == null) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : value);
  }
}
