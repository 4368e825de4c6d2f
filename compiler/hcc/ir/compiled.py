"""What a compile measured, as the summary, the JSON and the report show it."""

from dataclasses import dataclass

from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidates, Sample
from hcc.ir.model import Model


@dataclass(frozen=True)
class FrontierPoint:
    """A model that no smaller one matches on validation rows."""

    family: str
    flash_bytes: int
    classifiers: int
    mean_evaluations: float
    lam: float | None
    bits: int
    rank: int | None  # of the projection
    validation_accuracy: float


@dataclass(frozen=True)
class Parity:
    """The answers on the checked rows, as class indices."""

    sample: Sample
    origin: str  # "test", "validation" or "data"
    truth: Ints
    c_classes: Ints
    float_classes: Ints
    float_margins: Floats
    evaluations: Ints
    mismatches: int  # rows on which the C differs from the integer reference, in a class or a score, anywhere it ran
    checked_on: tuple[str, ...]

    @property
    def accuracy(self) -> float:
        return float((self.c_classes == self.truth).mean())

    @property
    def float_accuracy(self) -> float:
        return float((self.float_classes == self.truth).mean())

    @property
    def agreement(self) -> float:
        return float((self.c_classes == self.float_classes).mean())


@dataclass(frozen=True)
class Compiled:
    name: str
    target: str | None
    extras: frozenset[str]
    candidates: Candidates
    model: Model  # the float reference, holding only the rows that it uses
    chosen: FrontierPoint  # its flash_bytes is the reported figure
    reason: str  # why this model, as a sentence
    budget: int | None
    flash_parts: dict[str, int]  # where the bytes go; they add up to chosen.flash_bytes
    measured_by: str  # the compiler behind the flash figure, or the cost model
    ram_bytes: int
    worst_instructions: int
    parity: Parity
    warnings: tuple[str, ...]
    next_step: tuple[int, float] | None = None  # a larger budget, and the validation accuracy that it would buy
    faster: tuple[int, float] | None = None  # the instructions and validation accuracy that 8 bits would give
