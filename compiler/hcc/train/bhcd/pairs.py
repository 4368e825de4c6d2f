"""The SVMs between pairs of classes, and the order in which a DDAG asks them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.train.svm import fit_svms
from hcc.train.tuning import Training

_CELLS_AT_ONCE = 300_000  # a batch should stay in the processor's cache
_MOST_ROWS_A_CLASS = 10_000
_JUDGED_CLASSES = 150
_JUDGED_PAIRS = 650  # counted from both ends


def ddag_order(members: Ints, priors: Floats) -> Ints:
    """Likely classes stand in the middle, since the ends of the list face the most tests."""
    by_prior = members[np.argsort(-priors[members], kind="stable")]
    return np.concatenate([by_prior[::2][::-1], by_prior[1::2]])


def fit_pairs(training: Training, first: Ints, second: Ints, start: Floats | None = None) -> Floats:
    """For each i, the plane that scores class `first[i]` positive and `second[i]` negative."""
    shuffled = np.random.default_rng(0).permutation(len(training.classes))
    by_class = shuffled[np.argsort(training.classes[shuffled], kind="stable")]
    counts = np.bincount(training.classes)
    starts, sizes = np.cumsum(counts) - counts, np.minimum(counts, _MOST_ROWS_A_CLASS)
    costs = training.costs * (counts / sizes)[training.classes]
    lengths = sizes[first] + sizes[second]
    width = training.inputs.shape[1] + 1
    planes = np.empty((len(first), width), dtype=np.float32)
    waiting = np.argsort(-lengths, kind="stable")
    while len(waiting):
        places = np.arange(lengths[waiting[0]])
        batch, waiting = np.split(waiting, [max(1, _CELLS_AT_ONCE // (len(places) * max(width, 16)))])
        ones, others = first[batch, None], second[batch, None]
        positive, real = places < sizes[ones], places < lengths[batch, None]
        rows = by_class[np.where(positive, starts[ones] + places, starts[others] + places - sizes[ones]) * real]
        signed_costs = np.where(positive, 1, -1) * real * costs[rows]
        planes[batch] = fit_svms(training.inputs, rows, signed_costs, None if start is None else start[batch])
    return planes


@dataclass(frozen=True)
class PairJudge:
    """Counts a row right if its class beats each of its nearest rivals, as it must to survive a DDAG."""

    first: Ints
    second: Ints

    @staticmethod
    def of(training: Training) -> "PairJudge":
        count = int(training.classes.max()) + 1
        means = np.zeros((count, training.inputs.shape[1]))
        np.add.at(means, training.classes, training.inputs)
        means /= np.bincount(training.classes)[:, None]
        judged = np.unique(np.linspace(0, count - 1, _JUDGED_CLASSES).round().astype(np.int64))
        distances = np.vecdot(means, means) - 2 * means[judged] @ means.T
        distances[np.arange(len(judged)), judged] = np.inf
        rivals = distances.argsort(axis=1, kind="stable")[:, : min(count - 1, _JUDGED_PAIRS // len(judged))]
        pairs = np.sort([np.repeat(judged, rivals.shape[1]), rivals.ravel()], axis=0)
        return PairJudge(*np.unique(pairs, axis=1))

    def __call__(
        self, training: Training, inputs: Floats, truth: Ints, hardnesses: Sequence[float]
    ) -> Iterator[Floats]:
        sides = (truth[:, None] == self.first).astype(np.int8) - (truth[:, None] == self.second)
        planes = None
        for hardness in hardnesses:
            planes = fit_pairs(training.harder(hardness), self.first, self.second, planes)
            yield (sides * (inputs @ planes[:, :-1].T + planes[:, -1]) >= 0).all(axis=1).astype(np.float64)
