// Calls to the server, and what to do when they fail.

import { remember, remembered } from "./dom.js";

export class Locked extends Error {}
export class Missing extends Error {}
export class Unreachable extends Error {}

const PROBE_MILLISECONDS = 1000;
let outage = null;  // while the banner says that the server does not answer: the timer that tries it

export const setToken = (token) => remember("token", token);

export async function ask(name, body = {}, options = {}) {
  const token = remembered("token", "");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  let reply, text;
  try {
    reply = await fetch(`api/${name}`, { method: "POST", headers, body: JSON.stringify(body), ...options });
    text = await reply.text();
  } catch {
    throw new Unreachable("The server does not answer. If training has ended, run `sparring ui`.");
  }
  if (outage) complain(null);
  if (reply.status === 401) throw new Locked("The token was refused; reload.");
  const answer = reply.headers.get("Content-Type") === "application/json" ? JSON.parse(text) : { error: reply.statusText };
  if (!reply.ok) throw new (reply.status === 404 ? Missing : Error)(answer.error);
  return answer;
}

const probe = () => ask("page/leave", { id: "" }).catch(() => {});

export function complain(error) {
  const alert = document.getElementById("alert");
  alert.textContent = error?.message ?? "";
  alert.hidden = !error;
  clearInterval(outage);
  outage = error instanceof Unreachable ? setInterval(probe, PROBE_MILLISECONDS) : null;
}

export const guarded = (action) => async (...given) => {
  try {
    await action(...given);
    complain(null);
  } catch (error) {
    complain(error);
  }
};
