import json
import pickle
import subprocess

import kernelseer
import numpy as np
import pytest
from conftest import COMMAND, OPTIMUM, ROOT, write_cache

SMALL = {"block_size_x": 32, "tile": 1, "mode": "a"}


@pytest.fixture
def model(tmp_path):
    small = write_cache(tmp_path / "small.json", "NVIDIA A100", size=100, optimum=SMALL)
    large = write_cache(tmp_path / "large.json", "NVIDIA A100", size=100_000, scale=1000.0)
    return kernelseer.Model.train([small, large])


def test_a_tuned_size_gets_its_measured_winner(model):
    assert model.best("NVIDIA A100", 100) == kernelseer.Choice(SMALL, 1.0, False, 0.0, ())


def test_a_size_that_was_never_tuned_follows_its_neighbour(model):
    near_large = model.best("A100", 50_000)
    assert (near_large.configuration, near_large.predicted, near_large.extrapolated) == (OPTIMUM, True, False)
    assert near_large.value == pytest.approx(500, rel=0.15)
    assert model.best("A100", 150).configuration == SMALL


def test_it_says_what_it_extrapolates_to(model):
    assert model.best("A100", 200_000).outside == ("size",)
    assert model.best("H100", 1000).outside == ("device",)
    assert model.best("H100", 10).extrapolated


@pytest.mark.parametrize("size", ["2000", [2000], (2000, 1), np.int64(2000), np.array([2000, 1, 1])])
def test_a_size_is_the_same_however_it_is_given(model, size):
    assert model.best("A100", size) == model.best("A100", 2000)


@pytest.mark.parametrize("size", [0, -5, (1, 2, 3, 4), "big", (), 2**70])
def test_an_impossible_size_is_refused(model, size):
    with pytest.raises(kernelseer.Error, match="one to three positive numbers"):
        model.best("A100", size)


def test_the_command_reads_a_saved_model_and_lists_the_same(model):
    model.save("k.model")
    flags = ["--model", "k.model", "--device", "H100", "--size", "7000", "--top", "5", "--json"]
    (listed,) = json.loads(subprocess.check_output([COMMAND, "predict", *flags]))["predictions"]
    top = kernelseer.Model.load("k.model").top("H100", 7000, 5)
    assert len(top) == 5
    assert [(each["configuration"], each["value"]) for each in listed["top"]] == [
        (choice.configuration, choice.value) for choice in top
    ]


def test_the_models_of_every_release_load():
    for path in ["v1.model", "v2.model"]:
        assert kernelseer.Model.load(ROOT / "tests/fixtures/tuner" / path).best("A100").configuration


def test_a_model_survives_pickling(model):
    assert pickle.loads(pickle.dumps(model)).top("A100", 5000) == model.top("A100", 5000)


def test_what_a_file_lacks_can_be_supplied(earlier):
    assert not kernelseer.Model.train(earlier).best("MI250X", 1000).predicted
    model = kernelseer.Model.train(earlier, devices=["W6600"], assume={"type": "8", "fast": True})
    assert model.best("W6600", 1000) == kernelseer.Choice(OPTIMUM | {"type": "8", "fast": True}, 2.0, False, 0.0, ())


def test_a_model_is_not_saved_over_its_data(earlier):
    before = earlier[0].read_bytes()
    with pytest.raises(kernelseer.Error, match="a100.json"):
        kernelseer.Model.train(earlier).save(earlier[0])
    assert earlier[0].read_bytes() == before


@pytest.mark.parametrize("contents", [None, "", '{"cache": {', "[1, 2]"])
def test_bad_input_raises_the_commands_message(tmp_path, contents):
    if contents is not None:
        (tmp_path / "bad.json").write_text(contents)
    with pytest.raises(kernelseer.Error) as raised:
        kernelseer.Model.train("bad.json")
    command = [COMMAND, "kernel-tuner", "train", "bad.json", "-o", "m"]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    assert done.stderr == f"error: {raised.value}\n"
