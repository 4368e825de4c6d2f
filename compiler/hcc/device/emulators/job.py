"""What every emulator is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hcc.device.image import Image
from hcc.device.observer import DIGEST
from hcc.errors import ParityError
from hcc.targets import Target

MAX_COST = 200_000_000  # of one call; past it the code is taken to be in an endless loop

# `struct answer` in job.h
ANSWER = np.dtype([("index", "<i4"), ("cost", "<u4"), ("digest", "<u4"), ("index_q", "<i4"), ("cost_q", "<u4")])
Answers = NDArray[np.void]


@dataclass(frozen=True)
class Job:
    target: Target
    image: Image
    name: str
    rows: NDArray[np.float32]
    in_stages: NDArray[np.bool_]  # the rows that also go through NAME_quantize and NAME_predict_q
    first_row: int

    @property
    def row_bytes(self) -> int:
        return int(self.rows[0].nbytes)

    @property
    def addresses(self) -> list[int]:
        """Of the three functions and the digest; 0 for those that the image leaves out."""
        functions = [f"{self.name}_{function}" for function in ("predict", "quantize", "predict_q")]
        return [self.image.symbols.get(symbol, 0) for symbol in (*functions, DIGEST)]

    def failure(self, row: int | None, cause: str) -> ParityError:
        where = "" if row is None else f" on row {self.first_row + row + 1:,}"
        return ParityError(
            f"On an emulated {self.target.name}, {self.name}.c {cause}{where}. "
            "If the file was edited, run hcc compile again; if not, this is a fault in hcc."
        )

    def endless(self, row: int) -> ParityError:
        return self.failure(row, f"did not return within {MAX_COST:,} {self.target.time_unit}")


@dataclass(frozen=True)
class Outcome:
    answers: Answers
    stack_bytes: int


@dataclass(frozen=True)
class Emulator:
    name: str
    advice: str  # what to install
    is_installed: Callable[[], bool]
    run: Callable[[Job], Outcome]
