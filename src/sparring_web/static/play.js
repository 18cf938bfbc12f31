// Xiangqi against a checkpoint.

import { countOption, setOptions } from "./address.js";
import { ask, guarded } from "./api.js";
import { board, ending, ends, moveCells, reveal, taste, tasteChoices } from "./board.js";
import { button, card, choice, download, followingList, h, note, put, randomId, remember, remembered, table, update } from "./dom.js";
import { keepGame, keptGames } from "./kept_games.js";
import { firstOpponent, opponentChoice } from "./opponents.js";
import { reviewLink } from "./review_paste.js";
import { fixed, percent, signed, whole } from "./words.js";

// Simulations of the tree search, or milliseconds of the engine's, which is far stronger.
const EFFORTS = [
  ...[16, 64, 200, 800, 3200, 12_800].map((count) => [count, `${whole(count)} simulations`]),
  ...[100, 1000, 5000].map((time) => [`${time} ms`, `Engine, ${time / 1000} s a move`]),
];

const YOU = "You";
const isPerson = (mover) => !mover.startsWith("Sparring");

function agentName(opponent, version) {
  if (opponent === "live") return "Sparring, live weights";
  return version ? `Sparring, version ${version}` : "Sparring";
}

// Values and proofs come for the side that moves, and are all shown for Red.
function opinion(thought) {
  if (!thought) return note("Its candidate moves and its value appear here, in each position that it has searched.");
  const [mover, other] = thought.ply % 2 ? ["Black", "Red"] : ["Red", "Black"];
  const forRed = (value) => (mover === "Red" ? value : -value);
  const text = (value) => signed(forRed(value), (size) => fixed(size, 2));
  const proofs = { win: `${mover} wins`, loss: `${other} wins`, draw: "draw" };
  const rows = thought.candidates.map((move) => [
    h("b", {}, move[taste().notation]), move.visits == null ? "–" : whole(move.visits), percent(move.prior),
    proofs[move.proof] ?? (move.value == null ? "–" : text(move.value)),
  ]);
  const candidates = table(["Move", "Visits", "Prior", "Value for Red"], rows);
  const lead = thought.hint ? "It would play for you:" : "It chose from:";
  const { value } = thought.candidates[0];
  if (value == null) return [note(`No value: every move that it tried loses, and the others are untried. ${lead}`), candidates];
  return [
    h("div", { class: "balance", role: "img", "aria-label": `Value for Red ${text(value)}` },
      h("i", { style: { width: percent((forRed(value) + 1) / 2) } })),
    note(`${text(value)} for Red, from −1 to 1. ${lead}`),
    candidates,
  ];
}

// The search that led to the position after so many plies, or else the one that was made in it. A hint comes first.
function thoughtAt(thoughts, ply) {
  const here = thoughts.findLast((thought) => thought.ply === ply);
  const leading = thoughts.findLast((thought) => thought.ply === ply - 1 && !thought.hint);
  return here?.hint ? here : leading ?? here;
}

function earlierGames(run, current) {
  const all = keptGames(run);
  const previous = all.findLast(({ id }) => id !== current);
  return previous && [
    button("Download previous game", () => download("previous-game.pgn", previous.pgn)),
    all.length > 1 && button(`Download all ${whole(all.length)} games`, () => download("games.pgn", all.map(({ pgn }) => pgn).join("\n"))),
  ];
}

