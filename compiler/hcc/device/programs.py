"""Run another program to its end, and explain its failure."""

import subprocess
from collections.abc import Sequence
from pathlib import Path

from hcc.errors import ToolError

Command = Sequence[str | Path]
Finished = subprocess.CompletedProcess[str]

_SHOWN_LINES = 12
_SECONDS = 600


def run_program(
    command: Command, task: str, *, folder: Path | None = None, seconds: float | None = _SECONDS
) -> Finished:
    """`task` completes the words "... could not", as in "build letter.c"."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise ToolError(f"{_name(command)} could not {task} within {seconds:g} seconds.") from None
    except OSError as error:
        raise ToolError(f"{_name(command)} is needed to {task}, but cannot start: {error.strerror}.") from None
    if done.returncode:
        raise failure_of(done, task)
    return done


def failure_of(done: Finished, task: str) -> ToolError:
    messages = [line for line in (done.stderr + done.stdout).splitlines() if line.strip()]
    return ToolError("\n".join([f"{_name(done.args)} could not {task}:", *messages[:_SHOWN_LINES]]))


def _name(command: Command) -> str:
    return "zig" if "ziglang" in command else Path(command[0]).name
