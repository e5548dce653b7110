"""Tunes the kernel inside Kernel Tuner, on this machine's GPU, with kernelseer's strategy and with two of its own.

    python tune.py 400x91x10 [--lang cupy] [--max-fevals 20] [--seeds 5]

It also measures every configuration. One timing is too noisy to rank the best, so their first ten and the strategies'
choices are then timed again, in turns. A strategy's figure is the lowest of those times over that of its choice, as a
geometric mean over the seeds. Every output is checked against NumPy's.
"""

import argparse
import importlib
import statistics
from pathlib import Path
from typing import Any

import kernelseer
import numpy as np
from prepare import inputs, outputs

kernel_tuner = importlib.import_module("kernel_tuner")

Key = tuple[int, ...]

HERE = Path(__file__).parent
SIDES = [1, 2, 4, 8, 12, 16, 24, 32]
PARAMETERS = {"mapping": [0, 1, 2, 3], "block_size_x": SIDES, "block_size_y": SIDES, "block_size_z": [1, 2, 4, 8]}
# A divisor that leaves one block along an axis, over which each thread then loops.
WHOLE = 2**20
FINALISTS = 10
ROUNDS = 7


def block_extents(p: dict[str, int]) -> tuple[int, int, int]:
    """The columns, layers and flavours that one block covers."""
    x, y, z = p["block_size_x"], p["block_size_y"], p["block_size_z"]
    return [(y, x, WHOLE), (x, y, WHOLE), (y, z, x), (x, y, z)][p["mapping"]]


def key(result: dict[str, Any]) -> Key:
    return tuple(result[name] for name in PARAMETERS)


def tune(size: list[int], only: set[Key] | None = None, **options: Any) -> Any:
    """What `tune_kernel` returns, for all configurations or `only` for some."""
    given = inputs(*size)
    expected = [np.ascontiguousarray(array) for array in outputs(given).values()]
    read = [*map(np.int32, size), *map(np.ascontiguousarray, given.values())]

    # Kernel Tuner compiles a lambda anew from its text, which loses the variables around it.
    def is_listed(p: dict[str, int]) -> bool:
        return key(p) in (only or ())

    return kernel_tuner.tune_kernel(
        "interpolation",
        str(HERE / "interpolation.cu"),
        size,
        read + [np.zeros_like(array) for array in expected],
        PARAMETERS,
        grid_div_x=lambda p: block_extents(p)[0],
        grid_div_y=lambda p: block_extents(p)[1],
        grid_div_z=lambda p: block_extents(p)[2],
        restrictions=(lambda p: p["mapping"] >= 2 or p["block_size_z"] == 1) if only is None else is_listed,
        answer=[None] * len(read) + expected,
        iterations=21,
        quiet=True,
        **options,
    )


def timed_in_turns(size: list[int], finalists: set[Key], lang: str) -> dict[Key, float]:
    """The median of each one's launches in all rounds."""
    launches: dict[Key, list[float]] = {finalist: [] for finalist in finalists}
    for _ in range(ROUNDS):
        for result in tune(size, finalists, lang=lang)[0]:
            launches[key(result)] += result["times"]
    return {finalist: float(np.median(times)) for finalist, times in launches.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("size")
    parser.add_argument("--lang", default="cupy", help="Kernel Tuner's back end: cupy, nvcuda, or CUDA for PyCUDA")
    parser.add_argument("--max-fevals", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=5)
    flags = parser.parse_args()
    size = [int(extent) for extent in flags.size.split("x")]

    strategies = {
        "kernelseer, from other sizes": kernelseer.Strategy(HERE.glob("measurements/*.json.gz")),
        "kernelseer, from nothing": kernelseer.Strategy(),
        "random_sample": "random_sample",
        "genetic_algorithm": "genetic_algorithm",
    }
    choices: dict[str, list[Key]] = {name: [] for name in strategies}
    for seed in range(flags.seeds):
        for name, strategy in strategies.items():
            budget = {"max_fevals": flags.max_fevals}
            _, env = tune(size, lang=flags.lang, strategy=strategy, strategy_options=budget, seed=seed)
            choices[name].append(key(env["best_config"]))

    every, env = tune(size, lang=flags.lang)
    ranked = sorted((result for result in every if "__error__" not in result), key=lambda result: result["time"])
    finalists = set(map(key, ranked[:FINALISTS])).union(*choices.values())
    times = timed_in_turns(size, finalists, flags.lang)
    optimum = min(times.values())
    print(f"{env['device_name']}: the best of {len(every)} configurations takes {optimum:.4f} ms")
    for name, chosen in choices.items():
        shares = [optimum / times[choice] for choice in chosen]
        print(f"{statistics.geometric_mean(shares):.3f} (worst {min(shares):.3f}) {name}")


if __name__ == "__main__":
    main()
