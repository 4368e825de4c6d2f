"""Turn the narrowest margin on the way to a class into the chance that the class is right."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from hcc.errors import InputError
from hcc.ir.arrays import Bools, Floats
from hcc.ir.candidates import Candidates
from hcc.ir.confidence import CONFIDENCE_STEPS, ConfidenceCurve
from hcc.reference.floating import run_float

_FEWEST_ROWS_A_STEP = 25


def fit_confidence(margins: Floats, right: Bools) -> ConfidenceCurve:
    """Isotonic regression over bins that are narrow at small margins, where the mistakes are."""
    ordered = np.sort(np.minimum(margins, 2.0**31))
    edges = [0]
    for edge in (np.linspace(0, 1, CONFIDENCE_STEPS + 1)[1:-1] ** 2 * len(ordered)).astype(int):
        if min(edge - edges[-1], len(ordered) - edge) >= _FEWEST_ROWS_A_STEP and ordered[edge] > ordered[edges[-1]]:
            edges.append(edge)

    pools: list[tuple[float, float, float]] = []  # lowest margin, rows that are right, rows
    for low, high in pairwise([*ordered[edges], np.inf]):
        inside = (margins >= low) & ((margins < high) | (high == np.inf))
        pool = low, right[inside].sum() + 0.5, inside.sum() + 1.0  # the half row keeps a small bin from certainty
        while pools and pools[-1][1] / pools[-1][2] >= pool[1] / pool[2]:
            earlier = pools.pop()
            pool = earlier[0], earlier[1] + pool[1] - 0.5, earlier[2] + pool[2] - 1.0
        pools.append(pool)
    lows, hits, rows = np.array(pools + pools[-1:] * (CONFIDENCE_STEPS - len(pools))).T
    return ConfidenceCurve(lows[1:], hits / rows)


def float_confidence(candidates: Candidates, features: ArrayLike) -> Floats:
    """For each row, the chance that the best candidate's answer is right."""
    sample, model = candidates.validation, candidates.best.model
    if sample is None:
        raise InputError("Confidence is calibrated on validation rows, and this model was saved without its rows.")
    known = run_float(model, sample.features)
    curve = fit_confidence(known.margins, known.classes == sample.classes(candidates.labels))
    return curve.at(run_float(model, features).margins)
