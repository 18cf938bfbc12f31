"""A search in NumPy alone, so that selfplay replicas stay small."""

import numpy as np
from pydantic import Field

from sparring.plugins import SearchPlugin, SearchResult


class OnePly(SearchPlugin):
    """Evaluates every legal move, and plays from the softmax of their values."""

    temperature: float = Field(0.1, gt=0, le=10, description="lower is greedier")

    def search(self, roots, expand, rng):
        rows, actions = np.nonzero(roots.legal)
        children = expand(roots.ids[rows], actions)
        same_player = children.players == roots.players[rows]
        q = np.zeros(roots.legal.shape)
        q[rows, actions] = np.where(same_player, children.values, -children.values)

        logits = np.where(roots.legal, q / self.temperature, -np.inf)
        policy = np.exp(logits - logits.max(axis=1, keepdims=True))
        policy /= policy.sum(axis=1, keepdims=True)
        sampled = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
        return SearchResult(actions=sampled, policy=policy, values=(policy * q).sum(axis=1))
