"""Runs CLBlast's own tuners and `kernelseer tune` on this machine, and times their winners in turns."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path

TUNERS = {"copy": "copy_fast", "pad": "copy_pad", "transpose": "transpose_fast", "padtranspose": "transpose_pad"}


def run(command: list[str], folder: Path) -> tuple[str, float, float]:
    """The output, wall time and CPU time of a command that finds no kernel already compiled."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "POCL_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        start, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
        wall, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+")
    parser.add_argument("--tables", required=True, type=os.path.abspath, help="CLBlast's src/database/kernels")
    parser.add_argument("--kernelseer", default="target/release/kernelseer", type=os.path.abspath)
    parser.add_argument("--precision", default="32")
    parser.add_argument("--budget", default="10")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "full").mkdir()
        tuners = [f"clblast_tuner_{TUNERS.get(family, family)}" for family in flags.families]
        full = [run([tuner, "-precision", flags.precision], folder / "full")[1:] for tuner in tuners]
        run([flags.kernelseer, "train", flags.tables, "-o", "model"], folder)
        selection = ["--families", ",".join(flags.families), "--precisions", flags.precision, "--json"]
        tune = [flags.kernelseer, "tune", "--model", "model", "--budget", flags.budget, "-o", "ours", *selection]
        tuned, wall, cpu = run(tune, folder)
        final = json.loads(run([flags.kernelseer, "validate", "ours", "--against", "full", *selection], folder)[0])

    seconds = {row["family"]: row["seconds"] for row in json.loads(tuned)["rows"]}
    shares = {row["family"]: row["comparison"]["speedup"] for row in final["rows"]}
    print("family        tuner s  ours s  our row's speed over the tuner's")
    for family, (theirs, _) in zip(flags.families, full):
        print(f"{family:13} {theirs:7.1f} {seconds[family]:7.1f}  {shares[family]:.2f}")
    their_wall, their_cpu = (sum(times) for times in zip(*full))
    print(f"{'all':13} {their_wall:7.1f} {wall:7.1f}  {final['speedup']:.2f}")
    print(f"{'CPU time':13} {their_cpu:7.1f} {cpu:7.1f}")


if __name__ == "__main__":
    main()
