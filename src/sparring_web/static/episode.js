// One episode of a sweep: its score and the reason for it, then its turns.

import { card, h, note, table } from "./dom.js";
import { counted, fixed, spaced } from "./words.js";

const ANSWERED = "completed_no_tool_call";
const ENDINGS = {
  [ANSWERED]: "The model ended the episode itself, with a reply that ran no tool.",
  max_response_tokens: "The episode was cut off at its limit of response tokens.",
  max_response_tokens_after_tool: "The episode was cut off, because a tool's output did not fit in its response tokens.",
  max_assistant_response_tokens: "The episode was cut off at its limit of the model's own tokens.",
  max_assistant_turns: "The episode was cut off at its limit of turns.",
  max_user_turns: "The episode was cut off at its limit of turns with tools.",
};
const CAUSES = { not_scored: "Its verifier has not run yet. A sweep under way will run it; otherwise use `sparring eval score`." };
const NOT_RUN = {
  limit: "The last turn reached a limit, so no tool call in it was run.",
  unreadable: "The last turn's tool call could not be parsed, so the turn was taken as the final answer.",
};

export const outcome = (episode) => (episode.score == null ? spaced(episode.cause) : fixed(episode.score, 2));
export const stop = (reason) => (reason === ANSWERED ? "its answer" : spaced(reason));

function callArguments(given) {
  const parts = Object.entries(given).map(([name, value]) => [h("dt", {}, name), h("dd", {}, h("pre", {}, value))]);
  return parts.length > 0 && h("dl", {}, parts);
}

function turn({ role, text, tool, arguments: given, dropped, not_run: notRun }) {
  const known = ["system", "user", "assistant", "tool"].includes(role);
  const skipped = (...body) => h("div", { class: "dropped" }, h("b", {}, "Not run: "), body);
  return h("details", { class: `turn ${known ? role : ""}`, open: role !== "system" },
    h("summary", {}, role, tool && h("code", {}, String(tool))), callArguments(given), h("pre", {}, text),
    dropped.map((call) =>
      skipped(h("code", {}, call.tool), " was dropped, because the turn has more calls than agent.calls_per_turn allows.", callArguments(call.arguments))),
    notRun !== "" && skipped(NOT_RUN[notRun]));
}

function marks(details) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value) ?? "");
  const items = details.map((item) => (item?.constructor === Object ? item : { detail: item }));
  const keys = [...new Set(items.flatMap(Object.keys))];
  const rows = items.map((item) => keys.map((key) => h("td", { class: "prose" }, text(item[key]))));
  return table(keys.map(spaced), rows, { stacked: true });
}

// Where the verifier gives no reason, this is all that the episode's files say.
function unexplained({ total_score: total, summary, turns, folder }) {
  const dropped = turns.reduce((count, entry) => count + entry.dropped.length, 0);
  const facts = [
    ENDINGS[summary.termination_reason] ?? (summary.termination_reason && `It was ended by ${spaced(summary.termination_reason)}.`),
    summary.tool_call_count === 0 && "No tool ran, so the workspace is as the task set it up.",
    dropped > 0 && `${counted(dropped, "tool call")} ${dropped === 1 ? "was" : "were"} dropped, as marked below.`,
    NOT_RUN[turns.at(-1)?.not_run],
  ];
  return [
    h("p", {}, `The verifier gave it ${total} out of 100, and listed no marks.`),
    h("ul", {}, facts.filter(Boolean).map((fact) => h("li", {}, fact))),
    note(["The files that it judged are in ", h("code", {}, `${folder}/workspace_after`)]),
  ];
}

export function episodeCards(episode) {
  const { summary, score } = episode;
  const tile = (label, value) => value != null && h("div", { class: "tile" }, h("span", {}, label), h("b", {}, String(value)));
  const marked = episode.details?.length > 0;
  return [
    h("div", { class: "tiles" }, tile("Score", outcome(episode)), tile("Turns", summary.assistant_turns),
      tile("Tool calls run", summary.tool_call_count), tile("Response tokens", summary.response_tokens),
      tile("Ended by", stop(summary.termination_reason) || null)),
    score == null && card("Why it has no score", h("pre", {}, episode.detail || CAUSES[episode.cause] || spaced(episode.cause))),
    score != null && episode.cause && card("Why it scored 0", h("pre", {}, `${spaced(episode.cause)}: ${episode.detail}`)),
    episode.ground_truth != null && card("Ground truth", h("pre", {}, episode.ground_truth)),
    episode.reward && card("What the reward returned", marks([episode.reward])),
    episode.total_score != null && score < 1 && !marked && !episode.cause && card("Why it fell short", unexplained(episode)),
    marked && card("The verifier's marks", marks(episode.details)),
    h("div", { class: "turns" }, episode.turns.map(turn)),
  ];
}
