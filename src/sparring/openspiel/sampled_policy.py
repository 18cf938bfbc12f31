"""The exact exploitability of an LLM's policy, as sampled at every information state."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyspiel

from sparring.errors import InputError, SparringError
from sparring.kernels.arrays import Array
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import check_listable, every_infoset
from sparring.openspiel.sequence_form import SequenceForm
from sparring.openspiel.text_view import situation
from sparring.players.llm.asking import Asker, Decision, check_reachable
from sparring.players.llm.replies import ReplyLog, reply_file
from sparring.players.specs import LlmSpec
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import CostlyState, Exploitation

DEFAULT_SAMPLES, MAX_STATES, MAX_REQUESTS = 20, 2000, 1_000_000
RESAMPLES, SOLVER_ITERATIONS, COSTLY_STATES = 1000, 150, 5
MOSTLY = 0.5


class SampledPolicy:
    """Its constructor makes every check."""

    def __init__(self, game: SpielGame, player: LlmSpec, samples: int) -> None:
        check_listable(game)
        self._spiel, self._player, self._samples = game.spiel, player, samples or DEFAULT_SAMPLES
        self._game = game
        self._names, _, self._legal, self._states = every_infoset(game)
        if (count := len(self._names)) > MAX_STATES or count * self._samples > MAX_REQUESTS:
            raise InputError(
                f"{game.name} has {count:,} information states, and each would be asked "
                f"{self._samples:,} times; the limits are {MAX_STATES:,} states and "
                f"{MAX_REQUESTS:,} questions"
            )

    def exploit(
        self, replies: Path | None, seed: int, on_progress: ProgressCallback
    ) -> Exploitation:
        counts, asked = self._sample(replies, on_progress)
        unanswered = counts.sum(axis=1) == 0
        found = Exploitation(
            player=self._player.label,
            method="exact",
            samples=self._samples,
            states=len(counts),
            unanswered_states=int(unanswered.sum()),
            replies=asked,
            illegal_replies=asked - int(counts.sum()),
        )
        if unanswered.mean() > MOSTLY:
            return found
        counts[unanswered, self._legal.argmax(axis=1)[unanswered]] = 1
        probs = counts / counts.sum(axis=1, keepdims=True)
        value = max(float(pyspiel.exploitability(self._spiel, self._table(probs))), 0.0)
        measure, rng = SequenceForm(self._game).exploitability, np.random.default_rng(seed)
        equilibrium = self._equilibrium(on_progress)
        # The first legal action stands in where it gave none. The figure must not come from that.
        own_part = measure(np.where(unanswered[:, None], equilibrium, probs))
        if unanswered.any() and value - own_part > MOSTLY * value:
            return found
        # Symmetric, because noise biases the figure upwards, and a resample's still further.
        resampled = [measure(rng.multinomial(counts.sum(axis=1), probs)) for _ in range(RESAMPLES)]
        half = float(np.quantile(np.abs(np.array(resampled) - measure(probs)), 0.95))
        costs = np.zeros(len(probs))
        for state in np.flatnonzero(np.abs(probs - equilibrium).max(axis=1) > 0.01):
            mended = probs.copy()
            mended[state] = equilibrium[state]
            costs[state] = round(value - measure(mended), 6)
        worst = np.argsort(-costs, kind="stable")[:COSTLY_STATES]
        policy = pyspiel.TabularPolicy(self._table(probs))
        values = pyspiel.expected_returns(self._spiel.new_initial_state(), policy, -1, True)
        found.exploitability, found.first_player_value = round(value, 9), values[0]
        found.interval.extend([round(max(value - half, 0), 9), round(value + half, 9)])
        costly = (state for state in worst if costs[state] > 0)
        found.costliest.extend(self._costly(n, costs[n], probs, equilibrium) for n in costly)
        return found

    def _sample(self, replies: Path | None, on_progress: ProgressCallback) -> tuple[Array, int]:
        """How often each action was the answer, and the number of replies."""
        label, total = self._player.label, len(self._names) * self._samples
        paths = [replies and reply_file(replies, label, "", n) for n in range(len(self._names))]
        if not all(path and path.exists() for path in paths):
            check_reachable(self._player.model)
        asked = (
            (situation(state), ReplyLog(path, {"player": label, "state": name}))
            for name, state, path in zip(self._names, self._states, paths, strict=True)
        )
        asker: Asker = Asker(self._player.model, lambda: on_progress(asker.answered / total))
        answers = asker.ask(Decision(*pair, n) for pair in asked for n in range(self._samples))
        if failures := [answer.failure.message for answer in answers if answer.failure]:
            kept = "; the replies so far are kept" * bool(replies)
            raise SparringError(f"{label} left {len(failures):,} unanswered: {failures[0]}{kept}")
        counts = np.zeros(self._legal.shape, np.int64)
        for number, answer in enumerate(answers):
            if answer.action is not None:
                counts[number // self._samples, answer.action] += 1
        return counts, sum(answer.replies for answer in answers)

    def _table(self, weights: Array) -> dict[str, Sequence[tuple[int, float]]]:
        probs = (weights / weights.sum(axis=1, keepdims=True)).tolist()
        return {
            name: [(action, row[action]) for action, allowed in enumerate(legal) if allowed]
            for name, row, legal in zip(self._names, probs, self._legal.tolist(), strict=True)
        }

    def _equilibrium(self, on_progress: ProgressCallback) -> Array:
        solver, probs = pyspiel.CFRPlusSolver(self._spiel), np.zeros(self._legal.shape)
        for _ in range(SOLVER_ITERATIONS):
            on_progress(1)
            solver.evaluate_and_update_policy()
        policy: Any = solver.average_policy()
        for row, name in enumerate(self._names):
            for action, prob in policy.get_state_policy(name):
                probs[row, action] = prob
        return probs

    def _costly(self, state: int, cost: float, probs: Array, equilibrium: Array) -> CostlyState:
        seen = situation(self._states[state])
        own, better = (
            {move: round(float(policy[state, action]), 4) for move, action in seen.moves.items()}
            for policy in (probs, equilibrium)
        )
        lines = [line for line in seen.view.split("\n")[1:] if not line.startswith("Information")]
        lines += [f"after {', '.join(seen.history)}"] if seen.history else []
        return CostlyState(
            state=self._names[state],
            description="; ".join(lines),
            cost=cost,
            policy=own,
            equilibrium=better,
        )
