"""Decide whether a check passed. No verdict depends on the order of the rows."""

import math

from hcc.errors import InputError, ParityError
from hcc.ir.compiled import Parity
from hcc.saved.record import Record

_LEAST_DROP = 0.03  # in agreement, from the validation rows to the checked ones
_DEVIATIONS = 4  # of sampling noise, for that drop to be clear


def parity_failure(
    parity: Parity, record: Record, min_agreement: float | None, min_accuracy: float | None = None
) -> ParityError | None:
    rows = len(parity.truth)
    if parity.mismatches:
        return ParityError(
            f"The C differs from its integer reference on {parity.mismatches:,} of {rows:,} rows "
            f"({', '.join(parity.checked_on)}). Do not ship it. If {record.name}.c was edited, compile it again; "
            "if not, this is a fault in hcc or in the C compiler."
        )
    if min_accuracy is not None and (shortfall := _shortfall(parity, min_accuracy)):
        return ParityError(
            f"{shortfall}, under --min-accuracy {min_accuracy:g}. "
            "Train on data like that, or compile with looser limits."
        )
    if min_agreement is not None:
        fails = parity.agreement < min_agreement
        promise = f"under --min-agreement {min_agreement:g}"
    else:
        fails = _is_clear_drop(record.validation_agreement, record.validation_rows, parity.agreement, rows)
        promise = f"well under the {record.validation_agreement:.1%} on validation rows"
    if not fails:
        return None
    return ParityError(
        f"The C agrees with the float model on {_rounded_down(parity.agreement, 4):.2%} of the {parity.origin} rows, "
        f"{promise}. These rows may lie outside the range of the training rows. Train on rows like them, "
        f"allow more --bits, or accept it with --min-agreement {_rounded_down(parity.agreement, 2):g}."
    )


def _shortfall(parity: Parity, least: float) -> str | None:
    """Words for the accuracy, if it is too low. That of a `listen` is its hit rate."""
    if parity.listening:
        score = parity.listening.score
        share = score.hit_rate
        text = f"The C's listen hits {{:.2%}} of the {score.n_events:,} {parity.origin} events"
    else:
        share = parity.accuracy if parity.is_labelled else None
        text = f"The C is right on {{:.2%}} of the {len(parity.truth):,} {parity.origin} rows"
    if share is None:
        raise InputError("--min-accuracy needs rows with the model's labels. Pass --test FILE with a label column.")
    return text.format(_rounded_down(share, 4)) if share < least else None


def _is_clear_drop(before: float, rows_before: int, after: float, rows_after: int) -> bool:
    """By a two-proportion z-test."""
    pooled = (before * rows_before + after * rows_after) / (rows_before + rows_after)
    noise = math.sqrt(pooled * (1 - pooled) * (1 / rows_before + 1 / rows_after))
    return before - after >= max(_LEAST_DROP, _DEVIATIONS * noise)


def _rounded_down(share: float, digits: int) -> float:
    return float(math.floor(share * 10**digits + 1e-9) / 10**digits)
