// Which view the address names.

import { arrive, link, restoreScroll } from "./address.js";
import { Locked, Unreachable, ask, complain, setToken } from "./api.js";
import { card, h, note, put, remember, remembered, table, update } from "./dom.js";
import { fitTables } from "./fitting.js";
import { openingView } from "./opening.js";
import { firstOpponent } from "./opponents.js";
import { playView } from "./play.js";
import { POLL_MILLISECONDS, announce, keepFresh } from "./polling.js";
import { progressView } from "./progress.js";
import { replayView } from "./replay.js";
import { reviewView } from "./review.js";
import { solverView } from "./solver.js";
import { sweepView } from "./sweep.js";
import { tableView } from "./table.js";
import { tournamentView } from "./tournament.js";
import { whole } from "./words.js";

const VIEWS = {
  xiangqi: { play: ["Play", playView], review: ["Review", reviewView], games: ["Self-play games", replayView] },
  holdem: { play: ["Play", tableView], opening: ["Opening chart", openingView], solver: ["Solver", solverView] },
};
const [main, place, tabs] = ["main", "#place", "#tabs"].map((name) => document.querySelector(name));
let leaving = new AbortController();

function listing({ folders, runs, sweeps, tournaments }) {
  const rows = runs.map((run) => [
    h("a", { href: link("run", run.name) }, run.name),
    ...(run.error
      ? [h("td", { colspan: 4, class: "prose" }, run.error)]
      : [run.game, h("span", { class: `state ${run.state}` }, run.state), whole(run.version), whole(run.samples)]),
  ]);
  const listed = (title, kind, names) => names.length > 0 &&
    card(title, table(["Folder"], names.map((name) => [h("a", { href: link(kind, name) }, name)]), { stacked: true }));
  return [
    card("Runs", runs.length
      ? table(["Folder", "Game", "State", "Version", "Samples"], rows, { stacked: true })
      : note(`There is no run in ${folders.join(" or ")} yet. Start one with: sparring train xiangqi`)),
    listed("Tournaments", "tournament", tournaments),
    listed("LLM sweeps", "sweep", sweeps),
    card("Tools", h("a", { href: link("solver") }, "Solve a hold'em flop, turn or river")),
  ];
}

// Without the server, a run that was going on may or may not still be.
const unconfirmed = (run) => (run.state === "stopped" ? run : { ...run, state: "unknown" });

async function indexView(mayJump, signal) {
  let index = await ask("run/index");
  const links = [
    ...index.runs.map((run) => link("run", run.name)),
    ...index.tournaments.map((name) => link("tournament", name)),
    ...index.sweeps.map((name) => link("sweep", name)),
  ];
  if (mayJump && links.length === 1) {
    location.replace(links[0]);
    return [];
  }
  const lists = h("div", { class: "stack" }, listing(index));
  async function refresh() {
    index = await ask("run/index");
    update(lists, listing(index));
  }
  await keepFresh(signal, refresh, () => update(lists, listing({ ...index, runs: index.runs.map(unconfirmed) })));
  return lists;
}

const asStale = (status) => ({ ...unconfirmed(status), stale: true });

// A game is kept in the browser, so Play opens without the server, on the run as it was last seen.
async function openingStatus(run, tab) {
  try {
    const status = await ask("run/status", { run });
    remember(`status ${run}`, status);
    return status;
  } catch (error) {
    const last = remembered(`status ${run}`, null);
    if (error instanceof Unreachable && tab === "play" && last) return asStale(last);
    throw error;
  }
}

// A view is given the run's status, and `onstatus` to be told of each later one.
async function runView(run, tab, signal) {
  let status = await openingStatus(run, tab);
  const views = { progress: ["Progress", progressView], ...VIEWS[status.game] };
  const shown = Object.hasOwn(views, tab) ? tab : "progress";
  if (!signal.aborted) {
    put(tabs, Object.entries(views).map(([key, [label]]) =>
      h("a", { href: link("run", run, key), "aria-current": key === shown && "page" }, label)));
  }
  const listeners = [];
  const onstatus = (listener) => listeners.push(listener);
  const tell = () => Promise.all(listeners.map((listener) => listener(status)));
  let content;
  if (["play", "review", "opening"].includes(shown) && !firstOpponent(status)) {
    content = card(null, note("This run has no weights yet. This view opens when it has."));
    onstatus(async () => {
      if (firstOpponent(status) && !signal.aborted) await show();
    });
  } else {
    content = await views[shown][1]({ run, status, onstatus, signal });
  }
  const refresh = async () => {
    status = await ask("run/status", { run });
    remember(`status ${run}`, status);
    await tell();
  };
  await keepFresh(signal, refresh, () => {
    status = asStale(status);
    tell();
  });
  return content;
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
  leaving = new AbortController();
  const { signal } = leaving;
  const retry = () => {
    if (!signal.aborted) show();
  };
  let content = null;
  complain(null);
  announce();
  try {
    const [kind, name, ...rest] = arrive();
    document.title = name ? `${name} · Sparring` : "Sparring";
    put(place, name);
    if (kind !== "run") put(tabs);
    if (kind === "run") content = await runView(name, rest[0], signal);
    else if (kind === "tournament") content = await tournamentView(name, rest, signal);
    else if (kind === "solver") content = await solverView({ signal });
    else if (kind === "sweep") content = await sweepView(name, rest, signal);
    else content = await indexView(kind !== "all", signal);
  } catch (error) {
    if (error instanceof Locked) content = tokenForm();
    else if (!signal.aborted) complain(error);
    if (error instanceof Unreachable) setTimeout(retry, POLL_MILLISECONDS);
  }
  if (signal.aborted) return;
  put(main, content);
  fitTables();
  if (content) restoreScroll();
}

addEventListener("hashchange", show);
show();
