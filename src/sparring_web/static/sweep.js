// A sweep: its checkpoints side by side, one task's samples, and one episode.

import { countOption, link, option, setOptions } from "./address.js";
import { ask } from "./api.js";
import { Chart } from "./chart.js";
import { button, card, h, note, put, table, trail, update } from "./dom.js";
import { episodeCards, outcome, stop } from "./episode.js";
import { keepFresh } from "./polling.js";
import { compareView, pairChooser } from "./sweep_compare.js";
import { brief, fixed, signed, spaced, span, whole } from "./words.js";

const TASKS_A_PAGE = 100;
const MODELS_IN_VIEW = 6;  // with more, the best has the first column
const REPORT_MILLISECONDS = 10_000;  // while a sweep runs, each report reads all of its samples
const REAL = "A difference is called real if chance is unlikely to explain it: a paired test over the tasks gives p < 0.05, "
  + "after Holm's correction for the number of comparisons. The small figures are 95% intervals.";

const isReference = (model) => model.token_exact === false;
const shade = (score) => ({ background: `rgb(46 160 100 / ${0.5 * Math.min(Math.max(score ?? 0, 0), 1)})` });
const scoreCell = (score) => h("td", { class: "score", style: shade(score) }, fixed(score, 2));
const effort = ({ assistant_turns: turns, termination_reason: reason }) =>
  (turns == null ? "" : `${turns} turn${turns === 1 ? "" : "s"}, ended by ${stop(reason)}`);

function difference(gap) {
  if (!gap) return "–";
  const form = (value) => signed(value, fixed);
  return [form(gap.mean), h("small", {}, span(gap.interval, form)), gap.real && h("span", { class: "tag" }, "real")];
}

function bestTag({ best, pick, tied_for_best: tied = [] }, name) {
  if (name === pick?.name) return h("span", { class: "tag" }, "picked");
  if (pick?.contenders.includes(name)) return h("span", { class: "tag" }, "contender");
  if (tied.includes(name)) return h("span", { class: "tag" }, "tied for best");
  return name === best && h("span", { class: "tag" }, "best");
}

function standings(report) {
  return table(["Checkpoint", "Step", "Score", "Against the first", "Scored", "Turns", "Tool calls"], report.models.map((model) => [
    [h("b", {}, model.name), bestTag(report, model.name), isReference(model) && h("span", { class: "tag" }, "not token-exact")],
    model.step == null ? "–" : whole(model.step),
    [h("b", {}, fixed(model.mean_score)), h("small", {}, span(model.interval, fixed))],
    difference(model.difference_from_first),
    `${model.scored} of ${model.scored + model.unscored}`,
    fixed(model.means.assistant_turns, 1), fixed(model.means.tool_call_count, 1),
  ]), { stacked: true });
}

function scoreCurve({ models, floor }) {
  const points = models.filter((model) => model.mean_score != null).map((model) => [model.name, { value: model.mean_score, interval: model.interval }]);
  return { title: "Mean score", about: "with 95% intervals over tasks", include: [0, 1], points: Object.fromEntries(points),
    levels: floor.mean_score == null ? {} : { "doing nothing": floor.mean_score } };
}

// Returns the chart, or false if there are too few checkpoints. An earlier chart is used again, with its held point.
function chartOf(models, { title, about, include = [0], points: found, levels }, earlier) {
  const measured = models.filter((model) => Object.hasOwn(found, model.name));
  const scored = measured.filter((model) => !isReference(model));
  const stepped = new Set(scored.map((model) => model.step)).size === scored.length && scored.every((model) => model.step != null);
  const points = scored.map((model, index) => ({
    x: stepped ? model.step : index + 1, y: found[model.name].value, interval: found[model.name].interval.length ? found[model.name].interval : null,
    label: model.step == null ? model.name : `${model.name}, step ${whole(model.step)}`,
  }));
  points.sort((a, b) => a.x - b.x);
  const lines = [...Object.entries(levels), ...measured.filter(isReference).map(({ name }) => [name, found[name].value])];
  const x = stepped ? "training step" : "checkpoint, in the order listed";
  const chart = earlier?.options?.x === x ? earlier : new Chart(title, { x, about, include, form: brief, named: true });
  chart.show([{ name: title[0].toLowerCase() + title.slice(1), points },
    ...lines.map(([name, y]) => ({ name, level: true, points: points.map(({ x, label }) => ({ x, label, y })) }))]);
  return points.length > 1 && chart;
}

function flagsTable(sweep, flags) {
  return table(["Episode", "Checkpoint", "Flag", "Its call"], flags.map(({ model, task, sample, kind, text }) => [
    h("a", { href: link("sweep", sweep, task, model, sample) }, `${task}, sample ${sample}`), model, spaced(kind), h("td", { class: "prose" }, text),
  ]), { stacked: true });
}

