"""Compares two observation files on the configurations that both timed, on the tuning workload."""

import argparse

import pandas as pd

SHAPE = ["m", "n", "k"]
KERNEL = [*SHAPE, "algorithm", "tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours")
    parser.add_argument("theirs")
    paths = parser.parse_args()
    ours, theirs = (pd.read_csv(path).dropna(subset="us_tuning") for path in (paths.ours, paths.theirs))
    both = ours.merge(theirs, on=KERNEL, suffixes=("", "_theirs"))
    both["ratio"] = both["us_tuning"] / both["us_tuning_theirs"]
    ranks = both.groupby(SHAPE)[["us_tuning", "us_tuning_theirs"]].rank()
    by_shape = ranks.groupby([both[side] for side in SHAPE])
    spearman = pd.Series([shape["us_tuning"].corr(shape["us_tuning_theirs"]) for _, shape in by_shape])

    print(f"{len(both)} configurations of {len(spearman)} shapes")
    print(f"time over theirs: median {both['ratio'].median():.3f}")
    print(f"distance from theirs: median {(both['ratio'] - 1).abs().median():.1%}")
    print(f"Spearman within a shape: median {spearman.median():.3f}, lowest {spearman.min():.3f}")
    print(both.groupby("algorithm")["ratio"].median().round(3).to_string())


if __name__ == "__main__":
    main()
