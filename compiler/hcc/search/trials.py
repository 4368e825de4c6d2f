"""Quantize a plan, and see what that costs on validation rows."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.compiled import FrontierPoint
from hcc.ir.scoring import row_weights
from hcc.passes.quantize import Quantizer
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from hcc.search.plans import Plan

_MOST_CELLS = 3_000_000


@dataclass(frozen=True, eq=False)
class Trial:
    plan: Plan
    accuracy: float  # the candidate's, less what quantization loses
    agreement: float
    mean_evaluations: float

    def as_point(self, lam: float | None = None) -> FrontierPoint:
        candidate, shape = self.plan.candidate, self.plan.shape
        return FrontierPoint(
            family=candidate.family,
            flash_bytes=self.plan.cost.flash,
            classifiers=self.plan.classifiers,
            mean_evaluations=self.mean_evaluations,
            lam=lam if lam is not None and candidate.has_lam(lam) else _simplest_lam(candidate),
            bits=shape.bits,
            rank=shape.rank,
            validation_accuracy=self.accuracy,
        )


class Judge:
    """Without labelled rows, it takes every disagreement with the float model for a loss."""

    def __init__(self, candidates: Candidates, calibration: Floats, quantizer: Quantizer) -> None:
        sample, self._quantizer = candidates.validation, quantizer
        features = calibration if sample is None else sample.features
        rows = slice(None, None, 1 + features.size // _MOST_CELLS)
        self.features = features[rows]
        self.truth: Ints | None = None if sample is None else sample.classes(candidates.labels)[rows]
        self._weights = None if self.truth is None else row_weights(self.truth, candidates.balanced)
        self._float_classes: dict[int, Ints] = {}
        self._figures: dict[tuple[int, int], tuple[float, float, float]] = {}
        self._least_loss: dict[tuple[int, int], float] = {}

    def try_plan(self, plan: Plan) -> Trial:
        key = id(plan.candidate), plan.shape.bits
        if key not in self._figures:
            self._figures[key] = figures = self._measure(plan.candidate, plan.shape.bits)
            kin, loss = _kin(plan), plan.candidate.accuracy - figures[0]
            self._least_loss[kin] = min(self._least_loss.get(kin, 1.0), loss)
        return Trial(plan, *self._figures[key])

    def hope(self, plan: Plan) -> float:
        """An optimistic guess at a plan's accuracy, from the trials of plans like it."""
        return plan.candidate.accuracy - 0.8 * self._least_loss.get(_kin(plan), 0.0)

    def _measure(self, candidate: Candidate, bits: int) -> tuple[float, float, float]:
        if id(candidate) not in self._float_classes:
            self._float_classes[id(candidate)] = run_float(candidate.model, self.features).classes
        exact = self._float_classes[id(candidate)]
        outcome = run_integer(self._quantizer.quantize(candidate.model, bits), self.features)
        agreement = float(np.mean(outcome.classes == exact))
        loss = 1 - agreement
        if self.truth is not None:
            # A gain from rounding is luck, and must not win the search.
            lost = (exact == self.truth).astype(float) - (outcome.classes == self.truth)
            loss = max(0.0, float(np.average(lost, weights=self._weights)))
        return candidate.accuracy - loss, agreement, float(outcome.evaluations.mean())


def _kin(plan: Plan) -> tuple[int, int]:
    return id(plan.candidate.model.weights), plan.shape.bits


def _simplest_lam(candidate: Candidate) -> float | None:
    """The λ with the fewest digits that gives this model."""
    if candidate.lam_range is None:
        return None
    low = candidate.lam_range[0]
    rounded_up = (float(np.ceil(low * 10**digits)) / 10**digits for digits in range(16))
    return next((lam for lam in rounded_up if candidate.has_lam(lam)), low)
