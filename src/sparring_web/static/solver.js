// A turn or a river, solved on the server, and its strategy at each step of the betting.

import { option, pushOptions, setOptions } from "./address.js";
import { Unreachable, ask, complain, guarded } from "./api.js";
import { SUITS, cardsInText, eachCard } from "./cards.js";
import { button, card, h, note, put, remember, remembered, singleClicks, table } from "./dom.js";
import { POLL_MILLISECONDS } from "./polling.js";
import { RANKS, actionColour, drawRange, handName, swatch } from "./range_grid.js";
import { brief, percent, signed, whole } from "./words.js";

const PROGRESS_MILLISECONDS = 200;
const PLAYERS = ["The first player", "The second player"];
const FIELDS = {
  board: ["Board", "Ks9h5d2c7s"], pot: ["Pot", 2000], stack: ["Stack", 19000], percent: ["Target, % of the pot", 0.1],
  first: ["First player's range", "any"], second: ["Second player's range", "any"],
  bets: ["Bets, in pots", "0.5,1"], raises: ["Raises, in pots", "1"],
};

const chips = (value) => (value == null ? "–" : signed(Number(value.toFixed(3)), brief));
const sum = (items, term) => items.reduce((total, item) => total + term(item), 0);

function byHand({ holes, weights, probabilities, values }) {
  const hands = new Map();
  holes.forEach((hole, index) => {
    const [high, low] = [hole[0], hole[2]].map((rank) => RANKS.indexOf(rank));
    const name = hole[1] === hole[3] ? handName(high, low) : handName(low, high);
    hands.set(name, [...(hands.get(name) ?? []), { hole, weight: weights[index], probs: probabilities[index], value: values[index] }]);
  });
  return hands;
}

// Holes that never come here count evenly, if no other does.
function mean(holes) {
  const total = sum(holes, ({ weight }) => weight);
  const share = ({ weight }) => (total ? weight / total : 1 / holes.length);
  return { weight: total / holes.length, probs: holes[0].probs.map((_, index) => sum(holes, (hole) => share(hole) * hole.probs[index])) };
}

function mixCard(name, holes, labels, colours) {
  const actions = labels.map((label, index) => [swatch(colours[index]), label.replace(/^(bet|raise to) /, "")]);
  const rows = holes.map(({ hole, weight, value, probs }) => [cardsInText(hole), percent(weight), chips(value), ...probs.map(percent)]);
  return card(null, table([name, "Here", "Worth", ...actions], rows),
    note("Point at a hand, or press it to hold it. A cell is filled as far as that hand comes here. Worth is in chips, beyond half the starting pot."));
}

function field(name, value) {
  const [label, usual] = FIELDS[name];
  // The server reads the numbers, since a browser's number field turns 6,5 into 65.
  const kind = typeof usual === "number" ? { inputmode: "decimal", required: true } : { spellcheck: "false" };
  const isWide = label.endsWith("range") || name === "board";
  return h("label", { class: isWide ? "choice wide" : "choice" }, h("span", {}, label), h("input", { name, value, ...kind }));
}

