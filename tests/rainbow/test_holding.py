import pytest
import torch as th

from sb3_lunar import VanillaDQN
from sb3_lunar.rainbow.holding import ActionHolder
from tests.toys import Chain


def test_each_env_keeps_its_action_within_its_own_margin():
    policy = VanillaDQN("MlpPolicy", Chain(), policy_kwargs={"net_arch": []}, device="cpu").policy
    weight, bias = policy.q_net.parameters()
    weight.data.zero_()
    holder, chosen = ActionHolder(policy, n_envs=2), []
    holder.set_largest_margin(16)  # The envs' margins are 1 and 9.
    for values in ([0, 0.5], [0, 5], [0, 10], [2, 0]):
        bias.data = th.tensor(values, dtype=th.float32)
        chosen.append(holder(th.zeros(2, 3)).tolist())
    assert chosen == [[0, 0], [1, 0], [1, 1], [0, 1]]


def test_the_warmup_lengthens_the_horizon_and_ends_the_holding_once():
    model = VanillaDQN("MlpPolicy", Chain(), gamma=0.9, hold_margin=1, warmup_updates=10, learning_starts=0)
    seen = [(model.learn(steps).replay_buffer.gamma, bool(model._holder._margins.any())) for steps in (4, 20, 20)]
    assert [gamma for gamma, _ in seen] == pytest.approx([0.7, 1 - 0.1 * 3**0.5, 0.9])
    assert [is_holding for _, is_holding in seen] == [True, True, False]
