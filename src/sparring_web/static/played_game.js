// A tournament's game, move by move: what an LLM said, beside the judge's better move.

import { countOption, link, option, setOptions } from "./address.js";
import { ask } from "./api.js";
import { board } from "./board.js";
import { button, card, followingList, h, note, put, trail } from "./dom.js";
import { gamesLink, outcome } from "./game_list.js";
import { fixed, signed, spaced } from "./words.js";

const MISTAKE = 0.2;  // a loss from which a move is marked in the list

const wasRefused = (step) => step.replies.some((reply) => reply.refusal);

function ending(game) {
  const forfeit = game.forfeits.find(Boolean);
  if (forfeit) return `${outcome(game)}: ${forfeit}`;
  return game.ending ? `${outcome(game)} by ${spaced(game.ending)}` : outcome(game);
}

function headline(game, step) {
  if (step.opening) return `The ${step.opening} opening plays ${step.move}`;
  if (step.move) return `${step.player} plays ${step.move}`;
  return step.replies.length ? `${step.player} gives no legal move` : `The end: ${ending(game)}`;
}

function stepLabel(step, index) {
  const marks = [step.loss >= MISTAKE && "?", step.opening && "(opening)", wasRefused(step) && "(refused)"];
  return [`${index + 1}.`, step.move || "end", ...marks.filter(Boolean)].join(" ");
}

// The refusal that was asked for, or else the first reply.
function firstStep(steps) {
  const refused = steps.findIndex((step) => step.player === option("refused") && wasRefused(step));
  return refused >= 0 ? refused : steps.findIndex((step) => step.replies.length);
}

function said({ prompt, reply, reasoning, refusal }) {
  const part = (title, text, kind, open) => h("details", { class: `turn ${kind}`, open }, h("summary", {}, title), h("pre", {}, text));
  return [
    part("prompt", prompt, "user", false),
    reasoning !== "" && part("reasoning", reasoning, "assistant", true),
    part("reply", reply, "assistant", true),
    refusal !== "" && h("div", { class: "dropped" }, h("b", {}, "Refused: "), refusal),
  ];
}

function opinion({ better, loss, value }) {
  if (loss == null) return null;
  const after = `After it the position is worth ${signed(value, fixed)} to this player, from −1 to 1.`;
  return h("p", { class: "advice" }, better ? ["The judge prefers ", h("b", {}, better), `. This move lost ${fixed(loss)}. `] : "The judge finds no better move. ", after);
}

export async function gameView(tournament, [a, b, number], signal) {
  const game = await ask("tournament/game", { tournament, a, b, number: Number(number) });
  if (signal.aborted) return [];
  const { steps } = game;
  const [moves, showMoves] = followingList("row steps");
  const [position, title, about] = [h("div"), h("h2", { class: "headline" }), h("div", { class: "turns" })];
  const slider = h("input", { type: "range", min: 0, max: steps.length - 1, "aria-label": "Move", oninput: () => go(+slider.value) });
  let at = 0;

  function go(wanted) {
    at = Math.min(Math.max(wanted, 0), steps.length - 1);
    const step = steps[at];
    slider.value = at;
    setOptions({ ply: at });
    const arrows = [[step.better, 0], [step.move, 1]].filter(([move]) => move);
    put(position, step.squares ? board({ squares: step.squares }, { arrows, notation: "iccs" }) : step.view != null && card(null, h("pre", { class: "position" }, step.view)));
    put(title, headline(game, step));
    put(about, opinion(step), step.squares && Boolean(step.better) && note("The bold arrow is the move played, and the faint one is the judge's."), step.replies.map(said));
    showMoves(steps.map((each, index) => button(stepLabel(each, index), () => go(index), { class: "quiet", "aria-current": index === at && "step" })));
  }

  const top = trail(["Ratings", link("tournament", tournament)], ["Games", gamesLink(tournament)], [`Game ${number}`]);
  const players = h("div", { class: "players" },
    [game.a, game.b].map((name, index) => h("p", {}, h("b", {}, name), ` is ${game.sides[index]}`)), h("p", {}, `Result: ${ending(game)}`));
  if (!steps.length) return [top, card(null, players, note("The hand ended before the LLM had a decision."))];
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.target.matches("input, select")) go(at + step);
  }, { signal });
  go(countOption("ply") ?? firstStep(steps));
  const controls = h("div", { class: "row" }, button("‹", () => go(at - 1), { "aria-label": "Previous move" }),
    button("›", () => go(at + 1), { "aria-label": "Next move" }), slider);
  const isBoard = steps[0].squares || steps[0].view != null;
  return [top, h("div", { class: isBoard ? "beside" : "stack" }, position,
    h("div", { class: "stack" }, card(null, title, controls, players), about, card("Moves", moves)))];
}
