import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch as th
from stable_baselines3.common.policies import BasePolicy
from torch import nn

from sb3_lunar import REINFORCE, SARSA, FastDQN, Rainbow, VanillaDQN

OBSERVATIONS = np.random.default_rng(0).normal(0, 3, (60, 8)).astype(np.float32)


def make_policy(cls=VanillaDQN):
    return cls("MlpPolicy", "LunarLander-v3", seed=0, device="cpu").policy


def actions(predict, deterministic=True):
    th.manual_seed(0)
    return [predict(obs, deterministic=deterministic)[0].item() for obs in OBSERVATIONS]


def sb3s_actions(policy, deterministic=True):
    return actions(BasePolicy.predict.__get__(policy), deterministic)


@pytest.mark.parametrize("cls", [VanillaDQN, Rainbow, FastDQN, SARSA, REINFORCE])
@pytest.mark.parametrize("deterministic", [True, False])
def test_actions_are_those_of_sb3s_predict(cls, deterministic):
    policy = make_policy(cls)
    taped = actions(policy.predict, deterministic)
    assert taped == sb3s_actions(policy, deterministic)
    assert len(set(taped)) > 1
    assert policy.run_on_tape(policy._predict, OBSERVATIONS[0], deterministic) is not None


@pytest.mark.parametrize("obs", [OBSERVATIONS[0], OBSERVATIONS[:1], OBSERVATIONS[0, ::-1], np.arange(8.0), [0.0] * 8])
def test_the_result_has_sb3s_form(obs):
    policy = make_policy()
    ours, theirs = policy.predict(obs, "state"), BasePolicy.predict(policy, obs, "state")
    np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
    assert ours[1] == "state"


def test_q_values_one_by_one_are_those_of_a_batch():
    model = FastDQN("MlpPolicy", "LunarLander-v3", seed=0).learn(200)
    singly = [model.q_values(obs) for obs in OBSERVATIONS]
    np.testing.assert_allclose(singly, model.q_values(OBSERVATIONS), atol=1e-4, strict=True)


CHANGES = {
    "weights": lambda layers: layers[-1].weight.data.neg_(),
    "storage": lambda layers: setattr(layers[-1].weight, "data", -layers[-1].weight.data),
    "parameter": lambda layers: setattr(layers[-1], "weight", nn.Parameter(-layers[-1].weight)),
    "module": lambda layers: layers.__setitem__(1, nn.Tanh()),
    "new module": lambda layers: layers.append(nn.Hardshrink(100)),
    "forward": lambda layers: setattr(layers[1], "forward", th.neg),
    "hook": lambda layers: layers.register_forward_hook(lambda module, inputs, outputs: -outputs),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_between_calls_is_followed(change):
    policy = make_policy()
    before = actions(policy.predict)
    CHANGES[change](policy.q_net.q_net)
    assert before != actions(policy.predict) == sb3s_actions(policy)


def test_a_global_hook_sees_every_call():
    policy, seen = make_policy(), []
    actions(policy.predict)
    with nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(module)):
        actions(policy.predict)
    assert seen.count(policy.q_net) == len(OBSERVATIONS)


def test_a_copy_has_weights_of_its_own():
    policy = make_policy()
    before = actions(policy.predict)
    twin = copy.deepcopy(policy)
    CHANGES["weights"](twin.q_net.q_net)
    assert actions(twin.predict) != before == actions(policy.predict)


def test_threads_do_not_mix_their_observations():
    policy = make_policy()
    expected = actions(policy.predict)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: actions(policy.predict), range(12))) == [expected] * 12


def test_inference_mode_may_come_and_go():
    policy = make_policy()
    with th.inference_mode():
        inside = actions(policy.predict)
    assert actions(policy.predict) == inside
