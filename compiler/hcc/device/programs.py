"""Run another program to its end, and explain its failure."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from hcc.errors import ToolError

Command = Sequence[str | Path]

_SHOWN_LINES = 12
_SECONDS = 600


def run_program(command: Command, task: str, *, folder: Path | None = None, seconds: float | None = _SECONDS) -> str:
    """Return what the program printed. `task` completes the words "... could not", as in "build letter.c"."""
    program = Path(command[0]).name
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{program} could not {task} within {seconds:g} seconds.") from None
    except OSError as error:
        raise ToolError(f"{program} is needed to {task}, but cannot start: {error.strerror}.") from None
    if done.returncode:
        messages = "\n".join(done.stdout.strip().splitlines()[:_SHOWN_LINES])
        raise ToolError(f"{program} could not {task}:\n{messages}")
    return done.stdout
