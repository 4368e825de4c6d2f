"""What an extra declares. It is a frozen dataclass, whose fields are what fitting gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hcc.errors import InputError
from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.code import Code
from hcc.ir.compiled import ExtraFindings, Parity
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.recordings import Samples
from hcc.ir.rows import Rows
from hcc.reference.integer import run_integer


class OwnStream(NamedTuple):
    """A state type and two public functions, without the model's prefix, and samples that make them work hardest."""

    state: str
    reset: str
    push: str
    samples: Samples


class OwnCalls(NamedTuple):
    """Calls for an emulator. The harness follows NAME.c, and defines `hcc_own_state_t` and two functions of that state:
    `hcc_own_reset`, and `hcc_own_call`, which also takes one of the rows."""

    harness: str
    rows: Samples
    expected: dict[int, tuple[int, int]]  # by row, for those that count: the answer and the digest


@dataclass(frozen=True)
class ExtraInputs:
    """What an extra is fitted to. The rows are validation rows, and never test rows."""

    candidates: Candidates
    candidate: Candidate
    quantized: QuantizedModel
    rows: Rows
    truth: Ints | None
    sure: float
    known: float = 0.95
    codes: tuple[Code, ...] = ()  # of the extras, as the search sized them
    on_host: Any = None  # the loaded build, which only `findings` is given

    @cached_property
    def outcome(self) -> Outcome:
        return run_integer(self.quantized, self.rows)


class Extra(ABC):
    name: ClassVar[str]  # after `--with`
    functions: ClassVar[tuple[str, ...]]
    needs_margins: ClassVar[bool] = False  # and labelled rows, to calibrate them
    serves: ClassVar[tuple[str, ...]] = ("tables",)  # the names of input formats
    is_optional: ClassVar[bool] = True  # or else every model that it serves has it, and `--with` does not name it
    reads_vector: ClassVar[bool] = False  # so the front end must compute all of it, for every prediction

    @classmethod
    def require_suitable(cls, candidates: Candidates) -> None:
        kind = candidates.input_format.name
        if kind not in cls.serves:
            raise InputError(
                f"--with {cls.name} is for models of {cls.serves[0]}, and this one is of {kind}. Leave it out."
            )

    @classmethod
    def eligible(cls, candidates: Candidates, members: list[Candidate]) -> tuple[list[Candidate], str]:
        """The members that it suits, and words for that which can follow "candidates". It may raise InputError."""
        return members, ""

    @classmethod
    def functions_for(cls, model: Model) -> tuple[str, ...]:
        return cls.functions

    @classmethod
    def names(cls, candidates: Candidates) -> tuple[str, ...]:
        """Strings to store after the labels."""
        return ()

    @classmethod
    @abstractmethod
    def code(cls, model: Model, candidates: Candidates) -> Code: ...

    @classmethod
    def larger_codes(cls, model: Model, candidates: Candidates) -> Iterator[Code]:
        """Forms that work better than `code`, for where the limits leave room. The best comes first.

        They must have its `state`.
        """
        yield from ()

    @classmethod
    @abstractmethod
    def fit(cls, inputs: ExtraInputs) -> Self: ...

    @classmethod
    def own_stream(cls, clips: Sequence[Samples]) -> OwnStream | None:
        """If it takes samples by functions of its own, whose stack and time the limits cover too."""
        return None

    def mismatches(self, c: Any, model: QuantizedModel, rows: Rows, expected: Outcome) -> Bools:
        """The rows on which its own functions in `c`, the loaded build, differ from their reference.

        It raises ParityError for a fault that has no row.
        """
        return np.zeros(len(rows.features), dtype=bool)

    def own_calls(self, model: QuantizedModel, model_hash: int, rows: Rows, expected: Outcome) -> OwnCalls | None:
        """If its own functions are to be checked on the target too."""
        return None

    def warnings(self, inputs: ExtraInputs) -> Iterator[str]:
        yield from ()

    def findings(self, inputs: ExtraInputs, parity: Parity) -> ExtraFindings | None:
        """Its figures on the checked rows, once it is fitted and the C is written."""
        return None
