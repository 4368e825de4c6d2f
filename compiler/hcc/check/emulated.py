"""What running a build's cross-compiled code in an emulator found."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints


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
    mean_instructions: float  # for each row, or each answer of a stream
    worst_instructions: int
    mean_instructions_q: float | None
    state_bytes: int = 0  # of a stream
    instructions_per_sample: float | None = None
    resting_instructions_per_sample: float | None = None  # of a detector, while the signal is quiet

    @property
    def ram_bytes(self) -> int:
        return self.stack_bytes + self.state_bytes

    @property
    def facts(self) -> dict[str, object]:
        facts = {name: value for name, value in vars(self).items() if name not in ("rows", "wrong_rows")}
        if self.instructions_per_sample is None:
            del facts["state_bytes"], facts["instructions_per_sample"]
        if self.resting_instructions_per_sample is None:
            del facts["resting_instructions_per_sample"]
        return facts


def spread(count: int, most: int | None) -> Ints:
    """Up to `most` row numbers, evenly apart."""
    return np.unique(np.linspace(0, count - 1, count if most is None else min(count, most)).astype(np.int64))
