"""Measures CPU time and peak memory at the usual size and at ten times that, and prints a Markdown table.

Exits with 1 if a command grew faster than its job, or took more memory than the limit.
"""

import argparse
import csv
import gzip
import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

DATA = Path(__file__).resolve().parent.parent / "training_data"
MOST_BYTES = 4e9
# CPU time varies by about this factor on a busy machine.
SLACK = 1.25
# One run of a command that takes under a second varies by more than that.
SHORT_RUNS = 9
STACK_SIZE = "STACK_SIZE"


class Cost(NamedTuple):
    command: str
    size: int
    seconds: float
    bytes: int


def cost(binary: Path, size: int, command: str, *arguments: str | Path) -> Cost:
    process = subprocess.Popen([binary.absolute(), command, *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{command} failed at size {size}")
    return Cost(command, size, usage.ru_utime + usage.ru_stime, 1024 * usage.ru_maxrss)


def table_costs(binary: Path, folder: Path, largest: int) -> Iterator[Cost]:
    table, size = folder / "parameters_H100.json", largest**3
    yield cost(binary, size, "predict", "--shapes", f"1..{largest}", "-o", table)
    checks = sorted(cost(binary, size, "check", table) for _ in range(SHORT_RUNS))
    yield checks[SHORT_RUNS // 2]
    yield cost(binary, size, "report", table, "-o", folder / "report.html")


def measured_lines() -> tuple[str, list[str]]:
    """The header and the rows of our own measurements, each with seven times, which is the most that a row holds."""
    lines = []
    for path in sorted(DATA.glob("h100_streams_*.csv.gz")):
        with gzip.open(path, "rt") as file:
            for row in csv.DictReader(file):
                if row["us_long"] and row["origin"] != "probe":
                    row |= {"stacks": "random", "fill_percent": "100", "streams": "1", "us_custom": row["us_long"]}
                    row |= {"stack_size": STACK_SIZE, "run_min": "1", "run_max": "7"}
                    header = ",".join(row)
                    lines.append(",".join(row.values()) + "\n")
    return header + "\n", lines


def train_cost(binary: Path, folder: Path, rows: int) -> Cost:
    """Repeats the measurements up to this many rows. Each copy has a workload of its own."""
    header, lines = measured_lines()
    observations = folder / "observations.csv"
    with observations.open("w") as file:
        file.write(header)
        for copy, done in enumerate(range(0, rows, len(lines))):
            file.write("".join(lines[: rows - done]).replace(STACK_SIZE, str(29_999 - copy)))
    return cost(binary, rows, "train", observations, "-o", folder / "scale.model")


def faults(costs: list[Cost]) -> Iterator[str]:
    for small, large in itertools.pairwise(costs):
        growth = max(large.seconds / small.seconds, large.bytes / small.bytes)
        if small.command == large.command and growth > SLACK * large.size / small.size:
            yield f"{large.command} grew {growth:.1f} times from {small.size:,} to {large.size:,}"
    yield from (f"{each.command} took too much memory at {each.size:,}" for each in costs if each.bytes > MOST_BYTES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernelseer", type=Path, help="the binary")
    parser.add_argument("--cubes", type=int, nargs="*", default=[37, 80], metavar="N", help="tables of the shapes 1..N")
    parser.add_argument("--rows", type=int, nargs="*", default=[10**5, 10**6, 10**7], metavar="N", help="observations")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child's peak starts from this process's, so the small commands come before the rows are loaded.
        costs = [each for largest in flags.cubes for each in table_costs(flags.kernelseer, Path(folder), largest)]
        costs += [train_cost(flags.kernelseer, Path(folder), rows) for rows in flags.rows]
    costs.sort()
    print("| Command | Shapes or rows | CPU time | Peak memory |\n| --- | --- | --- | --- |")
    for each in costs:
        print(f"| `{each.command}` | {each.size:,} | {each.seconds:.1f} s | {each.bytes / 1e6:,.0f} MB |")
    sys.exit("\n".join(faults(costs)) or 0)


if __name__ == "__main__":
    main()
