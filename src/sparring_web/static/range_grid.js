// The 169 kinds of hole cards as a grid, with suited hands above the diagonal.

import { option, setOptions } from "./address.js";
import { h, put } from "./dom.js";

export const RANKS = [..."AKQJT98765432"];

export function handName(row, column) {
  if (row === column) return RANKS[row] + RANKS[column];
  return row < column ? `${RANKS[row]}${RANKS[column]}s` : `${RANKS[column]}${RANKS[row]}o`;
}

export function actionColour(actions, allIn, action) {
  if (!action.startsWith("r")) return action === "fold" ? "#b9c3d1" : "#6cc08b";
  if (action === allIn) return "#a678d1";
  const raises = actions.filter((other) => other.startsWith("r") && other !== allIn);
  const size = raises.indexOf(action) / Math.max(raises.length - 1, 1);
  return `hsl(${46 - 42 * size} 88% ${70 - 8 * size}%)`;
}

export const swatch = (background) => h("i", { class: "swatch", style: { background } });

// `cells` maps the name of each hand that can be here to its `probs` and, if it is not always here, its `weight` from 0 to 1.
// A `figure` is shown under the name.
// `describe` is given the hand that is held by a press, or else the one that is pointed at.
export function drawRange(grid, cells = new Map(), colours = [], describe = () => {}) {
  const held = () => (cells.has(option("hand")) ? option("hand") : null);

  function press(name) {
    setOptions({ hand: name === held() ? null : name });
    for (const hand of grid.children) hand.ariaPressed = hand.dataset.key === held();
    describe(name);
  }

  function hand(name) {
    const cell = cells.get(name);
    const point = () => {
      if (cell && !held()) describe(name);
    };
    const height = `${100 * (cell?.weight ?? 1)}%`;
    const bars = cell?.probs.map((prob, index) => h("i", { style: { flexGrow: prob, height, background: colours[index] } }));
    const handlers = { onclick: () => press(name), onpointerenter: point, onfocus: point };
    return h("button", { class: "holes", "data-key": name, "aria-pressed": String(name === held()), disabled: !cell, ...handlers },
      bars, h("span", {}, name, cell?.figure && h("small", {}, cell.figure)));
  }

  put(grid, RANKS.map((_, row) => RANKS.map((_, column) => hand(handName(row, column)))));
  if (cells.size) describe(held() ?? cells.keys().next().value);
}
