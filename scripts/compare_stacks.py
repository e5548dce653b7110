"""Compares how two workloads rank the same configurations, such as generated stacks and recorded ones.

Usage: compare_stacks.py FILE:COLUMN FILE:COLUMN, for files that `kernelseer measure` wrote.
"""

import sys

import pandas as pd

SHAPE = ["m", "n", "k"]
KERNEL = [*SHAPE, "algorithm", "tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"]


def times(argument: str) -> pd.DataFrame:
    path, column = argument.rsplit(":", 1)
    rows = pd.read_csv(path).dropna(subset=column)
    return rows[KERNEL].assign(us=rows[column])


def main() -> None:
    first, second = map(times, sys.argv[1:])
    both = first.merge(second, on=KERNEL, suffixes=("_first", "_second"))
    by_shape = both.groupby(SHAPE)[["us_first", "us_second"]]
    correlations = pd.Series([rows.corr(method="spearman").iloc[0, 1] for _, rows in by_shape], dtype=float)
    ratio = (both.us_first / both.us_second).median()
    print(f"{len(both)} configurations of {len(correlations)} shapes; the first time over the second: {ratio:.3f}")
    print(f"Spearman's correlation within a shape: median {correlations.median():.3f}, lowest {correlations.min():.3f}")


if __name__ == "__main__":
    main()
