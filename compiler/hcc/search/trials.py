"""Quantize a plan, and measure what that loses on validation rows."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.compiled import FrontierPoint
from hcc.ir.metrics import lost_classes
from hcc.ir.rows import Rows
from hcc.ir.scoring import row_weights
from hcc.ir.stage import Widths, layer_of
from hcc.passes.quantize import Quantizer
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from hcc.search.plan import Plan

_MOST_CELLS = 3_000_000
_OPTIMISM = 0.8  # of a loss that similar plans have shown, the share that an untried plan is expected to have


@dataclass(frozen=True, eq=False)
class TrialScores:
    accuracy: float  # the candidate's, less what quantization loses
    is_estimated: bool  # not simply a count of right answers on held-out rows
    agreement: float
    loses_a_class: bool  # on most rows of some class of the float model's, the integer model differs
    mean_evaluations: float
    right: Bools  # by row; without labels, whether it agrees with the float model


@dataclass(frozen=True, eq=False)
class Trial:
    plan: Plan
    scores: TrialScores

    @property
    def accuracy(self) -> float:
        return self.scores.accuracy

    @property
    def agreement(self) -> float:
        return self.scores.agreement

    def as_point(self, lam: float | None = None) -> FrontierPoint:
        candidate = self.plan.candidate
        cost = self.plan.cost
        return FrontierPoint(
            family=candidate.family,
            flash_bytes=cost.flash,
            ram_bytes=cost.ram,
            worst_instructions=cost.time,
            classifiers=self.plan.classifiers,
            mean_evaluations=self.scores.mean_evaluations,
            lam=lam if lam is not None and candidate.has_lam(lam) else _simplest_lam(candidate),
            lam_range=candidate.lam_range,
            widths=tuple(filter(None, self.plan.widths)),
            rank=candidate.model.facts.get("rank"),
            validation_accuracy=self.accuracy,
            validation_estimated=self.scores.is_estimated,
        )


class Evaluator:
    """Without labelled rows, it takes every disagreement with the float model for a loss."""

    def __init__(self, candidates: Candidates, quantizer: Quantizer) -> None:
        self._quantizer = quantizer
        self._labels = candidates.labels
        sample = candidates.validation
        rows = _unlabelled_rows(candidates) if sample is None else sample
        self.rows: Rows = rows
        self.truth: Ints | None = None if sample is None else sample.classes(candidates.labels)
        if rows.recordings is None:
            stride = 1 + rows.features.size // _MOST_CELLS
            self.rows = Rows(rows.features[::stride])
            self.truth = None if self.truth is None else self.truth[::stride]
        self._is_synthetic = sample is None or sample.synthetic
        self._weights = None if self.truth is None else row_weights(self.truth, candidates.balanced)
        self.float_classes = cache(lambda candidate: run_float(candidate.model, self.rows).classes)
        self._scores: dict[tuple[Candidate, Widths], TrialScores] = {}
        self._least_loss: dict[object, float] = {}

    def evaluate(self, plan: Plan) -> Trial:
        scores = self.scores(plan.candidate, plan.widths)
        similar = _similarity_key(plan)
        self._least_loss[similar] = min(self._least_loss.get(similar, 1.0), plan.candidate.accuracy - scores.accuracy)
        return Trial(plan, scores)

    def scores(self, candidate: Candidate, widths: Widths) -> TrialScores:
        if (candidate, widths) not in self._scores:
            self._scores[candidate, widths] = self._measure(candidate, widths)
        return self._scores[candidate, widths]

    def known(self, candidate: Candidate, widths: Widths) -> TrialScores | None:
        return self._scores.get((candidate, widths))

    def accuracy_estimate(self, plan: Plan) -> float:
        """Optimistic, from the trials of similar plans."""
        return plan.candidate.accuracy - _OPTIMISM * self._least_loss.get(_similarity_key(plan), 0.0)

    def _measure(self, candidate: Candidate, widths: Widths) -> TrialScores:
        exact = self.float_classes(candidate)
        outcome = run_integer(self._quantizer.quantize(candidate.model, widths), self.rows)
        agreement = float(np.mean(outcome.classes == exact))
        loss = 0.0 if candidate.heard else 1 - agreement  # a detector was scored in integers already
        if self.truth is not None:
            # A gain from rounding is luck, and must not win the search.
            before = np.average(exact == self.truth, weights=self._weights)
            after = np.average(outcome.classes == self.truth, weights=self._weights)
            loss = max(0.0, float(before - after))
        return TrialScores(
            accuracy=candidate.accuracy - loss,
            is_estimated=candidate.estimated or (self._is_synthetic and loss > 0),
            agreement=agreement,
            loses_a_class=bool(lost_classes(self._labels, exact, outcome.classes)),
            mean_evaluations=float(outcome.evaluations.mean()),
            right=outcome.classes == (exact if self.truth is None else self.truth),
        )


def _unlabelled_rows(candidates: Candidates) -> Rows:
    """Training rows on which every candidate can run."""
    front_end = max(candidates.front_ends, key=lambda each: each.needs_recordings)
    return candidates.calibration_of(front_end)[0]


def _similarity_key(plan: Plan) -> object:
    """Candidates that share their classifier's layer lose about the same at the same widths."""
    return layer_of(plan.candidate.model.classifier) or plan.candidate, plan.widths


def _simplest_lam(candidate: Candidate) -> float | None:
    """The λ with the fewest digits that gives this model."""
    if candidate.lam_range is None:
        return None
    low = candidate.lam_range[0]
    rounded_up = (float(np.ceil(low * 10**digits)) / 10**digits for digits in range(16))
    return next((lam for lam in rounded_up if candidate.has_lam(lam)), low)
