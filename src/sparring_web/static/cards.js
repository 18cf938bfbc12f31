// Playing cards, which the server writes as in "AhKs".

import { h } from "./dom.js";

export const SUITS = {
  s: { sign: "♠", name: "spades" }, h: { sign: "♥", name: "hearts" },
  d: { sign: "♦", name: "diamonds" }, c: { sign: "♣", name: "clubs" },
};

export const eachCard = (text) => text?.match(/../g) ?? [];

export const cardsInText = (text) => eachCard(text).map(([rank, suit]) =>
  h("span", { class: `suit ${SUITS[suit].name}` }, rank + SUITS[suit].sign));
