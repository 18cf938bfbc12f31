// Keeps a view up to date, and says so when it no longer can.

import { Unreachable, ask } from "./api.js";
import { h, randomId, update } from "./dom.js";

export const POLL_MILLISECONDS = 2000;
const banner = document.getElementById("connection");

export function announce(...parts) {
  update(banner, parts);
  banner.hidden = !parts.length;
}

// Until the view is left, and only while the page can be seen. `onlost` is called while the view is not current.
// A server that is about to exit waits for each page that watches it to refresh once more and leave.
export async function keepFresh(signal, refresh, onlost = () => {}) {
  const id = randomId();
  const leave = () => ask("page/leave", { id }, { keepalive: true }).catch(() => {});
  let [seen, closing, command] = [new Date(), false, "sparring ui"];

  function lost(error) {
    onlost();
    const stale = `What you see is from ${seen.toLocaleTimeString()}.`;
    if (error && !(error instanceof Unreachable)) return announce(`This page cannot refresh: ${error.message}. ${stale}`);
    const cause = closing
      ? "The command that served this page has ended."
      : "The command that served this page does not answer: it has ended, or cannot be reached.";
    announce(`${cause} ${stale} To go on, run `, h("code", {}, command));
  }

  async function poll() {
    try {
      ({ closing, command } = await ask("page/watch", { id }));
      await refresh();
      seen = new Date();
      if (signal.aborted) return leave();
      if (closing) lost();
      else announce();
    } catch (error) {
      if (!signal.aborted) lost(error);
    }
    if (closing || signal.aborted || document.hidden) await leave();
  }

  async function again() {
    if (signal.aborted) return;
    if (!document.hidden) await poll();
    setTimeout(again, POLL_MILLISECONDS);
  }

  if (signal.aborted) return;
  signal.addEventListener("abort", leave);
  addEventListener("pagehide", leave, { signal });
  document.addEventListener("visibilitychange", () => {
    if (document.hidden) leave();
  }, { signal });
  ({ command } = await ask("page/watch", { id }).catch(() => ({ command })));
  if (signal.aborted) leave();
  else setTimeout(again, POLL_MILLISECONDS);
}
