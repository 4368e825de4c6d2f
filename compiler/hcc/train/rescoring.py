"""Fit the second scoring that a beam needs, and score beams of several widths on held-out rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import cast

import numpy as np

from hcc.fitting.splits import stratified_sample
from hcc.ir.arrays import Floats, Ints
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.rows import Rows
from hcc.ir.taxonomy import Taxonomy
from hcc.reference.held_out import RowAnswers, row_answers, summarize
from hcc.stages.beam.from_hierarchy import beam_over
from hcc.stages.beam.stage import Beam
from hcc.stages.hierarchy.rescoring import BeamScore, Rescoring
from hcc.stages.hierarchy.stage import Hierarchy
from hcc.train.lda import ClassMoments
from hcc.train.logistic import logistic_hyperplanes
from hcc.train.outliers import feature_statistics
from hcc.train.problem import Problem

_WIDTHS = (2, 4, 8, 16, 32)
_SUBTREE_POWER = 0.25  # 2 of 26 classes, and 8 of 4,000
_MAX_CELLS = 8_000_000
_SHRINKAGE = 0.03
_MAX_COVARIANCE_WIDTH = 1_024
_LOGISTIC_SHARES = (0.0, 0.5, 0.75, 0.9, 1.0)  # in a blend with LDA
_LOGISTIC_C = 1_000.0  # for all the rows together
_LOGISTIC_ITERATIONS = 40
_MIN_LOGISTIC_ROWS = 500
_MAX_LOGISTIC_PRODUCTS = 150_000_000  # in one pass over the rows


def fit_rescoring(
    problem: Problem, final: Model, folds: Sequence[Model], taxonomy: Taxonomy | None, one_vs_rest: bool = False
) -> Rescoring:
    """`final` ends in a whole tree. `folds` are the same model, fitted without each fold's held-out rows."""
    fits = [_ClassScorers(problem, model, fold.train) for model, fold in zip(folds, problem.folds, strict=True)]
    share = 0.0
    if all(fit.suits_logistic for fit in fits):
        inputs = [fit.inputs_of(fold.held_out) for fit, fold in zip(fits, problem.folds, strict=True)]

        def accuracy(share: float) -> float:
            scores = (fit.layer(share).scores(own) for fit, own in zip(fits, inputs, strict=True))
            return problem.accuracy(np.concatenate([own.argmax(axis=1) for own in scores]))

        share = max(_LOGISTIC_SHARES, key=accuracy)

    largest_subtree = 0 if one_vs_rest else round(problem.n_classes**_SUBTREE_POWER)

    def with_beam(fit: _ClassScorers) -> Model:
        hierarchy = cast(Hierarchy, fit.model.classifier)
        return Model((*fit.model.stages[:-1], beam_over(hierarchy, fit.layer(share), 1, one_vs_rest, largest_subtree)))

    widths = [width for width in _WIDTHS if width < 2 * problem.n_classes]
    scores = score_widths(problem, list(map(with_beam, fits)), widths, taxonomy)
    layer = _ClassScorers(problem, final, problem.final_rows).layer(share)
    return Rescoring(layer, scores, one_vs_rest, largest_subtree)


def score_widths(
    problem: Problem, folds: Sequence[Model], widths: Sequence[int], taxonomy: Taxonomy | None
) -> tuple[BeamScore, ...]:
    """`folds` end in beams, and were fitted without each fold's held-out rows. `widths` ascend."""
    predicted: list[list[Ints]] = [[] for _ in widths]
    answers: list[list[RowAnswers]] = [[] for _ in widths]
    for model, fold in zip(folds, problem.folds, strict=True):
        beam = cast(Beam, model.classifier)
        outcomes = beam.run_widths(_classifier_inputs(model, problem.features[fold.held_out]), widths)
        for position, outcome in enumerate(outcomes):
            predicted[position].append(outcome.classes)
            answers[position].append(row_answers(model, outcome, problem.classes[fold.held_out], taxonomy))
    is_held_out = not np.isin(problem.folds[0].held_out, problem.folds[0].train).any()
    return tuple(
        BeamScore(width, problem.accuracy(np.concatenate(classes)), summarize(own) if is_held_out else None)
        for width, classes, own in zip(widths, predicted, answers, strict=True)
    )


def _classifier_inputs(model: Model, features: Floats) -> Floats:
    values = model.input.vectors(Rows(features))
    for stage in model.transforms:
        values = stage.run(values).values
    return values


class _ClassScorers:
    """LDA and logistic regression, on what a model's classifier is given. Both give logits, so they can be blended."""

    def __init__(self, problem: Problem, model: Model, rows: Ints) -> None:
        self.problem = problem
        self.model = model
        limit = max(_MAX_CELLS // problem.features.shape[1], 5 * problem.n_classes)
        rows = stratified_sample(rows, problem.classes, limit, problem.seed)
        inputs = self.inputs_of(rows)
        self._classes = problem.classes[rows]
        self._mean, spread, clip_limit = feature_statistics(inputs, self._classes)
        if model.transforms:  # a projection's last directions are noise, which must stay small
            spread = np.full_like(spread, np.sqrt(np.mean(spread**2)))
        self._spread = np.where(spread > 0, spread, 1)
        self._weights = problem.weigh(self._classes)
        self._inputs = (np.clip(inputs - self._mean, -clip_limit, clip_limit) / self._spread).astype(np.float32)
        self.suits_logistic = (
            len(rows) >= _MIN_LOGISTIC_ROWS and inputs.size * problem.n_classes <= _MAX_LOGISTIC_PRODUCTS
        )

    def inputs_of(self, rows: Ints) -> Floats:
        return _classifier_inputs(self.model, self.problem.features[rows])

    def layer(self, logistic_share: float) -> Layer:
        blend = (1 - logistic_share) * self._discriminant
        if logistic_share:
            blend += logistic_share * self._logistic
        weights = blend[:, :-1] / self._spread
        return Layer(weights.astype(np.float32), blend[:, -1] - weights @ self._mean)

    @cached_property
    def _discriminant(self) -> Floats:
        is_wide = self._inputs.shape[1] > _MAX_COVARIANCE_WIDTH
        moments = ClassMoments.of(self._inputs, self._classes, self._weights, self.problem.n_classes, diagonal=is_wide)
        return moments.hyperplanes(_SHRINKAGE)

    @cached_property
    def _logistic(self) -> Floats:
        C = _LOGISTIC_C / len(self._classes)
        return logistic_hyperplanes(self._inputs, self._classes, self._weights, C=C, iterations=_LOGISTIC_ITERATIONS)
