"""A search space as the native search takes it, in which a value is its place in its parameter's list."""

import itertools
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ._native import Error

Configuration = Mapping[str, Any]
Restrictions = Callable[[dict[str, Any]], object] | str | Iterable[str]

# A function has to be called for every combination, which for so many takes about ten seconds.
MAX_TRIED = 10_000_000


def _key(value: object) -> object:
    try:
        hash(value)
    except TypeError:
        return type(value), repr(value)
    return value


def _plain(value: object) -> object:
    """A value that JSON lacks: NumPy's as Python's own, and any other as its text."""
    return value.tolist() if hasattr(value, "tolist") and not isinstance(value, type) else str(value)


def _json(value: object) -> str:
    try:
        return json.dumps(value, default=_plain, allow_nan=False)
    except (TypeError, ValueError):
        return json.dumps(str(value))


class Values:
    """The different values of one parameter."""

    def __init__(self, name: str, values: Iterable[object] = ()) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a parameter's name has to be a string, and is {name!r}")
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise Error(f"the values of {name} have to be a list, such as [{values!r}]")
        self.name = name
        self.all: list[object] = []
        self._places: dict[object, int] = {}
        for value in values:
            self.add(value)

    def add(self, value: object) -> int:
        """Returns its place, whether or not it is new."""
        place = self._places.setdefault(_key(value), len(self.all))
        if place == len(self.all):
            self.all.append(value)
        return place

    def place(self, value: object) -> int:
        try:
            return self._places[_key(value)]
        except KeyError:
            raise Error(f"{value!r} is not a value of {self.name}") from None


class Space:
    """Parameters, their values, and which combinations are allowed."""

    def __init__(
        self, space: Mapping[str, Iterable[Any]] | Iterable[Configuration], restrictions: Restrictions | None
    ) -> None:
        self._parameters: dict[str, Values] = {}
        self._expressions: list[str] = []
        # The allowed configurations, one after the other.
        self._listed: list[int] | None = None
        if not isinstance(space, Mapping):
            if restrictions is not None:
                raise Error("a list of configurations takes no restrictions; leave out of it what is not allowed")
            self._list(space)
            return
        self._parameters = {name: Values(name, values) for name, values in space.items()}
        if callable(restrictions):
            self._list(each for each in self._combinations() if restrictions(each))
        elif restrictions is not None:
            self._expressions = [restrictions] if isinstance(restrictions, str) else list(restrictions)

    def _combinations(self) -> Iterable[dict[str, Any]]:
        lists = [values.all for values in self._parameters.values()]
        count = math.prod(map(len, lists))
        if count > MAX_TRIED:
            raise Error(
                f"{count} combinations are more than the limit of {MAX_TRIED} for a restriction that is a function; "
                'write it as a string, such as "x * y <= 1024"'
            )
        return (dict(zip(self._parameters, values, strict=True)) for values in itertools.product(*lists))

    def _list(self, configurations: Iterable[Configuration]) -> None:
        self._listed = []
        for configuration in configurations:
            if not self._parameters:
                self._parameters = {name: Values(name) for name in configuration}
            if configuration.keys() != self._parameters.keys():
                raise Error(f"{dict(configuration)} does not have just the parameters {', '.join(self._parameters)}")
            self._listed += [values.add(configuration[name]) for name, values in self._parameters.items()]
        if not self._parameters:
            raise Error("the search space has no configuration")

    def described(self) -> dict[str, Any]:
        """Its part of the native search's task."""
        lists = (f"[{','.join(map(_json, values.all))}]" for values in self._parameters.values())
        return {
            "names": list(self._parameters),
            "values": f"[{','.join(lists)}]",
            "restrictions": self._expressions,
            "listed": self._listed,
        }

    def places(self, configuration: Configuration) -> list[int]:
        """Keys that are no parameters do not count."""
        if lacking := [name for name in self._parameters if name not in configuration]:
            raise Error(f"the configuration lacks {', '.join(lacking)}")
        return [values.place(configuration[name]) for name, values in self._parameters.items()]

    def configuration(self, places: list[int]) -> dict[str, Any]:
        return {values.name: values.all[place] for values, place in zip(self._parameters.values(), places, strict=True)}
