"""Draws the gain over the autotuned table against the seconds spent measuring."""

import argparse

import pandas as pd
from matplotlib.figure import Figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", help="CSV with the columns strategy, seconds, gain, low and high")
    parser.add_argument("picture")
    paths = parser.parse_args()
    points = pd.read_csv(paths.points)

    figure = Figure(figsize=(6.4, 3.6), dpi=110, layout="constrained")
    axes = figure.subplots()
    for strategy, curve in points.groupby("strategy"):
        axes.plot(curve["seconds"], curve["gain"], marker="o", label=str(strategy))
        axes.fill_between(curve["seconds"], curve["low"], curve["high"], alpha=0.15)
    axes.axhline(1, color="grey", linestyle="--", label="DBCSR's autotuned entries")
    axes.set_xscale("log")
    seconds = sorted(set(points["seconds"]))
    axes.set_xticks(seconds, [str(value) for value in seconds])
    axes.minorticks_off()
    axes.set_xlabel("GPU-seconds of measuring, from nothing")
    axes.set_ylabel("speed / autotuned, 200 unseen shapes")
    axes.legend(loc="center right")
    figure.savefig(paths.picture)


if __name__ == "__main__":
    main()
