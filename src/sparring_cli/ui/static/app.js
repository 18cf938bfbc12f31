// Which view the address names.

import { Locked, ask, complain, setToken } from "./api.js";
import { card, h, link, note, put, table } from "./dom.js";
import { openingView } from "./opening.js";
import { playView } from "./play.js";
import { progressView } from "./progress.js";
import { replayView } from "./replay.js";
import { sweepView } from "./sweep.js";
import { tableView } from "./table.js";
import { whole } from "./words.js";

const VIEWS = {
  xiangqi: { play: ["Play", playView], games: ["Self-play games", replayView] },
  holdem: { play: ["Play", tableView], opening: ["Opening chart", openingView] },
};
const [main, place, tabs] = ["main", "#place", "#tabs"].map((name) => document.querySelector(name));
let leaving = new AbortController();

async function indexView(mayJump) {
  const { folders, runs, sweeps } = await ask("run/index");
  if (mayJump && runs.length + sweeps.length === 1) {
    location.replace(runs.length ? link("run", runs[0].name) : link("sweep", sweeps[0]));
  }
  const rows = runs.map((run) => [
    h("a", { href: link("run", run.name) }, run.name),
    ...(run.error
      ? [h("td", { colspan: 4 }, run.error)]
      : [run.game, h("span", { class: `state ${run.state}` }, run.state), whole(run.version), whole(run.samples)]),
  ]);
  const listed = sweeps.map((name) => [h("a", { href: link("sweep", name) }, name)]);
  return [
    card("Runs", runs.length
      ? table(["Folder", "Game", "State", "Version", "Samples"], rows)
      : note(`There is no run in ${folders.join(" or ")} yet. Start one with: sparring train xiangqi`)),
    sweeps.length > 0 && card("LLM sweeps", table(["Folder"], listed)),
  ];
}

async function runView(run, tab, signal) {
  const status = await ask("run/status", { run });
  const views = { progress: ["Progress", progressView], ...VIEWS[status.game] };
  const shown = Object.hasOwn(views, tab) ? tab : "progress";
  if (!signal.aborted) {
    put(tabs, Object.entries(views).map(([key, [label]]) =>
      h("a", { href: link("run", run, key), "aria-current": key === shown && "page" }, label)));
  }
  if (shown !== "progress" && !status.opponents.length) {
    return card(null, note("This run has no weights yet. Reload in a moment."));
  }
  return views[shown][1]({ run, status, signal });
}

function tokenForm() {
  const input = h("input", { type: "password", "aria-label": "Token", required: true, pattern: "[!-~]+" });
  const onsubmit = (event) => {
    event.preventDefault();
    setToken(input.value);
    show();
  };
  return card("This page needs the token", note("It is the value of SPARRING_TOKEN, and is kept until this tab closes."),
    h("form", { class: "row", onsubmit }, input, h("button", { class: "primary" }, "Open")));
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  let content = [];
  try {
    const [kind, name, ...rest] = location.hash.slice(2).split("/").map(decodeURIComponent);
    document.title = name ? `${name} · Sparring` : "Sparring";
    put(place, name);
    if (kind !== "run") put(tabs);
    if (kind === "run") content = await runView(name, rest[0], signal);
    else if (kind === "sweep") content = await sweepView(name, rest, signal);
    else content = await indexView(kind !== "all");
    complain(null);
  } catch (error) {
    if (error instanceof Locked) content = tokenForm();
    else complain(error);
  }
  if (!signal.aborted) put(main, content);
}

addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
show();
