"""The SVMs between pairs of classes, and the order in which a DDAG asks them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Ddag, leaf
from hcc.reference.floating import run_float
from hcc.train.svm import fit_svms
from hcc.train.tuning import Training

_CELLS_AT_ONCE = 300_000  # a batch should stay in the processor's cache
_MOST_ROWS_A_CLASS = 10_000
_JUDGED_PAIRS = 600
_SMALLEST_CLUSTER = 8


def ddag_order(members: Ints, priors: Ints) -> Ints:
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


def eliminate(ddag: Ddag, planes: Floats, inputs: Floats) -> Ints:
    """The class that the DDAG leaves for each input."""
    width, n_classes = inputs.shape[1], ~min(ddag.children) + 1
    alone = Model(n_classes, np.zeros(width), np.ones(width), None, planes[:, :-1], planes[:, -1], (ddag,))
    return run_float(alone, inputs).classes


@dataclass(frozen=True)
class PairJudge:
    """Runs the full DDAG if it is small, and otherwise a DDAG within each of some clusters of like classes."""

    clusters: tuple[Ints, ...]

    @staticmethod
    def of(training: Training) -> "PairJudge":
        means = training.class_means()
        size = max(_SMALLEST_CLUSTER, 2 * _JUDGED_PAIRS // len(means))
        clusters: list[Ints] = []
        left = np.random.default_rng(0).permutation(len(means))
        while len(left) > 1 and len(clusters) * size * (size - 1) // 2 < _JUDGED_PAIRS:
            nearest = np.linalg.norm(means[left] - means[left[0]], axis=1).argsort(kind="stable")[:size]
            clusters.append(np.sort(left[nearest]))
            left = np.delete(left, nearest)
        return PairJudge(tuple(clusters))

    def __call__(
        self, training: Training, inputs: Floats, truth: Ints, hardnesses: Sequence[float]
    ) -> Iterator[Floats]:
        pairs = [cluster[np.array(np.triu_indices(len(cluster), 1))] for cluster in self.clusters]
        (first, second), planes = np.hstack(pairs), None
        for hardness in hardnesses:
            planes = fit_pairs(training.harder(hardness), first, second, planes)
            right, start = np.ones(len(truth)), 0
            for cluster, (ones, _) in zip(self.clusters, pairs, strict=True):
                ddag, rows = Ddag(start + np.arange(len(ones)), tuple(map(leaf, cluster))), np.isin(truth, cluster)
                right[rows] = eliminate(ddag, planes, inputs[rows]) == truth[rows]
                start += len(ones)
            yield right
