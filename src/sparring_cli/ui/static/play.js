// Xiangqi against a checkpoint.

import { ask, guarded } from "./api.js";
import { board, ending, ends, moveList, taste, tasteChoices } from "./board.js";
import { button, card, choice, download, h, note, put, remember, remembered, table } from "./dom.js";
import { fixed, opponentName, opponentOptions, percent, signed, whole } from "./words.js";

const EFFORTS = [16, 64, 200, 800, 3200, 12_800].map((count) => [count, `${whole(count)} simulations`]);

export async function playView({ run, status, signal }) {
  const fresh = { moves: [], side: 0, opponent: status.opponents[0], simulations: 800 };
  const match = remembered(`play ${run}`, fresh);
  if (!status.opponents.includes(match.opponent)) match.opponent = fresh.opponent;
  const [left, report, record, settings] = [h("div"), h("div"), h("div"), h("div", { class: "row" })];
  // `turn` counts changes to the game, so that an answer to an older position is dropped.
  let [game, selected, thought, viewed, thinking, turn] = [null, null, null, null, false, 0];

  const toMove = () => match.moves.length % 2;
  const mayMove = () => !game.reason && toMove() === match.side && viewed === null;

  async function setMoves(moves) {
    const mine = ++turn;
    const followed = await ask("xiangqi/follow", { moves });
    if (mine !== turn) return;
    if (thought?.ply > moves.length || (thought?.ply === moves.length && !thought.hint)) thought = null;
    [game, match.moves, selected, viewed, thinking] = [followed, moves, null, null, false];
    remember(`play ${run}`, match);
    draw();
    if (!game.reason && toMove() !== match.side) reply();
  }

  async function think(hint) {
    const [mine, { moves, opponent, simulations }] = [turn, match];
    thinking = true;
    draw();
    try {
      const found = await ask("xiangqi/think", { run, moves, opponent, simulations });
      if (mine !== turn || signal.aborted) return;
      thought = { ...found, ply: moves.length, hint };
      if (!hint) await setMoves([...moves, found.candidates[0].iccs]);
    } finally {
      if (mine === turn) {
        thinking = false;
        draw();
      }
    }
  }

  const reply = guarded(() => think(false));
  const change = guarded(setMoves);
  const takeBack = () => change(match.moves.slice(0, toMove() === match.side ? -2 : -1));

  function onsquare(name) {
    if (game.legal.includes(selected + name)) return change([...match.moves, selected + name]);
    selected = name !== selected && game.legal.some((move) => move.startsWith(name)) ? name : null;
    draw();
    left.querySelector(`[data-square=${name}]`).focus({ preventScroll: true });
  }

  const save = guarded(async () => {
    const names = ["You", `Sparring, ${opponentName(match.opponent).toLowerCase()}`];
    const players = { red: names[match.side], black: names[1 - match.side] };
    download("game.pgn", (await ask("xiangqi/pgn", { moves: match.moves, ...players })).pgn);
  });

  function headline() {
    if (game.reason) return ending(game);
    if (viewed !== null) return "Looking back";
    if (thinking) return "Thinking…";
    if (toMove() !== match.side) return "The agent did not move";
    return game.boards.at(-1).check ? "You are in check" : "Your move";
  }

  function opinion() {
    if (!thought) return note("Its candidate moves and its view of the position appear here.");
    const forRed = thought.ply % 2 ? -thought.value : thought.value;
    const value = (number) => signed(number, (size) => fixed(size, 2));
    const rows = thought.candidates.map((move) => [
      h("b", {}, move[taste().notation]), whole(move.visits), percent(move.prior),
      move.proof || (move.value == null ? "–" : value(move.value)),
    ]);
    return [
      h("div", { class: "balance", role: "img", "aria-label": `Value for Red ${value(forRed)}` },
        h("i", { style: { width: percent((forRed + 1) / 2) } })),
      note(`${value(forRed)} for Red, from −1 to 1. ${thought.hint ? "It would play for you:" : "It chose from:"}`),
      table(["Move", "Visits", "Prior", "Value"], rows),
    ];
  }

  function draw() {
    const ply = viewed ?? match.moves.length;
    const hinted = thought?.hint && thought.ply === ply ? thought.candidates.slice(0, 3) : [];
    put(left, board(game.boards[ply], {
      flipped: match.side === 1, last: match.moves[ply - 1], side: ply % 2, selected,
      targets: game.legal.map(ends).filter(([from]) => from === selected).map(([, to]) => to),
      arrows: hinted.map((move, rank) => [move.iccs, 1 / (1 + 2 * rank)]), onsquare: mayMove() && onsquare,
    }));
    const stalled = !game.reason && !thinking && toMove() !== match.side;
    put(report, card(null, h("h2", { class: "headline", "aria-live": "polite" }, headline()),
      h("div", { class: "row" },
        viewed !== null && button("Back to the game", () => look(match.moves.length), { class: "primary" }),
        stalled && button("Try again", reply, { class: "primary" }),
        button("Take back", takeBack, { disabled: match.moves.length <= match.side }),
        button("Hint", guarded(() => think(true)), { disabled: !mayMove() || thinking }),
        button("New game", () => change([]), { class: game.reason && "primary" }),
        button("Download PGN", save, { disabled: !match.moves.length })),
      opinion()));
    put(record, match.moves.length > 0 && card("Moves", moveList(game.plies, ply, look)));
  }

  function look(ply) {
    [viewed, selected] = [ply === match.moves.length ? null : ply, null];
    draw();
  }

  const set = (key, read) => (value) => {
    match[key] = read(value);
    change(match.moves);
  };
  put(settings,
    choice("You play", [[0, "Red"], [1, "Black"]], match.side, set("side", Number)),
    choice("Against", opponentOptions(status, match.opponent), match.opponent, set("opponent", String)),
    choice("Search", EFFORTS, match.simulations, set("simulations", Number)),
    tasteChoices(draw));
  await setMoves(match.moves);
  return h("div", { class: "beside" }, left, h("div", { class: "stack" }, report, record, card(null, settings)));
}
