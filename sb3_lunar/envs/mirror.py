"""The lander's left-right symmetry, as an augmentation of replayed transitions."""

import numpy as np

# x, y, vx, vy, angle, angular velocity, left leg, right leg; then, in a history, the one-hot action
_SIGNS = np.array([-1, 1, -1, 1, -1, -1, 1, 1, 1, 1, 1, 1], dtype=np.float32)
_SWAPPED = np.array([0, 1, 2, 3, 4, 5, 7, 6, 8, 11, 10, 9])
# off, left engine, main engine, right engine
_ENGINES_SWAPPED = np.array([0, 3, 2, 1])


def mirror(obs: np.ndarray, actions: np.ndarray, next_obs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The same flight seen in a mirror. Use it as ``augment="sb3_lunar.envs.mirror.mirror"``."""
    return _reflect(obs), _ENGINES_SWAPPED[actions], _reflect(next_obs)


def _reflect(obs: np.ndarray) -> np.ndarray:
    width = obs.shape[-1]
    if width not in (8, 12):
        raise ValueError(
            f"The mirror needs the lander's 8 numbers or an ObservationHistory of them, not shape {obs.shape[1:]}"
        )
    return obs[..., _SWAPPED[:width]] * _SIGNS[:width]
