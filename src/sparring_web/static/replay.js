// Recent self-play games.

import { countOption, setOptions } from "./address.js";
import { Missing, ask, guarded } from "./api.js";
import { board, ending, moveCells, reveal, tasteChoices } from "./board.js";
import { button, card, download, followingList, h, note, put, update } from "./dom.js";

const PLY_MILLISECONDS = 700;

export async function replayView({ run, onstatus, signal }) {
  const [record, showMoves] = followingList("moves");
  const [left, players, title, list] = [h("div"), note(""), h("h2", { class: "headline" }), h("div", { class: "games" })];
  const slider = h("input", { type: "range", min: 0, "aria-label": "Ply", oninput: () => go(+slider.value) });
  const toggle = button("Play", () => play(!timer), { class: "primary" });
  let [games, game, ply, timer] = [[], null, 0, null];

  function go(wanted) {
    ply = Math.min(Math.max(wanted, 0), game.plies.length);
    if (ply === game.plies.length) play(false);
    setOptions({ game: game.number, ply });
    Object.assign(slider, { max: game.plies.length, value: ply });
    put(title, `Game ${game.number}`, h("small", {}, `ply ${ply} of ${game.plies.length} · ${ending(game)}`));
    put(left, board(game.boards[ply], { last: game.plies[ply - 1]?.iccs, side: ply % 2 }));
    showMoves(moveCells(game.plies, ply, (chosen) => {
      go(chosen);
      reveal(left);
    }));
  }

  function play(on) {
    clearInterval(timer);
    if (on && ply === game.plies.length) go(0);
    timer = on ? setInterval(() => go(ply + 1), PLY_MILLISECONDS) : null;
    toggle.textContent = on ? "Pause" : "Play";
  }

  async function open(number, from = 0) {
    const found = await ask("xiangqi/game", { run, number });
    if (signal.aborted) return;
    game = found;
    put(players, `${game.player} plays both Red and Black.`);
    go(from);
    drawList();
    [empty.hidden, viewer.hidden] = [true, false];
  }

  function drawList() {
    update(list, games.map((entry) => button(
      [h("b", {}, entry.number), h("span", {}, entry.player.replace("Sparring ", "")),
        h("span", {}, `${entry.length} plies`), h("span", {}, ending(entry))],
      guarded(() => open(entry.number).then(() => reveal(left))),
      { "data-key": `game ${entry.number}`, "aria-current": entry.number === game?.number && "true" })));
  }

  async function refresh() {
    const listed = (await ask("xiangqi/games", { run })).games;
    if (JSON.stringify(listed) !== JSON.stringify(games)) {
      games = listed;
      drawList();
    }
    if (!game && games.length) await open(games[0].number);
  }

  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (game && step && !event.target.matches("input, select")) go(ply + step);
  }, { signal });
  const controls = h("div", { class: "row" }, toggle,
    button("‹", () => go(ply - 1), { "aria-label": "Previous move" }),
    button("›", () => go(ply + 1), { "aria-label": "Next move" }), slider,
    button("Download PGN", () => download(`selfplay-${game.number}.pgn`, game.pgn)));
  const empty = card(null, note("No self-play game has been kept yet. The learner keeps one every five seconds."));
  const viewer = h("div", { class: "beside", hidden: true }, left, h("div", { class: "stack" },
    card(null, title, players, controls, record, h("div", { class: "row" }, tasteChoices(() => go(ply)))),
    card(["Recent games", h("small", {}, "each begins with a few random moves")], list)));
  if (countOption("game") !== null) {
    await open(countOption("game"), countOption("ply") ?? 0).catch((error) => {
      if (!(error instanceof Missing)) throw error;  // else it has made way, and the newest opens
    });
  }
  await refresh();
  onstatus(async (status) => {
    if (!status.stale) await refresh();
  });
  return [empty, viewer];
}
