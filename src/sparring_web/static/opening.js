// The agent's first decision with each of the 169 kinds of hole cards.

import { countOption, option, setOptions } from "./address.js";
import { ask, guarded } from "./api.js";
import { card, choice, h, note, put, table } from "./dom.js";
import { firstOpponent, opponentChoice } from "./opponents.js";
import { actionColour, drawRange, handName, swatch } from "./range_grid.js";
import { brief, percent } from "./words.js";

const colour = (spot, action) => actionColour(spot.actions, spot.all_in, action);

const byHand = (spot) => new Map(spot.probs.flatMap((hands, row) => hands.map((probs, column) => [handName(row, column), { probs }])));

export async function openingView(view) {
  const { run, status, signal } = view;
  const [grid, detail] = [h("div", { class: "range" }), h("div")];
  let opponent = Object.hasOwn(status.opponents, option("weights")) ? option("weights") : firstOpponent(status);
  let facing = countOption("situation") ?? 0;
  let chart = await ask("holdem/chart", { run, opponent });
  if (facing >= chart.spots.length) facing = 0;

  const label = (spot, action) => action === spot.all_in ? "all in"
    : action.startsWith("r") ? `raise to ${brief(action.slice(1) / chart.big_blind)} bb` : action;

  function describe(spot, name, { probs }) {
    const rows = spot.actions.map((action, index) => [
      [swatch(colour(spot, action)), label(spot, action)], h("b", {}, percent(probs[index])), percent(spot.overall[index]),
    ]);
    put(detail, card(null, table(["Action", name, "All hands"], rows),
      note("Point at a hand, or press it to hold it. Suited hands are above the diagonal.")));
  }

  function draw() {
    if (!chart) {
      drawRange(grid);
      put(detail);
      return;
    }
    const spot = chart.spots[facing];
    const cells = byHand(spot);
    const colours = spot.actions.map((action) => colour(spot, action));
    drawRange(grid, cells, colours, (name) => describe(spot, name, cells.get(name)));
  }

  async function chooseWeights(name) {
    [opponent, chart] = [name, null];
    setOptions({ weights: name });
    draw();
    const found = await ask("holdem/chart", { run, opponent });
    if (name !== opponent || signal.aborted) return;
    chart = found;
    draw();
  }

  function chooseSituation(index) {
    facing = Number(index);
    setOptions({ situation: facing });
    draw();
  }

  draw();
  const situations = chart.spots.map((spot, index) =>
    [index, index ? `Facing: ${label(chart.spots[0], spot.facing)}` : `First to act (${chart.first})`]);
  const [weights, warning] = opponentChoice("Weights", view, opponent, guarded(chooseWeights));
  const choices = h("div", { class: "row" }, choice("Situation", situations, facing, chooseSituation), weights);
  return h("div", { class: "beside" }, grid, h("div", { class: "stack" }, card("Before the flop", choices, warning), detail));
}
