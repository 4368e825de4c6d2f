"""`--with selftest`: a check at boot of the tables' CRC-32, and of a few known answers."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hcc.errors import ParityError
from hcc.extras.extra import Extra, ExtraInputs
from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidates
from hcc.ir.code import Call, Checksum, Code, Constant, CTable, RuntimeFile, index_type
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.rows import Rows
from hcc.ir.signal_format import SignalFormat
from hcc.quantization.rounding import group_means
from hcc.reference.integer import run_quantized
from hcc_bindings.library import LoadedLibrary

_N_SELFTESTS = 3
_PROTOTYPES = """\
/* 0 if the tables are intact and a few stored inputs get their classes. */
int hcc_selftest(void);"""


@dataclass(frozen=True, eq=False)
class SelftestExtra(Extra):
    inputs: Ints
    classes: Ints

    name = "selftest"
    functions = ("selftest",)
    serves = ("tables", "recordings")

    @classmethod
    def code(cls, model: Model, candidates: Candidates) -> Code:
        count = _N_SELFTESTS * model.input.n_outputs
        class_type = index_type(model.n_classes - 1)
        code = Code(
            "extras",
            tables=(
                CTable("selftest_inputs", "int16_t", count, "Means of a few classes", lambda extra: extra.inputs),
                CTable(
                    "selftest_classes", class_type, _N_SELFTESTS, "What they must give", lambda extra: extra.classes
                ),
            ),
            constants=(
                Constant("N_SELFTESTS", "{}u", "stored inputs", _N_SELFTESTS),
                Constant("SELFTEST_WIDTH", "{}u", "values in each", model.input.n_outputs),
                Checksum("TABLES_CRC", "CRC-32 of all the tables, little-endian", _crc32, Call("selftest +table", 0)),
            ),
            entry_points=(RuntimeFile("extras/selftest.c"),),
            functions=cls.functions,
            prototypes=_PROTOTYPES,
            work=(Call("selftest", 0), Call("crc32", 0)),
        )
        if not isinstance(model.input.format, SignalFormat):
            return code
        return replace(code, options=frozenset({"SELFTEST_OF_STREAM"}), work=(*code.work, Call("selftest +stream", 0)))

    @classmethod
    def fit(cls, inputs: ExtraInputs) -> Self:
        """Its inputs are means, so that no row of the user's ends up in the firmware."""
        count = inputs.candidate.model.n_classes
        quantized = inputs.quantized
        means = group_means(np.nan_to_num(quantized.input.vectors(inputs.rows)), inputs.outcome.classes, count)
        stored = np.round(means[np.linspace(0, count - 1, _N_SELFTESTS).astype(int)])
        return cls(stored.astype(np.int64), run_quantized(quantized, stored).classes)

    def mismatches(self, c: LoadedLibrary, model: QuantizedModel, rows: Rows, expected: Outcome) -> Bools:
        if c.selftest() != 0:
            raise ParityError("The self-test fails: a table in the C has changed. Run hcc compile again.")
        return np.zeros(len(rows.features), dtype=bool)


def _crc32(tables: Sequence[tuple[CTable, Ints]]) -> int:
    return zlib.crc32(b"".join(values.astype(table.dtype.newbyteorder("<")).tobytes() for table, values in tables))
