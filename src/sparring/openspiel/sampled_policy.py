"""The exact exploitability of an LLM's policy, as sampled at every information state.

Nobody moves for the model: where it runs out of retries it forfeits, as it would in a match.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sparring.errors import InputError, SparringError
from sparring.kernels.arrays import Array
from sparring.openspiel.baselines import cfr_average_policy
from sparring.openspiel.hidden import SpielGame
from sparring.openspiel.infosets import check_listable, every_infoset
from sparring.openspiel.sequence_form import SequenceForm
from sparring.openspiel.text_view import situation
from sparring.players.llm.asking import Asker, Decision, check_reachable
from sparring.players.llm.replies import ReplyLog, reply_file
from sparring.players.specs import LlmSpec
from sparring.ratings.intervals import Z
from sparring.runtime.progress import ProgressCallback
from sparring.v1.results_pb2 import CostlyState, Exploitation

DEFAULT_SAMPLES, MAX_STATES, MAX_REQUESTS = 20, 2000, 1_000_000
RESAMPLES, HALVINGS = 200, 40
SOLVER_ITERATIONS, COSTLY_STATES = 150, 5
MOSTLY = 0.5
FORFEIT = -1  # its column in a policy
DECIMALS = 6  # the tree holds chance's probabilities in 32 bits


class SampledPolicy:
    """Its constructor makes every check."""

    def __init__(self, game: SpielGame, player: LlmSpec, samples: int) -> None:
        check_listable(game)
        self._player, self._samples = player, samples or DEFAULT_SAMPLES
        self._game = game
        self._names, _, legal, self._states = every_infoset(game)
        count, actions = legal.shape
        self._shape = (count, actions + 1)  # of a policy
        if count > MAX_STATES or count * self._samples > MAX_REQUESTS:
            raise InputError(
                f"{game.name} has {count:,} information states, and each would be asked "
                f"{self._samples:,} times; the limits are {MAX_STATES:,} states and "
                f"{MAX_REQUESTS:,} questions"
            )

    def exploit(
        self, replies: Path | None, seed: int, on_progress: ProgressCallback
    ) -> Exploitation:
        counts, asked = self._sample(replies, on_progress)
        unanswered = counts[:, FORFEIT] == self._samples
        found = Exploitation(
            player=self._player.label,
            method="exact",
            samples=self._samples,
            states=len(counts),
            unanswered_states=int(unanswered.sum()),
            replies=asked,
            illegal_replies=asked - int(counts[:, :FORFEIT].sum()),
        )
        if unanswered.mean() > MOSTLY:
            return found

        form, probs = SequenceForm(self._game), counts / self._samples
        value = max(form.exploitability(probs), 0.0)
        equilibrium = equilibrium_of(self._game, lambda: on_progress(1))
        if unanswered.any():
            of_its_answers = form.exploitability(np.where(unanswered[:, None], equilibrium, probs))
            if value - of_its_answers > MOSTLY * value:
                return found

        interval = exploitability_interval(form, counts, np.random.default_rng(seed))
        found.exploitability = round(value, DECIMALS)
        found.interval.extend(round(end, DECIMALS) for end in interval)
        found.first_player_value = round(form.first_player_value(probs), DECIMALS)
        costs = _costs(form, probs, equilibrium)
        for state in np.argsort(-costs, kind="stable")[:COSTLY_STATES]:
            if costs[state] > 0:
                found.costliest.append(self._costly(state, costs[state], probs, equilibrium))
        return found

    def _sample(self, replies: Path | None, on_progress: ProgressCallback) -> tuple[Array, int]:
        """How often each action, or a forfeit, was the answer; and the number of replies."""
        label, total = self._player.label, len(self._names) * self._samples
        paths = [
            reply_file(replies, label, "", n) if replies else None for n in range(len(self._names))
        ]
        if any(path is None or not path.exists() for path in paths):
            check_reachable(self._player.model)
        asked = (
            (situation(state), ReplyLog(path, {"player": label, "state": name}))
            for name, state, path in zip(self._names, self._states, paths, strict=True)
        )
        asker: Asker = Asker(self._player.model, lambda: on_progress(asker.answered / total))
        answers = asker.ask(Decision(*pair, n) for pair in asked for n in range(self._samples))
        if failures := [answer.failure.message for answer in answers if answer.failure]:
            kept = "; the replies so far are kept" if replies else ""
            raise SparringError(f"{label} left {len(failures):,} unanswered: {failures[0]}{kept}")
        counts = np.zeros(self._shape, np.int64)
        for number, answer in enumerate(answers):
            action = FORFEIT if answer.action is None else answer.action
            counts[number // self._samples, action] += 1
        return counts, sum(answer.replies for answer in answers)

    def _costly(self, state: int, cost: float, probs: Array, equilibrium: Array) -> CostlyState:
        seen = situation(self._states[state])
        own, better = (
            {move: round(float(policy[state, action]), 4) for move, action in seen.moves.items()}
            for policy in (probs, equilibrium)
        )
        if forfeits := probs[state, FORFEIT]:
            own["(forfeits)"] = round(float(forfeits), 4)
        lines = [line for line in seen.view.split("\n")[1:] if not line.startswith("Information")]
        lines += [f"after {', '.join(seen.history)}"] if seen.history else []
        return CostlyState(
            state=self._names[state],
            description="; ".join(lines),
            cost=cost,
            policy=own,
            equilibrium=better,
        )


def equilibrium_of(game: SpielGame, on_step: Callable[[], None] = lambda: None) -> Array:
    """As a policy of the sequence form, which never forfeits."""
    return np.pad(cfr_average_policy(game, SOLVER_ITERATIONS, on_step), [(0, 0), (0, 1)])


def exploitability_interval(
    form: SequenceForm, counts: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """Of the policy behind the counts, which have the same sum in every state.

    A best response to the counts also exploits their noise, so its value errs high and gives the
    upper end. One that has seen only half of them is no better than the true one against the other
    half, so its value errs low and gives the lower end.
    """
    samples = int(counts[0].sum())
    high = form.exploitability(counts)
    if samples == 1:
        return 0.0, max(high, 0.0)
    halves = (_random_half(counts, rng) for _ in range(HALVINGS))
    low = np.mean([form.response_value(half, counts - half) for half in halves])
    resamples = (rng.multinomial(samples, counts / samples) for _ in range(RESAMPLES))
    margin = Z * np.std([form.exploitability(resample) for resample in resamples])
    return max(float(min(low, high) - margin), 0.0), max(float(high + margin), 0.0)


def _random_half(counts: Array, rng: np.random.Generator) -> Array:
    """Half of each state's answers, drawn without replacement, one action at a time."""
    half = np.zeros_like(counts)
    others = counts.sum(axis=1)
    wanted = others // 2
    for action, given in enumerate(counts.T):
        others = others - given
        half[:, action] = rng.hypergeometric(given, others, wanted)
        wanted = wanted - half[:, action]
    return half


def _costs(form: SequenceForm, probs: Array, equilibrium: Array) -> Array:
    """How far the exploitability would fall if one state alone were played as in equilibrium."""
    value, costs = form.exploitability(probs), np.zeros(len(probs))
    for state in np.flatnonzero(np.abs(probs - equilibrium).max(axis=1) > 0.01):
        mended = probs.copy()
        mended[state] = equilibrium[state]
        costs[state] = round(value - form.exploitability(mended), DECIMALS)
    return costs
