// One decision of a solved spot: the whole range, its grid, and one hand by suit.

import { option, setOptions } from "./address.js";
import { cardsInText } from "./cards.js";
import { button, card, choice, h, note, put, table } from "./dom.js";
import { actionColour, drawRange, swatch } from "./range_grid.js";
import { brief, percent, signed } from "./words.js";

export const PLAYERS = ["The first player", "The second player"];

export const chips = (value) => (value == null ? "–" : signed(Number(value.toFixed(3)), brief));
const share = (value) => (value == null ? "–" : percent(value));

// What a cell of the grid can say under its hand's name.
const cellFigures = (labels) => new Map([
  ["", ["the strategy alone", () => null]],
  ["equity", ["equity", ({ equity }) => (equity == null ? "–" : `${Math.round(100 * equity)}%`)]],
  ["worth", ["worth", ({ value }) => chips(value)]],
  ...labels.map((label, index) => [`action${index}`, [`worth after ${label}`, (hand) => chips(hand.action_values[index])]]),
]);

function handCard({ name, rows }, strategy, labels, colours) {
  const actions = labels.map((label, index) => [swatch(colours[index]), label.replace(/^(bet|raise to) /, "")]);
  const cells = rows.map((row) => [
    [cardsInText(strategy.holes[row]), strategy.locked[row] && h("span", { class: "tag" }, "locked")],
    percent(strategy.weights[row]), share(strategy.equities[row]), chips(strategy.values[row]),
    ...strategy.probabilities[row].map((prob, index) =>
      h("div", {}, percent(prob), h("small", {}, chips(strategy.action_values[row][index])))),
  ]);
  return card(null, table([name, "Here", "Equity", "Worth", ...actions], cells),
    note("Point at a hand, or press it to hold it. A cell is filled as far as that hand comes here. " +
      "Under each action's chance is its worth, in chips beyond half the starting pot."));
}

function lockForm(actions, onLock) {
  const input = h("input", { required: true, spellcheck: "false", placeholder: `${actions[1] ?? actions[0]}:QQ+,AK; ${actions[0]}` });
  const onsubmit = (event) => {
    event.preventDefault();
    onLock(input.value);
  };
  return h("form", { class: "row", onsubmit },
    h("label", { class: "choice" }, h("span", {}, "Lock this decision to"), input), h("button", {}, "Lock"));
}

// `parts` are the elements to fill, and `on` has what to do for a move, a lock and the CSV.
export function drawDecision({ strategy, labels, hands, all, is_rough: isRough }, place, parts, on) {
  const allIn = strategy.actions[labels.indexOf("all in")];
  const colours = strategy.actions.map((action) => actionColour(strategy.actions, allIn, action));
  const figures = cellFigures(labels);
  const lockedHands = hands.filter(({ rows }) => rows.some((row) => strategy.locked[row])).map(({ name }) => name);

  function drawGrid() {
    const [, figure] = figures.get(option("show")) ?? figures.get("");
    const cells = new Map(hands.map((hand) =>
      [hand.name, { hand, probs: hand.probabilities, weight: hand.weight / hand.rows.length, figure: figure(hand) }]));
    drawRange(parts.grid, cells, colours, (name) => put(parts.detail, handCard(cells.get(name).hand, strategy, labels, colours)));
  }

  const choices = strategy.actions.map((move, index) =>
    button([swatch(colours[index]), `${labels[index]} · ${percent(strategy.frequencies[index])}`], () => on.move(move), { "data-key": move }));
  const shown = choice("The grid shows", [...figures].map(([key, [text]]) => [key, text]), option("show"), (key) => {
    setOptions({ show: key || null });
    drawGrid();
  });
  put(parts.step, card(`${PLAYERS[strategy.player]} acts, with ${strategy.pot.toLocaleString("en")} in the pot`, place,
    h("div", { class: "row" }, choices),
    note(`Its whole range has ${share(all.equity)} equity, and is worth ${chips(all.value)} chips.`),
    strategy.line_frequency < 0.9995 && note(`These moves are made in ${brief(100 * strategy.line_frequency)}% of hands.`),
    lockedHands.length > 0 && note(`Locked here: ${lockedHands.length === hands.length ? "every hand" : lockedHands.join(", ")}.`),
    isRough && note(`This decision is only roughly solved: the best actions are worth ${brief(strategy.loss)} chips more. ` +
      "A lower target refines it, slowly if the line is rare."),
    h("div", { class: "row" }, shown, button("Download CSV", on.csv)),
    lockForm(strategy.actions, on.lock)));
  drawGrid();
}
