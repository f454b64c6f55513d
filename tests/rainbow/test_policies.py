import pytest
import torch as th
from stable_baselines3 import DQN

from sb3_lunar import DuelingDQNPolicy
from tests.toys import OBSERVATIONS, Chain, Noise


def test_dueling_policy_combines_its_streams():
    network = DQN(DuelingDQNPolicy, Chain(), device="cpu").q_net
    for layer, bias in zip(network.output_layers(), ([1.0], [1.0, 3.0]), strict=True):
        layer.weight.data.zero_()
        layer.bias.data = th.tensor(bias)
    assert network(th.rand(4, 3)).tolist() == [[0, 2]] * 4


def test_sb3s_dqn_learns_with_it_and_loads_it(tmp_path):
    settings = {"learning_rate": 1e-3, "target_update_interval": 100, "gamma": 0.5, "seed": 0}
    DQN(DuelingDQNPolicy, Chain(), **settings).learn(3000).save(tmp_path / "model")
    values = DQN.load(tmp_path / "model", device="cpu").q_net(th.as_tensor(Chain.states))
    assert values.detach().numpy() == pytest.approx(Chain().optimal_q(0.5), abs=0.05)


@pytest.mark.parametrize("kind", OBSERVATIONS)
def test_it_picks_a_features_extractor_for_the_space(kind):
    model = DQN(DuelingDQNPolicy, Noise(OBSERVATIONS[kind][1]), buffer_size=50, learning_starts=4).learn(12)
    has_convolutions = any(isinstance(module, th.nn.Conv2d) for module in model.q_net.modules())
    assert has_convolutions == (kind in ("image", "dict"))


def test_stream_arch_gives_each_stream_its_own_layers():
    model = DQN(DuelingDQNPolicy, Chain(), policy_kwargs={"net_arch": [16], "stream_arch": [8]})
    shapes = [tuple(param.shape) for param in model.q_net.parameters() if param.ndim == 2]
    assert shapes == [(16, 3), (8, 16), (1, 8), (8, 16), (2, 8)]
