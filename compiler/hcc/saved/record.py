"""NAME.hcc: what `verify`, `predict` and `flash` need to know about the NAME.c beside it."""

import io
import pickle
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hcc.errors import InputError
from hcc.extras.extra import Extra
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Sample
from hcc.ir.code import Code
from hcc.ir.input_range import InputRange
from hcc.ir.kernels import KERNELS
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.rows import Rows
from hcc.ir.stage import StageOptions
from hcc.reference.floating import run_float
from hcc.reference.integer import after_decisions, run_integer
from hcc.saved.migrations import builders_for, record_fields
from hcc.saved.plain import FORMAT_VERSION, Builders, from_plain, to_plain

SUFFIX = ".hcc"
_MAGIC = b"hcc record\n"


@dataclass(frozen=True)
class Expected:
    """The integer reference's answers. A digest is the sum, modulo 2**32, of a prediction's scores."""

    classes: Ints
    digests: NDArray[np.uint32]
    outcome: Outcome


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    target: str | None
    model_hash: int
    labels: tuple[str, ...]
    has_labels: bool  # in the C
    feature_names: tuple[str, ...] | None
    label_column: str | None
    extras: tuple[Extra, ...]
    ram_bytes: int
    worst_instructions: int
    model: Model
    quantized: QuantizedModel
    sample: Sample  # the rows that the compile checked
    origin: str  # of the sample
    float_classes: Ints  # on the sample
    validation_agreement: float
    validation_rows: int
    min_agreement: float | None
    group_column: str | None = None
    ignored_columns: tuple[int, ...] = ()
    fill: Floats | None = None
    flash_bytes: int | None = None
    accuracy: float | None = None  # of the C, on the sample
    input_range: InputRange | None = None

    @property
    def n_features(self) -> int:
        return self.model.n_features

    @property
    def public_symbols(self) -> list[str]:
        """The functions that the budget counts."""
        added = (function for extra in self.extras for function in extra.functions_for(self.model))
        return [f"{self.name}_{function}" for function in (*self._input_code.functions, "label", *added)]

    @property
    def stack_bytes(self) -> int:
        """At most: `ram_bytes`, less a stream, which the caller places."""
        return self.ram_bytes - self._input_code.state_bytes

    @property
    def _input_code(self) -> Code:
        """With the C API. Neither that nor the state depends on the kernels."""
        options = StageOptions("", KERNELS["s8"], shares_kernel=False, with_margins=False)
        later = self.model.later[: len(self.model.input.stages) - 1]
        first = self.quantized.first
        return first.with_c_api(first.code(options), [(stage, stage.code(options)) for stage in later])

    def expect(self, rows: Rows | ArrayLike) -> Expected:
        outcome = run_integer(self.quantized, rows)
        return Expected(outcome.classes, outcome.score_sums.astype(np.int64).astype(np.uint32), outcome)

    def float_answers(self, rows: Rows | ArrayLike) -> Ints:
        return after_decisions(self.quantized, rows, run_float(self.model, rows).classes)

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        pickler = pickle.Pickler(stream, protocol=4)
        pickler.fast = True  # no memo, so that the bytes do not depend on which strings happen to be one object
        pickler.dump(to_plain(self))
        return _MAGIC + bytes([FORMAT_VERSION]) + zlib.compress(stream.getvalue(), 1)


class _BuiltinsOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it names {module}.{name}")


def load_record(source: Path) -> Record:
    path = source.with_suffix(SUFFIX)
    if source.suffix.lower() != ".c":
        raise InputError(f"{source} is not a C file. Give the NAME.c that hcc compile wrote.")
    if not source.is_file():
        raise InputError(f"There is no file {source}. Give the NAME.c that hcc compile wrote.")
    if not path.is_file():
        raise InputError(f"{path} is missing. It belongs beside {source.name}; hcc compile writes both.")
    stored = path.read_bytes()
    magic, content = stored[: len(_MAGIC)], stored[len(_MAGIC) :]
    if magic == _MAGIC and content and content[0] > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer hcc. Upgrade hcc, or compile again.")
    try:
        record = from_plain(_BuiltinsOnly(io.BytesIO(zlib.decompress(content[1:]))).load(), _builders(content[0]))
    except (zlib.error, pickle.UnpicklingError, EOFError, AttributeError, LookupError, TypeError, ValueError):
        record = None
    if magic != _MAGIC or not isinstance(record, Record):
        raise InputError(f"{path} is damaged, or was not written by hcc. Run hcc compile again.")
    return record


def _builders(version: int) -> Builders:
    return {**builders_for(version), "Record": lambda **fields: Record(**record_fields(version, fields))}
