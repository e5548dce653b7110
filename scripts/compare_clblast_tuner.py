"""Runs CLBlast's own tuners and `kernelseer tune` on this machine, and times their winners in turns."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The families whose tuner has another name.
TUNERS = {"copy": "copy_fast", "pad": "copy_pad", "transpose": "transpose_fast", "padtranspose": "transpose_pad"}


@dataclass
class Finished:
    """A command that has run."""

    output: str
    wall_seconds: float
    cpu_seconds: float


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], folder: Path) -> Finished:
    """Runs a command so that it finds no kernel already compiled."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "POCL_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        start = time.monotonic()
        cpu_before = cpu_seconds_of_children()
        done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
        return Finished(done.stdout, time.monotonic() - start, cpu_seconds_of_children() - cpu_before)


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+")
    parser.add_argument("--tables", required=True, type=os.path.abspath, help="CLBlast's src/database/kernels")
    parser.add_argument("--kernelseer", default="target/release/kernelseer", type=os.path.abspath)
    parser.add_argument("--precision", default="32")
    parser.add_argument("--budget", default="10")
    return parser.parse_args()


def report(tuners: dict[str, Finished], tune: Finished, validation: dict[str, Any]) -> None:
    our_seconds = {row["family"]: row["seconds"] for row in json.loads(tune.output)["rows"]}
    speedups = {row["family"]: row["comparison"]["speedup"] for row in validation["rows"]}
    print("family        tuner s  ours s  our row's speed over the tuner's")
    for family, tuner in tuners.items():
        print(f"{family:13} {tuner.wall_seconds:7.1f} {our_seconds[family]:7.1f}  {speedups[family]:.2f}")
    their_wall = sum(tuner.wall_seconds for tuner in tuners.values())
    their_cpu = sum(tuner.cpu_seconds for tuner in tuners.values())
    print(f"{'all':13} {their_wall:7.1f} {tune.wall_seconds:7.1f}  {validation['speedup']:.2f}")
    print(f"{'CPU time':13} {their_cpu:7.1f} {tune.cpu_seconds:7.1f}")


def main() -> None:
    flags = parse_flags()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "full").mkdir()
        tuners = {}
        for family in flags.families:
            program = f"clblast_tuner_{TUNERS.get(family, family)}"
            tuners[family] = run([program, "-precision", flags.precision], folder / "full")

        def kernelseer(*arguments: str) -> Finished:
            return run([flags.kernelseer, *arguments], folder)

        selection = ["--families", ",".join(flags.families), "--precisions", flags.precision, "--json"]
        kernelseer("train", flags.tables, "-o", "model")
        tune = kernelseer("tune", "--model", "model", "--budget", flags.budget, "-o", "ours", *selection)
        validation = kernelseer("validate", "ours", "--against", "full", *selection)
    report(tuners, tune, json.loads(validation.output))


if __name__ == "__main__":
    main()
