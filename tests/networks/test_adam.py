import copy

import torch

from sparring.networks.adam import Adam


def test_it_steps_exactly_as_torchs_adamw_does():
    torch.manual_seed(0)
    theirs = copy.deepcopy(ours := torch.nn.Linear(5, 3))
    adam = Adam(ours, weight_decay=0.1, clip=0)
    oracle = torch.optim.AdamW(theirs.parameters(), 0.01, (0.9, 0.99), weight_decay=0.1, fused=True)
    for inputs in torch.randn(5, 4, 5):
        adam.find_gradients(ours(inputs).square().sum())
        adam.clip_gradients()
        adam.step(0.01)
        oracle.zero_grad()
        theirs(inputs).square().sum().backward()
        oracle.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))


def test_muon_moves_a_hidden_layer_as_torchs_does_and_leaves_the_rest_to_adamw():
    torch.manual_seed(0)
    start = torch.nn.Sequential(torch.nn.Linear(32, 16), torch.nn.Linear(16, 1))
    ours, theirs = copy.deepcopy(start), copy.deepcopy(start)
    adam, (hidden, *rest) = Adam(ours, 0, clip=0, by_muon=[ours[0].weight]), theirs.parameters()
    oracles = [
        torch.optim.Muon([hidden], 0.0005, weight_decay=0, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, 0.001, (0.9, 0.99), weight_decay=0),
    ]
    for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
        mine.grad = torch.randn_like(mine)
        other.grad = mine.grad.clone()
    adam.step(0.001)
    for oracle in oracles:
        oracle.step()
    for first, mine, other in zip(*(n.parameters() for n in (start, ours, theirs)), strict=True):
        assert (mine - other).norm() < 0.05 * (other - first).norm()  # torch's is in bfloat16
