// The fields of a spot that is to be solved.

import { h } from "./dom.js";

// Each one's label, usual text and example.
const FIELDS = {
  board: ["Board", "Ks9h5d2c7s"], pot: ["Pot", "2000"], stack: ["Stack", "19000"], percent: ["Target, % of the pot", "0.1"],
  first: ["First player's range", "any"], second: ["Second player's range", "any"],
  bets: ["Bets, in pots", "0.5,1", "0.75; flop=0.33; second river=0.75,e; donk=none"], raises: ["Raises, in pots", "1", "2.5x"],
  allin: ["No all-in over, in pots", "", "always all-in"], rake: ["Rake and its cap", "", "none, or 5%,60"],
  locks: ["Locks, one on each line", "", "check,r1000=call:QQ+,AK; fold"],
};
const NUMBERS = ["pot", "stack", "percent"];
const AREAS = ["first", "second", "locks"];  // a one-line field would join the lines of a pasted range
const WIDE = ["board", "bets", ...AREAS];

export const USUAL = Object.fromEntries(Object.entries(FIELDS).map(([name, [, usual]]) => [name, usual]));

function field(name) {
  const [label, , placeholder] = FIELDS[name];
  // The server reads the numbers, since a browser's number field turns 6,5 into 65.
  const kind = NUMBERS.includes(name) ? { inputmode: "decimal", required: true } : { spellcheck: "false", placeholder };
  const input = h(AREAS.includes(name) ? "textarea" : "input", { name, ...kind });
  return h("label", { class: WIDE.includes(name) ? "choice wide" : "choice" }, h("span", {}, label), input);
}

export const spotForm = (handlers) =>
  h("form", { class: "spot", ...handlers }, Object.keys(FIELDS).map(field), h("button", { class: "primary" }, "Solve"));

export function fillForm(form, typed) {
  for (const name of Object.keys(FIELDS)) form.elements[name].value = typed[name] ?? USUAL[name];
}

export const readForm = (form) => Object.fromEntries(Object.keys(FIELDS).map((name) => [name, form.elements[name].value]));
