// A Xiangqi game, played here or pasted, with each mistake and the better line.

import { countOption, link, option, setOptions } from "./address.js";
import { ask, guarded } from "./api.js";
import { board, reveal, taste, tasteChoices } from "./board.js";
import { Chart } from "./chart.js";
import { button, card, followingList, h, note, put, remember, remembered, table, update } from "./dom.js";
import { firstOpponent, opponentChoice } from "./opponents.js";
import { pasteView } from "./review_paste.js";
import { counted, fixed, signed } from "./words.js";

const MARKS = { inaccuracy: "?!", mistake: "?", blunder: "??" };
const TURNING_POINT = "turning point";
const KEPT_REVIEWS = 6;
const SIDES = ["Red", "Black"];
const ICCS_LENGTH = 4;

const valueText = (value) => signed(value, (size) => fixed(size, 2));
const numbered = ({ number, side, move }) => `${number}${side === "Red" ? "." : "…"} ${move}`;
const written = (verdict) => verdict[taste().notation];

// The live weights change under a review, so only those on disk may judge.
function withoutLive(status) {
  const { live, ...opponents } = status.opponents;
  return { ...status, opponents };
}

function opinion(verdict) {
  const { side, before, value, loss, better, line, verdict: name } = written(verdict);
  const after = `After it the position is worth ${valueText(value)} to ${side}, from −1 to 1.`;
  if (!name) return h("p", { class: "advice" }, after);
  if (name === TURNING_POINT) {
    return h("p", { class: "advice" }, `A turning point, which the judge had not foreseen: before it the value was ${valueText(before)}. ${after}`);
  }
  return [
    h("p", { class: "advice" }, `This ${name} lost ${fixed(loss, 2)}. ${after} Better was `, h("b", {}, better), "."),
    h("p", { class: "variation" }, line.join(" ")),
    note("The bold arrow is the move played, and the faint one is the better move."),
  ];
}

const keptReviews = () => remembered("reviews", []);

function keepReview(key, verdicts) {
  const others = keptReviews().filter((kept) => kept.key !== key);
  remember("reviews", [...others, { key, verdicts }].slice(-KEPT_REVIEWS));
}

function valuePoints(verdicts) {
  return verdicts.map(written).map((move) => ({
    x: move.ply + 1, y: move.side === "Red" ? move.value : -move.value, label: numbered(move),
  }));
}

