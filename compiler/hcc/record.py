"""NAME.hcc: what `verify`, `predict` and `flash` need to know about the NAME.c beside it."""

import io
import pickle
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hcc.errors import InputError
from hcc.ir import nodes, quantized
from hcc.ir.arrays import Ints
from hcc.ir.candidates import Sample
from hcc.ir.confidence import ConfidenceCurve
from hcc.ir.model import Grid, Model
from hcc.ir.plain import from_plain, to_plain
from hcc.reference.integer import run_integer
from hcc.reference.walk import Outcome

SUFFIX = ".hcc"
_MAGIC, _VERSION = b"hcc record\n", 1
_EXTRA_FUNCTIONS = {
    "confidence": ("predict_confidence",),
    "hierarchy": ("predict_sure", "parent", "concept_name"),
    "int-input": ("predict_int",),
    "selftest": ("selftest",),
}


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
    extras: tuple[str, ...]
    extra_tables: quantized.Extras
    ram_bytes: int
    worst_instructions: int
    model: Model
    quantized: quantized.QuantizedModel
    sample: Sample  # the rows that the compile checked
    origin: str  # of the sample
    float_classes: Ints  # on the sample; an imported model's own answers
    validation_agreement: float
    validation_rows: int
    min_agreement: float | None

    @property
    def n_features(self) -> int:
        return self.model.n_features

    @property
    def public_symbols(self) -> list[str]:
        return public_symbols(self.name, self.extras)

    def expect(self, features: ArrayLike) -> Expected:
        outcome = run_integer(self.quantized, features)
        return Expected(outcome.classes, outcome.score_sums.astype(np.int64).astype(np.uint32), outcome)

    def to_bytes(self) -> bytes:
        stream = io.BytesIO()
        pickler = pickle.Pickler(stream, protocol=4)
        pickler.fast = True  # no memo, so that the bytes do not depend on which strings happen to be one object
        pickler.dump(to_plain(self))
        return _MAGIC + bytes([_VERSION]) + zlib.compress(stream.getvalue(), 1)


def public_symbols(name: str, extras: Iterable[str]) -> list[str]:
    """The functions that the budget counts."""
    added = (function for extra in sorted(extras) for function in _EXTRA_FUNCTIONS[extra])
    return [f"{name}_{function}" for function in ("predict", "quantize", "predict_q", "label", *added)]


_TYPES = (
    *(Record, Sample, Model, Grid, ConfidenceCurve),
    *(nodes.Split, nodes.Ddag, nodes.Vote, nodes.Argmax, nodes.Committee, nodes.Network),
    *(quantized.QuantizedModel, quantized.InputStage, quantized.Layer, quantized.Projection, quantized.Gains),
    *(quantized.Mix, quantized.IntegerCommittee, quantized.Extras, quantized.Hierarchy),
)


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
    magic, content = (stored := path.read_bytes())[: len(_MAGIC)], stored[len(_MAGIC) :]
    if magic == _MAGIC and content and content[0] > _VERSION:
        raise InputError(f"{path} is from a newer hcc. Upgrade hcc, or compile again.")
    try:
        record = from_plain(_BuiltinsOnly(io.BytesIO(zlib.decompress(content[1:]))).load(), _TYPES)
    except (zlib.error, pickle.UnpicklingError, EOFError, LookupError, TypeError, ValueError):
        record = None
    if magic != _MAGIC or not isinstance(record, Record):
        raise InputError(f"{path} is damaged, or was not written by hcc. Run hcc compile again.")
    return record
