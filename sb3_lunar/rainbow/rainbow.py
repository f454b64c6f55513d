"""Rainbow as an SB3 algorithm: its settings, replay, exploration and training loop."""

import io
import pathlib
import pickle
from typing import Any, ClassVar, Self

import numpy as np
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.noise import ActionNoise
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback, Schedule

from sb3_lunar.common.action_values import ActionValues
from sb3_lunar.common.learner import Learner
from sb3_lunar.common.observations import check_finite_step, to_tensors
from sb3_lunar.common.prioritized import PrioritizedReplayBuffer
from sb3_lunar.common.replay import Augmentation, Batch, MultiStepReplayBuffer
from sb3_lunar.common.stored import destination
from sb3_lunar.common.tape import Tape, can_be_taped
from sb3_lunar.common.targets import warmed_gamma
from sb3_lunar.rainbow.following import Follower, averaging_share
from sb3_lunar.rainbow.holding import ActionHolder
from sb3_lunar.rainbow.metrics import record_update
from sb3_lunar.rainbow.policies import CnnPolicy, MultiInputPolicy, RainbowPolicy
from sb3_lunar.rainbow.settings import check_loaded_buffer, check_memory, check_settings, resolve_augment
from sb3_lunar.rainbow.update import Updater

# Consecutive gradient steps share one draw from the buffer and one pass for their targets. These bound how stale the
# priorities and the double target's choice of action can be, and the memory that a draw takes.
MAX_STEPS_PER_DRAW = 8
MAX_SAMPLES_PER_DRAW = 1024
MAX_NUMBERS_PER_DRAW = 2**17
# Gradient steps between fits of input_scale="auto". Each fit moves it less than the last, so it settles.
SCALE_INTERVAL = 16


