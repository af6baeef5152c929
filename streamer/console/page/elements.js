// Strings always become text nodes, so message content cannot inject markup.
const isNode = (child) => child != null && child !== false && child !== "";
const flattenChildren = (children) => children.flat(Infinity).filter(isNode);

// `selector` is a tag with optional classes, such as "p.muted".
export function createElement(selector, { dataset, ...properties } = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  Object.assign(node.dataset, dataset);
  node.append(...flattenChildren(children));
  return node;
}

export function createSvgElement(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...flattenChildren(children));
  return node;
}

// Keeps the keyboard focus on the element that has the same `data-key`.
export function setChildren(node, ...children) {
  const focusedKey = node.contains(document.activeElement) && document.activeElement.dataset.key;
  node.replaceChildren(...flattenChildren(children));
  if (focusedKey) node.querySelector(`[data-key="${CSS.escape(focusedKey)}"]`)?.focus({ preventScroll: true });
}

// The button is disabled until `onClick` settles, so that a double click sends one request.
export function createButton(label, onClick, className = "") {
  const button = createElement("button", { type: "button", className }, label);
  button.onclick = async () => {
    const result = onClick();
    if (!(result instanceof Promise)) return;
    button.disabled = true;
    await result.finally(() => (button.disabled = false));
  };
  return button;
}

export function createSelect(options, value, properties = {}) {
  return createElement(
    "select",
    properties,
    options.map(([optionValue, label]) => new Option(label, optionValue, false, optionValue === value)),
  );
}

export const getElement = (id) => document.getElementById(id);
export const createLabel = (label, control) => createElement("label", {}, createElement("span", {}, label), control);
export const createBadge = (label, kind = "") => createElement("span", { className: `badge ${kind}` }, label);
export const createNote = (...children) => createElement("p.muted", {}, children);
export const createRow = (...children) => createElement("div.row", {}, children);

export function downloadFile(fileName, content) {
  const link = createElement("a", { download: fileName, href: URL.createObjectURL(new Blob([content])) });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
