"""Networks that trail the one that learns: the target, and the average that predicts."""

import torch as th
from stable_baselines3.common.utils import get_parameters_by_name
from torch import nn


class Follower:
    """SB3's ``polyak_update``, in one call for all the weights."""

    def __init__(self, network: nn.Module, leader: nn.Module) -> None:
        self._params: list[list[th.Tensor]] = [list(each.parameters()) for each in (network, leader)]
        self._batch_norm_stats = [get_parameters_by_name(each, ["running_"]) for each in (network, leader)]

    @th.no_grad()
    def move(self, share: float) -> None:
        th._foreach_lerp_(self._params[0], self._params[1], share)
        for own, leaders in zip(*self._batch_norm_stats, strict=True):
            own.copy_(leaders)


def averaging_share(average_over: float, new_updates: int, all_updates: int) -> float:
    """How far a moving average moves. It spans a tenth of the updates at most, so early weights do not linger."""
    return min(new_updates / min(average_over, all_updates / 10), 1.0)
