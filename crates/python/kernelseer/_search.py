"""The search for any harness."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._arguments import Files, Size, checked_seed, size_text
from ._model import Model, as_model
from ._space import Configuration, Restrictions, Space


class Search:
    """Says which configuration to measure next, and learns from what it is told.

        search = kernelseer.Search({"block_size_x": [32, 64, 128], "tile": [1, 2, 4]})
        for _ in range(5):
            configuration = search.ask()
            search.tell(configuration, measure(configuration))

    Args:
        space: The values of each parameter, or else the allowed configurations themselves.
        restrictions: A function of a configuration that says whether it is allowed, or Python expressions as strings.
        earlier: A model, its file, or files of earlier runs to train one on. Without any it starts from nothing.
        device: The GPU's name, by which the earlier runs are weighted.
        size: Likewise the problem's size.
        maximize: Whether higher values are better.
        seed: Fixes every random choice.
    """

    def __init__(
        self,
        space: Mapping[str, Iterable[Any]] | Iterable[Configuration],
        restrictions: Restrictions | None = None,
        *,
        earlier: Model | Files | None = None,
        device: str = "",
        size: Size | None = None,
        maximize: bool = False,
        seed: int = 0,
    ) -> None:
        seed = checked_seed(seed)
        self._space = Space(space, restrictions)
        task = self._space.described() | {"device": device, "size": size_text(size), "maximize": maximize, "seed": seed}
        model = as_model(earlier, seed)
        self._search = _native.AskTell(task, None if model is None else model._model)

    def ask(self) -> dict[str, Any] | None:
        """A configuration that it has neither proposed nor been told of, or `None` if there is none.

        To measure several at once, ask several times before you tell.
        """
        places = self._search.ask()
        return None if places is None else self._space.configuration(places)

    def tell(self, configuration: Configuration, value: float | None) -> None:
        """Takes in a measurement, whoever chose it. `None`, NaN or an infinity says that the configuration failed."""
        self._search.tell(self._space.places(configuration), value)
