"""Exploring where it costs little: keep the last action while the values cannot tell it from the best one."""

import torch as th
from stable_baselines3.common.type_aliases import PyTorchObs

from sb3_lunar.rainbow.policies import RainbowPolicy


class ActionHolder:
    """Chooses each env's action with a bonus for repeating its last one.

    Where actions are nearly tied, a greedy agent flickers between them, and ε-greedy never strings many alike
    together. So neither finds a reward that takes a long run of one action.
    """

    def __init__(self, policy: RainbowPolicy, n_envs: int) -> None:
        self._policy = policy
        # Squared, so that most envs stay close to the greedy policy.
        self._shares = ((th.arange(n_envs, device=policy.device).unsqueeze(1) + 0.5) / n_envs).square()
        self._margins = th.zeros_like(self._shares)
        self._last_actions = th.zeros_like(self._shares, dtype=th.long)

    def set_largest_margin(self, margin: float) -> None:
        th.mul(self._shares, margin, out=self._margins)

    @th.no_grad()
    def __call__(self, obs: PyTorchObs) -> th.Tensor:
        q_values = self._policy.learner(obs, noisy=True).scatter_add(1, self._last_actions, self._margins)
        return self._last_actions.copy_(q_values.argmax(1, keepdim=True)).view(-1)
