"""A model of any kernel, and its choices at run time."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import _native
from ._arguments import File, Files, Size, checked_seed, paths, size_text, within

# As for `predict --top`.
MAX_TOP = 1000


@dataclass(frozen=True)
class Choice:
    """A configuration, and what a model expects of it."""

    configuration: dict[str, Any]
    """The value of each parameter. A tuple comes back as a list."""
    value: float | None
    """Its value of the model's objective. An estimate is scaled to the size, but not to the GPU."""
    predicted: bool
    """Whether that is an estimate. If not, the model holds a measurement on this GPU and size."""
    failure_risk: float
    """The chance that it does not compile or launch."""
    outside: tuple[str, ...]
    """What the model extrapolates to: `"device"`, `"size"`, both or neither."""

    @property
    def extrapolated(self) -> bool:
        """Whether the GPU is new to the model, or the size lies beyond those that it has seen."""
        return bool(self.outside)


class Model:
    """What was learnt from a kernel's earlier runs. `train` and `load` make one. Threads may share it."""

    def __init__(self, _model: _native.Model) -> None:
        if not isinstance(_model, _native.Model):
            raise TypeError("Model.train(files) or Model.load(file) makes a model")
        self._model = _model

    @classmethod
    def train(
        cls,
        files: Files,
        *,
        objective: str | None = None,
        maximize: bool | None = None,
        devices: Iterable[str] = (),
        sizes: Iterable[Size] = (),
        assume: Mapping[str, object] | None = None,
        kernel: str | None = None,
        seed: int = 0,
    ) -> "Model":
        """Learns from caches, T4 files, saved results or wisdom files of one kernel, as `kernelseer train` does.

        Args:
            files: Plain or gzipped.
            objective: The metric to optimise. By default it is the files' own, or time.
            maximize: Its direction, where its name does not tell.
            devices: The GPU of files that name none: one for all, or one for each. By default it is a file's name.
            sizes: Likewise their problem sizes.
            assume: The value that each of these parameters had in the files that lack it.
            kernel: The kernel's name, in place of what the files call it.
            seed: Fixes every random choice.
        """
        additions = _additions(objective, maximize) | {
            "devices": [devices] if isinstance(devices, str) else list(devices),
            "sizes": [size_text(size) for size in ([sizes] if isinstance(sizes, str) else sizes)],
            "assumed": [f"{name}={_setting(value)}" for name, value in (assume or {}).items()],
            "kernel": kernel,
        }
        return cls(_native.Model.train(paths(files), additions, checked_seed(seed)))._ready()

    @classmethod
    def load(cls, file: File) -> "Model":
        """Reads what `save` or `kernelseer train` wrote."""
        return cls(_native.Model.read(os.fspath(file)))._ready()

    def save(self, file: File) -> None:
        """Writes it for `load`, and for the command's `--model`."""
        self._model.write(os.fspath(file))

    def best(self, device: str, size: Size | None = None) -> Choice:
        """The best configuration for a GPU and problem size, in under a millisecond.

        It is one that was seen to run. If this very GPU and size were tuned, it is the measured winner.

        Args:
            device: The GPU's name, as its driver gives it.
            size: One to three extents, such as `(4096, 4096)`.
        """
        return self.top(device, size, 1)[0]

    def top(self, device: str, size: Size | None = None, count: int = 10) -> list[Choice]:
        """As `best`, but up to `count` configurations, the best first."""
        found = json.loads(self._chooser.choose(device, size_text(size), within("count", count, 1, MAX_TOP)))
        outside = tuple(found["outside"])
        return [
            Choice(each["configuration"], each["value"], each["predicted"], each["failure_risk"], outside)
            for each in found["top"]
        ]

    @cached_property
    def _chooser(self) -> _native.Chooser:
        return _native.Chooser(self._model)

    @cached_property
    def _about(self) -> dict[str, Any]:
        return dict(json.loads(self._model.about()))

    def _ready(self) -> "Model":
        """With the slow work done, so that the first choice is as quick as any."""
        _ = self._chooser
        return self

    def __repr__(self) -> str:
        about = self._about
        return f"<kernelseer.Model of {about['kernel']!r} for {about['objective']['name']}, {len(about['runs'])} runs>"

    def __reduce__(self) -> tuple[Callable[[bytes], "Model"], tuple[bytes]]:
        """Kernel Tuner's parallel runner pickles its strategy."""
        with TemporaryDirectory() as folder:
            file = Path(folder, "model")
            self.save(file)
            return _unpickle, (file.read_bytes(),)


def _unpickle(contents: bytes) -> Model:
    with TemporaryDirectory() as folder:
        file = Path(folder, "model")
        file.write_bytes(contents)
        return Model.load(file)


def _setting(value: object) -> str:
    """As `--assume` takes it. Quotes keep a text such as "8" from becoming a number."""
    return json.dumps(value) if isinstance(value, str | list) else str(value)


def _additions(objective: str | None, maximize: bool | None) -> dict[str, Any]:
    return {"devices": [], "sizes": [], "assumed": [], "kernel": None, "objective": objective, "maximize": maximize}


def as_model(
    earlier: Model | Files | None, seed: int, objective: str | None = None, maximize: bool | None = None
) -> Model | None:
    """What a search starts from: a model, the file of one, files to train one on, or nothing."""
    if earlier is None or isinstance(earlier, Model):
        return earlier
    files = paths(earlier)
    if not files:
        return None
    if len(files) == 1 and _native.Model.is_in(files[0]):
        return Model(_native.Model.read(files[0]))
    return Model(_native.Model.train(files, _additions(objective, maximize), seed))
