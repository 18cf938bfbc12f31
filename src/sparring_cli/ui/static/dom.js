// Building the page. Strings become text nodes; nothing here parses HTML.

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return put(element, children);
}

export function put(element, ...children) {
  const present = children.flat(Infinity).filter((child) => child != null && child !== false);
  element.replaceChildren(...present);
  return element;
}

export const h = (tag, properties, ...children) =>
  fill(document.createElement(tag), properties, children);

export const svg = (tag, properties, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

export const link = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");

export const card = (title, ...body) =>
  h("section", { class: "card" }, title && h("h2", {}, title), body);

export const note = (text) => h("p", { class: "note" }, text);

export const button = (label, onclick, properties) =>
  h("button", { type: "button", onclick, ...properties }, label);

export function choice(label, options, chosen, onchange) {
  const items = options.map(([value, text]) =>
    h("option", { value, selected: String(value) === String(chosen) }, text));
  const select = h("select", { "aria-label": label, onchange: () => onchange(select.value) }, items);
  return h("label", { class: "choice" }, h("span", {}, label), select);
}

export function table(headings, rows) {
  const head = h("thead", {}, h("tr", {}, headings.map((text) => h("th", {}, text))));
  const cell = (content) => (content?.tagName === "TD" ? content : h("td", {}, content));
  const body = h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map(cell))));
  return h("div", { class: "scroll" }, h("table", {}, head, body));
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

export function remembered(key, fallback) {
  return JSON.parse(sessionStorage.getItem(key)) ?? fallback;
}

export function remember(key, value) {
  sessionStorage.setItem(key, JSON.stringify(value));
}
