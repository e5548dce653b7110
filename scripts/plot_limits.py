"""Draws each shape's speed against what the card allows it, from the JSON of `validate`."""

import argparse
import gzip
import json
from pathlib import Path

from matplotlib.figure import Figure

# The place among a shape's rivals of the first table that it was timed against.
FIRST_TABLE = 1
FRACTIONS = {1.0: "-", 0.5: "--", 0.25: ":"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("validation", type=Path, help="what `validate --against TABLE --json` printed, or its gzip")
    parser.add_argument("picture")
    paths = parser.parse_args()
    with gzip.open(paths.validation) if paths.validation.suffix == ".gz" else paths.validation.open("rb") as file:
        validation = json.load(file)
    shapes = validation["shapes"]
    limits = [shape["limit"]["gflops"] / 1e3 for shape in shapes]
    speeds = [shape["gflops"] / 1e3 for shape in shapes]
    slowdowns = [shape["rivals"][FIRST_TABLE]["us"][0] / shape["entry"]["us"][0] for shape in shapes]
    rival_speeds = [speed / slowdown for speed, slowdown in zip(speeds, slowdowns, strict=True)]

    figure = Figure(figsize=(6.4, 4.2), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.scatter(limits, speeds, s=12, label="tensor cores, predicted")
    axes.scatter(limits, rival_speeds, s=12, marker="x", linewidths=0.8, label="DBCSR's kernels, autotuned")
    ends = [min(limits), max(limits)]
    for fraction, style in FRACTIONS.items():
        label = f"{fraction:.0%} of the limit"
        axes.plot(ends, [fraction * end for end in ends], style, color="grey", linewidth=1, label=label)
    axes.loglog()
    ticks = [1, 2, 5, 10, 20, 50]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [str(tick) for tick in ticks])
    axes.minorticks_off()
    axes.set_xlim(ends[0] / 1.1, ends[1] * 1.1)
    axes.set_xlabel(f"what the {validation['device']['name']} allows the shape, TFLOP/s")
    axes.set_ylabel("measured, TFLOP/s")
    axes.legend(loc="upper left")
    figure.savefig(paths.picture)


if __name__ == "__main__":
    main()
