"""Builds the wheel: maturin's, with the `kernelseer` command added.

maturin puts either a module or an executable into a wheel. The command has to be a real executable, since it starts
itself again as its workers and as the helper of each rank under `run`. `CARGO_BUILD_TARGET` cross-compiles both.
"""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import maturin  # type: ignore[import-untyped]
from maturin import build_sdist

__all__ = ["build_editable", "build_sdist", "build_wheel"]

Settings = Mapping[str, Any] | None


def build_command() -> Path:
    if shutil.which("cargo") is None:
        sys.exit("Building kernelseer from its sources needs Rust. Install that, or install a wheel, which needs none.")
    # With both packages named, their dependencies get the same features as in maturin's build, and are built once.
    packages = ["--package", "kernelseer", "--package", "kernelseer-python", "--bin", "kernelseer"]
    command = ["cargo", "build", "--release", *packages, "--message-format", "json-render-diagnostics"]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    (executable,) = filter(None, (json.loads(message).get("executable") for message in messages))
    return Path(executable)


def with_command(build: Callable[[str, Settings], str], wheel_directory: str, settings: Settings) -> str:
    executable = build_command()
    with TemporaryDirectory() as scratch:
        name = build(scratch, settings)
        subprocess.run([sys.executable, "-m", "wheel", "unpack", "--dest", scratch, Path(scratch, name)], check=True)
        (unpacked,) = (path for path in Path(scratch).iterdir() if path.is_dir())
        scripts = unpacked / f"{unpacked.name}.data" / "scripts"
        scripts.mkdir(parents=True)
        shutil.copy(executable, scripts)
        subprocess.run([sys.executable, "-m", "wheel", "pack", "--dest-dir", scratch, unpacked], check=True)
        shutil.move(Path(scratch, name), Path(wheel_directory, name))
    return name


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return with_command(maturin.build_wheel, wheel_directory, config_settings)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return with_command(maturin.build_editable, wheel_directory, config_settings)
