import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.box2d.lunar_lander import heuristic
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common import env_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import sb3_lunar
from sb3_lunar.envs.overlay import FAILURE_COLOUR, WIND_COLOUR
from sb3_lunar.envs.registration import ENV_IDS

every_id = pytest.mark.parametrize("env_id", ENV_IDS)
CUSTOM = "LunarLanderPerturbed-v0"
EVERYTHING = {"wind": 5, "wind_hold": 3, "sensor_noise": 0.1, "engine_failure": 0.3, "action_delay": 2}


def episode(env, seed, act=lambda step, info: step % 4):
    """Lists of observations, rewards and infos. The first of each is the reset's."""
    obs, info = env.reset(seed=seed)
    steps, done = [(obs, 0, info)], False
    while not done:
        obs, reward, terminated, truncated, info = env.step(act(len(steps), info))
        steps.append((obs, reward, info))
        done = terminated or truncated
    return [list(column) for column in zip(*steps, strict=True)]


def many(env_id, count=40):
    env = gym.make(env_id)
    return [episode(env, seed) for seed in range(count)]


@every_id
@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.filterwarnings("ignore:.*different from the unwrapped version")
def test_each_id_is_a_well_formed_lander(env_id, continuous):
    env, stock = (gym.make(name, continuous=continuous) for name in (env_id, "LunarLander-v3"))
    assert (env.observation_space, env.action_space) == (stock.observation_space, stock.action_space)
    assert (env.spec.max_episode_steps, env.spec.reward_threshold) == (1000, 200)
    check_env(env)
    env_checker.check_env(env)


@every_id
def test_an_episode_follows_its_seed_on_one_env_and_on_copies(env_id):
    env = gym.make(env_id, **({**EVERYTHING, "sensor_dropout": 0.2} if env_id == CUSTOM else {}))
    first, other = episode(env, 1), episode(env, 2)
    assert not np.array_equal(first[0][0], other[0][0])
    for again in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert data_equivalence(episode(again, 1), first, exact=True)


def test_subprocess_workers_give_the_same_steps():
    results = []
    for cls in (None, SubprocVecEnv):
        envs = make_vec_env("sb3_lunar:LunarLanderHarsh-v0", 2, seed=0, vec_env_cls=cls)
        results.append([envs.reset(), *(envs.step(np.array([2, 1]))[0] for _ in range(5))])
        envs.close()
    assert np.array_equal(*results)


def test_at_zero_an_episode_is_the_stock_landers_bit_for_bit():
    wrapped = sb3_lunar.Wind(gym.make("LunarLander-v3"), 0)
    for wrapper in (sb3_lunar.SensorNoise, sb3_lunar.SensorDropout, sb3_lunar.ActionFailure, sb3_lunar.ActionDelay):
        wrapped = wrapper(wrapped, 0)
    stock = episode(gym.make("LunarLander-v3"), 3)[:2]
    for env in (gym.make(CUSTOM), wrapped):
        assert data_equivalence(episode(env, 3)[:2], stock, exact=True)


def test_noise_changes_neither_the_reward_nor_the_true_path():
    observations, rewards, _ = episode(gym.make("LunarLander-v3"), 3)
    _, noisy_rewards, infos = episode(gym.make("LunarLanderNoiseHigh-v0"), 3)
    assert noisy_rewards == rewards
    assert np.array_equal([info["true_state"] for info in infos], observations)


@pytest.mark.parametrize(("name", "sd"), [("NoiseLow", 0.05), ("NoiseHigh", 0.5), ("Harsh", 0.5), ("WindStorm", 0)])
def test_noise_has_its_sd_on_x_y_and_angle_from_the_first_observation(name, sd):
    env_id = f"LunarLander{name}-v0"
    env = gym.make(env_id)
    first = [obs - info["true_state"] for obs, info in (env.reset(seed=seed) for seed in range(500))]
    later = np.concatenate([np.array(obs) - [each["true_state"] for each in infos] for obs, _, infos in many(env_id)])
    for errors in (first, later):
        assert np.std(errors, axis=0) == pytest.approx(sd * np.array([1, 1, 0, 0, 1, 0, 0, 0]), rel=0.1)


@pytest.mark.parametrize(
    ("name", "sd", "hold"),
    [
        ("WindLight", 13 / 6, 1),
        ("WindStrong", 13 / 3, 1),
        ("WindStorm", 39, 1),
        ("WindGusts", 13, 50),
        ("Harsh", 13 / 3, 1),
    ],
)
def test_wind_has_its_sd_and_hold(name, sd, hold):
    env, forces = gym.make(f"LunarLander{name}-v0"), []
    for seed in range(400 if hold > 1 else 30):
        env.reset(seed=seed)
        # Too few steps to reach the ground.
        winds = np.array([env.step(2 * (step % 2))[4]["wind"] for step in range(52)])
        assert np.flatnonzero(np.diff(winds)).tolist() == list(range(hold - 1, 51, hold))
        forces.extend(winds[::hold])
    assert np.std(forces) == pytest.approx(sd, rel=0.07)
    assert abs(np.mean(forces)) < 0.1 * sd


