"""One hand's betting. Seat 0 is the big blind. An action is FOLD, CALL or a total for the hand."""

from typing import List, NamedTuple, Sequence, Tuple

SMALL_BLIND, BIG_BLIND, STACK = 50, 100, 20000
FOLD, CALL = 0, 1
RIVER = 3
BOTZONE_ORDER = (1, 1, 1, 1)


class Sizes(NamedTuple):
    """The agent's own."""

    pots: Sequence[float]
    kept: Sequence[
        Sequence[int]
    ]  # their places, by a street's bets so far; the last holds for more


class State(NamedTuple):
    order: Tuple[int, ...] = BOTZONE_ORDER  # who acts first on each street
    put: Tuple[int, int] = (BIG_BLIND, SMALL_BLIND)
    actor: int = 1  # after a fold, who folded
    street: int = 0
    acted: int = 0  # actions on this street
    earlier: int = 0  # what each seat put in on earlier streets
    least_raise: int = BIG_BLIND
    bets: int = 0  # and raises, on this street
    ending: str = ""  # or "fold" or "showdown"

    @property
    def top(self) -> int:
        return max(self.put)

    @property
    def owed(self) -> int:
        return self.top - self.put[self.actor]

    def after(self, action: int) -> "State":
        if action == FOLD:
            return self._replace(ending="fold")
        total = max(action, self.top)
        state = self._replace(
            put=(self.put[0], total) if self.actor else (total, self.put[1]),
            actor=1 - self.actor,
            acted=self.acted + 1,
            bets=self.bets + (action > CALL),
            least_raise=max(self.least_raise, total - self.top),
        )
        if action != CALL or not self.acted:
            return state
        if total == STACK or self.street == RIVER:
            return state._replace(ending="showdown")
        street = self.street + 1
        return State(self.order, state.put, self.order[street], street, 0, total)

    def pots(self, action: int) -> float:
        return (action - self.top) / (2 * self.top)

    def raise_by(self, pots: float) -> int:
        """The nearest raise that Botzone allows: it adds a big blind, and twice the street's
        largest bet. A call if the opponent is all-in."""
        least = self.put[self.actor] + max(BIG_BLIND, 2 * (self.top - self.earlier))
        wanted = max(round(self.top * (1 + 2 * pots)), least)
        return CALL if self.top == STACK else min(wanted, STACK)

    def trained_choices(self, sizes: Sizes) -> List[Tuple[int, int]]:
        """Those of the agent's own tree, each with its place among the policy's outputs."""
        choices = [(0, FOLD), (1, CALL)] if self.owed else [(1, CALL)]
        for place in sizes.kept[min(self.bets, len(sizes.kept) - 1)]:
            total = max(round(self.top * (1 + 2 * sizes.pots[place])), self.top + self.least_raise)
            if choices[-1][1] < total < STACK:
                choices.append((place + 2, total))
        if self.top < STACK:
            choices.append((len(sizes.pots) + 2, STACK))
        return choices


Step = Tuple[State, int]  # an action, and the state before it