function roundsTable({ rounds }) {
  return table(["Round", "Checkpoints", "Tasks", "Samples of each"], rounds.map(({ checkpoints, tasks, samples }, index) => [
    index === rounds.length - 1 ? "Its score" : String(index + 1), h("td", { class: "prose" }, checkpoints.join(", ")), whole(tasks), whole(samples),
  ]), { stacked: true });
}

function gamesTable({ models, game_curves: curves, ladders }) {
  const cell = ({ points, decimals }, name) => {
    if (!Object.hasOwn(points, name)) return "–";
    const form = (value) => fixed(value, decimals);
    return [h("b", {}, form(points[name].value)), points[name].interval.length > 0 && h("small", {}, span(points[name].interval, form))];
  };
  return table(["Checkpoint", ...curves.map((curve) => curve.title)],
    models.map(({ name }) => [Object.hasOwn(ladders, name) ? h("a", { href: link("tournament", ladders[name]) }, name) : h("b", {}, name), ...curves.map((curve) => cell(curve, name))]), { stacked: true });
}

async function reportView(sweep, signal) {
  let activity = await ask("sweep/activity", { sweep });
  let [report, reported, limit, charts] = [await ask("sweep/report", { sweep }), Date.now(), countOption("tasks") ?? TASKS_A_PAGE, new Map()];
  const [top, plot, explaining, rows] = [h("div", { class: "stack" }), h("div", { class: "stack" }), h("div", { class: "charts" }), h("div")];
  const more = button("Show more", () => {
    limit += TASKS_A_PAGE;
    setOptions({ tasks: limit });
    drawTasks();
  });
  const oninput = () => {
    setOptions({ filter: filter.value });
    drawTasks();
  };
  const filter = h("input", { type: "search", value: option("filter"), placeholder: "Filter by task or category", "aria-label": "Filter", oninput });

  function drawTasks() {
    const about = (task) => `${task} ${report.categories[task] ?? ""}`.toLowerCase();
    const tasks = Object.keys(report.floor.task_scores).filter((task) => about(task).includes(filter.value.toLowerCase()));
    const leads = (model) => report.models.length > MODELS_IN_VIEW && model.name === report.best;
    const models = report.models.toSorted((a, b) => leads(b) - leads(a));
    update(rows, table(["Task", "Category", ...models.map((model) => model.name)], tasks.slice(0, limit).map((task) => [
      h("a", { href: link("sweep", sweep, task) }, task), h("td", { class: "prose category" }, report.categories[task]),
      ...models.map((model) => scoreCell(model.task_scores[task])),
    ]), { stacked: true }));
    Object.assign(more, { hidden: tasks.length <= limit, textContent: `Show more of ${whole(tasks.length)}` });
  }

  function draw() {
    update(top, card(["Checkpoints", report.running && h("span", { class: "state training" }, "running")],
      h("p", {}, report.verdict), report.tasks > 0 && standings(report), report.tasks > 0 && report.models.length > 1 && note(REAL), report.cautions.map(note)),
    report.pick && card(`The pick took ${whole(report.pick.episodes)} episodes`, roundsTable(report.pick)),
    report.flags.length > 0 && card("Flagged episodes", flagsTable(sweep, report.flags)),
    report.game_curves.length > 0 && card("Games", gamesTable(report)));
    const groups = [[plot, [scoreCurve(report), ...report.game_curves]], [explaining, report.behaviour_curves]];
    charts = new Map(groups.flatMap(([, curves]) => curves).map((curve) => [curve.title, chartOf(report.models, curve, charts.get(curve.title))]));
    for (const [place, curves] of groups) {
      const drawn = curves.map((curve) => charts.get(curve.title)).filter(Boolean).map((chart) => chart.element);
      if (drawn.length !== place.children.length || drawn.some((element, index) => element !== place.children[index])) put(place, drawn);
    }
    drawTasks();
  }

  draw();
  await keepFresh(signal, async () => {
    const now = await ask("sweep/activity", { sweep });
    const due = now.running && Date.now() > reported + REPORT_MILLISECONDS;
    if (!due && JSON.stringify(now) === JSON.stringify(activity)) return;
    [report, reported, activity] = [await ask("sweep/report", { sweep }), Date.now(), now];
    draw();
  }, () => top.querySelector(".state")?.remove());
  const names = report.models.filter((model) => model.scored > 0).map((model) => model.name);
  return [top, plot, explaining, names.length > 1 && card("Compare two", pairChooser(sweep, names, report.best, report.pick?.contenders[0])), report.tasks > 0 && card("Tasks", filter, rows, more)];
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

async function episodeView(sweep, task, model, number) {
  return [
    trail(["All tasks", link("sweep", sweep)], [task, link("sweep", sweep, task)], [`${model}, sample ${number}`]),
    episodeCards(await ask("sweep/episode", { sweep, task, model, number })),
  ];
}

export function sweepView(sweep, [task, model, number], signal) {
  if (option("a") && option("b")) return compareView(sweep, task);
  if (model) return episodeView(sweep, task, model, Number(number));
  return task ? taskView(sweep, task) : reportView(sweep, signal);
}
