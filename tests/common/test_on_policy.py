"""What REINFORCE and SARSA can do alike."""

import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_lunar import REINFORCE, SARSA
from tests.toys import OBSERVATIONS, Chain, Noise, same_weights

CASES = [(cls, *each) for cls in (REINFORCE, SARSA) for each in OBSERVATIONS.values()]
CASES.append((SARSA, "TabularPolicy", OBSERVATIONS["discrete"][1]))


@pytest.mark.parametrize(("cls", "policy", "space"), CASES)
def test_it_trains_the_same_twice_saves_and_goes_on(cls, policy, space, tmp_path):
    def envs():
        return make_vec_env(lambda: Noise(space), 2, wrapper_class=lambda env: TimeLimit(env, 8))

    model = cls(policy, envs(), seed=0).learn(150)
    assert same_weights(model, cls(policy, envs(), seed=0).learn(150))
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded, obs = cls.load(tmp_path / "model", envs()), envs().reset()
    for each in (loaded, type(model.policy).load(tmp_path / "policy")):
        assert np.array_equal(each.predict(obs, deterministic=True)[0], model.predict(obs, deterministic=True)[0])
    assert same_weights(model, loaded)
    assert loaded.predict(space.sample())[0].shape == ()
    assert loaded.learn(150, reset_num_timesteps=False).num_timesteps >= 300
    assert not same_weights(model, loaded)


@pytest.mark.parametrize("cls", [REINFORCE, SARSA])
def test_callbacks_see_every_step_and_can_stop(cls):
    class Watch(BaseCallback):
        def _on_step(self):
            assert self.locals["rewards"].tolist() == self.locals["actions"].tolist()
            assert {"new_obs", "dones", "infos"} <= set(self.locals)
            return self.n_calls < 16

    model = cls("MlpPolicy", make_vec_env(Chain, 2)).learn(100, Watch())
    assert model.num_timesteps == 32
    assert model.learn(10, reset_num_timesteps=False).num_timesteps >= 42


@pytest.mark.parametrize(("cls", "own_tag"), [(REINFORCE, "train/grad_variance"), (SARSA, "train/td_error")])
def test_tensorboard_gets_every_documented_tag(cls, own_tag, tmp_path, request):
    cls("MlpPolicy", Chain(), tensorboard_log=str(tmp_path)).learn(100)
    tags = set(EventAccumulator(str(tmp_path / f"{cls.__name__}_1")).Reload().Tags()["scalars"])
    docs = (request.config.rootpath / "docs/tensorboard.md").read_text()
    assert {"rollout/ep_rew_mean", own_tag} <= tags
    assert [tag for tag in tags if f"`{tag}`" not in docs] == []
