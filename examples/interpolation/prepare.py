"""Writes the interpolation kernel's inputs and its expected outputs, for one problem size.

    python prepare.py 144x140x10 FOLDER

The folder also gets the kernel, and the T1 file with that size. The expected outputs are computed
here with NumPy, whole arrays at a time, and share no code with the kernel.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]


def inputs(columns: int, layers: int, flavours: int) -> Arrays:
    """A plausible atmosphere. NumPy's last axis is the kernel's fastest."""
    random = np.random.default_rng(0)
    amount = random.uniform(0.1, 10, (8, layers, columns))
    amount[:, 0, 0] = 0  # A point without any gas takes the kernel's other branch.
    return {
        "temperature": random.uniform(180, 310, (layers, columns)),
        "pressure": np.geomspace(1e5, 10, layers)[:, None] * random.uniform(0.95, 1, (layers, columns)),
        "amount": amount,
        # A gas paired with itself would lie exactly on the edge of a cell, where rounding picks the side.
        "pairs": np.array([random.choice(8, 2, replace=False) for _ in range(flavours)], np.int32),
        "ratios": random.uniform(0.5, 2, (14, 8, 2)),
    }


def both_sides(weight: NDArray[Any]) -> NDArray[Any]:
    """The weights of a cell's two ends, along a new last axis."""
    return np.stack([1 - weight, weight], -1)


def outputs(given: Arrays) -> Arrays:
    """The axes are l(ayer), c(olumn), f(lavour), s (temperature), q (pressure), e (mixing fraction)."""
    temperature, log_pressure = given["temperature"], np.log(given["pressure"])
    temperature_cell = np.clip(np.trunc((temperature - 145) / 15), 1, 13).astype(np.int32)
    temperature_weight = (temperature - (160 + 15 * np.arange(14))[temperature_cell - 1]) / 15
    place = 1 + (log_pressure - 11.60517) / -0.2
    pressure_cell = np.clip(np.trunc(place), 1, 58).astype(np.int32)
    is_lower = log_pressure > 9.20517

    own, partner = (np.moveaxis(given["amount"][gases], 0, -1)[..., None] for gases in given["pairs"].T)
    row = (temperature_cell - 1)[:, :, None, None] + np.arange(2)
    air = np.where(is_lower, 0, 1)[:, :, None, None]
    own_ratio, partner_ratio = (given["ratios"][row, gases[:, None], air] for gases in given["pairs"].T)
    mixes = own + partner * own_ratio / partner_ratio
    fraction = np.divide(own, mixes, out=np.full_like(mixes, 0.5), where=mixes > 2 * np.finfo(float).tiny)
    rest, whole = np.modf(8 * fraction)
    minor = np.einsum("lcfse,lcs->lcfse", both_sides(rest), both_sides(temperature_weight))
    major = np.einsum("lcfse,lcq->lcfsqe", minor, both_sides(place - pressure_cell))
    assert np.allclose(minor.sum((3, 4)), 1) and np.allclose(major.sum((3, 4, 5)), 1)
    return {
        "temperature_cell": temperature_cell,
        "pressure_cell": pressure_cell,
        "is_lower": is_lower,
        "mixes": mixes,
        "fraction_cell": np.minimum(whole + 1, 8).astype(np.int32),
        "minor": minor,
        "major": major,
    }


def main(size: str, folder: Path) -> None:
    here, extents = Path(__file__).parent, [int(extent) for extent in size.split("x")]
    folder.mkdir(parents=True, exist_ok=True)
    given = inputs(*extents)
    for name, array in (given | outputs(given)).items():
        np.ascontiguousarray(array).tofile(folder / f"{name}.bin")

    problem = json.loads((here / "problem.json").read_text())
    kernel = problem["KernelSpecification"]
    kernel["ProblemSize"] = extents
    for argument, extent in zip(kernel["Arguments"], extents):
        argument["FillValue"] = extent
    (folder / "problem.json").write_text(json.dumps(problem, indent=2))
    shutil.copyfile(here / "interpolation.cu", folder / "interpolation.cu")


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1].count("x") != 2:
        sys.exit(__doc__)
    main(sys.argv[1], Path(sys.argv[2]))
