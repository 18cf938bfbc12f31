// A hold'em spot, solved on the server, and the way through its betting.

import { option, pushOptions, setOptions } from "./address.js";
import { Unreachable, ask, complain, guarded } from "./api.js";
import { SUITS, cardsInText, eachCard } from "./cards.js";
import { button, card, choice, download, h, note, put, remember, remembered, singleClicks } from "./dom.js";
import { POLL_MILLISECONDS } from "./polling.js";
import { RANKS, drawRange } from "./range_grid.js";
import { PLAYERS, chips, drawDecision } from "./solver_decision.js";
import { USUAL, fillForm, readForm, spotForm } from "./solver_form.js";
import { brief, whole } from "./words.js";

const PROGRESS_MILLISECONDS = 200;

const deck = (cards, deal) => h("div", { class: "deck" }, Object.keys(SUITS).map((suit) => RANKS.map((rank) =>
  button(cardsInText(rank + suit), () => deal(rank + suit), { disabled: !cards.includes(rank + suit) }))));

function summary({ value, second_value: second, exploitability, share, target, iterations }) {
  const other = second == null ? "" : `, and the second ${chips(second)}`;
  const short = share > target ? " That is short of the target." : "";
  return [
    h("p", { class: "total" }, `${PLAYERS[0]} wins ${chips(value)} chips${other}, beyond half the pot`),
    note(`A best response would take ${brief(exploitability)} chips more, which is ${brief(100 * share)}% of the pot, ` +
      `after ${whole(iterations)} iterations.${short}`),
  ];
}

export async function solverView({ signal }) {
  // `typed` is what the form holds, and `solved` what it held when the solve `id` began.
  const kept = remembered("solver", { typed: USUAL, solved: null, id: null });
  const keep = (changes) => remember("solver", Object.assign(kept, changes));
  const [grid, figures, step, detail] = [h("div", { class: "range result" }), ...[1, 2, 3].map(() => h("div", { class: "result" }))];
  const [bar, plan, shelf] = [h("progress", { "aria-label": "Solving" }), note(""), h("div")];
  const stop = button("Stop", guarded(() => ask("solver/stop", { id: kept.id })));
  const solving = h("div", {}, h("div", { class: "row" }, bar, stop), plan);
  const changed = note("The spot has changed since it was solved. Press Solve.");
  let turn = 0;  // counts requests, so that an answer to an older one is dropped

  function clear() {
    drawRange(grid);
    [figures, step, detail].forEach((part) => put(part));
    solving.hidden = true;
  }

  function markOutdated() {
    const outdated = kept.id !== null && JSON.stringify(kept.typed) !== JSON.stringify(kept.solved);
    changed.hidden = !outdated;
    for (const part of [grid, figures, step, detail]) part.inert = outdated;
  }

  function forget() {
    turn += 1;
    keep({ id: null });
    setOptions({ line: null });
    clear();
    markOutdated();
  }

  // `record` puts the line in the address, once the server has taken it.
  async function show(moves, record = setOptions) {
    const mine = ++turn;
    const isCurrent = () => mine === turn && !signal.aborted;
    const again = (milliseconds) => setTimeout(() => {
      if (isCurrent()) show(moves, record);
    }, milliseconds);
    try {
      const found = await ask("solver/show", { id: kept.id, moves });
      if (!isCurrent()) return;
      solving.hidden = found.progress == null;
      if (found.progress != null) {
        bar.value = found.progress;
        plan.textContent = found.plan ? `This takes ${found.plan}. Stop keeps the solution so far.` : "";
        again(PROGRESS_MILLISECONDS);
        return;
      }
      record({ line: found.line.map(({ move }) => move).join(" ") });
      draw(found);
    } catch (error) {
      if (!isCurrent()) return;
      complain(error);
      if (error instanceof Unreachable) again(POLL_MILLISECONDS);
      else forget();
    }
  }

  function draw(found) {
    const moves = found.line.map(({ move }) => move);
    const go = (line) => show(line, pushOptions);
    const move = (next) => go([...moves, next]);
    const csv = guarded(async () => {
      const { text } = await ask("solver/csv", { id: kept.id, moves });
      download(`${[found.board, ...moves].join("-")}.csv`, text);
    });
    clear();
    put(figures, summary(found), saveForm());
    const steps = ["Start", ...found.line.map(({ move, label }) => label || cardsInText(move))].map((label, count) =>
      button(label, () => go(moves.slice(0, count)), { class: "quiet", "data-key": `line ${count}`, disabled: count === moves.length }));
    const place = [
      h("p", { class: "community" }, eachCard(found.board).map((name) => [cardsInText(name), " "])),
      moves.length > 0 && h("div", { class: "row" }, steps),
    ];
    if (found.awaits === "nothing") put(step, card("The betting is over", place));
    else if (found.awaits === "card") put(step, card(`Deal the ${found.street}`, place, deck(found.cards, move)));
    else drawDecision(found, place, { grid, step, detail }, { move, csv, lock: (strategy) => lock(moves, strategy) });
  }

  // A spot that the server refuses leaves the last solution as it is.
  const begin = guarded(async (call, request, moves) => {
    const { id, form: typed } = await ask(call, request);
    fillForm(form, typed);
    keep({ id, typed: readForm(form), solved: readForm(form) });
    clear();
    markOutdated();
    show(moves);
  });

  function lock(moves, strategy) {
    const locks = `${kept.typed.locks}\n${moves.join(",")}=${strategy}`.trim();
    begin("solver/start", { ...kept.typed, locks }, moves);
  }

  function saveForm() {
    const [name, saved] = [h("input", { required: true, spellcheck: "false" }), note("")];
    const onsubmit = guarded(async (event) => {
      event.preventDefault();
      const { file } = await ask("solver/save", { id: kept.id, name: name.value });
      saved.textContent = `Saved as ${file}. With a lower target, Solve goes on from there.`;
      await listSaved();
    });
    return [h("form", { class: "row", onsubmit }, h("label", { class: "choice" }, h("span", {}, "Save as"), name), h("button", {}, "Save")), saved];
  }

  async function listSaved() {
    const names = await ask("solver/saved");
    const open = (name) => name && begin("solver/open", { name }, []).then(listSaved);
    put(shelf, names.length > 0 && choice("Open a saved solution", [["", "…"], ...names.map((name) => [name, name])], "", open));
  }

  function oninput() {
    keep({ typed: readForm(form) });
    markOutdated();
  }

  function onsubmit(event) {
    event.preventDefault();
    oninput();
    begin("solver/start", kept.typed, []);
  }

  const form = spotForm({ oninput, onsubmit });
  fillForm(form, kept.typed);
  clear();
  markOutdated();
  listSaved().catch(complain);
  if (kept.id) await show(option("line").split(" ").filter(Boolean));
  const side = h("div", { class: "stack" }, step, detail, card("The spot", solving, figures, form, changed, shelf));
  return singleClicks(h("div", { class: "beside solver" }, grid, side));
}
