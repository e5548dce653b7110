"""A made-up kernel on made-up GPUs. The package under test is the installed one."""

import itertools
import json
import math
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(sysconfig.get_path("scripts"), "kernelseer")
PARAMETERS = {"block_size_x": [16, 32, 48, 64, 96, 128, 256], "tile": [1, 2, 3, 4, 5, 6, 7, 8], "mode": list("abcde")}
OPTIMUM = {"block_size_x": 96, "tile": 7, "mode": "d"}


def every_configuration():
    return [dict(zip(PARAMETERS, values, strict=True)) for values in itertools.product(*PARAMETERS.values())]


def time_of(configuration, optimum=OPTIMUM):
    """1 at the optimum, and None for the configurations that fail."""
    if configuration["tile"] == 8 and configuration["block_size_x"] == 256:
        return None
    distance = sum(abs(math.log(configuration[name] / optimum[name])) for name in ("block_size_x", "tile"))
    return 1.0 + distance + 0.5 * (configuration["mode"] != optimum["mode"])


def write_cache(path, device, size=1000, optimum=OPTIMUM, scale=1.0):
    cache = {}
    for configuration in every_configuration():
        time = time_of(configuration, optimum)
        outcome = {"time": "RuntimeFailedConfig" if time is None else scale * time}
        cache[",".join(map(str, configuration.values()))] = configuration | outcome
    heading = {"device_name": device, "kernel_name": "k", "problem_size": size, "objective": "time"}
    path.write_text(
        json.dumps(heading | {"tune_params_keys": [*PARAMETERS], "tune_params": PARAMETERS, "cache": cache})
    )
    return path


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def earlier(tmp_path):
    """The second names no GPU, as Kernel Tuner's caches of an MI250X do."""
    return [write_cache(tmp_path / "a100.json", "NVIDIA A100"), write_cache(tmp_path / "mi250x.json", "", scale=2.0)]
