"""Run a build's cross-compiled code in an emulator, and compare it with the integer reference."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hcc.device.emulate import run_on_target
from hcc.device.image import Image
from hcc.ir.arrays import Floats, Ints
from hcc.record import Expected, Record
from hcc.targets import Target

_INSTRUCTIONS_TO_COUNT = 3_000_000
_COUNTED_ROWS = 5, 200


@dataclass(frozen=True)
class Emulation:
    """Instructions are cycles on AVR."""

    target: str
    emulator: str
    compiler: str
    rows: int
    wrong_rows: Ints
    flash_bytes: int
    stack_bytes: int
    mean_instructions: float
    worst_instructions: int
    mean_instructions_q: float

    @property
    def facts(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name not in ("rows", "wrong_rows")}


def spread(count: int, most: int | None) -> Ints:
    """Up to `most` row numbers, evenly apart."""
    return np.unique(np.linspace(0, count - 1, count if most is None else min(count, most)).astype(np.int64))


def check_in_emulator(
    source: Path, record: Record, target: Target, features: Floats, expected: Expected, rows: Ints, image: Image | None
) -> Emulation:
    counted_rows = int(np.clip(_INSTRUCTIONS_TO_COUNT // record.worst_instructions, *_COUNTED_ROWS))
    run = run_on_target(
        source, record.name, target, features[rows].astype(np.float32), counted_rows=counted_rows, image=image
    )
    wrong = (run.classes != expected.classes[rows]) | (run.digests != expected.digests[rows])
    wrong[run.counted] |= (run.classes_q != run.classes[run.counted]) & (run.classes[run.counted] >= 0)
    return Emulation(
        target=target.name,
        emulator=run.emulator,
        compiler=run.compiler,
        rows=len(rows),
        wrong_rows=rows[wrong],
        flash_bytes=run.flash_bytes,
        stack_bytes=run.stack_bytes,
        mean_instructions=float(run.instructions.mean()),
        worst_instructions=int(run.instructions.max()),
        mean_instructions_q=float(run.instructions_q.mean()),
    )
