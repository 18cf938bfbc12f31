// Where a person pastes Xiangqi games, and chooses one to review.

import { link, withOptions } from "./address.js";
import { ask, guarded } from "./api.js";
import { card, choice, h, note, put, remember, remembered, table } from "./dom.js";

const RANKS = [["", "As the games show"], ["0-9", "0 to 9"], ["1-10", "1 to 10"]];

// `moves` are in ICCS. `flipped` puts Black at the bottom.
export const reviewLink = (run, { moves, fen, red, black, result, flipped }) =>
  withOptions(link("run", run, "review"), { moves: moves.join(""), fen, red, black, result, flipped: flipped ? 1 : null });

function gameRow(run, game, index) {
  if (game.error) return [String(index + 1), h("td", { colspan: 3, class: "prose" }, game.error)];
  const players = `${game.red || "Red"} against ${game.black || "Black"}`;
  return [String(index + 1), h("a", { href: reviewLink(run, game) }, players), game.result, String(game.moves.length)];
}

export function pasteView(run) {
  // `games` are what the text held when it was last read.
  const key = `pasted ${run}`;
  const kept = remembered(key, { text: "", ranks: "", games: [] });
  const listing = h("div");

  function save(changes) {
    remember(key, Object.assign(kept, changes));
    const rows = kept.games.map((game, index) => gameRow(run, game, index));
    put(listing, rows.length > 0 && table(["Game", "Players", "Result", "Plies"], rows));
  }

  const read = guarded(async () => {
    save({ games: [] });
    const { text, ranks } = kept;
    const games = await ask("review/read", { text, ranks });
    if (text !== kept.text) return;
    if (games.length > 1) return save({ games });
    if (games[0].error) throw new Error(games[0].error);
    location.hash = reviewLink(run, games[0]);
  });
  const onsubmit = (event) => {
    event.preventDefault();
    read();
  };
  const field = h("textarea", { rows: 10, "aria-label": "Game", required: true, oninput: () => save({ text: field.value, games: [] }) });
  field.value = kept.text;
  save({});
  const controls = h("div", { class: "row" },
    choice("Ranks", RANKS, kept.ranks, (ranks) => save({ ranks, games: [] })), h("button", { class: "primary" }, "Review"));
  return card("Review a game",
    note("Paste PGN, DhtmlXQ or plain moves, in Chinese, WXF or ICCS. For a game played here, press Review this game under Play."),
    h("form", { class: "paste", onsubmit }, field, controls), listing);
}
