"""Replays kernelseer's search from nothing beside Kernel Tuner's strategies, on the same caches.

    python scripts/compare_with_kernel_tuner.py T1 CACHE... [T1 CACHE...] [--strategies a,b] [--seeds 10]

Each cache goes with the T1 file before it. Every strategy runs in Kernel Tuner's simulation mode with its default
settings, once for each budget. The figure is the optimum's time over the best time found, as a geometric mean over
caches and seeds. Failures count as measurements. Beside it stands the strategy's own time for each measurement, as
Kernel Tuner reports it: the mean on the cache where that is highest.

The strategy `kernelseer+earlier` starts from the other caches of the same T1 file.
"""

import argparse
import contextlib
import gzip
import importlib
import io
import json
import random
import statistics
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import kernelseer
import numpy as np

kernel_tuner = importlib.import_module("kernel_tuner")

# basinhopping is left out: it takes minutes where each of these takes seconds.
STRATEGIES = (
    "random_sample,genetic_algorithm,diff_evo,pso,firefly_algorithm,simulated_annealing,dual_annealing,"
    "greedy_ils,greedy_mls,ordered_greedy_mls,mls,hybrid_vndx,adaptive_tabu_greywolf,bayes_opt"
)


class Outcome(NamedTuple):
    share_of_optimum: float
    strategy_ms: float


class Case:
    """One cache, with a copy that holds only the times: Kernel Tuner reads it anew for every run."""

    def __init__(self, problem: Path, path: Path, cache: dict[str, Any], copy: Path) -> None:
        self.problem, self.path, self.cache, self.copy = problem, path, cache, copy
        conditions = json.loads(problem.read_text())["ConfigurationSpace"]["Conditions"]
        self.restrictions = [condition["Expression"] for condition in conditions]
        kept = [*cache["tune_params_keys"], "time", "__error__"]
        cache["cache"] = {key: {k: entry[k] for k in kept if k in entry} for key, entry in cache["cache"].items()}
        copy.write_text(json.dumps(cache))
        entries = cache.pop("cache")
        self.keys, times = set(entries), times_of(list(entries.values()))
        self.optimum, self.slowest = min(times), max(times)

    def replay(self, strategy: object, budget: int, seed: int) -> Outcome:
        random.seed(seed)
        np.random.seed(seed)
        name, size, values = (self.cache[key] for key in ("kernel_name", "problem_size", "tune_params"))
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            results, _ = kernel_tuner.tune_kernel(
                *(name, f"__global__ void {name}() {{}} // {' '.join(values)}", size, [], values),
                restrictions=self.restrictions,
                cache=str(self.copy),
                simulation_mode=True,
                quiet=True,
                strategy=strategy,
                strategy_options={"max_fevals": budget},
                seed=seed,
            )
        keys = ((",".join(str(result[name]) for name in values), result) for result in results if result)
        distinct = {key: result for key, result in keys if key in self.keys}
        best = min(times_of(list(distinct.values())[:budget]), default=self.slowest)
        return Outcome(self.optimum / best, statistics.mean(result.get("strategy_time", 0) for result in results))

    def strategy(self, name: str, every: list["Case"]) -> object:
        others = [case.path for case in every if case.problem == self.problem and case is not self]
        return {"kernelseer": kernelseer.Strategy(), "kernelseer+earlier": kernelseer.Strategy(others)}.get(name, name)


def times_of(entries: list[dict[str, Any]]) -> list[float]:
    return [entry["time"] for entry in entries if isinstance(entry.get("time"), float)]


def cases(paths: list[Path], folder: Path) -> Iterator[Case]:
    problem = paths[0]
    for number, path in enumerate(paths):
        contents = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        if "ConfigurationSpace" in contents:
            problem = path
        else:
            yield Case(problem, path, contents, folder / f"{number}.json")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--strategies", default=f"kernelseer,{STRATEGIES}")
    parser.add_argument("--budgets", default="50,200")
    parser.add_argument("--seeds", type=int, default=10)
    flags = parser.parse_args()
    budgets = [int(budget) for budget in flags.budgets.split(",")]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        every = list(cases(flags.files, Path(folder)))
        print(f"{'measurements':24}", *(f"{budget:15}" for budget in budgets))
        for name in flags.strategies.split(","):
            cells = []
            for budget in budgets:
                replays = [
                    [pool.submit(case.replay, case.strategy(name, every), budget, seed) for seed in range(flags.seeds)]
                    for case in every
                ]
                by_case = [[replay.result() for replay in of_case] for of_case in replays]
                share = statistics.geometric_mean(each.share_of_optimum for of_case in by_case for each in of_case)
                own_ms = max(statistics.mean(each.strategy_ms for each in of_case) for of_case in by_case)
                cells.append(f"{share:.3f} {own_ms:6.1f} ms")
            print(f"{name:24}", *cells, flush=True)


if __name__ == "__main__":
    main()
