// A run as it goes.

import { ask } from "./api.js";
import { Chart } from "./chart.js";
import { h, put, update } from "./dom.js";
import { ratingCard } from "./rating.js";
import { brief, percent, spaced, whole } from "./words.js";

const TIME = "minutes of training";
const CHANGING = ["best", "milestone", "older milestone"];
const RATED = { x: "samples", wide: true, height: 280 };

const versionOf = (line) => `version ${whole(line.version)}`;

function metric(lines, key, name = spaced(key)) {
  const points = lines.filter((line) => line[key] != null)
    .map((line) => ({ x: line.minutes, y: line[key], label: versionOf(line) }));
  return { name, points };
}

function against(ratings, key, intervalKey) {
  const series = new Map();
  for (const rating of ratings) {
    for (const match of rating.matches ?? []) {
      const name = match.b.split(" (")[0];
      if (match[key] == null || CHANGING.includes(name)) continue;
      if (!series.has(name)) series.set(name, []);
      series.get(name).push({ x: rating.samples ?? 0, y: match[key], interval: match[intervalKey], label: versionOf(rating) });
    }
  }
  return [...series].map(([name, points]) => ({ name: name === "first" ? "its first version" : name, points }));
}

// The outside opponents are level lines.
function elo({ versions = [], opponents = [] }) {
  const points = versions.map((point) => ({ x: point.samples, y: point.elo, interval: point.interval, label: versionOf(point) }));
  const level = ({ player, elo: y }) => ({ name: player, level: true, points: points.map(({ x, label }) => ({ x, y, label })) });
  return [{ name: "the agent", points }, ...opponents.map(level)];
}

function exploited(ratings, key, name) {
  const found = ratings.filter((rating) => rating.exploitation?.[key] != null);
  const point = (rating) =>
    ({ x: rating.samples ?? 0, y: rating.exploitation[key], interval: rating.exploitation.interval, label: versionOf(rating) });
  return [{ name, points: found.map(point) }];
}

function endings(lines) {
  const keys = Object.keys(lines.at(-1) ?? {}).filter((key) => key.startsWith("ended_by_"));
  const series = [...keys.map((key) => metric(lines, key, spaced(key.slice(9)))), metric(lines, "cut_off")];
  return series.filter(({ points }) => points.some((point) => point.y > 0.002));
}

const CHARTS = [
  ["Elo", { ...RATED, about: "from one fit over all ratings, with 95% intervals; its first version is at 0", form: whole, include: [0] },
    (history) => elo(history.elo_curve)],
  ["Strength", { ...RATED, about: "score against each opponent, with 95% intervals", form: percent, include: [0, 1] },
    ({ ratings }) => against(ratings, "score", "score_interval")],
  ["Exploitability", { ...RATED, about: "chips a hand, exact; lower is better", log: true },
    ({ ratings }) => exploited(ratings, "exploitability", "exploitability")],
  ["Winnings", { ...RATED, about: "mbb a hand from each opponent, with 95% intervals", include: [0] },
    ({ ratings }) => against(ratings, "mbb_per_hand", "interval")],
  ["Local best response", { ...RATED, about: "mbb a hand, a lower bound on exploitability; lower is better", include: [0] },
    ({ ratings }) => exploited(ratings, "lbr_mbb_per_hand", "what it wins from the agent")],
  ["Error of the values", { x: TIME, about: "a share of the pot, on held-out boards; lower is better", form: percent, include: [0] },
    ({ metrics }) => [metric(metrics, "value_error", "the turn's"), metric(metrics, "flop_value_error", "the flop's"),
      metric(metrics, "check_down_error", "checking the turn down")]],
  ["Spots solved", { x: TIME, form: whole, include: [0] },
    ({ metrics }) => [metric(metrics, "spots", "turns"), metric(metrics, "flop_spots", "flops")]],
  ["Accuracy on held-out games", { x: TIME, form: percent, include: [0] },
    ({ metrics }) => [metric(metrics, "held_out_accuracy", "the move played")]],
  ...["policy_loss", "value_loss", "advantage_loss"].map((key) =>
    [spaced(key).replace(/./, (letter) => letter.toUpperCase()), { x: TIME }, ({ metrics }) => [metric(metrics, key)]]),
  ["How games end", { x: TIME, about: "last 1,000", form: percent, include: [0] }, ({ metrics }) => endings(metrics)],
  ["Who wins", { x: TIME, about: "last 1,000", form: percent, include: [0] }, ({ metrics }) =>
    [["first_player_wins", "first player"], ["first_player_losses", "second player"], ["draws", "draw"]]
      .map(([key, name]) => metric(metrics, key, name))],
  ["Throughput", { x: TIME, include: [0] }, ({ metrics }) => [metric(metrics, "samples_per_second", "samples a second")]],
  ["Backlog", { x: TIME, include: [0] }, ({ metrics }) => [metric(metrics, "backlog", "unread samples")]],
  ["Replicas", { x: TIME, include: [0, 4] }, ({ metrics }) => [metric(metrics, "replicas", "selfplay")]],
];

function tiles(status) {
  const live = !["stopped", "stopping", "starting", "unreachable", "unknown"].includes(status.state);
  const tile = (label, value) => h("div", { class: "tile", "data-tile": label }, h("span", {}, label), h("b", {}, value));
  return [
    tile(status.game, h("span", { class: `state ${status.state}` }, status.state)),
    tile("Version", whole(status.version)),
    tile("Samples", whole(status.samples)),
    status.state === "stopping" && status.metrics.final_fit != null && tile("Final fit", percent(status.metrics.final_fit)),
    status.imported > 0 && tile("Imported positions", whole(status.imported)),
    live && [
      tile("Samples a second", brief(Math.round(status.samples_per_second))),
      tile("Selfplay replicas", whole(status.replicas)),
      tile("Backlog", whole(status.backlog)),
    ],
  ];
}

export async function progressView({ run, status, onstatus }) {
  const [top, advice, rating, grid] = ["tiles", "advice", "rating", "charts"].map((name) => h("div", { class: name }));
  const charts = CHARTS.map(([title, options, series]) => ({ chart: new Chart(title, options), series }));
  const waiting = h("p", { class: "note card" }, "Charts appear with the first trained version.");
  put(grid, charts.map(({ chart }) => chart.element));

  async function refresh(now) {
    update(top, tiles(now));
    update(advice, !now.stale && now.advice !== "" && h("p", {}, now.bottleneck && [h("b", {}, `Bottleneck: ${now.bottleneck}`), " · "], now.advice),
      now.trouble.map((line) => h("p", {}, line)));
    update(rating, ratingCard(now));
    if (now.stale) return;
    const history = await ask("run/history", { run });
    for (const { chart, series } of charts) {
      chart.show(series(history));
      chart.element.hidden = !chart.series.length;
    }
    waiting.hidden = now.state === "stopped" || charts.some(({ chart }) => chart.series.length);
  }

  await refresh(status);
  onstatus(refresh);
  return [top, advice, rating, waiting, grid];
}
