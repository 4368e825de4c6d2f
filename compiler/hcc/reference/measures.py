"""The measures that Zhu, Wei and Ngo report for classifiers with a taxonomy."""

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.taxonomy import Taxonomy


def mtc(taxonomy: Taxonomy, n_classes: int, mean_evaluations: float) -> float:
    """The share of time saved against testing every concept. The root and single-child chains are no concepts."""
    forks = int(np.sum(np.bincount([parent for parent in taxonomy.parents if parent >= 0]) > 1))
    return 1 - mean_evaluations / (n_classes + forks - 1)


def accuracy_by_level(taxonomy: Taxonomy, truth: Ints, predicted: Ints) -> list[float]:
    """From the root's children down, the share of rows whose answer has the right ancestor at that level.

    A class above the level stands for itself, so the last figure is the leaf accuracy. A negative class is unknown,
    and wrong at every level.
    """
    lines = [taxonomy.lineage(concept)[::-1][1:] for concept in range(len(taxonomy.parents) - 1)]
    depth = max(map(len, lines))
    ancestors = np.array([line + line[-1:] * (depth - len(line)) for line in lines])
    known = (truth >= 0) & (predicted >= 0)
    right = ancestors[truth[known]] == ancestors[predicted[known]]
    return [float(hits / len(truth)) for hits in right.sum(axis=0)]