def test_wind_is_in_newtons():
    calm, windy = gym.make(CUSTOM), gym.make(CUSTOM, wind=20, wind_hold=100)
    momenta = []
    for env in (calm, windy):
        env.reset(seed=0)
        force = [env.step(0)[4]["wind"] for _ in range(10)][-1]
        momenta.append(sum(body.mass * body.linearVelocity.x for body in (env.unwrapped.lander, *env.unwrapped.legs)))
    assert momenta[1] - momenta[0] == pytest.approx(force * 10 / 50, rel=1e-3)


def test_wind_stops_on_the_ground_so_that_a_landing_can_end():
    env = gym.make("LunarLanderWindStorm-v0")
    observations, rewards, infos = episode(env, 1, lambda _, info: heuristic(env, info["true_state"]))
    assert rewards[-1] == 100
    assert [info["wind"] == 0 for info in infos[1:]] == [obs[6:].any() for obs in observations[:-1]]


@pytest.mark.parametrize("env_id", ["LunarLanderEngineFailure-v0", "LunarLanderHarsh-v0"])
def test_a_fifth_of_actions_fail(env_id):
    infos = [info for _, _, each in many(env_id) for info in each[1:]]
    assert np.mean([info["action_failed"] for info in infos]) == pytest.approx(0.2, abs=0.02)
    assert {info["executed_action"] for info in infos if info["action_failed"]} == {0}


@pytest.mark.parametrize(("continuous", "fire", "off"), [(False, 2, 0), (True, np.ones(2), np.zeros(2))])
def test_a_failed_engine_gives_no_thrust_and_burns_no_fuel(continuous, fire, off):
    failing = episode(gym.make(CUSTOM, engine_failure=1, continuous=continuous), 0, lambda *_: fire)
    idle = episode(gym.make("LunarLander-v3", continuous=continuous), 0, lambda *_: off)
    assert data_equivalence(failing[:2], idle[:2], exact=True)


def test_executed_actions_retrace_the_true_path_on_the_stock_lander():
    _, rewards, infos = episode(gym.make(CUSTOM, **{**EVERYTHING, "wind": 0}, sensor_dropout=0.3, gravity=-5), 0)
    stock = episode(gym.make("LunarLander-v3", gravity=-5), 0, lambda step, _: infos[step]["executed_action"])
    assert data_equivalence(stock[:2], [[info["true_state"] for info in infos], rewards], exact=True)


def test_randomized_levels_span_the_conditions_and_are_the_ones_in_force():
    env = gym.make("LunarLanderRandomized-v0")
    drawn = [env.reset(seed=seed)[1]["levels"] for seed in range(400)]
    for name, hold, highest in [
        ("wind", 1, 39),
        ("wind", 50, 13),
        ("sensor_noise", 1, 0.5),
        ("engine_failure", 1, 0.2),
    ]:
        levels = [each[name] for each in drawn if each["wind_hold"] == hold]
        assert 0 <= min(levels) < 0.05 * highest and 0.95 * highest < max(levels) <= highest
    assert data_equivalence(episode(env, 7)[:2], episode(gym.make(CUSTOM, **drawn[7]), 7)[:2], exact=True)


def test_frames_show_the_gust_and_a_failed_engine():
    def colours(**levels):
        env = gym.make(CUSTOM, render_mode="rgb_array", **levels)
        env.reset(seed=0)
        env.step(2)
        return {colour for colour in (WIND_COLOUR, FAILURE_COLOUR) if (env.render() == colour).all(axis=2).any()}

    assert (colours(), colours(wind=13), colours(engine_failure=1)) == (set(), {WIND_COLOUR}, {FAILURE_COLOUR})


@pytest.mark.parametrize("name", [*EVERYTHING, "sensor_dropout", "gravity"])
@pytest.mark.parametrize("level", [-20, float("nan"), float("inf"), "0.1"])
def test_a_level_out_of_range_is_refused_by_name(name, level):
    with pytest.raises(ValueError, match=f"^{name} must"):
        gym.make(CUSTOM, **{name: level})


def test_a_condition_of_ones_own_can_be_registered():
    sb3_lunar.register_lander("LanderOnTheMoon-v0", gravity=-1.62)
    assert gym.make("LanderOnTheMoon-v0").unwrapped.gravity == -1.62
