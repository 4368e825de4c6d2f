"""Choose the scaling, and for each rank the projection and the SVMs' C, on held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.train.problem import Fold, Problem
from hcc.train.spaces import Space, fit_space

_HARDNESSES = (0.25, 1.0, 4.0, 16.0, 64.0, 256.0, 1024.0)
_SHRINKAGES = (1.0, 0.7, 0.2)
_MOST_FOLDS = 3


@dataclass(frozen=True)
class Setting:
    per_feature: bool
    rank: int | None
    shrinkage: float | None
    hardness: float  # C times the mean squared length of an input, which means the same in every space


@dataclass(frozen=True)
class Training:
    """Rows to fit on, in a space. A row's cost is its weight times C."""

    inputs: Floats
    classes: Ints
    costs: Floats

    @staticmethod
    def of(problem: Problem, rows: Ints, space: Space, hardness: float) -> "Training":
        inputs = space.inputs(problem.features[rows], tamed=True)
        length = max(float(np.mean(np.vecdot(inputs, inputs), dtype=np.float64)), 1e-6)
        return Training(inputs, problem.classes[rows], problem.row_weights[rows] * hardness / length)

    def class_means(self) -> Floats:
        sizes = np.bincount(self.classes)
        by_class = self.inputs[np.argsort(self.classes, kind="stable")]
        means: Floats = np.add.reduceat(by_class, np.cumsum(sizes) - sizes, dtype=np.float64) / sizes[:, None]
        return means

    def harder(self, factor: float) -> "Training":
        return Training(self.inputs, self.classes, self.costs * factor)


# Given training rows at a hardness of 1, held-out inputs with their classes, and hardnesses, a judge yields for each
# hardness how right each held-out row comes out, from 0 to 1. It stands in for its family at a fraction of the cost.
Judge = Callable[[Training, Floats, Ints, Sequence[float]], Iterator[Floats]]


def choose_settings(problem: Problem, ranks: list[int | None], judge: Judge, slack: float = 0) -> list[Setting]:
    """One setting for each of the ranks, of which the last is the widest.

    With `slack`, the lowest C that comes within so many standard errors of the best is taken.
    """
    folds = problem.folds[:_MOST_FOLDS]
    total = sum(problem.row_weights[fold.held_out].sum() for fold in folds)

    def spaces(per_feature: bool, shrinkage: float | None) -> list[Space]:
        return [fit_space(problem, fold.train, per_feature, shrinkage) for fold in folds]

    def trials(stage: str, options: Sequence[tuple[list[Space], int | None]], hardnesses: Sequence[float]) -> Floats:
        calls = [
            (problem.portable, fold, space.of_rank(rank), judge, hardnesses)
            for option, rank in options
            for fold, space in zip(folds, option, strict=True)
        ]
        hits = np.array(list(problem.map(stage, _hits, calls)))
        totals: Floats = hits.reshape(len(options), len(folds), len(hardnesses)).sum(axis=1)
        return totals

    scalings = [(spaces(per_feature, ranks[-1] and 1.0), ranks[-1]) for per_feature in (False, True)]
    by_scaling = trials("Choosing the scaling", scalings, _HARDNESSES)
    per_feature = bool(by_scaling[1].max() > by_scaling[0].max() + 1e-9)  # one shared scale is the smaller
    hardness = _best_hardness(by_scaling[int(per_feature)], total, slack)
    unprojected = [Setting(per_feature, None, None, hardness)] if ranks[-1] is None else []
    projected = [rank for rank in ranks if rank is not None]
    if not projected:
        return unprojected

    projections = [spaces(per_feature, shrinkage) for shrinkage in _SHRINKAGES]
    options = [(projection, rank) for rank in projected for projection in projections]
    picks = trials("Choosing projections", options, [hardness]).reshape(len(projected), -1).argmax(axis=1)
    chosen = [(projections[pick], rank) for pick, rank in zip(picks, projected, strict=True)]
    by_rank = trials("Choosing C", chosen, _HARDNESSES)
    return [
        Setting(per_feature, rank, _SHRINKAGES[pick], _best_hardness(hits, total, slack))
        for rank, pick, hits in zip(projected, picks, by_rank, strict=True)
    ] + unprojected


def spaces_for(problem: Problem, rows: Ints, settings: list[Setting]) -> list[Space]:
    """Each setting's space, fitted on the rows. Ranks of one projection share the work."""
    shrinkages = {setting.shrinkage for setting in settings}
    whole = {shrinkage: fit_space(problem, rows, settings[0].per_feature, shrinkage) for shrinkage in shrinkages}
    return [whole[setting.shrinkage].of_rank(setting.rank) for setting in settings]


def _hits(problem: Problem, fold: Fold, space: Space, judge: Judge, hardnesses: Sequence[float]) -> Floats:
    training, truth = Training.of(problem, fold.train, space, 1.0), problem.classes[fold.held_out]
    hits = np.zeros(len(hardnesses))
    for index, right in enumerate(judge(training, space.inputs(problem.features[fold.held_out]), truth, hardnesses)):
        hits[index:] = right @ problem.row_weights[fold.held_out]
        if right.all() or (index > 1 and hits[index] <= hits[index - 1] < hits[:index].max()):
            break
    return hits


def _best_hardness(hits: Floats, total: float, slack: float) -> float:
    """Neighbours vouch for each other, since a few rows decide between them. The middle of equals is safest."""
    smoothed = np.convolve(np.pad(hits, 1, mode="edge"), [0.2, 0.6, 0.2], mode="valid")
    tolerance = slack * np.sqrt(max(0, round(total - hits.max())))
    equals = np.flatnonzero(smoothed >= smoothed.max() - tolerance - 1e-9)
    return _HARDNESSES[equals[0 if tolerance else (len(equals) - 1) // 2]]
