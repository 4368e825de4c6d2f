"""What confidence rests on: how often a model is right on held-out rows, by the smallest margin on its way."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints

CONFIDENCE_STEPS = 16


@dataclass(frozen=True, eq=False)
class HeldOutAnswers:
    """A summary of a model's answers on rows that it was not fitted on. It holds no features.

    A trainer takes it from the cross-validation models, before the final fit has seen those rows.
    """

    margins: Floats  # the lower edge of each bin, ascending
    rows: Ints  # in each bin
    correct: Ints
    # With a taxonomy: a threshold just above `stop_margins[i]` leaves `predict_sure` at most `errors_left[i]` errors.
    stop_margins: Floats | None = None  # descending
    errors_left: Ints | None = None
    right_bits: Ints | None = None  # `np.packbits` of whether each answer was right, in the order of the rows

    @property
    def right(self) -> Bools | None:
        if self.right_bits is None:
            return None
        return np.unpackbits(self.right_bits.astype(np.uint8), count=int(self.rows.sum())).astype(bool)

    @cached_property
    def brier_score(self) -> float:
        """The mean squared error of confidence. It is lower where margins tell right answers from wrong."""
        chances = self.correct / np.maximum(self.rows, 1)
        return float(np.average(chances * (1 - chances), weights=self.rows))


@dataclass(frozen=True, eq=False)
class ConfidenceCurve:
    """A rising step function: a margin that reaches k of the `thresholds` has the confidence `levels[k]`."""

    thresholds: Floats
    levels: Floats

    def at(self, margins: Floats) -> Floats:
        return self.levels[np.searchsorted(self.thresholds, margins, side="right")]


def standard_error(accuracy: float, rows: int) -> float:
    """Agresti and Coull's, which is not zero when every row is right."""
    share = (min(max(accuracy, 0), 1) * rows + 2) / (rows + 4)
    return math.sqrt(share * (1 - share) / (rows + 4))


def paired_error(one: Bools, other: Bools, rows: int, weights: Floats | None = None) -> float:
    """The standard error of a difference in accuracy over `rows`, from which answers each got right on the same rows.

    One more row counts as differing (Agresti and Min, 2005), so it is not zero where the two agree on all.
    """
    differences = one.astype(np.float64) - other
    if weights is not None:
        differences *= weights
    return math.sqrt(float(differences.var()) * rows + 1) / rows
