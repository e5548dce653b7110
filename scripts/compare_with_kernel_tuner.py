"""Replays kernelseer's search from nothing beside Kernel Tuner's strategies, on the same caches.

    python scripts/compare_with_kernel_tuner.py T1 CACHE... [T1 CACHE...] [--strategies a,b] [--seeds 10]

Each cache goes with the T1 file before it. Kernel Tuner runs in its simulation mode with its default
settings, once for each budget. The figure is the optimum's time over the best time found, as a
geometric mean over caches and seeds. Failures count as measurements on both sides.
"""

import argparse
import contextlib
import gzip
import importlib
import io
import json
import random
import statistics
import subprocess
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

kernel_tuner = importlib.import_module("kernel_tuner")

# basinhopping is left out: it takes minutes where each of these takes seconds.
STRATEGIES = (
    "random_sample,genetic_algorithm,diff_evo,pso,firefly_algorithm,simulated_annealing,dual_annealing,"
    "greedy_ils,greedy_mls,ordered_greedy_mls,mls,hybrid_vndx,adaptive_tabu_greywolf,bayes_opt"
)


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

    def theirs(self, strategy: str, budget: int, seed: int) -> float:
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
        return min(times_of(list(distinct.values())[:budget]), default=self.slowest)

    def ours(self, binary: str, budget: int, seed: int) -> float:
        flags = ["--problem", self.problem, "--replay", self.copy, "--budget", budget, "--seed", seed, "--json"]
        output = subprocess.run([binary, "tune", *map(str, flags)], check=True, capture_output=True).stdout
        return float(json.loads(output)["best_time"] or self.slowest)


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
    parser.add_argument("--binary", default="kernelseer")
    flags = parser.parse_args()
    budgets = [int(budget) for budget in flags.budgets.split(",")]
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor() as pool:
        every = list(cases(flags.files, Path(folder)))
        print(f"{'measurements':24}", *(f"{budget:6}" for budget in budgets))
        for strategy in flags.strategies.split(","):
            find, how = (Case.ours, flags.binary) if strategy == "kernelseer" else (Case.theirs, strategy)
            runs = [(case, seed) for case in every for seed in range(flags.seeds)]
            found = [[(case, pool.submit(find, case, how, budget, seed)) for case, seed in runs] for budget in budgets]
            shares = [[case.optimum / time.result() for case, time in row] for row in found]
            print(f"{strategy:24}", *(f"{statistics.geometric_mean(share):6.3f}" for share in shares), flush=True)


if __name__ == "__main__":
    main()
