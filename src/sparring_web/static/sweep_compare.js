// Two checkpoints of a sweep: the tasks that one wins and loses, and a task's episodes side by side.

import { countOption, link, option, withOptions } from "./address.js";
import { ask } from "./api.js";
import { button, card, choice, h, note, table, trail } from "./dom.js";
import { episodeCards } from "./episode.js";
import { counted, fixed, signed, span, whole } from "./words.js";

const SHOWN_TASKS = 500;

const pairLink = (sweep, a, b) => withOptions(link("sweep", sweep), { a, b });

export function pairChooser(sweep, names, best, rival) {
  let a = names.includes(best) ? best : names.at(-1);
  let b = [rival, ...names].find((name) => names.includes(name) && name !== a);
  const options = names.map((name) => [name, name]);
  return h("div", { class: "row" },
    choice("Checkpoint", options, a, (name) => { a = name; }),
    choice("Against", options, b, (name) => { b = name; }),
    button("Compare", () => { location.hash = pairLink(sweep, a, b); }));
}

function tasksCard(sweep, a, b, verb, tasks) {
  const rows = tasks.slice(0, SHOWN_TASKS).map((row) => [
    h("a", { href: withOptions(link("sweep", sweep, row.task), { a, b, of_a: row.a.sample, of_b: row.b.sample }) }, row.task),
    h("td", { class: "prose" }, row.category), fixed(row.a.score, 2), fixed(row.b.score, 2),
  ]);
  return card(`${a} ${verb} ${counted(tasks.length, "task")}`,
    rows.length > 0 && table(["Task", "Category", a, b], rows, { stacked: true }),
    tasks.length > SHOWN_TASKS && note(`These are the ${SHOWN_TASKS} largest differences. \`sparring eval compare --json\` lists them all.`));
}

async function winsView(sweep, a, b) {
  const { difference, tasks } = await ask("sweep/compare", { sweep, a, b });
  const form = (value) => signed(value, fixed);
  const meaning = difference.real ? "The difference is real." : "These tasks cannot tell them apart.";
  return [
    trail(["All tasks", link("sweep", sweep)], [`${a} against ${b}`]),
    card(`${a} against ${b}`,
      h("p", {}, h("b", {}, form(difference.mean)), " ", h("small", {}, span(difference.interval, form)), ` over ${counted(difference.tasks, "task")}, with ${whole(tasks.tied)} tied. ${meaning}`)),
    tasksCard(sweep, a, b, "wins", tasks.won), tasksCard(sweep, a, b, "loses", tasks.lost),
  ];
}

async function episodesView(sweep, task, a, b) {
  async function side(model, number) {
    const episode = await ask("sweep/episode", { sweep, task, model, number });
    return h("div", { class: "stack" }, h("h2", {}, `${model}, sample ${number}`), episodeCards(episode));
  }
  const sides = await Promise.all([side(a, countOption("of_a") ?? 0), side(b, countOption("of_b") ?? 0)]);
  return [
    trail(["All tasks", link("sweep", sweep)], [`${a} against ${b}`, pairLink(sweep, a, b)], [task]),
    h("div", { class: "side-by-side" }, sides),
  ];
}

export function compareView(sweep, task) {
  return task ? episodesView(sweep, task, option("a"), option("b")) : winsView(sweep, option("a"), option("b"));
}
