// A view's place, which Back and a reload return to: its options are in the address, as in
// #/sweep/out?filter=math, and its scrolling is in the history's entry.

const REST_MILLISECONDS = 350;  // between writes, since browsers refuse a flood of them

let path = "";
let options = new URLSearchParams();
let written = null;  // the address as this file last saw it
let awaitedScroll = null;  // until the view is on the page
let resting = null;
let overdue = false;

const given = (values) => Object.entries(values).filter(([, value]) => value != null && value !== "");
const joined = (start, query) => (String(query) ? `${start}?${query}` : start);

export const link = (...parts) => "#/" + parts.map(encodeURIComponent).join("/");
export const withOptions = (address, values) => joined(address, new URLSearchParams(given(values)));

// Reads the address of a view that is about to be built, and returns the parts of its path.
export function arrive() {
  const [start, ...query] = location.hash.split("?");
  path = start;
  options = new URLSearchParams(query.join("?"));
  written = location.hash;
  awaitedScroll = history.state?.scroll ?? 0;
  return path.slice(2).split("/").map(decodeURIComponent);
}

export function restoreScroll() {
  scrollTo(0, awaitedScroll);
  awaitedScroll = null;
}

export const option = (name) => options.get(name) ?? "";

// Null if it is absent, or is not a count.
export const countOption = (name) => (/^\d{1,9}$/.test(option(name)) ? Number(option(name)) : null);

// Null or "" removes one.
export function setOptions(values) {
  change(values);
  writeSoon();
}

// As a step that Back undoes.
export function pushOptions(values) {
  write();
  change(values);
  history.pushState({ scroll: scrollY }, "", address());
  written = location.hash;
}

function change(values) {
  for (const name of Object.keys(values)) options.delete(name);
  for (const [name, value] of given(values)) options.set(name, value);
}

const address = () => joined(path || "#/", options);

function write() {
  overdue = false;
  if (location.hash !== written) return;  // another view is on its way
  history.replaceState({ scroll: awaitedScroll ?? scrollY }, "", address());
  written = location.hash;
}

function writeSoon() {
  overdue = true;
  if (resting) return;
  write();
  resting = setTimeout(() => {
    resting = null;
    if (overdue) writeSoon();
  }, REST_MILLISECONDS);
}

history.scrollRestoration = "manual";
addEventListener("scroll", writeSoon);
addEventListener("click", (event) => {
  if (event.target.closest("a[href^='#']")) write();
}, { capture: true });