export async function playView(view) {
  const { run, status, signal } = view;
  // `movers` says who made each move, since sides and opponents can change in mid-game. `game` is the server's view of the moves.
  const fresh = { id: randomId(), moves: [], movers: [], thoughts: [], game: null };
  const usual = { side: 0, opponent: firstOpponent(status), simulations: 800, movetime: 0 };
  const match = { ...fresh, ...usual, ...remembered(`play ${run}`, {}) };
  const [left, title, controls, search] = [h("div"), h("h2", { class: "headline", "aria-live": "polite" }), h("div", { class: "row" }), h("div", { class: "stack" })];
  const [list, showMoves] = followingList("moves");
  const record = card("Moves", list);
  // `turn` counts changes to the game, so that an answer to an older position is dropped.
  let [game, selected, viewed, thinking, turn] = [match.game, null, null, false, 0];

  const save = () => remember(`play ${run}`, match);
  const toMove = () => match.moves.length % 2;
  const mayMove = () => !game.reason && toMove() === match.side && viewed === null;
  const agentIsDue = () => !game.reason && toMove() !== match.side;

  function playerOf(side, movers) {
    const names = [...new Set(movers.filter((_, ply) => ply % 2 === side))];
    return names.join(" / ") || (side === match.side ? YOU : agentName(match.opponent));
  }

  // Runs a request that makes all earlier ones stale. Whatever comes of the last, the page is no longer thinking.
  async function latest(name, body, use) {
    const mine = ++turn;
    const isCurrent = () => mine === turn && !signal.aborted;
    try {
      const found = await ask(name, body);
      if (isCurrent()) await use(found);
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (isCurrent() && game) {
        thinking = false;
        draw();
      }
    }
  }

  // `mover` made any move that is new.
  function setMoves(moves, { mover = "?", isNewGame = false } = {}) {
    const movers = moves.map((_, ply) => match.movers[ply] ?? mover);
    return latest("xiangqi/follow", { moves, red: playerOf(0, movers), black: playerOf(1, movers) }, (followed) => {
      const reopened = game?.reason && !followed.reason;  // the finished game stays as it was
      if (isNewGame || reopened) match.id = randomId();
      const thoughts = match.thoughts.filter(({ ply, hint }) => ply < moves.length || (ply === moves.length && hint));
      Object.assign(match, { moves, movers, thoughts, game: followed });
      game = followed;
      save();
      if (movers.some(isPerson)) keepGame(run, match.id, game.pgn);
      look(moves.length);
      if (agentIsDue()) reply();
    });
  }

  function think(hint) {
    const { moves, opponent, simulations, movetime } = match;
    thinking = true;
    draw();
    return latest("xiangqi/think", { run, moves, opponent, simulations, movetime }, async ({ candidates, version }) => {
      match.thoughts = [...match.thoughts.filter(({ ply }) => ply !== moves.length), { candidates, ply: moves.length, hint }];
      if (hint) save();
      else await setMoves([...moves, candidates[0].iccs], { mover: agentName(opponent, version) });
    });
  }

  const reply = guarded(() => think(false));
  const change = guarded(setMoves);
  const takeBack = () => change(match.moves.slice(0, toMove() === match.side ? -2 : -1));
  const onBoard = (action) => (...given) => {
    reveal(left);
    action(...given);
  };

  function onsquare(name) {
    if (game.legal.includes(selected + name)) return change([...match.moves, selected + name], { mover: YOU });
    selected = name !== selected && game.legal.some((move) => move.startsWith(name)) ? name : null;
    draw();
  }

  function startAgain() {
    const givesUp = !game.reason && match.movers.some(isPerson);
    if (givesUp && !confirm("This game is not over. Give it up and start a new one?")) return;
    change([], { isNewGame: true });
  }

  function headline() {
    if (viewed !== null) return "Looking back";
    if (game.reason) return ending(game);
    if (thinking) return "Thinking…";
    if (toMove() !== match.side) return "The agent did not move";
    return game.boards.at(-1).check ? "You are in check" : "Your move";
  }

  function reviewAddress() {
    const [red, black] = [0, 1].map((side) => playerOf(side, match.movers));
    return reviewLink(run, { moves: match.moves, red, black, flipped: match.side === 1 });
  }

  function draw() {
    const ply = viewed ?? match.moves.length;
    const thought = thoughtAt(match.thoughts, ply);
    const hinted = thought?.hint ? thought.candidates.slice(0, 3) : [];
    put(left, board(game.boards[ply], {
      flipped: match.side === 1, last: match.moves[ply - 1], side: ply % 2, selected,
      targets: game.legal.map(ends).filter(([from]) => from === selected).map(([, to]) => to),
      arrows: hinted.map((move, rank) => [move.iccs, 1 / (1 + 2 * rank)]), onsquare: mayMove() && onsquare,
    }));
    update(title, headline());
    update(controls,
      button("Take back", onBoard(takeBack), { disabled: match.moves.length <= match.side }),
      button("Hint", onBoard(guarded(() => think(true))), { disabled: !mayMove() || thinking }),
      button("New game", onBoard(startAgain), { class: game.reason && "primary" }),
      button("Download PGN", () => download("game.pgn", game.pgn), { disabled: !match.moves.length }),
      match.moves.length > 0 && h("a", { class: "button", href: reviewAddress() }, "Review this game"),
      earlierGames(run, match.id),
      viewed !== null && button("Back to the game", () => look(match.moves.length), { class: "primary" }),
      agentIsDue() && !thinking && button("Try again", reply, { class: "primary" }));
    update(search, opinion(thought));
    search.classList.toggle("opinion", match.thoughts.length > 0);
    record.hidden = !match.moves.length;
    showMoves(moveCells(game.plies, ply, onBoard(look)));
  }

  function look(ply) {
    viewed = ply < match.moves.length ? ply : null;
    selected = null;
    setOptions({ ply: viewed });
    draw();
  }

  const set = (key, read) => (value) => {
    match[key] = read(value);
    save();
    change(match.moves);
  };
  function setEffort(value) {
    match.movetime = 0;
    set(value.endsWith("ms") ? "movetime" : "simulations", parseInt)(value);
  }
  const [against, warning] = opponentChoice("Against", view, match.opponent, set("opponent", String));
  const settings = h("div", { class: "row" },
    choice("You play", [[0, "Red"], [1, "Black"]], match.side, set("side", Number)),
    against,
    choice("Search", EFFORTS, match.movetime ? `${match.movetime} ms` : match.simulations, setEffort),
    tasteChoices(draw));
  if (game) {
    look(countOption("ply") ?? match.moves.length);
    if (agentIsDue()) reply();
  } else {
    await setMoves(match.moves);
  }
  const report = card(null, title, controls, warning, search);
  return h("div", { class: "beside" }, left, h("div", { class: "stack" }, report, record, card(null, settings)));
}
