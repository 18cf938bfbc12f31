// Xiangqi against a checkpoint.

import { ask, guarded } from "./api.js";
import { board, ending, ends, moveList, reveal, taste, tasteChoices } from "./board.js";
import { button, card, choice, download, h, note, put, remember, remembered, table } from "./dom.js";
import { firstOpponent, opponentChoice } from "./opponents.js";
import { fixed, percent, signed, whole } from "./words.js";

// Simulations of the tree search, or milliseconds of the engine's, which is far stronger.
const EFFORTS = [
  ...[16, 64, 200, 800, 3200, 12_800].map((count) => [count, `${whole(count)} simulations`]),
  ...[100, 1000, 5000].map((time) => [`${time} ms`, `Engine, ${time / 1000} s a move`]),
];

const YOU = "You";

function agentName(opponent, version) {
  if (opponent === "live") return "Sparring, live weights";
  return version ? `Sparring, version ${version}` : "Sparring";
}

// Values and proofs come for the side that moves, and are all shown for Red.
function opinion(thought) {
  if (!thought) return note("Its candidate moves and its view of the position appear here.");
  const [mover, other] = thought.ply % 2 ? ["Black", "Red"] : ["Red", "Black"];
  const forRed = (value) => (mover === "Red" ? value : -value);
  const text = (value) => signed(Number(forRed(value).toFixed(2)), (size) => fixed(size, 2));
  const proofs = { win: `${mover} wins`, loss: `${other} wins`, draw: "draw" };
  const rows = thought.candidates.map((move) => [
    h("b", {}, move[taste().notation]), move.visits == null ? "–" : whole(move.visits), percent(move.prior),
    proofs[move.proof] ?? (move.value == null ? "–" : text(move.value)),
  ]);
  return [
    h("div", { class: "balance", role: "img", "aria-label": `Value for Red ${text(thought.value)}` },
      h("i", { style: { width: percent((forRed(thought.value) + 1) / 2) } })),
    note(`${text(thought.value)} for Red, from −1 to 1. ${thought.hint ? "It would play for you:" : "It chose from:"}`),
    table(["Move", "Visits", "Prior", "Value for Red"], rows),
  ];
}

export async function playView(view) {
  const { run, status, signal } = view;
  // `movers` says who made each move, since sides and opponents can change in mid-game.
  const fresh = { moves: [], movers: [], side: 0, opponent: firstOpponent(status), simulations: 800, movetime: 0, previous: null };
  const match = { ...fresh, ...remembered(`play ${run}`, {}) };
  const [left, report, record, settings] = [h("div"), h("div"), h("div"), h("div", { class: "row" })];
  // `turn` counts changes to the game, so that an answer to an older position is dropped.
  let [game, selected, thought, viewed, thinking, turn] = [null, null, null, null, false, 0];

  const toMove = () => match.moves.length % 2;
  const mayMove = () => !game.reason && toMove() === match.side && viewed === null;

  function playerOf(side, movers) {
    const names = [...new Set(movers.filter((_, ply) => ply % 2 === side))];
    return names.join(" / ") || (side === match.side ? YOU : agentName(match.opponent));
  }

  // `mover` made any move that is new.
  async function setMoves(moves, mover = "?") {
    const mine = ++turn;
    const movers = moves.map((_, ply) => match.movers[ply] ?? mover);
    const followed = await ask("xiangqi/follow", { moves, red: playerOf(0, movers), black: playerOf(1, movers) });
    if (mine !== turn) return;
    if (thought?.ply > moves.length || (thought?.ply === moves.length && !thought.hint)) thought = null;
    [game, match.moves, match.movers, selected, viewed, thinking] = [followed, moves, movers, null, null, false];
    remember(`play ${run}`, match);
    draw();
    if (!game.reason && toMove() !== match.side) reply();
  }

  async function think(hint) {
    const [mine, { moves, opponent, simulations, movetime }] = [turn, match];
    thinking = true;
    draw();
    try {
      const found = await ask("xiangqi/think", { run, moves, opponent, simulations, movetime });
      if (mine !== turn || signal.aborted) return;
      thought = { ...found, ply: moves.length, hint };
      if (!hint) await setMoves([...moves, found.candidates[0].iccs], agentName(opponent, found.version));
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
  const onBoard = (action) => (...given) => {
    reveal(left);
    action(...given);
  };

  function onsquare(name) {
    if (game.legal.includes(selected + name)) return change([...match.moves, selected + name], YOU);
    selected = name !== selected && game.legal.some((move) => move.startsWith(name)) ? name : null;
    draw();
  }

  // The game that ends here can still be downloaded until the next one does.
  function startAgain() {
    if (match.moves.length > match.side || match.movers.includes(YOU)) {
      if (!game.reason && !confirm("This game is not over. Give it up and start a new one?")) return;
      match.previous = game.pgn;
    }
    change([]);
  }

  function headline() {
    if (game.reason) return ending(game);
    if (viewed !== null) return "Looking back";
    if (thinking) return "Thinking…";
    if (toMove() !== match.side) return "The agent did not move";
    return game.boards.at(-1).check ? "You are in check" : "Your move";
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
        button("Take back", onBoard(takeBack), { disabled: match.moves.length <= match.side }),
        button("Hint", onBoard(guarded(() => think(true))), { disabled: !mayMove() || thinking }),
        button("New game", onBoard(startAgain), { class: game.reason && "primary" }),
        button("Download PGN", () => download("game.pgn", game.pgn), { disabled: !match.moves.length }),
        match.previous && button("Download previous game", () => download("previous-game.pgn", match.previous))),
      warning, opinion(thought)));
    put(record, match.moves.length > 0 && card("Moves", moveList(game.plies, ply, onBoard(look))));
  }

  function look(ply) {
    [viewed, selected] = [ply === match.moves.length ? null : ply, null];
    draw();
  }

  const set = (key, read) => (value) => {
    match[key] = read(value);
    remember(`play ${run}`, match);
    change(match.moves);
  };
  function setEffort(value) {
    match.movetime = 0;
    set(value.endsWith("ms") ? "movetime" : "simulations", parseInt)(value);
  }
  const [against, warning] = opponentChoice("Against", view, match.opponent, set("opponent", String));
  put(settings,
    choice("You play", [[0, "Red"], [1, "Black"]], match.side, set("side", Number)),
    against,
    choice("Search", EFFORTS, match.movetime ? `${match.movetime} ms` : match.simulations, setEffort),
    tasteChoices(draw));
  await setMoves(match.moves);
  return h("div", { class: "beside" }, left, h("div", { class: "stack" }, report, record, card(null, settings)));
}
