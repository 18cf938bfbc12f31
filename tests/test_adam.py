import copy

import torch

from sparring.algorithms.adam import Adam


def test_it_steps_exactly_as_torchs_adamw_does():
    torch.manual_seed(0)
    theirs = copy.deepcopy(ours := torch.nn.Linear(5, 3))
    adam = Adam(ours, weight_decay=0.1, clip=0)
    oracle = torch.optim.AdamW(theirs.parameters(), 0.01, (0.9, 0.99), weight_decay=0.1, fused=True)
    for inputs in torch.randn(5, 4, 5):
        adam.find_gradients(ours(inputs).square().sum())
        adam.step(0.01)
        oracle.zero_grad()
        theirs(inputs).square().sum().backward()
        oracle.step()
    assert all(map(torch.equal, ours.parameters(), theirs.parameters()))
