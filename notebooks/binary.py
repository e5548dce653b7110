"""How the notebooks reach the kernelseer command and the repository's measurements."""

import os
import subprocess
from pathlib import Path

DATA = Path(__file__).resolve().parent.parent / "training_data"


def kernelseer(*arguments: str | Path) -> str:
    """What the command prints. It is the one on the PATH, unless the variable KERNELSEER names another."""
    command = [os.environ.get("KERNELSEER", "kernelseer"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(done.stderr or done.stdout)
    return done.stdout
