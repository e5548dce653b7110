"""DBCSR's measurements, models and tables, with data frames of polars.

A kernel is a row with the columns `m`, `n`, `k` and `algorithm`, and its parameters `tile_m`, `tile_n`, `w`, `v`,
`threads`, `grouping` and `minblocks`. Those that its algorithm lacks are null. Speeds are in GFLOP/s, on the stack that
DBCSR's autotuner times.

`device` is a GPU's name or a file that describes it. By default it is what the data or the model say, or else the H100.
`model` is a model's file, and by default the built-in one. An error names a frame's row by its line in `write_csv`'s
text, where the first row is line 2.
"""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, SupportsIndex

import numpy as np
import polars as pl

from . import _native
from ._arguments import File, Files, checked_seed, optional_path, paths, size_text, within
from ._native import Error

__all__ = ["candidates", "evaluate", "features", "folds", "observations", "predict", "score", "train", "write_table"]

_Data = Files | pl.DataFrame
_Shapes = str | Iterable[Iterable[SupportsIndex]]

_KERNEL = ["m", "n", "k", "algorithm", "tile_m", "tile_n", "w", "v", "threads", "grouping", "minblocks"]
_DEVICE = ["device", "device_limits"]
_TEXTS = {*_DEVICE, "kernel_set", "source_hash", "compiler", "algorithm", "origin", "status", "stacks", "outside"}
_REALS = {"noise", "elapsed_s", "predicted_over_fallback"}
# The limits of the command's flags.
_MAX_TOP = 100
_MAX_FOLDS = 100


def _type_of(column: str) -> type[pl.DataType]:
    if column in _TEXTS:
        return pl.String
    return pl.Float64 if column in _REALS or column.startswith("us_") or column.endswith("gflops") else pl.Int64


def _frame(csv: bytes, columns: list[str] | None = None) -> pl.DataFrame:
    """A column's type goes by its name, since it may be all empty."""
    texts = pl.read_csv(csv, columns=columns, infer_schema=False)
    return texts.cast({column: _type_of(column) for column in texts.columns})


class _Scratch:
    """The files by which frames reach the native module, whose readers then check them as any other."""

    def __init__(self, folder: str) -> None:
        self.output = Path(folder, "output")
        self.labels: dict[str, str] = {}

    def file(self, frame: pl.DataFrame, columns: list[str] | None = None, label: str = "the frame") -> str:
        """With those of the `columns` that the frame has, or all that CSV can hold."""
        if not isinstance(frame, pl.DataFrame):
            raise TypeError(f"{label} has to be a polars.DataFrame, and is a {type(frame).__name__}")
        flat = [name for name, kind in frame.schema.items() if not kind.is_nested() and kind != pl.Object]
        path = str(self.output.with_name(f"frame-{len(self.labels)}.csv"))
        kept = [name for name in flat if columns is None or name in columns]
        # The readers skip an empty row, which would shift all results after it.
        frame.select(*kept, kernelseer_row=pl.int_range(pl.len())).write_csv(path)
        self.labels[path] = label
        return path

    def files(self, data: _Data) -> list[str]:
        files = [self.file(data)] if isinstance(data, pl.DataFrame) else paths(data)
        if not files:
            raise Error("there is no file to learn from")
        return files


@contextmanager
def _scratch() -> Iterator[_Scratch]:
    with TemporaryDirectory(prefix="kernelseer-", ignore_cleanup_errors=True) as folder:
        scratch = _Scratch(folder)
        try:
            yield scratch
        except Error as error:
            message = str(error)
            for path, label in scratch.labels.items():
                message = message.replace(path, label)
            raise Error(message) from None


def _spec(shapes: _Shapes) -> str:
    if isinstance(shapes, pl.DataFrame):
        shapes = shapes.select("m", "n", "k").unique().rows()
    if isinstance(shapes, str):
        return shapes
    listed = [str(size_text(shape)) for shape in shapes]
    if not all(shape.count("x") == 2 for shape in listed):
        raise Error('name shapes as a list of triples, such as [(5, 13, 5)], or as a text, such as "5,13,23"')
    return ",".join(listed)


def observations(files: Files, *, device: str | None = None) -> pl.DataFrame:
    """The measurements in what `kernelseer tune` or DBCSR's autotuner wrote, with the columns of the former.

    Failures are among them, and times are in microseconds. The frame, or any part of it, can be the data of `train`,
    `folds` and `evaluate`.
    """
    with _scratch() as scratch:
        _native.observations(paths(files), device, str(scratch.output))
        return _frame(scratch.output.read_bytes())


def candidates(shapes: _Shapes, count: int = 1000, *, device: str | None = None, seed: int = 0) -> pl.DataFrame:
    """Up to `count` different legal kernels for each shape, drawn as the search draws them. Most shapes have millions.

    `shapes` is a list of `(m, n, k)`, or a text as for `--shapes`, such as `"23x23x23"` or `"4..45"`.
    """
    count = within("count", count, 1, 2**32)
    return _frame(_native.candidates(_spec(shapes), device, count, checked_seed(seed)).encode())


