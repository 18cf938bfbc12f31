// A tournament's games, a page at a time: all, one pair's, or those in which a player's reply was refused.

import { countOption, link, option, withOptions } from "./address.js";
import { ask } from "./api.js";
import { card, h, note, table, trail, update } from "./dom.js";
import { keepFresh } from "./polling.js";
import { fixed, spaced, whole } from "./words.js";

const GAMES_A_PAGE = 100;

export const gamesLink = (tournament, options = {}) => withOptions(link("tournament", tournament, "games"), options);
export const gameLink = (tournament, players, number, options) => withOptions(link("tournament", tournament, ...players, number), options);

export function outcome({ a, b, result, ending, forfeits }) {
  const forfeit = forfeits.findIndex(Boolean);
  if (forfeit >= 0) return `${[a, b][forfeit]} forfeited`;
  if (result === 0) return "a draw";
  const winner = result > 0 ? a : b;
  return ending ? `${winner} won` : `${winner} won ${fixed(Math.abs(result), 1)} big blinds`;
}

function heading({ player, opponent, refused }) {
  if (refused) return `Games with a refused reply of ${refused}`;
  return player ? `Games of ${player} and ${opponent}` : "Games";
}

function gamesTable(tournament, games, { refused }) {
  const anyRefused = games.some((game) => game.refused > 0);
  const rows = games.map((game) => [
    h("a", { href: gameLink(tournament, [game.a, game.b], game.number, { refused }) }, `Game ${game.number}`),
    h("td", { class: "prose" }, `${game.a} and ${game.b}`), h("td", { class: "prose" }, outcome(game)), spaced(game.ending),
    ...(anyRefused ? [whole(game.refused)] : []),
  ]);
  return table(["Game", "Players", "Result", "Ending", ...(anyRefused ? ["Refused replies"] : [])], rows, { stacked: true });
}

export async function gamesView(tournament, signal) {
  const filter = { player: option("player"), opponent: option("opponent"), refused: option("refused") };
  const page = countOption("page") || 1;
  const start = (page - 1) * GAMES_A_PAGE;
  const pageLink = (text, number) => h("a", { href: gamesLink(tournament, { ...filter, page: number }) }, text);

  async function listing() {
    const { games, count } = await ask("tournament/games", { tournament, ...filter, start, most: GAMES_A_PAGE });
    const end = start + games.length;
    const last = Math.ceil(count / GAMES_A_PAGE);
    const pages = h("nav", { class: "row pages" },
      page > 1 && [pageLink("First page", 1), pageLink("Previous page", page - 1)],
      page < last && [pageLink("Next page", page + 1), pageLink("Last page", last)]);
    if (!games.length) return card(heading(filter), note("There are none here. Only board games and an LLM's hands can be stepped through."), pages);
    return card([heading(filter), h("small", {}, `${whole(start + 1)} to ${whole(end)} of ${whole(count)}`)],
      gamesTable(tournament, games, filter), pages);
  }

  const content = h("div", {}, await listing());
  await keepFresh(signal, async () => update(content, await listing()));
  return [trail(["Ratings", link("tournament", tournament)], ["Games"]), content];
}