export async function solverView({ signal }) {
  // `typed` is what the form holds, and `solved` what it held when the solve `id` began.
  const usual = Object.fromEntries(Object.entries(FIELDS).map(([name, [, value]]) => [name, String(value)]));
  const kept = remembered("solver", { typed: usual, solved: null, id: null });
  const save = (changes) => remember("solver", Object.assign(kept, changes));
  const [grid, figures, step, detail] = [h("div", { class: "range result" }), ...[1, 2, 3].map(() => h("div", { class: "result" }))];
  const bar = h("progress", { "aria-label": "Solving" });
  const solving = h("div", { class: "row" }, bar, button("Stop", guarded(discard)));
  const changed = note("The spot has changed since it was solved. Press Solve.");
  let turn = 0;  // counts requests, so that an answer to an older one is dropped

  function clear() {
    drawRange(grid);
    [figures, step, detail].forEach((part) => put(part));
    solving.hidden = true;
  }

  function markOutdated() {
    const outdated = kept.id !== null && JSON.stringify(kept.typed) !== JSON.stringify(kept.solved);
    changed.hidden = !outdated;
    for (const part of [grid, figures, step, detail]) part.inert = outdated;
  }

  function forget() {
    turn += 1;
    save({ id: null });
    setOptions({ line: null });
    clear();
    markOutdated();
  }

  async function discard() {
    const { id } = kept;
    forget();
    if (id) await ask("solver/stop", { id });
  }

  // `record` puts the line in the address, once the server has taken it.
  async function open(moves, record = setOptions) {
    const mine = ++turn;
    const isCurrent = () => mine === turn && !signal.aborted;
    const again = (milliseconds) => setTimeout(() => {
      if (isCurrent()) open(moves, record);
    }, milliseconds);
    try {
      const found = await ask("solver/show", { id: kept.id, moves });
      if (!isCurrent()) return;
      solving.hidden = found.progress == null;
      if (found.progress != null) {
        bar.value = found.progress;
        again(PROGRESS_MILLISECONDS);
        return;
      }
      record({ line: found.line.map(({ move }) => move).join(" ") });
      draw(found);
    } catch (error) {
      if (!isCurrent()) return;
      complain(error);
      if (error instanceof Unreachable) again(POLL_MILLISECONDS);
      else forget();
    }
  }

  function draw(found) {
    const moves = found.line.map(({ move }) => move);
    const go = (line) => () => open(line, pushOptions);
    const add = (move) => go([...moves, move]);
    clear();
    put(figures, h("p", { class: "total" }, `${PLAYERS[0]} wins ${chips(found.value)} chips, beyond half the pot`),
      note(`A best response would take ${brief(found.exploitability)} chips more, after ${whole(found.iterations)} iterations.`));
    const steps = ["Start", ...found.line.map(({ move, label }) => label || cardsInText(move))].map((label, count) =>
      button(label, go(moves.slice(0, count)), { class: "quiet", "data-key": `line ${count}`, disabled: count === moves.length }));
    const place = [
      h("p", { class: "community" }, eachCard(found.board).map((name) => [cardsInText(name), " "])),
      moves.length > 0 && h("div", { class: "row" }, steps),
    ];
    if (found.awaits === "nothing") put(step, card("The betting is over", place));
    else if (found.awaits === "card") put(step, card("Deal the river", place, deck(found.rivers, add)));
    else drawDecision(found, place, add);
  }

  function drawDecision({ strategy, labels, all_in: allIn }, place, add) {
    const hands = byHand(strategy);
    const colours = strategy.actions.map((action) => actionColour(strategy.actions, allIn, action));
    const overall = mean([...hands.values()].flat()).probs;
    const choices = strategy.actions.map((move, index) =>
      button([swatch(colours[index]), `${labels[index]} · ${percent(overall[index])}`], add(move), { "data-key": move }));
    put(step, card(`${PLAYERS[strategy.player]} acts, with ${strategy.pot.toLocaleString("en")} in the pot`, place, h("div", { class: "row" }, choices)));
    const cells = new Map([...hands].map(([name, holes]) => [name, mean(holes)]));
    drawRange(grid, cells, colours, (name) => put(detail, mixCard(name, hands.get(name), labels, colours)));
  }

  const deck = (rivers, add) => h("div", { class: "deck" }, Object.keys(SUITS).map((suit) => RANKS.map((rank) =>
    button(cardsInText(rank + suit), add(rank + suit), { disabled: !rivers.includes(rank + suit) }))));

  function oninput() {
    save({ typed: Object.fromEntries(new FormData(form)) });
    markOutdated();
  }

  const onsubmit = guarded(async (event) => {
    event.preventDefault();
    oninput();
    await discard();
    const [mine, solved] = [++turn, kept.typed];
    const { first, second, ...others } = solved;
    const spot = { ...others, ranges: [first, second] };
    const { id } = await ask("solver/start", spot);
    if (mine !== turn) return;
    save({ id, solved });
    markOutdated();
    open([]);
  });
  const form = h("form", { class: "spot", oninput, onsubmit },
    Object.keys(FIELDS).map((name) => field(name, kept.typed[name])), h("button", { class: "primary" }, "Solve"));
  clear();
  markOutdated();
  if (kept.id) await open(option("line").split(" ").filter(Boolean));
  const side = h("div", { class: "stack" }, step, detail, card("A turn or a river", solving, figures, form, changed));
  return singleClicks(h("div", { class: "beside solver" }, grid, side));
}
