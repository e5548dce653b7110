"""The search as a strategy of Kernel Tuner."""

import importlib
import itertools
import logging
import math
import numbers
import os
from collections.abc import Iterator
from typing import Any

from ._arguments import Files, checked_seed, paths
from ._model import Model, as_model
from ._native import Error
from ._search import Search

Result = dict[str, Any]

# Without max_fevals or time_limit it measures so many, as Kernel Tuner's own Bayesian optimisation does.
DEFAULT_MEASUREMENTS = 100
MAX_AXES = 3

logger = logging.getLogger("kernelseer")


class Strategy:
    """A `strategy` for Kernel Tuner's `tune_kernel`, which can start from earlier runs on other GPUs or sizes.

        tune_kernel(..., strategy=kernelseer.Strategy(["a100.json"]), strategy_options={"max_fevals": 20})

    It takes the options `max_fevals`, `time_limit` and `x0`, and `tune_kernel`'s `seed`. With neither limit it
    measures 100 configurations. What the `cache` already holds counts as measured, and towards `max_fevals`.

    Args:
        earlier: Files of earlier runs, a `Model`, or the file of one. Without any it starts from nothing.
    """

    def __init__(self, earlier: Model | Files | None = None) -> None:
        self._earlier = earlier if earlier is None or isinstance(earlier, Model) else paths(earlier)
        # Kernel Tuner would first set the GPU up and open its cache.
        for path in self._earlier if isinstance(self._earlier, list) else []:
            if not os.path.exists(path):
                raise Error(f"{path}: cannot read it: No such file or directory")

    def __repr__(self) -> str:
        return f"kernelseer.Strategy({self._earlier!r})"

    def tune(self, searchspace: Any, runner: Any, tuning_options: Any) -> list[Result]:
        """What `tune_kernel` calls. It returns the results of the cache, and then those that it measured."""
        if "budget" not in tuning_options:
            raise Error("the strategy needs Kernel Tuner 1.5 or newer; run `pip install --upgrade kernel_tuner`")
        common = importlib.import_module("kernel_tuner.strategies.common")
        util = importlib.import_module("kernel_tuner.util")
        common.get_options(tuning_options.strategy_options, {})
        # It has the runner measure, and keeps the budget and the strategy's time.
        measure = common.CostFunc(searchspace, tuning_options, runner, snap=False)
        run = _Run(self._earlier, searchspace, runner, tuning_options)
        cached = run.cached_results(util)
        try:
            for values in run.choices(cached, measure.results):
                measure(values)
        except util.StopCriterionReached as reason:
            if tuning_options.verbose:
                print(reason)
        return [*cached, *measure.results]


