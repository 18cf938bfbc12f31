// A tournament's ratings and cross table, as it goes.

import { ask } from "./api.js";
import { card, h, note, svg, table, update } from "./dom.js";
import { gameLink, gamesLink, gamesView } from "./game_list.js";
import { gameView } from "./played_game.js";
import { keepFresh } from "./polling.js";
import { fixed, percent, signed, span, whole } from "./words.js";

const BOUNDS = { lower: "may be higher", upper: "may be lower", either: "may be higher or lower" };

function intervalBar(value, interval, [least, most]) {
  const at = (figure) => `${(100 * (figure - least)) / (most - least || 1)}%`;
  return svg("svg", { class: "series0", "aria-hidden": "true" },
    svg("line", { class: "line", x1: at(interval[0]), x2: at(interval[1]), y1: 7, y2: 7 }),
    svg("circle", { cx: at(value), cy: 7, r: 4 }));
}

const NO_BOUND = 1200;
const eloBound = (elo) => (Math.abs(elo) === NO_BOUND ? (elo < 0 ? "−∞" : "+∞") : signed(elo));

function refusals(tournament, { player, replies, illegal_replies: refused }) {
  if (!replies) return "–";
  const share = `${whole(refused)} of ${whole(replies)}`;
  return refused ? h("a", { href: gamesLink(tournament, { refused: player }) }, share) : share;
}

function ratingsCard(tournament, { ratings, anchor }) {
  const hasLlm = ratings.some((rating) => rating.replies > 0);
  const ends = ratings.flatMap((rating) => rating.interval ?? []);
  const range = [Math.min(...ends), Math.max(...ends)];
  const rows = ratings.map((rating) => {
    const value = rating.elo ?? rating.mbb_per_hand;
    const ranged = rating.interval && rating.player !== anchor;
    return [
      h("td", { class: "prose" }, rating.player, rating.version != null && h("small", {}, `version ${whole(rating.version)}`)),
      value == null ? "–" : [
        h("b", {}, signed(value)),
        ranged && h("small", {}, span(rating.interval, anchor ? eloBound : signed)),
        rating.bound && h("small", {}, BOUNDS[rating.bound]),
      ],
      h("td", { class: "interval" }, rating.interval && intervalBar(value, rating.interval, range)),
      ...(anchor ? [rating.score == null ? "–" : percent(rating.score)] : []),
      whole(rating.games),
      whole(rating.forfeits),
      ...(hasLlm ? [refusals(tournament, rating)] : []),
    ];
  });
  const headings = anchor ? ["Elo, 95% interval", "", "Score", "Games"] : ["mbb a hand, 95% interval", "", "Hands"];
  headings.push("Forfeits", ...(hasLlm ? ["Refused replies"] : []));
  const about = anchor ? `${anchor} is at 0` : "each player's mean against those that it met";
  return card(["Ratings", h("small", {}, about)], h("div", { class: "ratings" }, table(["Player", ...headings], rows)));
}

// From the side of `player`. It is coloured only if its interval leaves no doubt.
function crossCell(tournament, player, opponent, match) {
  if (!match) return h("td", { class: "unplayed" }, "–");
  const mine = match.a === player;
  const interval = mine ? match.interval : match.interval.map((end) => -end).reverse();
  const verdict = interval[0] > 0 ? "won" : interval[1] < 0 && "lost";
  const hasSteps = match.score != null || match.replies?.some(Boolean);
  const cell = (figure, detail) => h("td", { class: verdict, "data-label": `against ${opponent}` },
    hasSteps ? h("a", { href: gamesLink(tournament, { player, opponent }) }, figure) : figure, h("small", {}, detail));
  if (match.score == null) return cell(signed(mine ? match.mbb_per_hand : -match.mbb_per_hand), span(interval, signed));
  const tally = [match.wins, match.draws, match.losses];
  return cell(percent(mine ? match.score : 1 - match.score), (mine ? tally : tally.reverse()).join("–"));
}

function crossCard(tournament, { ratings, matches = [], anchor }) {
  const names = ratings.map((rating) => rating.player);
  const byPair = new Map(matches.flatMap((match) => [[`${match.a}\n${match.b}`, match], [`${match.b}\n${match.a}`, match]]));
  const rows = names.map((name, place) => [`${place + 1}. ${name}`, ...names.map((other) => crossCell(tournament, name, other, byPair.get(`${name}\n${other}`)))]);
  const about = anchor ? "each row's score, with its wins, draws and losses" : "what each row wins, in mbb a hand";
  return card(["Cross table", h("small", {}, `${about}; coloured where the 95% interval shows who is ahead`)],
    h("div", { class: "cross" }, table(["Player", ...names.map((_, place) => `against ${place + 1}`)], rows)));
}

function judgeCard(tournament, { ratings, judge }) {
  const worst = (move) => [h("a", { href: gameLink(tournament, [move.player, move.opponent], move.game, { ply: move.ply }) }, move.move), h("small", {}, `${fixed(move.loss, 2)} `)];
  const rows = ratings.filter((rating) => rating.value_loss?.mean != null).map(({ player, value_loss: loss }) => [
    player, [h("b", {}, fixed(loss.mean)), h("small", {}, span(loss.interval, fixed))], whole(loss.moves_judged),
    h("td", { class: "prose" }, (loss.worst ?? []).map(worst)),
  ]);
  return card(["Value lost", h("small", {}, `by the judge ${judge}; a position is worth −1 to 1`)], table(["Player", "A move, 95% interval", "Moves judged", "Worst moves"], rows, { stacked: true }));
}

function shown(tournament, { result, remarks, playing }) {
  if (!result) return card(null, note("No game has finished yet."));
  const tile = (label, value) => h("div", { class: "tile", "data-tile": label }, h("span", {}, label), h("b", {}, value));
  const ending = result.games < result.planned_games ? "stopped" : "finished";
  const state = playing ? "playing" : ending;
  return [
    h("div", { class: "tiles" }, tile(result.game, state), tile("Players", whole(result.ratings.length)),
      tile(result.anchor ? "Games" : "Hands", `${whole(result.games)} of ${whole(result.planned_games)}`)),
    remarks.length > 0 && card("Remarks", remarks.map((line) => h("p", {}, line))),
    ratingsCard(tournament, result),
    crossCard(tournament, result),
    Boolean(result.judge) && judgeCard(tournament, result),
    (Boolean(result.anchor) || result.ratings.some((rating) => rating.replies > 0)) &&
      card(null, h("a", { href: gamesLink(tournament) }, "Step through the games")),
  ];
}

export async function tournamentView(tournament, rest, signal) {
  if (rest.length) return rest.length > 2 ? gameView(tournament, rest, signal) : gamesView(tournament, signal);
  const fetched = async () => shown(tournament, await ask("tournament/results", { tournament }));
  const content = h("div", { class: "stack" }, await fetched());
  await keepFresh(signal, async () => update(content, await fetched()));
  return content;
}
