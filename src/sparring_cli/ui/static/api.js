// Calls to the server, and what to do when they fail.

import { remember, remembered } from "./dom.js";

export class Locked extends Error {}

export const setToken = (token) => remember("token", token);

export async function ask(name, body = {}) {
  const token = remembered("token", "");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  let reply;
  try {
    reply = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. If training has ended, run `sparring ui`.");
  }
  if (reply.status === 401) throw new Locked();
  const answer = await reply.json().catch(() => ({ error: reply.statusText }));
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

export function complain(error) {
  const alert = document.getElementById("alert");
  alert.textContent = error instanceof Locked ? "The token was refused; reload." : error?.message ?? "";
  alert.hidden = !error;
}

export const guarded = (action) => async (...given) => {
  try {
    await action(...given);
    complain(null);
  } catch (error) {
    complain(error);
  }
};

// Until the view is left, and only while the page can be seen.
export function keepFresh(signal, seconds, refresh) {
  const again = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await guarded(refresh)();
    setTimeout(again, 1000 * seconds);
  };
  setTimeout(again, 1000 * seconds);
}
