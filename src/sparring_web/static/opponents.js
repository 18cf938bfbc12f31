// Choosing whom to play. The list follows the run, and a choice is never changed behind the player's back.

import { choice, h, note, update } from "./dom.js";
import { whole } from "./words.js";

const NAMES = { live: "Live weights", best: "Best so far", first: "First version" };

export const firstOpponent = (status) => Object.keys(status.opponents)[0];

function label(status, name) {
  const base = NAMES[name] ?? `Version ${whole(name.slice(1))}`;
  if (!(name in status.opponents)) return `${base} (${name === "live" ? "not running" : "no longer kept"})`;
  return name === "best" ? `${base} (version ${whole(status.opponents.best)})` : base;
}

function absence(status, name) {
  if (name in status.opponents) return "";
  return name === "live"
    ? "There are no live weights, because the run is not being trained now. Choose a version to go on."
    : "The run no longer keeps these weights. Choose others if they stop answering.";
}

// Given a view's `status` and `onstatus`. Returns the selector, and a note that shows when its choice has gone.
export function opponentChoice(title, { status, onstatus }, chosen, onchange) {
  const selector = choice(title, [], chosen, (name) => {
    chosen = name;
    draw();
    onchange(name);
  });
  const [select, warning] = [selector.querySelector("select"), note("")];
  warning.classList.add("warning");

  function draw() {
    const names = [...new Set([...Object.keys(status.opponents), chosen])];
    // Options that move under an open list would be picked by mistake.
    if (!(CSS.supports("selector(:open)") && select.matches(":open")) || !names.includes(select.value)) {
      update(select, names.map((value) => h("option", { value }, label(status, value))));
      select.value = chosen;
    }
    update(warning, absence(status, chosen));
    warning.hidden = chosen in status.opponents;
  }

  onstatus((newer) => {
    status = newer;
    draw();
  });
  draw();
  return [selector, warning];
}
