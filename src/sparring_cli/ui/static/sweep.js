// A sweep: its checkpoints side by side, one task's samples, and one episode.

import { ask, keepFresh } from "./api.js";
import { Chart } from "./chart.js";
import { button, card, h, link, note, put, table } from "./dom.js";
import { brief, fixed, signed, spaced, span, whole } from "./words.js";

const TASKS_A_PAGE = 100;

const shade = (score) => ({ background: `rgb(46 160 100 / ${0.5 * (score ?? 0)})` });
const scoreCell = (score) => h("td", { class: "score", style: shade(score) }, fixed(score, 2));
const outcome = (episode) => (episode.score == null ? spaced(episode.cause) : fixed(episode.score, 2));
const stop = (reason) => (reason === "completed_no_tool_call" ? "its answer" : spaced(reason));
const effort = ({ assistant_turns: turns, termination_reason: reason }) =>
  (turns == null ? "" : `${turns} turn${turns === 1 ? "" : "s"}, ended by ${stop(reason)}`);
const trail = (...steps) => h("nav", { class: "trail" }, steps.map(([text, href]) => h(href ? "a" : "b", { href }, text)));

function difference(gap) {
  if (!gap) return "–";
  const form = (value) => signed(value, fixed);
  return [form(gap.mean), h("small", {}, span(gap.interval, form)), gap.real && h("span", { class: "tag" }, "real")];
}

function standings(report) {
  return table(["Checkpoint", "Step", "Score", "Against the first", "Scored", "Turns", "Tool calls"], report.models.map((model) => [
    [h("b", {}, model.name), model.name === report.best && h("span", { class: "tag" }, "best")],
    model.step == null ? "–" : whole(model.step),
    [h("b", {}, fixed(model.mean_score)), h("small", {}, span(model.interval, fixed))],
    difference(model.difference_from_first),
    `${model.scored} of ${model.scored + model.unscored}`,
    fixed(model.means.assistant_turns, 1), fixed(model.means.tool_call_count, 1),
  ]));
}

function curve(report) {
  const scored = report.models.filter((model) => model.mean_score != null);
  const stepped = new Set(scored.map((model) => model.step)).size === scored.length && scored.every((model) => model.step != null);
  const points = scored.map((model, index) => ({ x: stepped ? model.step : index + 1, y: model.mean_score, interval: model.interval }));
  points.sort((a, b) => a.x - b.x);
  const floor = report.floor.mean_score == null ? [] : points.map(({ x }) => ({ x, y: report.floor.mean_score }));
  const x = stepped ? "training step" : "checkpoint, in the order listed";
  const chart = new Chart("Mean score", { x, about: "with 95% intervals over tasks", include: [0, 1], form: brief });
  chart.show([{ name: "last checkpoint", points }, { name: "doing nothing", points: floor }]);
  return points.length > 1 && chart.element;
}

async function reportView(sweep, signal) {
  let [report, limit] = [await ask("sweep/report", { sweep }), TASKS_A_PAGE];
  const [top, rows] = [h("div", { class: "stack" }), h("div")];
  const filter = h("input", { type: "search", placeholder: "Filter by task or category", "aria-label": "Filter", oninput: drawTasks });

  function drawTasks() {
    const about = (task) => `${task} ${report.categories[task] ?? ""}`.toLowerCase();
    const tasks = Object.keys(report.floor.task_scores).filter((task) => about(task).includes(filter.value.toLowerCase()));
    const more = () => {
      limit += TASKS_A_PAGE;
      drawTasks();
    };
    put(rows, table(["Task", "Category", ...report.models.map((model) => model.name)], tasks.slice(0, limit).map((task) => [
      h("a", { href: link("sweep", sweep, task) }, task), report.categories[task] ?? "",
      ...report.models.map((model) => scoreCell(model.task_scores[task])),
    ])), tasks.length > limit && button(`Show more of ${whole(tasks.length)}`, more));
  }

  function draw() {
    put(top, card(["Checkpoints", report.running && h("span", { class: "state training" }, "running")],
      h("p", {}, report.verdict), standings(report), report.cautions.map(note)), curve(report));
    drawTasks();
  }

  draw();
  keepFresh(signal, 10, async () => {
    if (!report.running) return;
    report = await ask("sweep/report", { sweep });
    draw();
  });
  return [top, card("Tasks", filter, rows)];
}

async function taskView(sweep, task) {
  const { models } = await ask("sweep/task", { sweep, task });
  const entry = (model, episode) => h("a", { class: "episode", href: link("sweep", sweep, task, model, episode.number) },
    h("b", { style: shade(episode.score) }, outcome(episode)), `Sample ${episode.number}`,
    h("small", {}, effort(episode.summary)));
  return [
    trail(["All tasks", link("sweep", sweep)], [task]),
    h("div", { class: "columns" }, models.map(({ name, episodes }) =>
      card(name, episodes.length ? episodes.map((episode) => entry(name, episode)) : note("No sample yet.")))),
  ];
}

function turn({ role, text, tool, arguments: given }) {
  const parts = Object.entries(given).map(([name, value]) => [h("dt", {}, name), h("dd", {}, h("pre", {}, value))]);
  const known = ["system", "user", "assistant", "tool"].includes(role);
  return h("details", { class: `turn ${known ? role : ""}`, open: role !== "system" },
    h("summary", {}, role, tool && h("code", {}, String(tool))), parts.length > 0 && h("dl", {}, parts), h("pre", {}, text));
}

function marks(details) {
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value) ?? "");
  const items = details.map((item) => (item?.constructor === Object ? item : { detail: item }));
  const keys = [...new Set(items.flatMap(Object.keys))];
  return table(keys.map(spaced), items.map((item) => keys.map((key) => h("td", { class: "prose" }, text(item[key])))));
}

async function episodeView(sweep, task, model, number) {
  const episode = await ask("sweep/episode", { sweep, task, model, number });
  const { summary } = episode;
  const tile = (label, value) => value != null && h("div", { class: "tile" }, h("span", {}, label), h("b", {}, String(value)));
  return [
    trail(["All tasks", link("sweep", sweep)], [task, link("sweep", sweep, task)], [`${model}, sample ${number}`]),
    h("div", { class: "tiles" }, tile("Score", outcome(episode)), tile("Turns", summary.assistant_turns),
      tile("Tool calls", summary.tool_call_count), tile("Response tokens", summary.response_tokens),
      tile("Ended by", stop(summary.termination_reason) || null)),
    Boolean(episode.detail) && card("Why it has no score", h("pre", {}, episode.detail)),
    episode.details?.length > 0 && card("The verifier's marks", marks(episode.details)),
    h("div", { class: "turns" }, episode.turns.map(turn)),
  ];
}

export function sweepView(sweep, [task, model, number], signal) {
  if (model) return episodeView(sweep, task, model, Number(number));
  return task ? taskView(sweep, task) : reportView(sweep, signal);
}
