// A run's latest rating, or why it has none.

import { card, h, note, table } from "./dom.js";
import { brief, percent, signed, span, whole } from "./words.js";

// A match names one of the run's own versions as "first (v1)", "best (v12)" or "milestone (v8)".
function opponent(name, status) {
  const [, kind, version] = name.match(/^(first|best|milestone|older milestone) \(v(\d+)\)$/) ?? [];
  if (!kind) return name;
  const isFirst = kind === "first" || Number(version) === status.opponents.first;
  return isFirst ? "its first version" : `version ${whole(version)}${kind === "best" ? ", the best until then" : ""}`;
}

function matches(status) {
  const { matches: played = [] } = status.rating;
  const named = new Map(played.toReversed().map((match) => [opponent(match.b, status), match]));
  const scored = played[0]?.score != null;
  const rows = [...named].reverse().map(([name, match]) => [
    h("td", { class: "prose" }, name),
    scored
      ? [h("b", {}, percent(match.score)), h("small", {}, span(match.score_interval, percent))]
      : [h("b", {}, signed(match.mbb_per_hand)), h("small", {}, span(match.interval, signed))],
    whole(match.games),
  ]);
  return table(["Against", scored ? "Score, 95% interval" : "mbb a hand, 95% interval", scored ? "Games" : "Hands"], rows);
}

function exploitation({ exploitation: found, version }) {
  if (found.exploitability != null) {
    return [`Version ${whole(version)} has an exploitability of `, h("b", {}, brief(found.exploitability)), " chips a hand, computed exactly."];
  }
  return ["Local best response wins ", h("b", {}, signed(found.lbr_mbb_per_hand)),
    ` mbb a hand from version ${whole(version)} (${span(found.interval, signed)}), a lower bound on its exploitability.`];
}

export function ratingCard(status) {
  const { rating, rating_gap: gap, opponents } = status;
  // In a live run this remark comes and goes, and in the heading it does not move the charts.
  const passing = rating && gap && !gap.command;
  const remarks = [opponents.best && `The best so far is version ${whole(opponents.best)}.`, passing && gap.reason];
  return card(
    rating ? [`Rating of version ${whole(rating.version)}`, h("small", {}, remarks.filter(Boolean).join(" "))] : "No rating",
    gap && !passing && h("p", { class: "advice" }, gap.reason,
      Boolean(gap.command) && [` To measure the ${gap.measures} of its newest checkpoint, run `, h("code", {}, gap.command)]),
    rating?.exploitation && h("p", {}, exploitation(rating)),
    rating?.value_error != null && h("p", {}, "These figures are without search. The turn's values, which it searches with, are off by ",
      h("b", {}, percent(rating.value_error)), " of the pot on held-out boards."),
    rating?.elo != null && h("p", {}, h("b", {}, `${signed(rating.elo)} Elo`), ` from its first version (${span(rating.elo_interval, signed)}).`),
    rating && matches(status),
    rating?.matches?.[0]?.mbb_per_hand != null && note("An mbb is a thousandth of a big blind, or of the ante in a game without blinds."));
}
