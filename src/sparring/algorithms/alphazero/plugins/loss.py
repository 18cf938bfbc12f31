"""A plug-in's loss term, given a batch with a column for every action."""

import torch
from torch import Tensor, nn

from sparring.algorithms.alphazero.loss import NetworkOutput, TrainingBatch
from sparring.algorithms.alphazero.plugins.actions import dense_cells, policy_size
from sparring.algorithms.alphazero.plugins.network import own_module, plugin_planes
from sparring.algorithms.plugins.checks import checked_term
from sparring.games.game import Encoding
from sparring.networks.policies import ILLEGAL_LOGIT
from sparring.plugins import LossBatch, LossPlugin


class PluginLoss:
    def __init__(self, plugin: LossPlugin, encoding: Encoding, network: nn.Module) -> None:
        self._plugin = plugin
        self._encoding = encoding
        self._actions = policy_size(encoding)
        self._network = own_module(network)

    def __call__(self, batch: TrainingBatch, output: NetworkOutput) -> Tensor:
        samples, device = batch.samples, output.values.device
        indices = dense_cells(self._encoding, samples.counts, samples.moves)
        cells = tuple(torch.from_numpy(index).to(device) for index in indices)

        def dense(packed: Tensor, filler: float) -> Tensor:
            rows = packed.new_full((len(samples.counts), self._actions), filler)
            return rows.index_put_(cells, packed)

        assert batch.origins
        outcomes = torch.from_numpy(batch.origins.outcomes).to(device).float()
        plies_left = torch.from_numpy(batch.origins.plies_left).to(device).long()
        term = self._plugin.loss(
            LossBatch(
                network=self._network,
                planes=plugin_planes(device, self._encoding, samples.observations),
                legal=dense(torch.ones_like(cells[0], dtype=torch.bool), False),
                log_policy=dense(batch.packed(output.log_policy), ILLEGAL_LOGIT),
                values=output.values,
                target_policy=dense(batch.packed(batch.target_policy), 0),
                target_values=batch.target_values,
                finished=~outcomes.isnan(),
                outcomes=outcomes.nan_to_num(),
                plies_left=plies_left.clamp(min=0),
                weights=torch.full_like(outcomes, 1 / len(outcomes)),
            )
        )
        return checked_term(term)