class _Run:
    """One call of `tune_kernel`."""

    def __init__(self, earlier: Model | list[str] | None, searchspace: Any, runner: Any, options: Any) -> None:
        self._earlier = earlier
        self._searchspace = searchspace
        self._runner = runner
        self._options = options
        self._names: list[str] = list(searchspace.tune_params)
        self._objectives: dict[str, bool] = dict(
            zip(options.objective, options.objective_higher_is_better, strict=True)
        )
        self._seed = checked_seed(options.get("seed") or 0)

    def cached_results(self, util: Any) -> list[Result]:
        """Those of this space. In a simulation the cache stands for the GPU, and nothing is known beforehand."""
        cache = self._options.cache
        if self._runner.simulation_mode or not cache:
            return []
        results = []
        for values in self._searchspace.list:
            if entry := cache.get(",".join(map(str, values))):
                result = util.copy_without_benchmark_timings(entry) | dict(zip(self._names, values, strict=True))
                if self._options.metrics and "__error__" not in result:
                    result = util.process_metrics(result, self._options.metrics)
                results.append(result)
        return results

    def choices(self, cached: list[Result], measured: list[Result]) -> Iterator[tuple[Any, ...]]:
        """The values of each configuration to measure. Its result has to be the last of `measured` before the next."""
        limit = self._limit()
        if len(cached) >= limit:
            logger.warning("the cache already holds %d configurations of this space; nothing is measured.", len(cached))
            return
        seen = {self._values(result) for result in cached}
        first = self._first()
        proposals: Iterator[tuple[Any, ...]]
        if limit >= self._searchspace.size and self._options.budget.time_limit is None:
            proposals = itertools.chain(first, self._searchspace.list)
        else:
            proposals = self._proposals(first, cached, measured)
        for values in proposals:
            if values not in seen:
                seen.add(values)
                yield values
                if len(seen) >= limit:
                    return

    def _limit(self) -> float:
        given = self._options.strategy_options
        if given.get("max_fevals") is not None:
            return float(given["max_fevals"])
        return DEFAULT_MEASUREMENTS if given.get("time_limit") is None else math.inf

    def _first(self) -> list[tuple[Any, ...]]:
        x0 = self._options.strategy_options.get("x0")
        if x0 is None:
            return []
        if not self._searchspace.is_param_config_valid(tuple(x0)):
            raise Error(f"x0 is {x0}, which is no allowed configuration of {', '.join(self._names)}")
        return [tuple(x0)]

    def _values(self, configuration: Result) -> tuple[Any, ...]:
        return tuple(configuration[name] for name in self._names)

    def _proposals(
        self, first: list[tuple[Any, ...]], cached: list[Result], measured: list[Result]
    ) -> Iterator[tuple[Any, ...]]:
        """The searches take turns, and each learns of every result."""
        yield from first
        searches = self._searches()
        told = 0
        for search in itertools.cycle(searches):
            results = cached + measured
            for result in results[told:]:
                for each, value in zip(searches, self._aims(result), strict=True):
                    each.tell(result, value)
            told = len(results)
            configuration = search.ask()
            if configuration is None:
                return
            yield self._values(configuration)

    def _searches(self) -> list[Search]:
        """One for each objective, and with several, one more for their compromise."""
        models = [self._model(name, maximize) for name, maximize in self._objectives.items()]
        aims = list(zip(models, self._objectives.values(), strict=True))
        if len(aims) > 1:
            aims.append((models[0], False))
        return [
            Search(
                (dict(zip(self._names, values, strict=True)) for values in self._searchspace.list),
                earlier=model,
                device=self._runner.get_device_info().name,
                size=self._size(),
                maximize=maximize,
                seed=self._seed,
            )
            for model, maximize in aims
        ]

    def _aims(self, result: Result) -> list[float | None]:
        """What each search is told of a result. The compromise is the geometric mean of the objectives as costs."""
        values = [None if "__error__" in result else _number(result.get(name)) for name in self._objectives]
        if len(values) == 1:
            return values
        directions = self._objectives.values()
        logs = [
            -math.log(value) if maximize else math.log(value)
            for value, maximize in zip(values, directions, strict=True)
            if value is not None and value > 0
        ]
        return [*values, math.exp(sum(logs) / len(logs)) if len(logs) == len(values) else None]

    def _model(self, objective: str, maximize: bool) -> Model | None:
        """Earlier runs may lack a metric that is new, and still know which configurations are good."""
        try:
            model = as_model(self._earlier, self._seed, objective, maximize)
        except Error as error:
            try:
                model = as_model(self._earlier, self._seed)
            except Error:
                raise error from None
        if model is not None and (learnt := model._about["objective"]["name"]) != objective:
            logger.warning("the earlier runs' objective is %s, and this run's is %s.", learnt, objective)
        return model

    def _size(self) -> list[int] | None:
        """`None` if it depends on the parameters, or the runner does not keep it."""
        size = getattr(self._runner, "kernel_options", {}).get("problem_size")
        extents: list[Any] = list(size) if isinstance(size, tuple | list) else [size]
        is_known = all(isinstance(extent, numbers.Integral) and int(extent) > 0 for extent in extents)
        return [int(extent) for extent in extents] if is_known and 0 < len(extents) <= MAX_AXES else None


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, numbers.Real) else None
