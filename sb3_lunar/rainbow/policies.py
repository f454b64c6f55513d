"""Policies: an online and a target network, under SB3's names."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor, NatureCNN
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.dqn.policies import DQNPolicy

from sb3_lunar.checks import check_number, check_switches
from sb3_lunar.common.layers import FittedScale, NoisyLinear
from sb3_lunar.common.optim import LeanAdam
from sb3_lunar.common.tape import is_plain
from sb3_lunar.common.taped_policy import TapedPolicy
from sb3_lunar.rainbow.heads import make_head
from sb3_lunar.rainbow.networks import ValueNetwork


class RainbowPolicy(TapedPolicy, DQNPolicy):
    """SB3's ``DQNPolicy`` with Rainbow's networks. Arguments not listed here are ``DQNPolicy``'s.

    :param dueling: Split the network into value and advantage streams.
    :param noisy: Give the fully connected layers after the features extractor learned noise.
    :param head: "scalar", "categorical", "histogram" or "quantile".
    :param n_atoms: Outputs per action of the categorical and histogram heads.
    :param v_min: The lowest return that those heads can hold. By default the range follows the returns.
    :param v_max: The highest such return.
    :param n_quantiles: Outputs per action of the quantile head.
    :param noise_scale: The initial noise, σ₀ in the paper.
    :param stream_arch: Hidden layers after ``net_arch``, of which each dueling stream has its own.
    :param layer_norm: Normalise each hidden layer before its activation.
    :param input_scale: Multiplies the features: one number, one per entry of the observation's last axis, or "auto".
    :param average_over: Make ``q_net``, which predicts, a moving average over about this many gradient steps of
        ``learner``, which explores and is trained. With 0 they are one network.
    """

    q_net: ValueNetwork  # type: ignore[assignment]
    q_net_target: ValueNetwork  # type: ignore[assignment]
    default_extractor: type[BaseFeaturesExtractor] = FlattenExtractor
    learning_only = "q_net_"

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Discrete,
        lr_schedule: Schedule,
        *,
        dueling: bool = True,
        noisy: bool = True,
        head: str = "categorical",
        n_atoms: int = 51,
        v_min: float | None = None,
        v_max: float | None = None,
        n_quantiles: int = 32,
        noise_scale: float = 0.5,
        stream_arch: Sequence[int] = (),
        layer_norm: bool = False,
        input_scale: Sequence[float] | float | str | None = None,
        average_over: float = 0,
        optimizer_class: type[th.optim.Optimizer] = LeanAdam,
        **kwargs: Any,
    ) -> None:
        check_switches(dueling=dueling, noisy=noisy, layer_norm=layer_norm)
        check_number("noise_scale", noise_scale, 0)
        check_number("average_over", average_over, 0)
        self.noisy, self.average_over = noisy, average_over
        self._head_args: dict[str, Any] = {
            "n_atoms": n_atoms,
            "v_min": v_min,
            "v_max": v_max,
            "n_quantiles": n_quantiles,
        }
        self._head_name = head
        self._layer_args: dict[str, Any] = {
            "dueling": dueling,
            "stream_arch": stream_arch,
            "noise_scale": noise_scale if noisy else None,
            "layer_norm": layer_norm,
            "input_scale": input_scale,
        }
        kwargs.setdefault("features_extractor_class", self.default_extractor)
        super().__init__(observation_space, action_space, lr_schedule, optimizer_class=optimizer_class, **kwargs)
        self.q_net_target.head, self.q_net_target.scale = self.q_net.head, self.q_net.scale
        if average_over:
            shared = {id(part): part for part in (self.q_net.head, self.q_net.scale)}
            self.q_net_learner, self.q_net = self.q_net, deepcopy(self.q_net, shared).eval()
        self.noisy_layers = [module for module in self.learner.modules() if isinstance(module, NoisyLinear)]
        self._is_plain = is_plain(self)

    @property
    def learner(self) -> ValueNetwork:
        """The online network."""
        return self.q_net_learner if self.average_over else self.q_net

    def make_q_net(self) -> ValueNetwork:  # type: ignore[override]
        net_args = self._update_features_extractor(self.net_args)
        return ValueNetwork(**net_args, **self._layer_args, head=make_head(self._head_name, **self._head_args))

    @th.no_grad()
    def noisy_actions(self, obs: PyTorchObs) -> th.Tensor:
        return (self.learner if self.average_over else self)._predict(obs, deterministic=False)

    def fit_scale(self, obs: PyTorchObs, rate: float) -> None:
        network = self.learner
        if isinstance(network.scale, FittedScale):
            with th.no_grad():
                network.scale.fit(network.extract_features(obs, network.features_extractor), rate)

    def set_training_mode(self, mode: bool) -> None:
        # Walking the modules takes longer than choosing an action, and only dropout and the like need it.
        if not self._is_plain:
            self.learner.set_training_mode(mode)
        if self.training != mode:
            self.training = mode

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            **super()._get_constructor_parameters(),
            **self._head_args,
            **self._layer_args,
            "head": self._head_name,
            "noisy": self.noisy,
            "average_over": self.average_over,
            "noise_scale": self._layer_args["noise_scale"] or 0.0,
        }


class CnnPolicy(RainbowPolicy):
    default_extractor = NatureCNN


class MultiInputPolicy(RainbowPolicy):
    default_extractor = CombinedExtractor


class DuelingDQNPolicy(RainbowPolicy):
    """The dueling head for SB3's own ``DQN``. Its default features extractor follows the observation space."""

    def __init__(self, observation_space: spaces.Space, *args: Any, **kwargs: Any) -> None:
        for name, value in {"dueling": True, "noisy": False, "head": "scalar", "average_over": 0}.items():
            if kwargs.setdefault(name, value) != value:
                raise ValueError(
                    f"DuelingDQNPolicy is for SB3's DQN, which needs {name}={value!r}. For {name}={kwargs[name]!r}, "
                    'use sb3_lunar.Rainbow with "MlpPolicy", "CnnPolicy" or "MultiInputPolicy".'
                )
        if isinstance(observation_space, spaces.Dict):
            self.default_extractor = CombinedExtractor
        elif is_image_space(observation_space):
            self.default_extractor = NatureCNN
        super().__init__(observation_space, *args, **kwargs)
