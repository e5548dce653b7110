"""Times DBCSR's performance driver as it is and under `kernelseer run`, in turns.

    python scripts/compare_runs.py DRIVER -o runs.json [--turns 5] [--shim LIBRARY]
    python scripts/compare_runs.py --show runs.json

DRIVER is `dbcsr_perf` of a CUDA build with a shared library. A turn starts each variant once on each case.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import tempfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

MULTIPLICATIONS = 11
# Sums in another order differ in their last digits.
CHECKSUM_TOLERANCE = 1e-11
# DBCSR puts further block sizes in mixed stacks.
SIZES_WITH_STACKS = 3
# Up to this side DBCSR has a kernel for every shape. A shim reaches no stack that goes to the CPU.
LONGEST_GENERIC_SIDE = 32


@dataclass(frozen=True)
class Case:
    """Square matrices whose block sizes repeat, and an empty C."""

    sizes: tuple[int, ...]
    blocks: int
    percent_set: int

    @classmethod
    def parse(cls, name: str) -> "Case":
        sizes, blocks, percent_set = name.split(";")
        return cls(tuple(int(size) for size in sizes.split(",")), int(blocks), int(percent_set))

    def input_file(self, multiplications: int) -> str:
        side = sum(self.sizes[block % len(self.sizes)] for block in range(self.blocks))
        sparsity = 1 - self.percent_set / 100
        grid = [0, "F", "dbcsr_multiply"]
        matrices = [side, side, side, sparsity, sparsity, 1.0, *"NNNNN", 3]
        factors_and_limits = [1.0, 0.0, 1.0, 0.0, *[0] * 6, "F"]
        blocks = [len(self.sizes)] * 3 + [word for size in self.sizes for word in (1, size)] * 3
        no_reference = ["F", 0.0, 0.0, 0.0]
        words = [*grid, *matrices, *factors_and_limits, multiplications, *blocks, *no_reference]
        return "".join(f"{word}\n" for word in words)


ON_THE_GPU = ["23;320;60", "13,5,5;510;50", "32;220;80"]
ON_THE_CPU = ["35,13,13;300;60", "50,13;120;50", "56;120;70"]
FIVE_SIZES = "26,13,5,9,17;300;60"


@dataclass(frozen=True)
class Variant:
    is_under_run: bool = False
    has_empty_cache: bool = False
    has_shim: bool = False
    variables: dict[str, str] = field(default_factory=dict)


VARIANTS = {
    "as it is": Variant(),
    "run": Variant(is_under_run=True),
    "no sort": Variant(variables={"DBCSR_ACCDRV_STACK_SORT": "0"}),
    "five stacks": Variant(variables={"DBCSR_N_STACKS": "5"}),
    "run, empty cache": Variant(is_under_run=True, has_empty_cache=True),
    "shim": Variant(has_shim=True),
    "shim, run": Variant(is_under_run=True, has_shim=True),
}


@dataclass
class Timing:
    """One process. The driver prints no single times, so the slowest counts as the first."""

    case: str
    variant: str
    first_seconds: float
    later_seconds: float
    least_seconds: float
    checksums: list[float]
    summary: dict[str, object] | None


def time_process(options: argparse.Namespace, folder: Path, case: str, name: str, count: int) -> Timing:
    variant = VARIANTS[name]
    (folder / "input.perf").write_text(Case.parse(case).input_file(count))
    command = [str(options.driver.resolve()), "input.perf"]
    if variant.is_under_run:
        cache = ["--cache", tempfile.mkdtemp(dir=folder)] if variant.has_empty_cache else []
        command = ["kernelseer", "run", "--json", *cache, "--", *command]
    shim = {"LD_PRELOAD": str(options.shim.resolve())} if variant.has_shim else {}
    variables = os.environ | variant.variables | shim
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True, check=False)
    times = re.search(r"^ *time += (.*) seconds", done.stdout, re.MULTILINE)
    if done.returncode != 0 or times is None:
        raise SystemExit(f"{case}, {name}:\n{done.stdout}{done.stderr}")

    mean, _, least, most = map(float, times[1].split())
    checksums = [float(text) for text in re.findall(r"checksum\(C_out\)[ POS]*= +(\S+)", done.stdout)]
    summary = json.loads(done.stderr.splitlines()[-1]) if variant.is_under_run else None
    return Timing(case, name, most, (mean * count - most) / (count - 1), least, checksums, summary)


def fill_cache(options: argparse.Namespace, folder: Path, case: str) -> None:
    count = MULTIPLICATIONS
    while (time_process(options, folder, case, "run", count).summary or {})["compiled_kernels"]:
        count *= 2


def variants_of(options: argparse.Namespace, case: str, turn: int) -> list[str]:
    names = ["as it is", "run", "no sort"]
    sizes = set(Case.parse(case).sizes)
    if len(sizes) > SIZES_WITH_STACKS:
        names += ["five stacks", "run, empty cache"]
    elif options.shim and max(sizes) <= LONGEST_GENERIC_SIDE:
        names += ["shim", "shim, run"]
    return names[::-1] if turn % 2 else names


def measure(options: argparse.Namespace) -> list[Timing]:
    timings: list[Timing] = []
    if options.output.exists():
        timings = read(options.output)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for case in options.cases:
            fill_cache(options, folder, case)
        for _ in range(options.turns):
            for case in options.cases:
                turn = sum(timing.case == case and timing.variant == "run" for timing in timings)
                for variant in variants_of(options, case, turn):
                    timings.append(time_process(options, folder, case, variant, MULTIPLICATIONS))
                    rows = ",\n".join(json.dumps(asdict(timing)) for timing in timings)
                    options.output.write_text(f"[\n{rows}\n]\n")
    return timings


def read(path: Path) -> list[Timing]:
    return [Timing(**row) for row in json.loads(path.read_text())]


def show(timings: list[Timing]) -> None:
    """Medians over the turns. A gain is that over DBCSR as it is, with the shim if the variant has it."""
    groups: dict[tuple[str, str], list[Timing]] = {}
    for timing in timings:
        groups.setdefault((timing.case, timing.variant), []).append(timing)
    gains: dict[tuple[str, str], float] = {}
    print(f"{'Case':22}{'Variant':18}First s  Later ms  Gain  By turn")
    for (case, name), own in groups.items():
        rival = groups[case, "shim" if VARIANTS[name].has_shim else "as it is"]
        for timing in own:
            for found, expected in zip(timing.checksums, rival[0].checksums, strict=True):
                if not math.isclose(found, expected, rel_tol=CHECKSUM_TOLERANCE):
                    raise SystemExit(f"{case}, {name}: the checksum is {found}, and not {expected}")
        first = statistics.median(timing.first_seconds for timing in own)
        later = statistics.median(timing.later_seconds for timing in own)
        by_turn = [theirs.later_seconds / ours.later_seconds for theirs, ours in zip(rival, own, strict=False)]
        gains[case, name] = statistics.median(by_turn)
        spread = f"{min(by_turn):.2f} to {max(by_turn):.2f}"
        print(f"{case:22}{name:18}{first:7.2f}{1e3 * later:10.1f}{gains[case, name]:6.2f}  {spread}")
    for title, cases in [("On the GPU", ON_THE_GPU), ("On the CPU", ON_THE_CPU)]:
        for name in ["run", "no sort", "shim, run"]:
            if all((case, name) in gains for case in cases):
                print(f"{title}, {name}: {statistics.geometric_mean(gains[case, name] for case in cases):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("driver", type=Path, nargs="?")
    task.add_argument("--show", type=Path, help="print the figures of an earlier output")
    parser.add_argument("-o", "--output", type=Path, default=Path("runs.json"), help="new timings are added to it")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--shim", type=Path, help="a library to preload around both rivals")
    parser.add_argument("--cases", nargs="+", default=[*ON_THE_GPU, *ON_THE_CPU, FIVE_SIZES], help="SIZES;BLOCKS;SET")
    options = parser.parse_args()
    show(read(options.show) if options.show else measure(options))


if __name__ == "__main__":
    main()
