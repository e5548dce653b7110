"""Learns from tuned GPU kernels, and predicts the parameters of untuned ones.

`Strategy` tunes inside Kernel Tuner, and `Search` inside any other harness. `Model` chooses at run time. The module
`kernelseer.dbcsr` has DBCSR's data and models, as data frames of polars.

Bad input raises `Error`. Notes and warnings go to the logger `kernelseer`.
"""

from . import _native
from ._model import Choice, Model
from ._native import Error
from ._search import Search
from ._strategy import Strategy

__all__ = ["Choice", "Error", "Model", "Search", "Strategy"]
__version__: str = _native.VERSION
