"""Every kind of policy as a graph: exact in float, close in int8, and blind to its batch-mates."""

import gymnasium as gym
import numpy as np
import onnx
import pytest
import torch as th
from gymnasium import spaces
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecEnvWrapper, VecFrameStack, VecNormalize

from sb3_lunar import REINFORCE, SARSA, DuelingDQNPolicy, FastDQN, Rainbow, VanillaDQN, export_policy
from sb3_lunar.common.observations import map_observations, select_rows
from sb3_lunar.export.graph import float_graph
from sb3_lunar.export.loader import ExportedPolicy
from sb3_lunar.export.quantize import layer_sizes, quantize_weights, quantized
from sb3_lunar.export.snapshot import snapshot
from tests.toys import OBSERVATIONS, Noise


def noise(kind):
    return make_vec_env(lambda: Noise(OBSERVATIONS[kind][1]), seed=0)


def normalised(envs, **kwargs):
    envs = VecNormalize(envs, clip_obs=1.5, **kwargs)
    envs.reset()
    for _ in range(50):
        envs.step(np.array([envs.action_space.sample()]))
    return envs


SMALL = {"buffer_size": 10, "seed": 0}
LANDER = "LunarLander-v3"
MODELS = {
    "rainbow": lambda: Rainbow("MlpPolicy", LANDER, policy_kwargs={"v_min": -9, "v_max": 9}, **SMALL),
    "histogram, scaled": lambda: FastDQN(
        "MlpPolicy", LANDER, policy_kwargs={"input_scale": 3, "v_min": -9, "v_max": 9}, **SMALL
    ),
    "quantile, dict": lambda: Rainbow("MultiInputPolicy", noise("dict"), policy_kwargs={"head": "quantile"}, **SMALL),
    "scalar, discrete": lambda: VanillaDQN("MlpPolicy", noise("discrete"), **SMALL),
    "sarsa": lambda: SARSA("MlpPolicy", LANDER, seed=0),
    "reinforce, continuous": lambda: REINFORCE("MlpPolicy", "Pendulum-v1", seed=0),
    "dqn, dueling": lambda: DQN(DuelingDQNPolicy, LANDER, **SMALL),
    "qrdqn": lambda: QRDQN("MlpPolicy", LANDER, **SMALL),
    "ppo, normalised": lambda: PPO("MlpPolicy", normalised(make_vec_env(LANDER, seed=0)), seed=0),
    "ppo, gsde": lambda: PPO("MlpPolicy", "Pendulum-v1", use_sde=True, seed=0),
    "ppo, normalised key": lambda: PPO("MultiInputPolicy", normalised(noise("dict"), norm_obs_keys=["vector"]), seed=0),
    "a2c, stacked images": lambda: A2C("CnnPolicy", VecFrameStack(noise("image"), 2), seed=0),
    "sac": lambda: SAC("MlpPolicy", "Pendulum-v1", **SMALL),
}


def runnable(graph, layers):
    model = quantized(graph, layers)
    onnx.checker.check_model(model, full_check=True)
    return ExportedPolicy(model.SerializeToString())


@pytest.mark.parametrize("name", MODELS)
def test_graph_acts_as_the_model_does(name):
    model = MODELS[name]()
    agent = snapshot(model)
    space = agent.make_env().observation_space
    space.seed(0)
    obs = map_observations(lambda *rows: np.array(rows), *(space.sample() for _ in range(200)))
    normalizer = model.get_vec_normalize_env()
    expected = model.predict(normalizer.normalize_obs(obs) if normalizer else obs, deterministic=True)[0]
    graph = float_graph(agent, space)

    exact = runnable(graph, []).predict(obs)[0]
    assert exact.dtype == expected.dtype
    np.testing.assert_allclose(exact, expected, atol=1e-5)

    int8 = runnable(graph, list(layer_sizes(graph)))
    actions = int8.predict(obs)[0]
    assert len(layer_sizes(graph)) >= 3
    assert np.isclose(actions, expected, atol=0.05 * abs(expected).max()).mean() > 0.85
    np.testing.assert_array_equal([int8.predict(select_rows(obs, row))[0] for row in range(200)], actions)


def test_weights_round_to_the_nearest_of_255_levels_per_channel():
    whole, scales = quantize_weights(np.array([[127, -63.6, 0.4], [-31.75, 1, 0.1], [0, 0, 0]], dtype=np.float32))
    assert whole.tolist() == [[127, -64, 0], [-127, 4, 0], [0, 0, 0]]
    assert scales[:2].astype(float).tolist() == [1, 0.25]


def test_an_observation_of_zeros_gives_the_bias():
    model = VanillaDQN("MlpPolicy", LANDER, policy_kwargs={"net_arch": []}, **SMALL)
    model.q_net.q_net[0].bias.data = th.tensor([0.0, 0.0, 1e-3, 0.0])
    graph = float_graph(snapshot(model), model.observation_space)
    assert runnable(graph, list(layer_sizes(graph))).predict(np.zeros(8))[0] == 2


def test_a_table_is_exported_exactly():
    model = SARSA("TabularPolicy", "Taxi-v4", seed=0)
    model.policy.table.data.normal_()
    policy = runnable(float_graph(snapshot(model), spaces.Discrete(500)), [])
    np.testing.assert_array_equal(policy.predict(np.arange(500))[0], model.policy.table.argmax(1))


class Branching(FlattenExtractor):
    def forward(self, observations):
        return observations if observations.sum() > 0 else -observations


class Doubling(VecEnvWrapper):
    def reset(self):
        return 2 * self.venv.reset()

    def step_wait(self):
        obs, *rest = self.venv.step_wait()
        return 2 * obs, *rest


def broken():
    model = DQN("MlpPolicy", LANDER, **SMALL)
    model.q_net.q_net[2].weight.data[0, 0] = np.nan
    return model


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RecurrentPPO("MlpLstmPolicy", LANDER), "RecurrentActorCriticPolicy"),
        (lambda: MaskablePPO("MlpPolicy", LANDER), "MaskableActorCriticPolicy"),
        (lambda: PPO("MlpPolicy", Doubling(make_vec_env(LANDER))), "Doubling"),
        (lambda: PPO("MlpPolicy", VecFrameStack(VecNormalize(make_vec_env(LANDER)), 2)), "VecFrameStack on top of"),
        (lambda: DQN("MlpPolicy", LANDER, policy_kwargs={"features_extractor_class": Branching}, **SMALL), "Branching"),
        (broken, "q_net.2.weight holds NaN"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(make, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        export_policy(make(), tmp_path / "policy.onnx")
    assert list(tmp_path.iterdir()) == []


def test_an_env_that_does_not_fit_is_refused(tmp_path):
    with pytest.raises(ValueError, match="right env"):
        export_policy(PPO("MlpPolicy", LANDER), tmp_path / "policy.onnx", gym.make("CartPole-v1"))
