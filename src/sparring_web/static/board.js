// A Xiangqi board, and its list of moves. Squares are named as in ICCS, and numbered 9 * rank + file.

import { choice, h, remember, remembered, svg } from "./dom.js";
import { spaced } from "./words.js";

const STEP = 60;
const GLYPHS = { chinese: [" 兵仕相傌炮俥帥", " 卒士象馬砲車將"], letters: [" PAEHCRK", " PAEHCRK"] };
const NAMES = ["", "soldier", "advisor", "elephant", "horse", "cannon", "chariot", "general"];
const MARKED = ["b2", "h2", "b7", "h7", ...[..."acegi"].flatMap((file) => [file + 3, file + 6])];
const NOTATIONS = [["wxf", "WXF"], ["chinese", "Chinese"], ["iccs", "ICCS"]];

const nameOf = (square) => "abcdefghi"[square % 9] + Math.floor(square / 9);
export const ends = (move) => [move.slice(0, 2), move.slice(2)];
export const taste = () => remembered("taste", { pieces: "chinese", notation: "wxf" });

export function tasteChoices(redraw) {
  const set = (key) => (value) => {
    remember("taste", { ...taste(), [key]: value });
    redraw();
  };
  return [
    choice("Pieces", [["chinese", "Chinese"], ["letters", "Letters"]], taste().pieces, set("pieces")),
    choice("Notation", NOTATIONS, taste().notation, set("notation")),
  ];
}

export function ending({ result, reason }) {
  if (!reason) return "Cut off";
  return `${{ "1-0": "Red wins", "0-1": "Black wins" }[result] ?? "Draw"} by ${spaced(reason)}`;
}

function lines(at) {
  const join = (from, to) => `M${at(from)}L${at(to)}`;
  const ranks = Array.from({ length: 10 }, (_, rank) => join(`a${rank}`, `i${rank}`));
  const files = [..."bcdefgh"].flatMap((file) => [join(file + 0, file + 4), join(file + 5, file + 9)]);
  const rest = ["a0a9", "i0i9", "d0f2", "f0d2", "d7f9", "f7d9"].map((move) => join(...ends(move)));
  const marks = MARKED.flatMap((name) => [-1, 1].flatMap((right) => [-1, 1].map((down) => {
    const [x, y] = at(name);
    const inside = 0 <= x + right && x + right <= 8 * STEP;
    return inside ? `M${x + 5 * right},${y + 13 * down}v${-8 * down}h${8 * right}` : "";
  })));
  return svg("path", { class: "lines", d: [...ranks, ...files, ...rest, ...marks].join("") });
}

function arrow(from, to, weight) {
  const length = Math.hypot(to[0] - from[0], to[1] - from[1]);
  const turn = (Math.atan2(to[1] - from[1], to[0] - from[0]) * 180) / Math.PI;
  const [half, neck] = [2 + 4 * weight, length - 24];
  return svg("path", {
    class: "arrow", opacity: 0.35 + 0.45 * weight, transform: `translate(${from}) rotate(${turn})`,
    d: `M14,${-half}H${neck}v-7L${length - 4},0L${neck},${half + 7}v-7H14z`,
  });
}

// Given: flipped, last (a move), side (to move), selected, targets, arrows ([move, weight]), onsquare, notation.
export function board({ squares, check }, given) {
  const { flipped, last, side, selected, targets = [], arrows = [], onsquare, notation = taste().notation } = given;
  const at = (name) => {
    const [file, rank] = [name.charCodeAt(0) - 97, Number(name[1])];
    return (flipped ? [8 - file, rank] : [file, 9 - rank]).map((steps) => steps * STEP);
  };
  const glyphs = GLYPHS[taste().pieces];
  const points = squares.map((piece, square) => {
    const name = nameOf(square);
    const [colour, kind, target] = [piece > 0 ? "red" : "black", Math.abs(piece), targets.includes(name)];
    const checked = check && piece === (side ? -7 : 7);
    const usable = onsquare && (target || piece * (side ? -1 : 1) > 0);
    const onclick = () => onsquare?.(name);
    const onkeydown = (event) => ["Enter", " "].includes(event.key) && (event.preventDefault(), onclick());
    return svg("g", {
      transform: `translate(${at(name)})`, "data-square": name, "data-key": name, onclick, onkeydown,
      class: ["point", usable && "usable", name === selected && "selected", checked && "checked"].filter(Boolean).join(" "),
      role: usable && "button", tabindex: usable ? 0 : -1, "aria-label": `${piece ? `${colour} ${NAMES[kind]}` : "empty"} ${name}`,
    },
    svg("circle", { r: 30, class: last && ends(last).includes(name) ? "last" : "reach" }),
    piece !== 0 && svg("g", { class: `piece ${colour}` }, svg("circle", { r: 26, class: "disc" }),
      svg("circle", { r: 21.5, class: "rim" }), svg("text", { dy: "0.36em" }, glyphs[+(piece < 0)][kind])),
    target && svg("circle", { r: piece ? 28 : 8, class: piece ? "hint capture" : "hint" }));
  });
  const label = (text, [x, y]) => svg("text", { class: "coordinate", x, y, dy: "0.35em" }, text);
  return svg("svg", { class: "board", viewBox: "-46 -50 572 640", "aria-label": "Xiangqi board" },
    svg("rect", { class: "wood", x: -46, y: -50, width: 572, height: 640, rx: 12 }),
    svg("rect", { class: "lines frame", x: -6, y: -6, width: 492, height: 552 }), lines(at),
    taste().pieces === "chinese" && [["楚 河", 120], ["漢 界", 360]].map(([text, x]) =>
      svg("text", { class: "river", x, y: 270, dy: "0.36em" }, text)),
    notation === "iccs"
      ? [[..."abcdefghi"].map((file) => label(file, [at(file + 0)[0], 579])),
        [..."0123456789"].map((rank) => label(rank, [-36, at(`a${rank}`)[1]]))]
      : [..."123456789"].map((file, index) =>  // each side counts from its own right
        [label(file, [index * STEP, -38]), label(file, [(8 - index) * STEP, 579])]),
    points, arrows.map(([move, weight]) => arrow(...ends(move).map(at), weight)));
}

// On a phone the controls are below the board, which may have been scrolled away by the time one is pressed.
export const reveal = (holder) => holder.scrollIntoView({ block: "nearest" });

export const moveCells = (plies, current, onply) => plies.flatMap((ply, index) => [
  index % 2 === 0 && h("span", {}, `${index / 2 + 1}.`),
  h("button", { "data-key": `ply ${index}`, "aria-current": index + 1 === current && "step", onclick: () => onply(index + 1) }, ply[taste().notation]),
]);
