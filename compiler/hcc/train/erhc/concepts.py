"""Each concept's SVM, with the rows of all other classes as negatives.

Few of those rows lie near the margin, and only they shape the plane. So a fit starts from a sample of negatives, or
from an earlier plane, and takes in the rows that it gets wrong until the rest no longer matter.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.train.erhc.forks import Fork
from hcc.train.svm import fit_svm, scores_of
from hcc.train.tuning import Training

_SAMPLED = 250  # rows of each side, for a first plane
_NEAR = 0.1  # rows this far outside the margin are taken in too, since the plane will move
_MOST_ROUNDS = 12
_NEGLIGIBLE = 0.02  # the loss of the rows left out, as a share of the objective
_JUDGED_ROWS = 60


def fit_concepts(training: Training, members: Sequence[Ints], start: Floats | None = None) -> Floats:
    """One plane for each set of classes."""
    starts = [None] * len(members) if start is None else list(start)
    return np.array([_fit_concept(training, *concept) for concept in zip(members, starts, strict=True)], np.float32)


def _fit_concept(training: Training, members: Ints, plane: Floats | None) -> Floats:
    inputs, costs = training.inputs, training.costs
    signs = np.where(np.isin(training.classes, members, kind="table"), np.float32(1), np.float32(-1))
    sides = np.flatnonzero(signs > 0), np.flatnonzero(signs < 0)
    if not all(map(len, sides)):
        return np.append(np.zeros(inputs.shape[1]), signs[0])
    if plane is None:
        strides = [1 + len(side) // _SAMPLED for side in sides]
        rows = np.concatenate([side[::stride] for side, stride in zip(sides, strides, strict=True)])
        plane = fit_svm(inputs, rows, signs[rows] * costs[rows] * np.where(signs[rows] > 0, *strides))
    taken = np.zeros(len(inputs), dtype=bool)
    for _ in range(_MOST_ROUNDS):
        gaps = 1 - signs * scores_of(plane, inputs)
        near = np.flatnonzero(gaps > -_NEAR)
        losses, kept = costs[near] * np.maximum(gaps[near], 0) ** 2, taken[near]
        if taken.any() and losses[~kept].sum() <= _NEGLIGIBLE * (plane[:-1] @ plane[:-1] / 2 + losses.sum()):
            break
        taken[:] = False
        taken[near] = True
        taken[[side[gaps[side].argmax()] for side in sides]] = True
        rows = np.flatnonzero(taken)
        plane = fit_svm(inputs, rows, signs[rows] * costs[rows], plane)
    return plane


@dataclass(frozen=True)
class ForkJudge:
    """Counts a row right if plain descent decides rightly at each of a sample of forks, the root among them."""

    forks: tuple[Fork, ...]

    @staticmethod
    def of(forks: list[Fork]) -> "ForkJudge":
        shuffled = [forks[0], *(forks[1 + index] for index in np.random.default_rng(0).permutation(len(forks) - 1))]
        enough = np.searchsorted(np.cumsum([len(fork.rows) for fork in shuffled]), _JUDGED_ROWS)
        return ForkJudge(tuple(shuffled[: enough + 1]))

    def __call__(
        self, training: Training, inputs: Floats, truth: Ints, hardnesses: Sequence[float]
    ) -> Iterator[Floats]:
        planes: dict[Fork, Floats] = {}
        for hardness in hardnesses:
            right = np.ones(len(truth))
            for fork in self.forks:
                members = fork.members[:_JUDGED_ROWS]
                planes[fork] = fit_concepts(training.harder(hardness), members, planes.get(fork))
                due = fork.right_child(truth)
                under = (due >= 0) & (due < len(members))
                right[under] *= scores_of(planes[fork], inputs[under]).argmax(axis=1) == due[under]
            yield right
