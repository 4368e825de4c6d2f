"""Paths and skip marks that tests share."""

import os
import shutil
from pathlib import Path

import pytest

from hcc.costs.functions import SHARED_COSTS
from hcc.targets import TARGETS

ROOT = Path(__file__).resolve().parents[1]
LETTER = ROOT / "examples" / "letter"
SHARED = ROOT.parent / "shared"

needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the data sets in ../shared are absent")


def needs(*tools):
    """Skip where a program is missing, except in CI, which must run everything."""
    missing = [tool for tool in tools if shutil.which(tool) is None]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {', '.join(missing)}")


def _emulated(target):
    compilers = {"arm": "arm-none-eabi-gcc", "riscv": "riscv64-unknown-elf-gcc", "avr": "avr-gcc"}
    emulators = {"avr": ["simavr"], "cortex-m55": ["qemu-system-arm"]}
    return pytest.param(
        target, id=target.name, marks=needs(compilers[target.architecture], *emulators.get(target.name, []))
    )


EMULATED_TARGETS = [_emulated(target) for target in TARGETS.values() if target.architecture != "host"]
UNLIKE_TARGETS = [each for each in EMULATED_TARGETS if each.id not in SHARED_COSTS]  # the others get the same code
