"""Confidence, as a function of the narrowest margin on the way to a class."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats

CONFIDENCE_STEPS = 16


@dataclass(frozen=True, eq=False)
class ConfidenceCurve:
    """A rising staircase: a margin that reaches k of the `thresholds` has the confidence `levels[k]`."""

    thresholds: Floats
    levels: Floats

    def at(self, margins: Floats) -> Floats:
        return self.levels[np.searchsorted(self.thresholds, margins, side="right")]
