// Building the page. Strings become text nodes; nothing here parses HTML.

const events = new Set();  // the names of the handlers in use, as "onclick"

function listen(element, name, handler) {
  events.add(name);
  element[name] = (event) => void handler(event);  // a result of false would cancel the event
}

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) listen(element, name, value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

const present = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

// The keyboard's focus passes to whatever has the same data-key in the new content.
function keepingFocus(element, change) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  change();
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

export const put = (element, ...children) => keepingFocus(element, () => element.replaceChildren(...present(children)));

// As `put`, for content that is made anew while people use it. Only what differs is replaced, so a click under way,
// selected text and a table's scrolling all survive. What stays takes the new content's handlers.
export const update = (element, ...children) =>
  keepingFocus(element, () => patch(element, put(document.createDocumentFragment(), children)));

function isAlike(old, fresh) {
  const bare = old.cloneNode();
  delete bare.dataset?.blocks;  // see fitting.js
  return bare.isEqualNode(fresh.cloneNode());
}

function patch(old, fresh) {
  const [had, has] = [[...old.childNodes], [...fresh.childNodes]];
  has.forEach((node, index) => {
    const before = had[index];
    if (!before) return old.append(node);
    if (!isAlike(before, node)) return before.replaceWith(node);
    if (node instanceof Element) events.forEach((name) => (before[name] = node[name]));
    patch(before, node);
  });
  for (const node of had.slice(has.length)) node.remove();
}

// The second half of a double click would land on the button that the first half brought there.
export function singleClicks(element) {
  element.addEventListener("click", (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
  return element;
}

// A list that scrolls to keep its current item in view. Returns it, and the function that fills it.
export function followingList(className) {
  const list = h("div", { class: className });
  const follow = () => {
    const current = list.querySelector("[aria-current]");
    const top = current?.offsetTop ?? 0;
    const inView = top >= list.scrollTop && top + (current?.offsetHeight ?? 0) <= list.scrollTop + list.clientHeight;
    if (!inView) list.scrollTop = top - list.clientHeight / 2;
  };
  new ResizeObserver(follow).observe(list);  // it has no size until it is on the page
  return [list, (items) => {
    update(list, items);
    follow();
  }];
}

export const h = (tag, properties, ...children) =>
  fill(document.createElement(tag), properties, children);

export const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const card = (title, ...body) =>
  h("section", { class: "card" }, title && h("h2", {}, title), body);

export const trail = (...steps) => h("nav", { class: "trail" }, steps.map(([text, href]) => h(href ? "a" : "b", { href }, text)));

export const note = (text) => h("p", { class: "note" }, text);

export const button = (label, onclick, properties) =>
  h("button", { type: "button", "data-key": typeof label === "string" && label, onclick, ...properties }, label);

export function choice(label, options, chosen, onchange) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: String(value) === String(chosen) }, text));
  const select = h("select", { "aria-label": label, onchange: () => onchange(select.value) }, items);
  return h("label", { class: "choice" }, h("span", {}, label), select);
}

// A `stacked` table becomes blocks on an upright phone even if it would fit. See fitting.js.
export function table(headings, rows, { stacked = false } = {}) {
  const heads = headings.map((text) => h("th", {}, text));
  const head = h("thead", {}, h("tr", {}, heads));
  const cell = (content, column) => {
    const element = content?.tagName === "TD" ? content : h("td", {}, content);
    element.dataset.label ??= heads[column].textContent;
    return element;
  };
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map(cell))));
  return h("div", { class: "scroll" }, h("table", { class: stacked && "stacked" }, head, body));
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export const randomId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

export function remembered(key, fallback) {
  return JSON.parse(sessionStorage.getItem(key)) ?? fallback;
}

export function remember(key, value) {
  sessionStorage.setItem(key, JSON.stringify(value));
}
