"""The features of `HoldemEncoding` in torch, so that a GPU builds them from the observations."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.holdem.blueprint.encoding import (
    CARD_WEIGHT,
    EQUITY,
    F_RANKS,
    F_SUITS,
    GROUP_STARTS,
    TAIL_PROBS,
    VISIBLE,
)
from sparring.holdem.cards.deck import UNSEEN
from sparring.kernels.arrays import Floats

SUITS = GROUPS = 4
CARDS = GROUP_STARTS[-1]
# The columns of what one card adds: ranks by group, groups by suit, and each suit's key.
RANK_COLUMNS, SUIT_COLUMNS = F_SUITS - F_RANKS, SUITS * GROUPS
KEYS = RANK_COLUMNS + SUIT_COLUMNS


class DeviceFeatures:
    def __init__(self, betting: Floats, device: torch.device) -> None:
        """`betting` has the features of each node of the tree."""
        self._betting = torch.from_numpy(betting).to(device)
        self._cards = torch.from_numpy(_card_terms()).to(device)
        self._first_terms = torch.arange(CARDS, device=device) * (UNSEEN + 1)

    def __call__(self, observations: Tensor) -> Tensor:
        nodes = observations[:, :VISIBLE].clone(memory_format=torch.contiguous_format)
        betting = self._betting.index_select(0, nodes.view(torch.int32).squeeze(1))
        cards = self._describe_cards(observations[:, VISIBLE:TAIL_PROBS])
        return torch.cat([*_describe_strength(observations), *cards, betting], dim=1)

    def _describe_cards(self, visible: Tensor) -> tuple[Tensor, Tensor]:
        sums = nn.functional.embedding_bag(visible + self._first_terms, self._cards, mode="sum")
        by_suit = sums[:, RANK_COLUMNS:KEYS].unflatten(1, (SUITS, GROUPS))  # type: ignore[no-untyped-call]
        order = sums[:, KEYS:].argsort(dim=1, descending=True)
        by_place = by_suit.gather(1, order[:, :, None].expand(-1, -1, GROUPS))
        return sums[:, :RANK_COLUMNS], by_place.flatten(1)


def _describe_strength(observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    tails = observations[:, TAIL_PROBS:EQUITY].float().sub_(127.5).div_(510)
    low, high = observations[:, EQUITY:].float().chunk(2, dim=1)
    equity = (low + 256 * high) / 0xFFFF
    return tails, 4 * equity - 2, -0.5 * (1.005 - equity).log()


def _card_terms() -> Floats:
    """For each visible place and each card there. A suit's key is a sum too: its ranks in the
    hole as bits, then its cards on the flop, the turn and the river, and last the suit itself."""
    terms = np.zeros((CARDS, UNSEEN + 1, KEYS + SUITS), np.float32)
    cards = np.arange(UNSEEN)
    ranks, suits = np.divmod(cards, SUITS)
    for group in range(GROUPS):
        places = terms[GROUP_STARTS[group] : GROUP_STARTS[group + 1]]
        places[:, cards, 13 * group + ranks] = CARD_WEIGHT
        places[:, cards, RANK_COLUMNS + GROUPS * suits + group] = CARD_WEIGHT
        places[:, cards, KEYS + suits] = 4 ** (GROUPS - group) * (2**ranks if group == 0 else 1)
    terms[0, :, KEYS:] += np.arange(SUITS)
    return terms.reshape(-1, KEYS + SUITS)
