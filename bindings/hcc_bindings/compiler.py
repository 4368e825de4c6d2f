"""Find the host's C compiler, and build a shared library with it."""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

_MESSAGE_LINES = 8


class BuildError(Exception):
    """There is no C compiler, or it failed."""


def host_compiler() -> list[str]:
    if chosen := os.environ.get("CC"):
        return shlex.split(chosen, posix=os.name != "nt")
    for name in ("cc", "gcc", "clang"):
        if shutil.which(name):
            return [name]
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-m", "ziglang", "cc", *([] if os.name == "nt" else ["-nostdlib", "-ffreestanding"])]
    raise BuildError(
        "Checking the C needs a C compiler, and none was found. "
        "Install gcc or clang, or run `pip install ziglang`, or name one in the CC variable."
    )


def build_library(source: Path, library: Path) -> None:
    compiler = host_compiler()
    command = [*compiler, "-std=c99", "-O2", "-shared", "-fPIC", source.name, "-o", library.name]
    try:
        done = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise BuildError(f"Cannot run the C compiler {compiler[0]}: {error.strerror}. Check the CC variable.") from None
    if done.returncode != 0 or not library.exists():
        messages = "\n".join(done.stderr.splitlines()[:_MESSAGE_LINES])
        raise BuildError(f"The C compiler {compiler[0]} failed. Mend it, or name another in CC.\n{messages}".strip())
