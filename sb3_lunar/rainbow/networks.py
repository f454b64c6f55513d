"""The Q-network: a features extractor, an MLP or dueling streams, and a value head."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.type_aliases import PyTorchObs
from torch import Tensor, nn

from sb3_lunar.common import targets
from sb3_lunar.common.layers import Linear, Mlp, NoisyLinear, check_widths, make_scale
from sb3_lunar.rainbow.heads import Head


class DuelingStreams(nn.Module):
    """A shared trunk, then one stream for the state's value and one for the advantages (Wang et al., 2016)."""

    def __init__(self, trunk: Mlp, value: Mlp, advantages: Mlp) -> None:
        super().__init__()
        self.trunk, self.value, self.advantages = trunk, value, advantages

    def forward(self, features: Tensor, noisy: bool = False) -> Tensor:
        hidden = self.trunk(features, noisy)
        value = self.value(hidden, noisy).unsqueeze(1)
        advantages = self.advantages(hidden, noisy).unflatten(1, (-1, self.value.output_dim))
        return targets.dueling(value, advantages).flatten(1)


class ValueNetwork(BasePolicy):
    """Called like SB3's ``QNetwork``, it gives action values, whatever its head."""

    def __init__(
        self,
        observation_space: spaces.Space,
        action_space: spaces.Discrete,
        features_extractor: BaseFeaturesExtractor,
        features_dim: int,
        net_arch: Sequence[int],
        activation_fn: type[nn.Module],
        normalize_images: bool,
        head: Head,
        dueling: bool,
        stream_arch: Sequence[int],
        noise_scale: float | None,
        layer_norm: bool,
        input_scale: Any,
    ) -> None:
        super().__init__(
            observation_space, action_space, features_extractor=features_extractor, normalize_images=normalize_images
        )
        check_widths("net_arch", net_arch)
        check_widths("stream_arch", stream_arch)
        self.head = head
        self.n_actions = int(action_space.n)
        self._architecture = {
            "features_extractor": features_extractor,
            "features_dim": features_dim,
            "net_arch": net_arch,
            "activation_fn": activation_fn,
            "head": head,
            "dueling": dueling,
            "stream_arch": stream_arch,
            "noise_scale": noise_scale,
            "layer_norm": layer_norm,
            "input_scale": input_scale,
        }
        self.scale = make_scale(input_scale, features_dim)
        make_linear: Any = Linear if noise_scale is None else partial(NoisyLinear, noise_scale=noise_scale)
        mlp = partial(Mlp, activation_fn=activation_fn, layer_norm=layer_norm, make_linear=make_linear)
        n_outputs = self.n_actions * head.size
        self.q_net: Mlp | DuelingStreams
        if dueling:
            trunk = mlp(features_dim, net_arch, None)
            value, advantages = (mlp(trunk.output_dim, stream_arch, size) for size in (head.size, n_outputs))
            self.q_net = DuelingStreams(trunk, value, advantages)
        else:
            self.q_net = mlp(features_dim, [*net_arch, *stream_arch], n_outputs)

    def outputs(self, obs: PyTorchObs, noisy: bool = False) -> Tensor:
        """The head's outputs for each action in turn, shaped (batch, actions * head.size)."""
        return self.q_net(self.scale(self.extract_features(obs, self.features_extractor)), noisy)

    def values(self, outputs: Tensor) -> Tensor:
        """The action values that ``outputs`` stand for, shaped (batch, actions)."""
        return self.head.mean(outputs.view(-1, self.n_actions, self.head.size))

    def select(self, outputs: Tensor, actions: Tensor) -> Tensor:
        """The outputs for one action per sample. (batch, 1) -> (batch, head.size)."""
        first_rows = th.arange(0, len(outputs) * self.n_actions, self.n_actions, device=outputs.device)
        return outputs.view(-1, self.head.size).index_select(0, first_rows + actions.view(-1))

    def forward(self, obs: PyTorchObs, noisy: bool = False) -> Tensor:
        return self.values(self.outputs(obs, noisy))

    def output_layers(self) -> list[Linear]:
        """The layers that give the head's outputs. The first one's bias reaches every action's outputs unchanged."""
        streams = [self.q_net] if isinstance(self.q_net, Mlp) else [self.q_net.value, self.q_net.advantages]
        return [list(stream)[-1] for stream in streams]  # type: ignore[misc]

    def _predict(self, observation: PyTorchObs, deterministic: bool = True) -> Tensor:
        return self(observation, not deterministic).argmax(1)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), **self._architecture}
