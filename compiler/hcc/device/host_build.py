"""Build the emulators' small helpers for this computer, once a process."""

import os
import tempfile
from functools import cache
from pathlib import Path

from hcc.device.programs import run_program
from hcc.errors import ToolError
from hcc_bindings.compiler import BuildError, host_compiler


@cache
def build_library(source: Path) -> Path:
    return _build(source, ".dll" if os.name == "nt" else ".so", "-shared", "-fPIC", "-nostdlib")


@cache
def build_program(source: Path, *libraries: str) -> Path:
    return _build(source, ".exe" if os.name == "nt" else "", *libraries)


def _build(source: Path, suffix: str, *flags: str) -> Path:
    output = Path(_folder().name, source.stem + suffix)
    try:
        compiler = host_compiler()
    except BuildError as error:
        raise ToolError(str(error)) from None
    run_program([*compiler, "-O2", source, *flags, "-o", output], f"build {source.name}")
    return output


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="hcc-", ignore_cleanup_errors=True)
