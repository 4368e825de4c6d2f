"""What a compile measured, as the summary, the JSON and the report show it."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hcc.errors import counted
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import NO_SUCH_CLASS, Candidates, Sample
from hcc.ir.listening import Listening
from hcc.ir.model import Model
from hcc.ir.outcome import UNKNOWN
from hcc_bindings.library import LoadedLibrary

_UNWRITTEN_STACK = 8  # bytes of a frame's padding, which an emulator that looks for changed bytes cannot see


@dataclass(frozen=True)
class FrontierPoint:
    """A model that no smaller one matches on validation rows."""

    family: str
    flash_bytes: int
    ram_bytes: int
    worst_instructions: int
    classifiers: int
    mean_evaluations: float
    lam: float | None
    lam_range: tuple[float, float] | None
    widths: tuple[int, ...]  # the bits of a weight, for each stage that has weights
    rank: int | None  # of the projection
    validation_accuracy: float
    validation_estimated: bool

    @property
    def family_name(self) -> str:
        return {"bhcd": "BHCD", "erhc": "ER-HC"}.get(self.family, self.family)

    @property
    def bits(self) -> int | None:
        return max(self.widths, default=None)

    @property
    def bits_text(self) -> str:
        """Such as "8", or "8+4" where stages differ."""
        return "+".join(map(str, self.widths if len(set(self.widths)) > 1 else self.widths[:1]))


@dataclass(frozen=True)
class Peak:
    """The most stack and time that one target's emulator showed on validation rows."""

    target: str
    compiler: str
    stack_bytes: int
    worst_instructions: int
    worst_cycles: int | None = None  # by the core's timings; only with --clock
    state_bytes: int = 0  # of a stream

    @property
    def ram_bytes(self) -> int:
        return self.stack_bytes + _UNWRITTEN_STACK + self.state_bytes


@dataclass(frozen=True)
class TimeEstimate:
    """Of the worst case, with no flash wait states."""

    clock: float  # Hz
    instructions: int
    cycles_per_instruction: float
    basis: str  # of that ratio; it completes "by ..."

    @property
    def cycles(self) -> int:
        return math.ceil(round(self.instructions * self.cycles_per_instruction, 6))

    @property
    def microseconds(self) -> float:
        return self.cycles * 1e6 / self.clock


@dataclass(frozen=True)
class Parity:
    """The answers on the checked rows, as class indices."""

    sample: Sample
    origin: str  # "test", "validation", "data" or "training"
    labels: tuple[str, ...]  # the model's
    truth: Ints
    c_classes: Ints
    float_classes: Ints
    float_margins: Floats
    evaluations: Ints
    mismatches: int  # rows on which the C differs from the integer reference, in a class or a score, anywhere it ran
    checked_on: tuple[str, ...]
    may_be_unknown: bool = False
    input_warnings: tuple[str, ...] = ()
    source_classes: Ints | None = None  # by the user's own model, which was imported or distilled
    source_decided: Ints | None = None  # the same after the decisions, to compare with the C
    listening: Listening | None = None  # of a build with a `listen`, on labelled streams

    @property
    def rows_name(self) -> str:
        if self.sample.streams:
            return f"hops of the {self.origin} streams"
        if self.sample.recordings is not None:
            return f"answers on {counted(len(self.sample.recordings), f'{self.origin} recording')}"
        if self.sample.synthetic:
            return "training rows, with noise added where needed"
        return "--data rows" if self.origin == "data" else f"{self.origin} rows"

    @property
    def is_labelled(self) -> bool:
        return bool((self.truth != NO_SUCH_CLASS).any())

    @property
    def accuracy(self) -> float:
        return float((self.c_classes == self.truth).mean())

    @property
    def float_accuracy(self) -> float:
        return float((self.float_classes == self.truth).mean())

    @property
    def unknown_rate(self) -> float:
        return float((self.c_classes == UNKNOWN).mean())

    @property
    def agreement(self) -> float:
        return float((self.c_classes == self.float_classes).mean())

    @property
    def source_accuracy(self) -> float | None:
        known = self.source_classes is not None and self.is_labelled
        return float(np.mean(self.source_classes == self.truth)) if known else None

    @property
    def source_agreement(self) -> float | None:
        return None if self.source_decided is None else float(np.mean(self.c_classes == self.source_decided))


@dataclass(frozen=True)
class ExtraFindings:
    """How well an extra works."""

    title: str
    text: str
    facts: dict[str, float | None]  # for the JSON
    warnings: tuple[str, ...] = ()


class Compiled(Protocol):
    """What the report's Python reads of a `Build`, which it cannot import. Its template reads more."""

    target: str | None
    candidates: Candidates
    model: Model
    chosen: FrontierPoint
    budget: int | None
    flash_parts: dict[str, int]
    parity: Parity
    on_host: LoadedLibrary
