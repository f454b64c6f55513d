"""Reading study files, and what gives a run its identity."""

import re

import gymnasium as gym
import pytest
import yaml

from sb3_lunar.study.spec import load_study, ready_studies

BASE = {"algos": ["double_dqn", "ppo"], "envs": ["LunarLander-v3"], "seeds": [1, 2], "n_timesteps": 100_000}


def folders(**changes):
    return [run.folder for run in load_study(BASE | changes).runs]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("steps", ["1e5", "100_000", "1.0E+5", "100000.0"])
def test_a_file_as_people_type_it_is_the_same_study(encoding, steps, tmp_path):
    text = "algos:\r\n- double_dqn\r\n- ppo\r\nenvs: LunarLander-v3\r\nseeds: [1, 2]\r\n"
    text += f"n_timesteps: {steps}\r\nsweep:\r\n"
    (tmp_path / "study.yml").write_bytes(text.encode(encoding))
    assert [run.folder for run in load_study(tmp_path / "study.yml").runs] == folders()


def test_exponents_in_overrides_are_numbers(tmp_path):
    (tmp_path / "s.yml").write_text(
        "algos: dqn\nenvs: CartPole-v1\nhyperparams: {learning_rate: 1e-3, buffer_size: 5e3}"
    )
    settings = load_study(tmp_path / "s.yml").runs[0].hyperparams
    assert repr((settings["learning_rate"], settings["buffer_size"])) == "(0.001, 5000)"


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "study.yml").write_text("algos: dqn\nenvs: CartPole-v1\nalgos: ppo\n")
    with pytest.raises(yaml.YAMLError, match=r"algos is given twice\n.*line 3"):
        load_study(tmp_path / "study.yml")


def variant(**settings):
    return {"variants": {"mine": {"algo": "rainbow", **settings}}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "'seed' is not a key here. Did you mean 'seeds'?"),
        ({"algos": ["PPO"]}, "algos: 'PPO' is not an algorithm. Did you mean 'ppo'?"),
        ({"algos": []}, "algos or variants must name"),
        (
            {"envs": "LunarLanderHarsch-v0"},
            "envs: 'LunarLanderHarsch-v0' is not a registered env. Did you mean 'LunarL",
        ),
        ({"envs": None}, "envs: give at least one"),
        ({"eval_envs": "CartPole-v1"}, "eval_envs: none has the spaces of LunarLander-v3"),
        ({"seeds": [1, 1]}, "seeds: 1 is given twice"),
        ({"seeds": [-1]}, "seeds: a seed must be an integer from 0"),
        ({"seeds": "1-5"}, "seeds: a seed must be an integer"),
        ({"seeds": list(range(5001))}, "10,002 runs, and the limit is 10,000"),
        ({"n_timesteps": 0.5}, "n_timesteps must be an integer"),
        ({"eval_episodes": 0}, "eval_episodes must be an integer from 1"),
        ({"int8": "no"}, "int8 must be one of True, False"),
        ({"int8": {"all-int8": True}}, "int8: 'all-int8' is not a key here. Did you mean 'all_int8'?"),
        ({"int8": {"n_eval_episodes": 0}}, "int8: n_eval_episodes must be an integer from 2"),
        ({"gym_packages": "nowhere"}, "gym_packages: No module named 'nowhere'"),
        (
            {"sweep": {"noise": [1]}},
            "sweep: 'noise' is not an argument of LunarLanderPerturbed-v0. Did you mean 'sensor",
        ),
        ({"sweep": {"engine_failure": [0, 1.5]}}, "engine_failure must be a finite number from 0 to 1"),
        ({"tuned": "no"}, "tuned must be one of True, False"),
        ({"hyperparams": {"n_envs": 0}}, "n_envs must be an integer of at least 1"),
        ({"tuned": False, "hyperparams": {"gamma": 2}}, "double_dqn refuses gamma: "),
        ({"hyperparams": {"gama": 0.9}}, "hyperparams: 'gama' is not a setting of double_dqn. Did you mean 'gamma'?"),
        (variant(double_q=False), "variants: mine: 'double_q' is not a key here"),
        (variant(hyperparams={"policy_kwargs": {"duelling": False}}), "Did you mean 'dueling'?"),
        (variant(hyperparams={"gamma": 2, "n_steps": 2}), "variants: mine: hyperparams: rainbow refuses gamma: "),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        load_study(BASE | changes)


