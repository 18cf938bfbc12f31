// Hold'em against the agent. The server counts chips over the whole hand, and people by the street.

import { ask, guarded } from "./api.js";
import { button, card, choice, h, note, put, remember, remembered } from "./dom.js";
import { brief, opponentOptions, signed, spaced, whole } from "./words.js";

const SUITS = { c: ["♣", "clubs"], d: ["♦", "diamonds"], h: ["♥", "hearts"], s: ["♠", "spades"] };
const SIZES = [["½ pot", 0.5], ["Pot", 1], ["2 × pot", 2], ["All in", Infinity]];

function cards(text, count, missing) {
  const shown = (text?.match(/../g) ?? []).map(([rank, suit]) =>
    h("span", { class: `playing ${SUITS[suit][1]}`, role: "img", "aria-label": `${rank} of ${SUITS[suit][1]}` },
      h("b", {}, rank === "T" ? "10" : rank), SUITS[suit][0]));
  const rest = Array.from({ length: count - shown.length }, () => h("span", { class: `playing ${missing}` }));
  return h("div", { class: "cards" }, shown, rest);
}

function seat(hand, who, name) {
  const player = hand[who];
  const bet = player.put - hand.earlier_streets;
  const said = hand.history.findLast((step) => step.who === who);
  return h("div", { class: "seat", "data-seat": who }, cards(player.cards, 2, "back"),
    h("div", {}, h("b", {}, name), h("span", {}, `${player.blind} · ${whole(player.stack)}`),
      h("em", {}, player.holds ? spaced(player.holds) : said ? `${said.street}: ${said.action}` : `posts ${whole(bet)}`)));
}

function actions(hand, act) {
  const { to_call: owed, top, raises } = hand.turn;
  const basics = [
    owed > 0 && button("Fold", () => act("fold")),
    button(owed ? `Call ${whole(owed)}` : "Check", () => act("call"), { class: "primary" }),
  ];
  if (!raises) return h("div", { class: "row" }, basics);
  const [least, most] = raises.map((total) => total - hand.earlier_streets);
  const amount = h("input", { type: "number", min: least, max: most, value: least, required: true, "aria-label": "Amount" });
  const size = (pots) => Math.min(Math.max(Math.round(top * (1 + 2 * pots)) - hand.earlier_streets, least), most);
  const onsubmit = (event) => {
    event.preventDefault();
    act(`r${Number(amount.value) + hand.earlier_streets}`);
  };
  return [
    h("form", { class: "row", onsubmit }, basics, h("button", {}, top > hand.earlier_streets ? "Raise to" : "Bet"), amount),
    h("div", { class: "row" }, SIZES.map(([label, pots]) => button(label, () => (amount.value = size(pots)), { class: "quiet" }))),
  ];
}

export async function tableView({ run, status }) {
  const session = remembered(`table ${run}`, { hands: 0, chips: 0, hand: null, opponent: status.opponents[0] });
  if (!status.opponents.includes(session.opponent)) session.opponent = status.opponents[0];
  const [felt, controls, log] = [h("div", { class: "felt" }), h("div"), h("div")];

  function draw(hand) {
    const over = hand.won != null;
    if (over) [session.hands, session.chips] = [session.hands + 1, session.chips + hand.won];
    session.hand = over ? null : hand.hand;
    remember(`table ${run}`, session);
    const pot = over ? 2 * Math.min(hand.you.put, hand.agent.put) : hand.you.put + hand.agent.put;
    put(felt, seat(hand, "agent", "Agent"),
      h("div", { class: "middle" }, cards(hand.board, 5, "empty"), h("span", {}, `Pot ${whole(pot)}`)),
      seat(hand, "you", "You"));
    const verdict = hand.won > 0 ? `You win ${whole(hand.won)}` : hand.won < 0 ? `You lose ${whole(-hand.won)}` : "The pot is split";
    put(controls, card(null, h("h2", { class: "headline", "aria-live": "polite" }, over ? verdict : "Your turn"),
      over ? h("div", { class: "row" }, button("Next hand", () => send(deal), { class: "primary" }))
        : actions(hand, (action) => send(() => ask("holdem/act", { hand: hand.hand, action })))));
    const blinds = signed(session.chips / hand.big_blind, brief);
    put(log, card(["This hand", h("small", {}, session.hands > 0 && `${blinds} big blinds over ${session.hands} hand${session.hands > 1 ? "s" : ""}`)],
      hand.history.length ? h("ol", { class: "history" }, hand.history.map((step) =>
        h("li", {}, h("span", {}, step.street), h("b", {}, step.who), step.action))) : note("The blinds are in.")));
  }

  const deal = () => ask("holdem/deal", { run, opponent: session.opponent, seat: 1 - (session.hands % 2) });
  const resume = () => (session.hand ? ask("holdem/act", { hand: session.hand, action: "" }).catch(deal) : deal());
  const send = guarded(async (request) => {
    controls.inert = true;
    try {
      draw(await request());
    } catch (error) {
      put(controls, card(null, h("div", { class: "row" }, button("Try again", () => send(resume), { class: "primary" }))));
      throw error;
    } finally {
      controls.inert = false;
    }
  });

  draw(await resume());
  const against = choice("Against, from the next hand", opponentOptions(status, session.opponent), session.opponent,
    (name) => (session.opponent = name));
  return h("div", { class: "beside" }, felt, h("div", { class: "stack" }, controls, log, card(null, against)));
}
