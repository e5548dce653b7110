"""The strategy in the real Kernel Tuner: simulated, on PoCL, and with the C compiler."""

import json
import pickle
from pathlib import Path

import kernelseer
import numpy as np
import pytest
from conftest import OPTIMUM, PARAMETERS, write_cache
from kernel_tuner import tune_kernel
from kernel_tuner.observers import BenchmarkObserver

SOURCE = "__global__ void k() {} // block_size_x tile mode"
OPENCL = """
__kernel void scale(__global float *out, __global const float *in, int n) {
    for (int t = 0; t < tile; t++) {
        int i = get_global_id(0) * tile + t;
        if (i < n) out[i] = 2 * in[i];
    }
}
"""
C = """
extern "C" float cost() {
    return 1 + (block_size_x - 5) * (block_size_x - 5) + (unroll - 3) * (unroll - 3);
}
"""


def simulate(strategy, max_fevals=None, options=None, **arguments):
    options = ({} if max_fevals is None else {"max_fevals": max_fevals}) | (options or {})
    cache = str(write_cache(Path("h100.json"), "NVIDIA H100", scale=0.5))
    fixed = {"cache": cache, "simulation_mode": True, "quiet": True, "strategy_options": options}
    return tune_kernel("k", SOURCE, 1000, [], PARAMETERS, strategy=strategy, **fixed, **arguments)


def configuration(result):
    return {name: result[name] for name in PARAMETERS}


def test_earlier_caches_lead_to_the_optimum_at_once(earlier):
    results, env = simulate(kernelseer.Strategy(earlier), 3)
    assert len(results) == 3
    assert configuration(results[0]) == configuration(env["best_config"]) == OPTIMUM


def test_it_does_not_look_into_the_cache_of_a_simulation():
    first = [configuration(simulate(kernelseer.Strategy(), 1, seed=seed)[0][0]) for seed in range(4)]
    assert OPTIMUM not in first
    assert len(set(map(str, first))) > 1


def test_restrictions_hold_against_the_model(earlier):
    results, env = simulate(kernelseer.Strategy(earlier), 20, restrictions=lambda p: p["tile"] <= 4)
    assert len({str(configuration(result)) for result in results}) == 20
    assert all(result["tile"] <= 4 for result in results)
    assert configuration(env["best_config"]) == OPTIMUM | {"tile": 4}


def test_a_metric_that_the_earlier_runs_lack_can_be_the_objective(earlier, caplog):
    speed = {"metrics": {"speed": lambda p: 1 / p["time"]}, "objective": "speed", "objective_higher_is_better": True}
    assert configuration(simulate(kernelseer.Strategy(earlier), 5, **speed)[1]["best_config"]) == OPTIMUM
    assert "objective is time, and this run's is speed" in caplog.text
    assert configuration(simulate(kernelseer.Strategy(), 50, **speed)[1]["best_config"]) == OPTIMUM


def test_several_objectives_each_get_their_optimum():
    metrics = {"room": lambda p: 100 / (p["block_size_x"] * p["tile"])}
    _, env = simulate(kernelseer.Strategy(), 90, metrics=metrics, objectives={"time": False, "room": True})
    front = env["best_config"]
    assert (min(each["time"] for each in front), max(each["room"] for each in front)) == (0.5, 100 / 16)


def test_the_budget():
    assert len(simulate(kernelseer.Strategy())[0]) == 100
    everything = simulate(kernelseer.Strategy(), 1000)[0]
    assert (len(everything), sum("__error__" in result for result in everything)) == (280, 5)


def test_x0_is_measured_first_and_counts():
    results, _ = simulate(kernelseer.Strategy(), 3, {"x0": [48, 3, "b"]})
    assert (len(results), [*configuration(results[0]).values()]) == (3, [48, 3, "b"])


def test_mistakes_are_named(earlier):
    with pytest.raises(kernelseer.Error, match="nowhere.json: cannot read it"):
        kernelseer.Strategy(["nowhere.json"])
    with pytest.raises(kernelseer.Error, match="x0 is"):
        simulate(kernelseer.Strategy(), 3, {"x0": [47, 3, "b"]})
    with pytest.raises(ValueError, match="popsize"):
        simulate(kernelseer.Strategy(), 3, {"popsize": 4})
    earlier[0].write_text("{")
    with pytest.raises(kernelseer.Error, match="a100.json"):
        simulate(kernelseer.Strategy(earlier), 3)


def test_a_strategy_can_be_sent_to_a_worker(earlier):
    strategy = pickle.loads(pickle.dumps(kernelseer.Strategy(kernelseer.Model.train(earlier))))
    assert configuration(simulate(strategy, 1)[0][0]) == OPTIMUM


class Launches(BenchmarkObserver):
    count = 0

    def after_finish(self):
        self.count += 1

    def get_results(self):
        return {"launches": self.count}


def on_pocl(strategy, size, options, **arguments):
    values = np.arange(size, dtype=np.float32)
    return tune_kernel(
        *("scale", OPENCL, size, [np.zeros_like(values), values, np.int32(size)]),
        {"block_size_x": [8, 16, 32, 64, 128], "tile": [1, 2, 4, 8]},
        grid_div_x=["block_size_x", "tile"],
        restrictions=lambda p: p["block_size_x"] * p["tile"] >= 32,
        answer=[2 * values, None, None],
        strategy=strategy,
        strategy_options=options,
        quiet=True,
        **arguments,
    )


def test_live_on_pocl_it_goes_on_from_its_cache_and_starts_another_size_from_it(caplog):
    def run(max_fevals):
        observer = Launches()
        options = {"max_fevals": max_fevals}
        results, _ = on_pocl(
            kernelseer.Strategy(), 4096, options, cache="small.json", observers=[observer], iterations=3
        )
        assert all(result["launches"] > 0 and result["block_size_x"] * result["tile"] >= 32 for result in results)
        return len(results), len(json.loads(Path("small.json").read_text())["cache"]), observer.count

    # Kernel Tuner runs the first one twice, to warm the device.
    assert run(4) == (4, 4, 3 * 5)
    assert run(6) == (6, 6, 3 * 3)
    assert run(6) == (6, 6, 0)
    assert "already holds 6" in caplog.text

    caplog.set_level("INFO", "kernelseer")
    results, env = on_pocl(kernelseer.Strategy("small.json"), 65536, {"max_fevals": 3})
    assert len(results) == 3
    assert f"Starting from {env['device_name']} at 4096" in caplog.text


def with_c(options, values):
    parameters = {"block_size_x": values, "unroll": values}
    fixed = {"lang": "C", "iterations": 1, "quiet": True, "strategy_options": options}
    return tune_kernel("cost", C, 1, [], parameters, strategy=kernelseer.Strategy(), **fixed)


def test_live_with_the_c_compiler():
    assert with_c({"max_fevals": 25}, list(range(1, 11)))[1]["best_config"]["time"] == 1


def test_a_time_limit_ends_it():
    assert 0 < len(with_c({"time_limit": 3}, list(range(1, 101)))[0]) < 10_000
