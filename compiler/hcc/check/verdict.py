"""Decide whether a check passed."""

import math

import numpy as np

from hcc.errors import ParityError
from hcc.ir.arrays import Bools
from hcc.ir.compiled import Parity
from hcc.options import GOOD_AGREEMENT
from hcc.record import Record

_DEVIATIONS = 4  # of sampling noise; at 3, one honest build in several hundred would fail
_RUN, _MOST_INFLATION = 25, 5.0


def parity_failure(parity: Parity, record: Record, min_agreement: float | None) -> ParityError | None:
    rows = len(parity.truth)
    if parity.mismatches:
        return ParityError(
            f"The C differs from its integer reference on {parity.mismatches:,} of {rows:,} rows "
            f"({', '.join(parity.checked_on)}). Do not ship it. If {record.name}.c was edited, compile it again; "
            "if not, this is a fault in hcc or in the C compiler."
        )
    if min_agreement is not None:
        expected, promise = min_agreement, f"--min-agreement {min_agreement:g}"
        variance = expected * (1 - expected) / rows
    else:
        expected, promise = record.validation_agreement, f"the {record.validation_agreement:.1%} on validation rows"
        pooled = (expected * record.validation_rows + parity.agreement * rows) / (record.validation_rows + rows)
        variance = pooled * (1 - pooled) * (1 / rows + 1 / record.validation_rows)
        variance *= _inflation(parity.c_classes == parity.float_classes)
        if parity.agreement >= GOOD_AGREEMENT:
            return None
    if parity.agreement >= expected - _DEVIATIONS * math.sqrt(variance):
        return None
    return ParityError(
        f"The C agrees with the float model on {parity.agreement:.1%} of the {parity.origin} rows, "
        f"well under {promise}. These rows may lie outside the range of the training rows. "
        "Train on rows like them, allow more --bits, "
        f"or accept it with --min-agreement {math.floor(parity.agreement * 100) / 100:g}."
    )


def _inflation(agrees: Bools) -> float:
    """Neighbouring rows often come from one recording and disagree together, so they count as fewer samples."""
    runs = agrees[: len(agrees) // _RUN * _RUN].reshape(-1, _RUN)
    if len(runs) < 2 or not runs.var():
        return 1.0
    return float(np.clip(_RUN * runs.mean(axis=1).var(ddof=1) / runs.var(), 1, _MOST_INFLATION))
