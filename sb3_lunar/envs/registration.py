"""The env IDs and their levels. Registering them imports neither Box2D nor torch."""

import gymnasium as gym

STRONG_WIND = {"wind": 13 / 3}
STORM = {"wind": 39.0, "wind_hold": 1}
GUSTS = {"wind": 13.0, "wind_hold": 50}
HIGH_NOISE = {"sensor_noise": 0.5}
ENGINE_FAILURE = {"engine_failure": 0.2}

# No ID may contain "LunarLander-v3": the zoo's plots match env names by substring.
CONDITIONS: dict[str, dict[str, float]] = {
    "LunarLanderWindLight-v0": {"wind": 13 / 6},
    "LunarLanderWindStrong-v0": STRONG_WIND,
    "LunarLanderWindStorm-v0": STORM,
    "LunarLanderWindGusts-v0": GUSTS,
    "LunarLanderNoiseLow-v0": {"sensor_noise": 0.05},
    "LunarLanderNoiseHigh-v0": HIGH_NOISE,
    "LunarLanderEngineFailure-v0": ENGINE_FAILURE,
    "LunarLanderHarsh-v0": STRONG_WIND | HIGH_NOISE | ENGINE_FAILURE,
}
ENV_IDS = (*CONDITIONS, "LunarLanderRandomized-v0", "LunarLanderPerturbed-v0")


def register_lander(env_id: str, **levels: float) -> None:
    """Register a condition of your own. ``levels`` are the arguments of ``LunarLanderPerturbed-v0``."""
    _register(env_id, "PerturbedLander", levels)


def register_all() -> None:
    for env_id, levels in CONDITIONS.items():
        register_lander(env_id, **levels)
    _register("LunarLanderRandomized-v0", "RandomizedLander", {})
    register_lander("LunarLanderPerturbed-v0")


def is_our_lander(env_id: str) -> bool:
    return env_id in gym.registry and str(gym.registry[env_id].entry_point).startswith("sb3_lunar.envs.lander:")


def _register(env_id: str, class_name: str, kwargs: dict[str, float]) -> None:
    stock = gym.spec("LunarLander-v3")
    gym.register(
        env_id,
        f"sb3_lunar.envs.lander:{class_name}",
        reward_threshold=stock.reward_threshold,
        max_episode_steps=stock.max_episode_steps,
        kwargs=kwargs,
    )
