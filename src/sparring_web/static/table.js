// Hold'em against the agent. The server counts chips over the whole hand, and people by the street.

import { Missing, ask } from "./api.js";
import { SUITS, eachCard } from "./cards.js";
import { button, card, h, note, put, remember, remembered, singleClicks } from "./dom.js";
import { firstOpponent, opponentChoice } from "./opponents.js";
import { brief, counted, signed, spaced, whole } from "./words.js";

const SIZES = [["½ pot", 0.5], ["Pot", 1], ["2 × pot", 2], ["All in", Infinity]];
const DOUBLE_CLICK_MILLISECONDS = 500;

function cards(text, count, missing) {
  const shown = eachCard(text).map(([rank, suit]) =>
    h("span", { class: `playing ${SUITS[suit].name}`, role: "img", "aria-label": `${rank} of ${SUITS[suit].name}` },
      h("b", {}, rank === "T" ? "10" : rank), SUITS[suit].sign));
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

function verdict({ won }) {
  if (won == null) return "Your turn";
  if (won === 0) return "The pot is split";
  return won > 0 ? `You win ${whole(won)}` : `You lose ${whole(-won)}`;
}

export async function tableView(view) {
  const { run, status } = view;
  // `hand` is the last view of the hand on the table, and stays there until the next is dealt.
  const session = remembered(`hands ${run}`, { hands: 0, chips: 0, hand: null, opponent: firstOpponent(status) });
  const [felt, log, total] = [h("div", { class: "felt" }), h("div"), h("p", { class: "total" })];
  const controls = singleClicks(h("fieldset", { class: "card" }));
  const save = () => remember(`hands ${run}`, session);
  const offer = (headline, ...body) => put(controls, h("h2", { class: "headline", "aria-live": "polite" }, headline), body);
  const sender = (label, request, kind) => button(label, () => send(request), { class: kind });

  function take(hand) {
    const before = session.hand;
    if (hand.won != null && !(before?.hand === hand.hand && before.won != null)) {
      session.hands += 1;
      session.chips += hand.won;
    }
    session.hand = hand;
    save();
    draw();
    const act = (action) => send(() => ask("holdem/act", { hand: hand.hand, action, seen: hand.history.length }));
    offer(verdict(hand), hand.outdated && note("The hand had already moved on, so your last action was not made."),
      hand.won == null ? actions(hand, act) : h("div", { class: "row" }, sender("Next hand", deal, "primary")));
  }

  function draw() {
    const { hand, hands, chips } = session;
    put(total, hands ? `${signed(chips / hand.big_blind, brief)} ${Math.abs(chips) === hand.big_blind ? "big blind" : "big blinds"} over ${counted(hands, "hand")}` : "No hand has been finished yet.");
    if (!hand) return put(felt, h("div", { class: "middle" }, cards("", 5, "empty")));
    const pot = hand.won != null ? 2 * Math.min(hand.you.put, hand.agent.put) : hand.you.put + hand.agent.put;
    put(felt, seat(hand, "agent", "Agent"),
      h("div", { class: "middle" }, cards(hand.board, 5, "empty"), h("span", {}, `Pot ${whole(pot)}`)),
      seat(hand, "you", "You"));
    put(log, card("This hand", hand.history.length ? h("ol", { class: "history" }, hand.history.map((step) =>
      h("li", {}, h("span", {}, step.street), h("b", {}, step.who), step.action))) : note("The blinds are in.")));
  }

  const deal = () => ask("holdem/deal", { run, opponent: session.opponent, seat: 1 - (session.hands % 2) });
  const resume = () => ask("holdem/act", { hand: session.hand.hand });

  async function attempt(request) {
    try {
      take(await request());
    } catch (error) {
      if (request === deal) {
        offer("No hand was dealt", note(error.message), h("div", { class: "row" }, sender("Try again", deal, "primary")));
      } else {
        const gone = error instanceof Missing;
        offer("This hand cannot go on", note(error.message), note("A hand that is left unfinished is not counted."),
          h("div", { class: "row" }, !gone && sender("Try again", resume, "primary"), sender("Deal another", deal, gone && "primary")));
      }
    }
  }

  // The agent answers faster than a double click, whose second half would land on the next decision's buttons.
  async function send(request) {
    if (controls.disabled) return;
    controls.disabled = true;
    put(controls.querySelector(".headline"), request === deal ? "Dealing…" : "The agent is thinking…");
    await Promise.all([attempt(request), new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MILLISECONDS))]);
    controls.disabled = false;
  }

  const against = opponentChoice("Against, from the next hand", view, session.opponent, (name) => {
    session.opponent = name;
    save();
  });
  draw();
  if (session.hand?.won != null) take(session.hand);
  else await attempt(session.hand ? resume : deal);
  return h("div", { class: "beside poker" }, felt, h("div", { class: "stack" }, controls, log, card("This session", total, against)));
}
