"""Routed models for many classes, by closed forms: LDA, the classes' means, and clusters of those means.

A beam picks the nearest clusters, their classes are scored on the first discriminant directions, and the finalists on
all. This is the inverted file of nearest-neighbour search (Sivic and Zisserman, 2003).
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple, cast

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.splits import Fold, stratified_sample
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.taxonomy import Taxonomy
from hcc.quantization.rounding import group_means
from hcc.stages.beam.stage import Beam
from hcc.stages.input import Input
from hcc.stages.projection import Projection
from hcc.train.auto.clusters import n_clusters, nearest_centre, neighbours, routes
from hcc.train.problem import Problem
from hcc.train.rescoring import score_widths
from hcc.train.spaces import MAX_RANK, fit_space

_MIN_CLASSES = 100
_SLOW_CLASSES = 500
_SLOW_SCORES = 10_000_000
_RANKS = (4, 8, 12, 16, 20, 24, 32, 40, 48, 64)
_COARSE_RANKS = (16, 32)  # whole blocks of the fast kernels
_WIDTHS = (1, 2, 4, 6, 8, 10, 12, 16, 24)
_SHRINKAGES = (0.003, 0.03, 0.3)
_NEIGHBOURS = 10
_CROWDED_RANK = 1.5  # times log2 of the classes; up to here, far classes are confused too
_MAX_TUNING_SCORES = 10_000_000
_MIN_VARIANCE = 1e-4


class _Shape(NamedTuple):
    rank: int
    coarse_rank: int


@dataclass(frozen=True, eq=False)
class _Discriminant:
    """A space in which the spread within classes is about 1, so that the nearest mean is the likeliest class."""

    input: Input
    directions: Floats
    means: Floats
    log_priors: Floats

    @staticmethod
    def fit(problem: Problem, rows: Ints, shrinkage: float) -> "_Discriminant":
        space = fit_space(problem, rows, per_feature=True, shrinkage=shrinkage)
        classes = problem.classes[rows]
        assert space.projection is not None
        inputs = space.inputs(problem.features[rows], clipped=True)[:, : problem.n_classes - 1]
        means = group_means(inputs, classes, problem.n_classes)
        gain = 1 / math.sqrt(max(float(np.square(inputs - means[classes]).mean()), _MIN_VARIANCE))
        masses = np.bincount(classes, problem.weigh(classes), problem.n_classes)
        directions = gain * space.projection[: means.shape[1]]
        return _Discriminant(Input(space.offset, space.scale), directions, gain * means, np.log(masses / masses.max()))

    @cached_property
    def _parting_axes(self) -> Floats:
        """By row, the directions in which neighbouring classes differ most, as in nonparametric discriminant analysis
        (Fukunaga and Mantock, 1983). LDA's own order favours classes that are far apart, and never confused."""
        gaps = (self.means[:, None] - self.means[neighbours(self.means, _NEIGHBOURS)]).reshape(-1, self.rank)
        return _principal_axes(gaps / (np.square(gaps).sum(axis=1, keepdims=True) + 1))

    @property
    def rank(self) -> int:
        return len(self.directions)

    def reduced(self, rank: int) -> "_Discriminant":
        """Its first directions spread the classes most, which suits the router and the coarse scores."""
        axes: Floats = np.eye(self.rank, dtype=np.float32)[:rank]
        if _CROWDED_RANK * math.log2(len(self.means)) < rank < self.rank:
            axes = self._parting_axes[:rank]
            axes = _principal_axes((self.means - self.means.mean(axis=0)) @ axes.T) @ axes
        return replace(self, directions=axes @ self.directions, means=self.means @ axes.T)

    def layer(self, rank: int) -> Layer:
        return nearest_centre(self.means[:, :rank], self.log_priors)

    def inputs(self, features: Floats) -> Floats:
        return self.input.run(features) @ self.directions.T

    def models(self, shapes: list[_Shape], seed: int) -> list[Model]:
        """One for each shape, with a beam of 1. Those of one rank share all that they can."""

        @cache
        def parts(rank: int) -> tuple[_Discriminant, Projection, Layer]:
            space = self.reduced(rank)
            return space, Projection(Layer(space.directions, np.zeros(rank))), space.layer(rank)

        models = []
        for rank, coarse in shapes:
            space, projection, layer = parts(rank)
            coarse_biases = space.layer(coarse).biases if coarse < rank else None
            beam = Beam(layer, *routes(space.means[:, :coarse], seed), 1, coarse_biases)
            models.append(Model((self.input, projection, beam)))
        return models


def _principal_axes(rows: Floats) -> Floats:
    """By row, with the largest sum of squares first."""
    axes: Floats = np.linalg.eigh((rows.T @ rows).astype(np.float64))[1].T[::-1].astype(np.float32)
    return axes


def distillation_is_slow(problem: Problem) -> bool:
    """Every step of it scores every class."""
    return problem.n_classes >= _SLOW_CLASSES and problem.n_classes * len(problem.final_rows) >= _SLOW_SCORES


def fit_routed(problem: Problem, taxonomy: Taxonomy | None, deadline: Deadline) -> list[Candidate]:
    """Where time runs out, the lower ranks are dropped."""
    if problem.n_classes < _MIN_CLASSES:
        return []
    shrinkage = max(_SHRINKAGES, key=lambda shrinkage: _flat_accuracy(problem, problem.folds[0], shrinkage))
    row_sets = [problem.final_rows, *(fold.train for fold in problem.folds)]
    fits = [_Discriminant.fit(problem, rows, shrinkage) for rows in row_sets]
    shapes = _shapes(min(fit.rank for fit in fits))
    finals, *by_fold = (fit.models(shapes, problem.seed) for fit in fits)
    widths = [width for width in _WIDTHS if width < n_clusters(problem.n_classes)]
    scoring = [(problem.portable, folds, widths, taxonomy) for folds in zip(*by_fold, strict=True)]
    by_shape = problem.runner.until(deadline).map_in_time("Routing to clusters", score_widths, scoring)
    candidates = []
    for final, scores in zip(finals, by_shape, strict=True):
        beam = cast(Beam, final.classifier)
        for score in scores or ():
            model = Model((*final.stages[:-1], replace(beam, width=score.width)))
            candidates.append(Candidate(model, "routed", score.accuracy, held_out=score.held_out))
    return candidates


def _flat_accuracy(problem: Problem, fold: Fold, shrinkage: float) -> float:
    """Of scoring every class, on a sample of the held-out rows."""
    fit = _Discriminant.fit(problem, fold.train, shrinkage)
    rows = stratified_sample(fold.held_out, problem.classes, _MAX_TUNING_SCORES // problem.n_classes, problem.seed)
    predicted = fit.layer(MAX_RANK).scores(fit.inputs(problem.features[rows])).argmax(axis=1)
    return float(np.average(predicted == problem.classes[rows], weights=problem.weigh(problem.classes[rows])))


def _shapes(full_rank: int) -> list[_Shape]:
    """The highest ranks first. A second step saves time and costs flash, so middling ranks come with and without."""
    shapes = []
    for rank in [full_rank, *(rank for rank in reversed(_RANKS) if rank < full_rank)]:
        if rank < 2 * _COARSE_RANKS[-1]:
            shapes.append(_Shape(rank, rank))
        shapes += [_Shape(rank, coarse) for coarse in reversed(_COARSE_RANKS) if 2 * coarse <= rank <= 4 * coarse]
    return shapes
