"""Saved files. Those in stored/ come from releases: they must open for ever, so never write them anew."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stable_baselines3.common.env_util import make_vec_env

from sb3_lunar import REINFORCE, SARSA, Rainbow, load_export, run_study
from sb3_lunar.common import stored
from tests.toys import IMAGE, Noise

FORMAT_1 = Path(__file__).parent / "stored" / "1"
EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())
ALGORITHMS = [Rainbow, SARSA, REINFORCE]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_released_model_acts_as_it_did_and_trains_on(algorithm):
    model = algorithm.load(FORMAT_1 / algorithm.family.lower(), make_vec_env("CartPole-v1"))
    assert model.predict(np.array(EXPECTED["obs"]), deterministic=True)[0].tolist() == EXPECTED[algorithm.family]
    updates = model._n_updates
    assert model.learn(200, reset_num_timesteps=False)._n_updates > updates > 0


def test_a_released_buffer_keeps_its_priorities():
    model = Rainbow.load(FORMAT_1 / "rainbow")
    model.load_replay_buffer(FORMAT_1 / "buffer")
    assert model.replay_buffer.priorities.tolist() == EXPECTED["priorities"]


def test_a_released_export_acts_as_it_did():
    assert load_export(FORMAT_1 / "policy.onnx").predict(EXPECTED["obs"])[0].tolist() == EXPECTED["export"]


def test_a_released_study_is_reported_without_new_work(tmp_path):
    folder = shutil.copytree(FORMAT_1 / "study", tmp_path / "study")
    files = sorted(folder.glob("runs/**/*"))
    table = run_study(FORMAT_1 / "study.yml", folder).table
    assert table["mean_return"].tolist() == pd.read_csv(FORMAT_1 / "study/results.csv")["mean_return"].tolist()
    assert sorted(folder.glob("runs/**/*")) == files


def test_files_from_a_later_version_say_so(tmp_path, monkeypatch):
    model = Rainbow("MlpPolicy", "CartPole-v1", buffer_size=10)
    with monkeypatch.context() as later:
        later.setattr(stored, "FORMAT_VERSION", 2)
        later.setattr(model.replay_buffer, "format_version", 2)
        model.save(tmp_path / "model")
        model.save_replay_buffer(tmp_path / "buffer")
    for load, name in ((Rainbow.load, "model"), (model.load_replay_buffer, "buffer")):
        with pytest.raises(ValueError, match="format 2, which needs a later sb3-lunar"):
            load(tmp_path / name)


def test_cut_and_foreign_files_are_named(tmp_path):
    with pytest.raises(ValueError, match="from SARSA, not from Rainbow"):
        Rainbow.load(FORMAT_1 / "sarsa")
    model = Rainbow.load(FORMAT_1 / "rainbow")
    own = model.replay_buffer
    (tmp_path / "cut.pkl").write_bytes((FORMAT_1 / "buffer.pkl").read_bytes()[:500])
    with pytest.raises(ValueError, match="cut short"):
        model.load_replay_buffer(tmp_path / "cut.pkl")
    assert model.replay_buffer is own


@pytest.mark.parametrize("method", ["save", "save_replay_buffer"])
def test_a_failed_save_leaves_the_previous_file(method, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError("No space left on device")

    model = Rainbow("MlpPolicy", "CartPole-v1", buffer_size=10)
    getattr(model, method)(tmp_path / "file")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        getattr(model.learn(4), method)(tmp_path / "file")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_model_saves_to_an_open_file():
    SARSA("TabularPolicy", "Taxi-v4", gamma=0.5).save(stream := io.BytesIO())
    assert SARSA.load(stream).gamma == 0.5


def test_a_run_that_would_outgrow_memory_is_refused_at_its_start():
    model = Rainbow("CnnPolicy", Noise(IMAGE), buffer_size=10)
    model.learn(4)
    # A view, so that the test needs none of the ten terabytes.
    model.replay_buffer.observations = np.broadcast_to(np.uint8(0), (10, 10**12))
    with pytest.raises(MemoryError, match="Lower buffer_size"):
        model.learn(10)
