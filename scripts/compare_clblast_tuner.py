"""Runs CLBlast's own tuners and `kernelseer tune` on this machine, and times their winners in turns."""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

# The tuners that are not named after their one family.
FAMILIES = {
    "copy_fast": "copy",
    "copy_pad": "pad",
    "transpose_fast": "transpose",
    "transpose_pad": "padtranspose",
    "xgemv": "xgemv,xgemv_fast,xgemv_fast_rot",
}
# Written once a tuner has finished, beside its results.
COST_FILE = "cost.txt"


@dataclass
class Cost:
    """What a command took."""

    wall_seconds: float
    cpu_seconds: float


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(command: list[str], folder: Path) -> tuple[str, Cost]:
    """Runs a command so that it finds no kernel already compiled."""
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "POCL_CACHE_DIR": cache, "CUDA_CACHE_PATH": cache}
        start = time.monotonic()
        cpu_before = cpu_seconds_of_children()
        done = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)
        return done.stdout, Cost(time.monotonic() - start, cpu_seconds_of_children() - cpu_before)


def run_tuner(program: str, precision: str, folder: Path) -> Cost:
    """Runs it in a folder of its own, unless it has finished there before."""
    record = folder / COST_FILE
    if not record.exists():
        folder.mkdir(parents=True, exist_ok=True)
        _, cost = run([program, "-precision", precision], folder)
        record.write_text(json.dumps(asdict(cost)))
    return Cost(**json.loads(record.read_text()))


def parse_flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tuner", help="what follows clblast_tuner_ in its name, such as xgemm")
    parser.add_argument("--programs", default="", help="the folder of CLBlast's tuners [default: the PATH]")
    parser.add_argument("--results", type=Path, help="keep the tuner's results here, or take them from here")
    parser.add_argument("--only-tuner", action="store_true", help="stop when the tuner has finished")
    parser.add_argument("--kernelseer", default="target/release/kernelseer", type=os.path.abspath)
    parser.add_argument("--model", type=os.path.abspath, help="[default: only the installed library]")
    parser.add_argument("--precision", default="32")
    parser.add_argument("--budget", help="as for tune, or a part of the tuner's time, such as 15%%")
    parser.add_argument("--size", help="as for tune; both kernels and the threshold are then tuned")
    parser.add_argument("--json", type=Path, help="write all figures to this file")
    return parser.parse_args()


def tune_flags(flags: argparse.Namespace, tuner: Cost) -> list[str]:
    budget = flags.budget
    if budget and budget.endswith("%"):
        budget = f"{round(10 * float(budget[:-1]) * tuner.wall_seconds)}ms"
    return [*(["--budget", budget] if budget else []), *(["--model", flags.model] if flags.model else [])]


def report(tuner: Cost, tune: Cost, validation: dict[str, Any]) -> None:
    print("table           our row's speed over the tuner's")
    for row in validation["rows"]:
        low, high = row["comparison"]["interval"]
        print(f"{row['family']:15} {row['comparison']['speedup']:.3f} ({low:.3f} to {high:.3f})")
    print(f"wall time       {tune.wall_seconds:.1f} s, against the tuner's {tuner.wall_seconds:.1f} s")
    print(f"processor time  {tune.cpu_seconds:.1f} s, against the tuner's {tuner.cpu_seconds:.1f} s")
    print("On PoCL, kernelseer keeps CLBlast from fetching each program's binary, which its tuners never do.")


def compare(flags: argparse.Namespace, folder: Path) -> None:
    results = (flags.results or folder / "full").absolute()
    programs = os.path.abspath(flags.programs) if flags.programs else ""
    tuner = run_tuner(os.path.join(programs, f"clblast_tuner_{flags.tuner}"), flags.precision, results)
    if flags.only_tuner:
        return
    selection = ["--size", flags.size] if flags.size else ["--families", FAMILIES.get(flags.tuner, flags.tuner)]
    selection += ["--precisions", flags.precision, "--json"]
    kernelseer = [flags.kernelseer, "clblast"]
    tuned, tune = run([*kernelseer, "tune", "-o", "ours", *tune_flags(flags, tuner), *selection], folder)
    validated, _ = run([*kernelseer, "validate", "ours", "--against", str(results), *selection], folder)
    validation = json.loads(validated)
    report(tuner, tune, validation)
    if flags.json:
        costs = {"tuner": asdict(tuner), "tune": asdict(tune)}
        flags.json.write_text(json.dumps({"costs": costs, "tune": json.loads(tuned), "validation": validation}))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        compare(parse_flags(), Path(scratch))


if __name__ == "__main__":
    main()