class Rainbow(ActionValues, Learner, DQN):
    """DQN with the six parts of Rainbow (Hessel et al., 2018), each behind a switch.

    Three switches are here, and three in ``policy_kwargs``: ``dueling``, ``noisy`` and ``head`` (see
    ``RainbowPolicy``). Arguments not listed here are those of SB3's ``DQN``.

    :param n_steps: The number of rewards in each target.
    :param double_q: Let the online network choose the next action, and the target network value it.
    :param prioritized: Replay transitions by priority.
    :param priority_mode: "proportional" or "rank".
    :param priority_alpha: How much priorities count, from 0 to 1.
    :param priority_beta: The strength of the importance weights at the start; it rises linearly to 1. Or a schedule.
    :param advantage_learning: The share of each action's gap to the best one that is taken off its target
        (Bellemare et al., 2016), from 0 to below 1. It lowers the values of non-greedy actions.
    :param hold_margin: Explore by keeping the last action while its value is within a margin of the best one. The
        envs' margins are spread from 0 to this many mean TD errors.
    :param warmup_updates: The number of gradient steps over which the horizon, 1 / (1 - γ), grows from a third of its
        length, ``advantage_learning`` grows from 0, and ``hold_margin`` shrinks to 0.
    :param augment: A function, or its dotted name, that maps a batch of ``(observations, actions,
        next_observations)`` to transitions with the same rewards. It is applied to half of each batch.
    :param taped: Where it is safe, repeat recorded kernels in place of running Python. Results are the same.
    """

    family = "Rainbow"
    policy_aliases: ClassVar[dict[str, type[BasePolicy]]] = {
        "MlpPolicy": RainbowPolicy,
        "CnnPolicy": CnnPolicy,
        "MultiInputPolicy": MultiInputPolicy,
    }
    # What a preset adds to the user's policy_kwargs.
    policy_defaults: ClassVar[dict[str, Any]] = {}
    policy: RainbowPolicy
    action_space: spaces.Discrete

    def __init__(
        self,
        policy: str | type[RainbowPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = 1e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 100,
        batch_size: int = 64,
        *,
        n_steps: int = 3,
        double_q: bool = True,
        prioritized: bool = True,
        priority_mode: str = "proportional",
        priority_alpha: float = 0.5,
        priority_beta: float | Schedule = 0.4,
        advantage_learning: float = 0.0,
        hold_margin: float = 0.0,
        warmup_updates: int = 0,
        augment: Augmentation | str | None = None,
        taped: bool = True,
        target_update_interval: int = 100,
        exploration_final_eps: float = 0.01,
        policy_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.double_q = double_q
        self.prioritized = prioritized
        self.priority_mode = priority_mode
        self.priority_alpha = priority_alpha
        self.priority_beta = priority_beta
        self.advantage_learning = advantage_learning
        self.hold_margin = hold_margin
        self.warmup_updates = warmup_updates
        self.augment = augment
        self._augment = resolve_augment(augment)
        self.taped = taped
        self.reward_scale = 1.0
        super().__init__(
            policy,
            env,
            learning_rate,
            buffer_size,
            learning_starts,
            batch_size,
            n_steps=n_steps,
            target_update_interval=target_update_interval,
            exploration_final_eps=exploration_final_eps,
            policy_kwargs={**self.policy_defaults, **(policy_kwargs or {})},
            **kwargs,
        )

    def _setup_model(self) -> None:
        default_buffer = PrioritizedReplayBuffer if self.prioritized else MultiStepReplayBuffer
        buffer_class = self.replay_buffer_class or default_buffer
        check_settings(self, buffer_class)

        # SB3 builds the buffer from these three, but drops n_steps for a buffer that is not its own.
        given = self.replay_buffer_class, self.replay_buffer_kwargs, self.n_steps
        self.replay_buffer_kwargs = {**self._buffer_settings(buffer_class), **self.replay_buffer_kwargs}
        self.replay_buffer_class, self.n_steps = buffer_class, 1
        try:
            super()._setup_model()
        except MemoryError as error:
            raise MemoryError(f"buffer_size={self.buffer_size:,} is too large for this machine: {error}") from error
        self.replay_buffer_class, self.replay_buffer_kwargs, self.n_steps = given

        self._target = Follower(self.q_net_target, self.policy.learner)
        self._average = Follower(self.q_net, self.policy.learner) if self.policy.average_over else None
        self._samples_per_draw = min(
            MAX_SAMPLES_PER_DRAW, MAX_NUMBERS_PER_DRAW // int(get_flattened_obs_dim(self.observation_space))
        )
        self._range_was_left = False
        self._make_tapes()

    def _make_tapes(self) -> None:
        self._updater = Updater(self.policy, self.double_q, bool(self.advantage_learning), self._can_tape)
        choose = ActionHolder(self.policy, self.n_envs) if self.hold_margin else self.policy.noisy_actions
        self._holder = choose if isinstance(choose, ActionHolder) else None
        self._choose = Tape(choose, list(self.policy.learner.parameters()), self._can_tape)

    def _can_tape(self) -> bool:
        return self.taped and can_be_taped(self.policy)

    def _buffer_settings(self, buffer_class: type[ReplayBuffer]) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if issubclass(buffer_class, MultiStepReplayBuffer):
            settings.update(n_steps=self.n_steps, gamma=self.gamma)
        if issubclass(buffer_class, PrioritizedReplayBuffer):
            settings.update(alpha=self.priority_alpha, beta=self.priority_beta, mode=self.priority_mode)
        return settings

    def learn(
        self,
        total_timesteps: int,
        callback: MaybeCallback = None,
        log_interval: int = 4,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> Self:
        self._augment = resolve_augment(self.augment)
        self._make_tapes()  # The user may have changed the networks or added hooks.
        buffer = self.replay_buffer
        check_memory(buffer, total_timesteps)
        if isinstance(buffer, MultiStepReplayBuffer) and (reset_num_timesteps or self._last_obs is None):
            buffer.cut_episodes()
        if isinstance(buffer, PrioritizedReplayBuffer):
            buffer.priorities_are_updated = True
        name = tb_log_name or type(self).__name__
        return super().learn(total_timesteps, callback, log_interval, name, reset_num_timesteps, progress_bar)

    def _on_step(self) -> None:
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:
            self._target.move(self.tau)
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        self._note_normalization()
        buffer = self.replay_buffer
        if isinstance(buffer, PrioritizedReplayBuffer):
            buffer.anneal(self._current_progress_remaining)
        warmth = min(self._n_updates / self.warmup_updates, 1.0) if self.warmup_updates else 1.0
        gap_share = warmth * self.advantage_learning
        if self.warmup_updates and isinstance(buffer, MultiStepReplayBuffer):
            buffer.gamma = warmed_gamma(self.gamma, warmth)

        steps_per_draw = min(max(self._samples_per_draw // batch_size, 1), MAX_STEPS_PER_DRAW)
        for done in range(0, gradient_steps, steps_per_draw):
            samples = self._sample(batch_size * min(steps_per_draw, gradient_steps - done))
            outcome = self._updater.update(samples, batch_size, gap_share, self.max_grad_norm)
            if isinstance(buffer, PrioritizedReplayBuffer):
                assert samples.indices is not None
                buffer.update_priorities(samples.indices, outcome.priorities.cpu().numpy())

        if self._n_updates // SCALE_INTERVAL != (self._n_updates - gradient_steps) // SCALE_INTERVAL:
            self.policy.fit_scale(samples.observations, rate=1 / (1 + self._n_updates / (4 * SCALE_INTERVAL)))
        if self._holder is not None:
            self._holder.set_largest_margin(
                self.hold_margin * outcome.td_error * (1 - warmth if self.warmup_updates else 1)
            )
        self._n_updates += gradient_steps
        if self._average is not None:
            self._average.move(averaging_share(self.policy.average_over, gradient_steps, self._n_updates))
        self.logger.record("train/n_updates", self._n_updates, exclude="tensorboard")
        record_update(self, outcome)

    def _sample(self, count: int) -> Batch:
        buffer, normalizer = self.replay_buffer, self._vec_normalize_env
        if isinstance(buffer, MultiStepReplayBuffer):
            return buffer.sample(count, normalizer, self._augment)
        assert buffer is not None
        samples = buffer.sample(count, normalizer)
        if samples.discounts is None:
            samples = samples._replace(discounts=th.full_like(samples.rewards, self.gamma))
        return Batch(**samples._asdict())

    def _sample_action(
        self, learning_starts: int, action_noise: ActionNoise | None = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.num_timesteps < learning_starts or type(self).predict is not Rainbow.predict:
            return super()._sample_action(learning_starts, action_noise, n_envs)
        # The env's own observations need none of the checks and reshaping that predict does.
        actions = np.array(self._explore(self._choose(to_tensors(self._last_obs, self.device)).tolist()))
        return actions, actions

    def _store_transition(
        self,
        replay_buffer: ReplayBuffer,
        buffer_action: np.ndarray,
        new_obs: Any,
        reward: np.ndarray,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        check_finite_step(new_obs, reward, self.num_timesteps)
        super()._store_transition(replay_buffer, buffer_action, new_obs, reward, *args, **kwargs)

    def save_replay_buffer(self, path: str | pathlib.Path | io.BufferedIOBase) -> None:
        with destination(path, ".pkl") as file:
            super().save_replay_buffer(file)

    def load_replay_buffer(self, path: str | pathlib.Path | io.BufferedIOBase, truncate_last_traj: bool = True) -> None:
        """As SB3's, but the buffer takes this model's settings, all but its size, and is refused if it does not fit."""
        own = self.replay_buffer
        try:
            super().load_replay_buffer(path, truncate_last_traj)
        except (pickle.UnpicklingError, EOFError, AssertionError) as error:
            raise ValueError(f"{path} is cut short, or is not a saved replay buffer") from error
        finally:
            loaded, self.replay_buffer = self.replay_buffer, own
        assert own is not None and loaded is not None
        check_loaded_buffer(loaded, own)
        if isinstance(loaded, MultiStepReplayBuffer) and isinstance(own, MultiStepReplayBuffer):
            loaded.take_settings(own)
            loaded.cut_episodes()
        self.replay_buffer = loaded

    def _excluded_save_params(self) -> list[str]:
        derived = ["_augment", "_target", "_average", "_samples_per_draw", "_range_was_left"]
        return [*super()._excluded_save_params(), *derived, "_updater", "_holder", "_choose"]
