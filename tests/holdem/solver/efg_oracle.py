"""A turn or a river as a game that OpenSpiel can judge."""

import functools
import itertools

import pyspiel
from pokerkit import StandardHighHand

from sparring.holdem.cards.deck import NAMES

ranked = functools.cache(StandardHighHand.from_game)


class Oracle:
    """The same game as an EFG file, by rules written here and pokerkit's ranking of hands. Every
    bet is of the pot, and every raise all-in."""

    def __init__(self, board, pot, stack, ranges, rake=(0, 0)):
        self.rake = rake
        self.pot, self.stack, self.lines, self.infosets = pot, stack, [], ({}, {})
        deals = [
            (holes, ranges[0][holes[0]] * ranges[1][holes[1]])
            for holes in itertools.product(*ranges)
            if len({hole[n : n + 2] for hole in holes for n in (0, 2)}) == 4
        ]
        self.chance([weight for _, weight in deals])
        for holes, _ in deals:
            self.decide(holes, board, (0, 0), 0, (), is_first=True)
        self.game = pyspiel.load_efg_game('EFG 2 R "" { "a" "b" } ""\n' + "\n".join(self.lines))

    def chance(self, weights):
        outcomes = " ".join(f'"{n}" {w}/{sum(weights)}' for n, w in enumerate(weights))
        self.lines.append(f'c "" {len(self.lines) + 1} "" {{ {outcomes} }} 0')

    def end(self, sign, put):
        """`sign` is 1 if the first player wins, and `put` is what the loser has added."""
        pot = self.pot + 2 * put
        paid = pot - min(self.rake[0] * pot, self.rake[1])
        first, second = (paid * (1 + own) / 2 - pot / 2 for own in (sign, -sign))
        self.lines.append(f't "" {len(self.lines) + 1} "" {{ {first:.6f}, {second:.6f} }}')

    def decide(self, holes, board, put, seat, moves, *, is_first=False):
        top, owes = max(put), put[seat] < max(put)
        raises = {self.stack} if owes else {min(3 * top + self.pot, self.stack), self.stack}
        amounts = sorted(amount for amount in raises if amount > top)
        names = [*(["fold", "call"] if owes else ["check"]), *(f"r{a}" for a in amounts)]
        number = self.infosets[seat].setdefault((holes[seat], moves), len(self.infosets[seat]) + 1)
        listed = " ".join(f'"{name}"' for name in names)
        self.lines.append(f'p "" {seat + 1} {number} "{number}" {{ {listed} }} 0')
        for name in names:
            total = int(name[1:]) if name[0] == "r" else top
            after = (total, put[1]) if seat == 0 else (put[0], total)
            if name == "fold":
                self.end(2 * seat - 1, put[seat])
            elif name[0] == "r" or is_first:
                self.decide(holes, board, after, 1 - seat, (*moves, name))
            else:
                self.close(holes, board, total, (*moves, name))

    def close(self, holes, board, put, moves):
        if len(board) == 10:
            first, second = (ranked(hole, board) for hole in holes)
            return self.end((first > second) - (first < second), put)
        rivers = [card for card in NAMES[:52] if card not in board + "".join(holes)]
        self.chance([1] * len(rivers))
        for card in rivers:
            if put == self.stack:
                self.close(holes, board + card, put, moves)
            else:
                self.decide(holes, board + card, (put, put), 0, (*moves, card), is_first=True)
        return None

    def policy(self, solution):
        names, table, spot = [[*own] for own in self.infosets], {}, functools.cache(solution.at)
        states = [self.game.new_initial_state()]
        for state in states:
            if not state.is_terminal() and not state.is_chance_node():
                key = state.information_state_string()
                hole, moves = names[state.current_player()][int(key.rpartition("-")[2]) - 1]
                at = spot(moves)
                row = dict(zip(at.actions, at.probabilities[at.holes.index(hole)], strict=True))
                table[key] = [(a, row[state.action_to_string(a)]) for a in state.legal_actions()]
            states += map(state.child, state.legal_actions())
        return pyspiel.TabularPolicy(table)