def features(kernels: pl.DataFrame, *, device: str | None = None) -> pl.DataFrame:
    """The named features of each row's kernel, in the same order. They are null for a kernel that cannot launch.

    These are all that the model reads before it has estimated a kernel's registers.
    """
    with _scratch() as scratch:
        names, values = _native.features(scratch.file(kernels, _KERNEL + _DEVICE), device)
    matrix = np.frombuffer(values, dtype=np.float32).reshape(-1, len(names))
    return pl.DataFrame(matrix, schema=names, orient="row", nan_to_null=True)


def train(
    data: _Data, output: File, *, model: File | None = None, device: str | None = None, seed: int = 0
) -> dict[str, Any]:
    """Writes a model of observations or tuned tables, starting from `model` if one is named.

    It returns the summary of `kernelseer train --json`.
    """
    with _scratch() as scratch:
        files = scratch.files(data)
        return dict(
            json.loads(_native.train(files, device, os.fspath(output), optional_path(model), checked_seed(seed)))
        )


def predict(
    shapes: _Shapes, *, model: File | None = None, device: str | None = None, top: int = 1, seed: int = 0
) -> pl.DataFrame:
    """The `top` best kernels for each shape, with their `rank` and the columns of `score`.

    `shapes` are as for `candidates`, and `"full"` gives those of the default table. `write_table` takes the result.
    """
    top = within("top", top, 1, _MAX_TOP)
    with _scratch() as scratch:
        output = scratch.output
        cells = _native.predict(_spec(shapes), optional_path(model), device, top, checked_seed(seed), str(output))
        stated = (pl.lit(cell or None, pl.String).alias(name) for name, cell in zip(_DEVICE, cells, strict=True))
        return _frame(output.read_bytes()).with_columns(stated)


def score(kernels: pl.DataFrame, *, model: File | None = None, device: str | None = None) -> pl.DataFrame:
    """The rows with the model's `predicted_gflops`, which is null for a kernel that cannot launch.

    `low_gflops` and `high_gflops` are its 90% interval, and `outside` names what the model extrapolates to.
    """
    with _scratch() as scratch:
        csv = _native.score(scratch.file(kernels, _KERNEL + _DEVICE), optional_path(model), device)
    return kernels.with_columns(_frame(csv, ["low_gflops", "high_gflops", "outside", "predicted_gflops"]))


def folds(data: _Data, count: int = 5, *, device: str | None = None, seed: int = 0) -> pl.DataFrame:
    """The kernels that `evaluate` has each method rank, with their measured `gflops` and their shape's `fold`.

    Predict each fold's rows with a learner that has not seen that fold's shapes, and add them as `predicted_gflops`.
    The candidates that a tuned table's entry beat have no `gflops`.
    """
    count = within("count", count, 2, _MAX_FOLDS)
    with _scratch() as scratch:
        return _frame(_native.folds(scratch.files(data), device, count, checked_seed(seed)).encode())


def evaluate(
    data: _Data,
    predictions: Mapping[str, pl.DataFrame] | None = None,
    *,
    folds: int = 5,
    model: File | None = None,
    device: str | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Scores the model, its baselines and other learners on held-out shapes, as `kernelseer evaluate --by shape` does.

    There is a row for each method and kind of evidence. `first_1`, `first_3` and `first_8` are the measured speed of
    the best of its first choices over the best known.

    Args:
        data: Observations or tuned tables.
        predictions: For each learner's name, the frame of `folds` with the column `predicted_gflops`. Only the order
            within a shape counts, so any score will do that is higher for a faster kernel.
        folds: As `count` in `folds`. A frame of other folds is refused.
        model: A model to score as it is, on the shapes that it never saw. By default one is trained for each fold.
        device: The GPU of files that name none.
        seed: As in `folds`.
    """
    folds = within("folds", folds, 2, _MAX_FOLDS)
    if not isinstance(predictions, Mapping | None):
        raise TypeError('name each frame of predictions, as in {"trees": frame}')
    columns = [*_KERNEL, "fold", "predicted_gflops"]
    with _scratch() as scratch:
        learners = [
            (name, scratch.file(frame, columns, f"the frame of {name}")) for name, frame in (predictions or {}).items()
        ]
        summary = _native.evaluate(
            scratch.files(data), device, learners, optional_path(model), folds, checked_seed(seed)
        )
    rows = [
        {"device": finding["device"], "evidence": finding["evidence"]} | method
        for finding in json.loads(summary)["findings"]
        for method in finding["scores"]
    ]
    return pl.DataFrame(rows, schema=_SCORES)


_FIGURES = ["first_1", "first_3", "first_8", "first_1_estimated", "rank_correlation", "same_tile"]
_SCORES = pl.Schema(
    {"device": pl.String(), "evidence": pl.String(), "method": pl.String(), "shapes": pl.Int64()}
    | dict.fromkeys(_FIGURES, pl.Float64())
    | {"winner_in_first": pl.List(pl.Float64)}
)


def write_table(kernels: pl.DataFrame, output: File, *, merge: File | None = None, device: str | None = None) -> None:
    """Writes a `parameters_<GPU>.json` for DBCSR with a predicted entry for each row.

    Each row has to be legal on the GPU, and the only one of its shape. The table to `merge` into keeps its autotuned
    entries, and its predicted ones of other shapes. An output that would lose autotuned entries is kept as a backup.
    """
    with _scratch() as scratch:
        _native.write_table(scratch.file(kernels, _KERNEL + _DEVICE), os.fspath(output), optional_path(merge), device)
