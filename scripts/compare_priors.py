"""Whether a model can hurt: replays each cache with a model of every set of the others, and with none.

    python scripts/compare_priors.py CACHE... [--budgets 50,200] [--seeds 10] [other flags of evaluate]

The caches are those of one kernel on a few GPUs. A figure is the share of the optimum that the search finds with the
model, over the share that it finds from nothing. Both are geometric means over the seeds.
"""

import argparse
import itertools
import json
import subprocess


def shares(command: list[str], caches: tuple[str, ...], method: str) -> dict[str, list[float]]:
    """For each cache's GPU, the share of the optimum at each budget. A model is of the other caches."""
    done = subprocess.run([*command, *caches, "--methods", method], check=True, capture_output=True)
    return {case["device"]: case["merits"] for case in json.loads(done.stdout)["cases"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("caches", nargs="+")
    parser.add_argument("--budgets", default="50,200")
    parser.add_argument("--binary", default="kernelseer")
    flags, passed_on = parser.parse_known_args()
    command = [flags.binary, "kernel-tuner", "evaluate", "--json", "--budgets", flags.budgets, *passed_on]

    from_nothing = shares(command, tuple(flags.caches), "from-nothing")
    print(f"With a model over without, after {flags.budgets} measurements. Replayed, not measured.")
    every = []
    for count in range(2, len(flags.caches) + 1):
        for caches in itertools.combinations(flags.caches, count):
            with_model = shares(command, caches, "model")
            for device, found in with_model.items():
                ratios = [share / alone for share, alone in zip(found, from_nothing[device], strict=True)]
                others = ", ".join(other for other in with_model if other != device)
                print(*(f"{ratio:.3f}" for ratio in ratios), f"{device}, from {others}", flush=True)
                every.append(ratios)
    print(*(f"{min(ratios):.3f}" for ratios in zip(*every, strict=True)), "the worst")


if __name__ == "__main__":
    main()