async function gameReview({ run, status, onstatus, signal }, fen, moves) {
  const game = await ask("review/game", { fen, moves });
  const stored = { status: withoutLive(status), onstatus: (listener) => onstatus((newer) => listener(withoutLive(newer))) };
  let judge = option("judge") || firstOpponent(stored.status);
  if (!judge) return card(null, note("This run has no weights on disk yet. Reload after its first checkpoint."));
  const [left, title, about, mistakes] = [h("div"), h("h2", { class: "headline" }), h("div", { class: "stack" }), h("div")];
  const progress = h("p", { class: "note", "aria-live": "polite" });
  const [list, showMoves] = followingList("moves");
  // `at` is the ply whose move is shown, on the board as it was before that move.
  let [at, verdicts, searching] = [0, [], false];
  const chart = new Chart("Value for Red", {
    x: "plies", include: [-1, 1], form: valueText, named: true, height: 170, onpick: (point) => point && go(point.x - 1),
  });
  const firstNumber = Number(fen.split(" ")[5]) || 1;
  const nameOf = (side) => option(SIDES[side].toLowerCase()) || SIDES[side];
  const reviewKey = () => JSON.stringify([run, judge, status.opponents[judge], fen, moves]);

  function moveButton(notations, ply) {
    const label = `${notations[taste().notation]}${MARKS[verdicts[ply]?.iccs.verdict] ?? ""}`;
    const isRed = game.boards[ply].side === 0;
    const number = firstNumber + Math.floor((ply + game.boards[0].side) / 2);
    return [
      (isRed || ply === 0) && h("span", {}, `${number}.`),
      !isRed && ply === 0 && h("span", {}, "…"),
      button(label, () => go(ply), { "data-key": `ply ${ply}`, "aria-current": ply === at && "step" }),
    ];
  }

  function mistakeRow(move) {
    const show = () => {
      reveal(left);
      go(move.ply);
    };
    const played = button(numbered(move), show, { class: "quiet" });
    if (move.verdict === TURNING_POINT) return [played, TURNING_POINT, "–", "–"];
    return [played, `${move.side}'s ${move.verdict}`, fixed(move.loss, 2), move.better];
  }

  function draw() {
    const position = game.boards[at];
    const verdict = verdicts[at];
    const better = MARKS[verdict?.iccs.verdict] ? verdict.iccs.better : null;
    const arrows = [[better, 0], [moves[at], 1]].filter(([move]) => move);
    put(left, board(position, { side: position.side, arrows, flipped: Boolean(option("flipped")) }));
    update(title, at < moves.length ? `${SIDES[position.side]} plays ${game.plies[at][taste().notation]}` : "The last position");
    update(about, verdict && opinion(verdict));
    showMoves(game.plies.map(moveButton));
    const points = valuePoints(verdicts);
    chart.show([{ name: "Value for Red", points }]);
    chart.mark(points[at] ?? null);
    const bad = verdicts.map(written).filter((move) => move.verdict);
    const isDone = verdicts.length === moves.length;
    update(mistakes, bad.length > 0 ? table(["Move", "Verdict", "Lost", "Better"], bad.map(mistakeRow)) : note(isDone ? "None found." : "None so far."));
    update(progress, `Reviewed ${verdicts.length} of ${counted(moves.length, "move")}. `, !isDone && !searching && button("Go on", search));
  }

  function go(ply) {
    at = Math.min(Math.max(ply, 0), moves.length);
    setOptions({ ply: at });
    draw();
  }

  function turnBoard() {
    setOptions({ flipped: option("flipped") ? null : 1 });
    draw();
  }

  // It stops when the view is left or the judge changes. What it has found outlasts a reload.
  let searches = 0;
  const search = guarded(async () => {
    const [mine, key] = [++searches, reviewKey()];
    const isCurrent = () => mine === searches && !signal.aborted;
    verdicts = keptReviews().find((kept) => kept.key === key)?.verdicts ?? [];
    searching = true;
    try {
      while (isCurrent() && verdicts.length < moves.length) {
        draw();
        const more = await ask("review/verdicts", { run, opponent: judge, fen, moves, start: verdicts.length });
        if (!isCurrent()) return;
        verdicts = [...verdicts, ...more];
        keepReview(key, verdicts);
      }
    } catch (error) {
      if (isCurrent()) throw error;
    } finally {
      if (isCurrent()) {
        searching = false;
        draw();
      }
    }
  });

  const [judges, warning] = opponentChoice("Judge", stored, judge, (name) => {
    judge = name;
    setOptions({ judge });
    search();
  });
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.target.matches("input, select")) go(at + step);
  }, { signal });
  setOptions({ judge });
  go(countOption("ply") ?? 0);
  search();
  const controls = h("div", { class: "row" },
    button("‹", () => go(at - 1), { "aria-label": "Previous move" }),
    button("›", () => go(at + 1), { "aria-label": "Next move" }),
    button("Turn the board", turnBoard),
    h("a", { class: "button", href: link("run", run, "review") }, "Paste another game"));
  return h("div", { class: "beside" }, left, h("div", { class: "stack" },
    card(null, title, note(`${nameOf(0)} against ${nameOf(1)}, ${option("result") || game.result}`), controls, progress, warning, about), chart.element, card("Mistakes and turning points", mistakes), card("Moves", list),
    card(null, h("div", { class: "row" }, judges, tasteChoices(draw)))));
}

export function reviewView(view) {
  const moves = option("moves").match(new RegExp(`.{1,${ICCS_LENGTH}}`, "g"));
  return moves ? gameReview(view, option("fen"), moves) : pasteView(view.run);
}