def test_overrides_are_laid_over_the_algorithms_entry():
    own = {"n_steps": 1, "tau": None, "policy_kwargs": {"noisy": False}}
    shared = {"n_steps": 2, "gamma": 0.9, "policy_kwargs": {"net_arch": [8]}}
    study = load_study({**BASE, "algos": [], "hyperparams": shared, **variant(hyperparams=own, n_timesteps=7)})
    settings = study.runs[0].hyperparams
    assert (settings["n_steps"], settings["gamma"], settings["n_timesteps"], "tau" in settings) == (1, 0.9, 7, False)
    assert settings["policy_kwargs"].items() >= {"noisy": False, "layer_norm": True}.items()
    assert settings["policy_kwargs"]["net_arch"] == [8]


def test_an_agent_that_is_not_tuned_has_only_the_settings_given():
    study = load_study(BASE | {"algos": "fast_dqn", "tuned": False, "hyperparams": {"tau": 1}, **variant(tuned=True)})
    assert study.runs[0].hyperparams == {"policy": "MlpPolicy", "n_timesteps": 100_000, "tau": 1}
    assert "n_envs" in study.runs[1].hyperparams


@pytest.mark.parametrize("env_id", ["LunarLander-v3", "LunarLanderPerturbed-v0"])
def test_a_sweep_of_gymnasiums_wind_switches_it_on(env_id):
    def first_observation(condition):
        return gym.make(condition.spec, **condition.kwargs).reset(seed=0)[0].tolist()

    _, calm, windy = load_study(BASE | {"sweep_env": env_id, "sweep": {"wind_power": [0, 20]}}).runs[0].conditions
    assert first_observation(calm) != first_observation(windy)


def test_only_what_changes_training_changes_a_run():
    assert set(folders()) < set(folders(seeds=[3, 2, 1], eval_episodes=5, int8=True, title="Other"))
    for changes in ({"n_timesteps": 100_001}, {"hyperparams": {"gamma": 0.5}}, {"envs": "LunarLanderHarsh-v0"}):
        assert not set(folders()) & set(folders(**changes))


def test_an_agent_is_scored_only_where_it_fits():
    study = load_study(BASE | {"algos": "ppo", "envs": ["CartPole-v1", "LunarLander-v3"], "sweep": {"wind": 2}})
    assert [[each.name for each in run.conditions] for run in study.runs[:2]] == [
        ["CartPole-v1"],
        ["LunarLander-v3", "LunarLanderPerturbed-v0 wind=2"],
    ]


@pytest.mark.parametrize("name", ready_studies())
def test_ready_studies_load_by_name(name):
    assert len(load_study(name).runs) >= 8


@pytest.mark.parametrize("name", ["course", "ablation", "levels"])
def test_compared_dqns_differ_only_in_their_switches_and_have_no_aids(name):
    switches = {"double_q", "prioritized", "n_steps", "dueling", "noisy", "head", "v_min", "v_max"}
    shared, by_agent = [], {}
    for run in load_study(name).runs:
        settings = run.hyperparams | run.hyperparams["policy_kwargs"]
        assert not settings.keys() & {"augment", "env_wrapper"}
        assert settings.get("input_scale") in ("auto", None)
        assert by_agent.setdefault(run.name, settings) == settings  # In every condition
        if run.algo != "reinforce" and "target" not in run.name:
            shared.append({key: settings[key] for key in settings.keys() - switches - {"policy_kwargs"}})
    assert all(each == shared[0] for each in shared)
