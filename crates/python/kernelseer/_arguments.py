"""From what a caller passes to the plain values that the native module takes."""

import operator
import os
from collections.abc import Iterable
from typing import SupportsIndex

from ._native import Error

File = str | os.PathLike[str]
Files = File | Iterable[File]
Size = SupportsIndex | Iterable[SupportsIndex] | str


def paths(files: Files) -> list[str]:
    if isinstance(files, str | os.PathLike):
        return [os.fspath(files)]
    return [os.fspath(file) for file in files]


def optional_path(file: File | None) -> str | None:
    return None if file is None else os.fspath(file)


def size_text(size: Size | None) -> str | None:
    """As the command line spells it, such as `4096x4096`."""
    if size is None or isinstance(size, str):
        return size
    extents = size if isinstance(size, Iterable) else [size]
    return "x".join(str(operator.index(extent)) for extent in extents)


def within(name: str, number: SupportsIndex, least: int, most: int) -> int:
    whole = operator.index(number)
    if not least <= whole <= most:
        raise Error(f"{name} is {whole}, outside {least}..{most}")
    return whole


def checked_seed(seed: SupportsIndex) -> int:
    return within("seed", seed, 0, 2**64 - 1)
