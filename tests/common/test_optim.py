import copy

import pytest
import torch as th
from torch import nn

from sb3_lunar.common.optim import LeanAdam, descend, gradients


def step(network, optimizer, times):
    for _ in range(times):
        optimizer.zero_grad()
        network(th.ones(1, 3)).square().sum().backward()
        optimizer.step()


@pytest.mark.parametrize(
    "kwargs",
    [
        {},
        {"eps": 1e-3, "betas": (0.5, 0.9)},
        {"weight_decay": 0.1, "amsgrad": True},
        {"weight_decay": 0.1, "decoupled_weight_decay": True},
    ],
)
def test_lean_adam_is_adam_through_freezing_and_swapped_state(kwargs):
    th.manual_seed(0)
    networks = [nn.Linear(3, 2)]
    networks.append(copy.deepcopy(networks[0]))
    ours, torchs = (network.parameters() for network in networks)
    optimizers = [LeanAdam(ours, lr=0.1, **kwargs), th.optim.Adam(torchs, lr=0.1, **kwargs)]
    for frozen in (False, True, False):
        for network, optimizer in zip(networks, optimizers, strict=True):
            network.bias.requires_grad_(not frozen)
            step(network, optimizer, 3)
    states = [copy.deepcopy(optimizer.state_dict()) for optimizer in optimizers]
    for network, optimizer, state in zip(networks, optimizers, reversed(states), strict=True):
        optimizer.load_state_dict(state)
        step(network, optimizer, 3)
    th.testing.assert_close(networks[0].state_dict(), networks[1].state_dict())


def test_descend_clips_to_the_norm():
    param = nn.Parameter(th.zeros(2))
    grads, norm = gradients(param @ th.tensor([3.0, 4.0]), [param])
    descend(th.optim.SGD([param], lr=1), [param], grads, norm.item(), max_norm=1)
    assert norm == 5
    assert param.tolist() == pytest.approx([-0.6, -0.8])


def test_a_nan_gradient_stops_before_the_step():
    param = nn.Parameter(th.ones(1))
    grads, norm = gradients(param.sum() * th.nan, [param])
    with pytest.raises(FloatingPointError, match="NaN"):
        descend(th.optim.SGD([param], lr=1), [param], grads, norm.item(), max_norm=1)
    assert param == 1
