"""A stochastic policy, and a separate network for its baseline."""

from collections.abc import Sequence
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor, FlattenExtractor, NatureCNN
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from torch import Tensor, nn
from torch.distributions import Categorical, Distribution, Independent, Normal

from sb3_lunar.checks import check_number, check_switches
from sb3_lunar.common.layers import Mlp, make_scale
from sb3_lunar.common.optim import LeanAdam
from sb3_lunar.common.state_values import StateValueNetwork
from sb3_lunar.common.taped_policy import TapedPolicy


class ReinforcePolicy(TapedPolicy):
    """A softmax over discrete actions, or a Gaussian with a learned sd for each continuous one.

    The baseline has its own features extractor and optimizer, so that fitting it never moves the policy.
    Arguments not listed here are SB3's usual ones.

    :param layer_norm: Normalise each hidden layer before its activation.
    :param input_scale: Multiplies the features: one number, or one per entry of the observation's last axis.
    """

    default_extractor: type[BaseFeaturesExtractor] = FlattenExtractor
    learning_only = "value_"

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Space,
        lr_schedule: Schedule,
        *,
        net_arch: Sequence[int] = (64, 64),
        activation_fn: type[nn.Module] = nn.ReLU,
        layer_norm: bool = True,
        input_scale: Sequence[float] | float | None = None,
        log_std_init: float = 0.0,
        optimizer_class: type[th.optim.Optimizer] = LeanAdam,
        **kwargs: Any,
    ) -> None:
        check_switches(layer_norm=layer_norm)
        check_number("log_std_init", log_std_init)
        kwargs.setdefault("features_extractor_class", self.default_extractor)
        super().__init__(observation_space, action_space, optimizer_class=optimizer_class, **kwargs)
        self._arguments = {
            "net_arch": net_arch,
            "activation_fn": activation_fn,
            "layer_norm": layer_norm,
            "input_scale": input_scale,
            "optimizer_class": optimizer_class,
            **kwargs,
        }
        self.features_extractor = self.make_features_extractor()
        n_features, n_outputs = self.features_extractor.features_dim, int(spaces.flatdim(action_space))
        self.scale = make_scale(input_scale, n_features)
        self.action_net = Mlp(n_features, net_arch, n_outputs, activation_fn, layer_norm)
        self.init_weights(list(self.action_net)[-1], gain=0.01)  # Every action starts out about as likely.
        is_continuous = isinstance(action_space, spaces.Box)
        self.log_std = nn.Parameter(th.full((n_outputs,), float(log_std_init))) if is_continuous else None
        self.optimizer = self._make_optimizer(list(self.parameters()), lr_schedule)

        self.value_extractor = self.make_features_extractor()
        self.value_net = StateValueNetwork(n_features, net_arch, activation_fn, layer_norm)
        value_params = [*self.value_extractor.parameters(), *self.value_net.parameters()]
        self.value_optimizer = self._make_optimizer(value_params, lr_schedule)

    def _make_optimizer(self, params: list[nn.Parameter], lr_schedule: Schedule) -> th.optim.Optimizer:
        return self.optimizer_class(params, **{"lr": lr_schedule(1), **self.optimizer_kwargs})

    def forward(self, obs: PyTorchObs) -> Tensor:
        """Logits, or the means of continuous actions."""
        return self.action_net(self.scale(self.extract_features(obs, self.features_extractor)))

    def distribution(self, obs: PyTorchObs) -> Distribution:
        if self.log_std is None:
            return Categorical(logits=self(obs), validate_args=False)
        return Independent(Normal(self(obs), self.log_std.exp(), validate_args=False), 1)

    def value_features(self, obs: PyTorchObs) -> Tensor:
        return self.scale(self.extract_features(obs, self.value_extractor))

    @th.no_grad()
    def _predict(self, observation: PyTorchObs, deterministic: bool = False) -> Tensor:
        outputs = self(observation)
        if self.log_std is not None:
            return outputs if deterministic else th.addcmul(outputs, self.log_std.exp(), th.randn_like(outputs))
        # With Gumbel noise added, the largest logit is a draw from the softmax.
        return (outputs if deterministic else outputs - th.empty_like(outputs).exponential_().log_()).argmax(1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), **self._arguments, "lr_schedule": self._dummy_schedule}


class CnnPolicy(ReinforcePolicy):
    default_extractor = NatureCNN


class MultiInputPolicy(ReinforcePolicy):
    default_extractor = CombinedExtractor
