"""Action values as a network or as a table. Each can choose actions and learn from a list of samples."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import CombinedExtractor, NatureCNN
from stable_baselines3.common.type_aliases import PyTorchObs, Schedule
from stable_baselines3.common.utils import update_learning_rate
from torch import Tensor, nn

from sb3_lunar.checks import check_number
from sb3_lunar.common.observations import Observations, stack_rows, to_tensors
from sb3_lunar.common.optim import descend, gradients, parameters_of
from sb3_lunar.common.tape import Tape, can_be_taped
from sb3_lunar.common.targets import epsilon_greedy_value, td_target
from sb3_lunar.rainbow.policies import RainbowPolicy

MAX_TABLE_ENTRIES = 100_000_000
# A batch is padded to a multiple of this, so that a few tapes serve batches whose size varies with episodes' ends.
BATCH_GRAIN = 64

# (observation, action, n-step return, discount, the observation n steps later, the action taken there)
type Sample = tuple[Any, int, float, float, Any, int]


class UpdateSettings(NamedTuple):
    learning_rate: float
    # The ε of the policy whose expected value ends each target, or None to use the action that was taken.
    target_epsilon: float | None
    gradient_steps: int
    max_grad_norm: float


class NetworkPolicy(RainbowPolicy):
    """Rainbow's scalar network, with no target network. It takes the same arguments."""

    def __init__(self, *args: Any, dueling: bool = False, layer_norm: bool = True, **kwargs: Any) -> None:
        for name, value in {"head": "scalar", "noisy": False, "average_over": 0}.items():
            if kwargs.setdefault(name, value) != value:
                raise ValueError(f"SARSA needs {name}={value!r}")
        super().__init__(*args, dueling=dueling, layer_norm=layer_norm, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.q_net = self.q_net_target = self.make_q_net()
        self.optimizer = self.optimizer_class(
            self.q_net.parameters(), **{"lr": lr_schedule(1), **self.optimizer_kwargs}
        )

    def start_learning(self) -> None:
        self._params = parameters_of(self.optimizer)
        tape = partial(Tape, state=self._params, allowed=partial(can_be_taped, self))
        self._choose, self._taped_gradients = tape(self.noisy_actions), tape(self._gradients)
        self._taped_values = tape(th.no_grad()(self.q_net.forward))

    def greedy_actions(self, obs: Observations) -> list[int]:
        return self._choose(to_tensors(obs, self.device)).tolist()

    def learn_from(self, samples: Sequence[Sample], settings: UpdateSettings) -> float:
        """Semi-gradient steps towards targets that are fixed beforehand. Returns the mean absolute TD error."""
        count = len(samples)
        columns = list(zip(*samples, *[samples[0]] * (-count % BATCH_GRAIN), strict=True))
        obs, next_obs = (to_tensors(stack_rows(columns[part]), self.device) for part in (0, 4))
        numbers = np.array([columns[1], columns[2], columns[3], columns[5]], dtype=np.float32)
        actions, returns, discounts, next_actions = to_tensors(numbers, self.device).unsqueeze(2)
        weights = th.zeros_like(returns)
        weights[:count] = 1 / count

        next_q = self._taped_values(next_obs)
        if settings.target_epsilon is None:
            next_values = next_q.gather(1, next_actions.long())
        else:
            next_values = epsilon_greedy_value(next_q.amax(1, True), next_q.mean(1, True), settings.target_epsilon)
        targets = td_target(returns, discounts, next_values)

        self.set_training_mode(True)
        update_learning_rate(self.optimizer, settings.learning_rate)
        errors = []
        for _ in range(settings.gradient_steps):
            grads, norm, error = self._taped_gradients(obs, actions, targets, weights)
            errors.append(error.item())
            descend(self.optimizer, self._params, grads, norm.item(), settings.max_grad_norm)
        self.set_training_mode(False)
        return errors[0]

    def _gradients(self, obs: PyTorchObs, actions: Tensor, targets: Tensor, weights: Tensor) -> tuple:
        values = self.q_net(obs).gather(1, actions.long())
        grads, norm = gradients((weights * self.q_net.head.losses(values, targets)).sum(), self._params)
        return grads, norm, (weights * (targets - values.detach()).abs()).sum()


class CnnPolicy(NetworkPolicy):
    default_extractor = NatureCNN


class MultiInputPolicy(NetworkPolicy):
    default_extractor = CombinedExtractor


class TabularPolicy(BasePolicy):
    """One exact value per state and action, in ``table``. It lives on the CPU."""

    table: Tensor
    optimizer = None  # type: ignore[assignment]

    def __init__(
        self, observation_space: spaces.Space, action_space: spaces.Discrete, lr_schedule: Any, initial_value: float = 0
    ) -> None:
        if not isinstance(observation_space, spaces.Discrete) or observation_space.start != 0:
            raise ValueError(
                f"TabularPolicy needs Discrete observations numbered from 0, not {observation_space}. "
                "sb3_lunar.Discretize makes them from a Box."
            )
        shape = (int(observation_space.n), int(action_space.n))
        if shape[0] * shape[1] > MAX_TABLE_ENTRIES:
            raise ValueError(f"A table of {shape[0]:,} states is past the limit of {MAX_TABLE_ENTRIES:,} values")
        check_number("initial_value", initial_value)
        super().__init__(observation_space, action_space)
        self.table = nn.Parameter(th.full(shape, initial_value, dtype=th.float64), requires_grad=False)

    def q_net(self, obs: Tensor) -> Tensor:
        return self.table[obs.long().view(-1)]

    def _predict(self, observation: Any, deterministic: bool = True) -> Tensor:
        return self.q_net(observation).argmax(1)

    def start_learning(self) -> None:
        # A view of the table: single entries are many times quicker to reach through NumPy.
        self._values = self.table.numpy()

    def greedy_actions(self, obs: np.ndarray) -> list[int]:
        """Ties are broken at random, or a new table would keep to its first action."""
        actions = []
        for state in obs.tolist():
            row = self._values[state].tolist()
            best = max(row)
            if row.count(best) == 1:
                actions.append(row.index(best))
            else:
                ties = [action for action, value in enumerate(row) if value == best]
                actions.append(ties[int(np.random.random() * len(ties))])
        return actions

    def learn_from(self, samples: Sequence[Sample], settings: UpdateSettings) -> float:
        """The textbook update, one sample after another. Returns the mean absolute TD error."""
        values, total_error = self._values, 0.0
        for state, action, target, discount, next_state, next_action in samples:
            if settings.target_epsilon is None:
                target += discount * values.item(next_state, next_action)
            else:
                row = values[next_state].tolist()
                target += discount * epsilon_greedy_value(max(row), sum(row) / len(row), settings.target_epsilon)
            value = values.item(state, action)
            values[state, action] = value + settings.learning_rate * (target - value)
            total_error += abs(target - value)
        return total_error / len(samples)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {"observation_space": self.observation_space, "action_space": self.action_space, "lr_schedule": None}
