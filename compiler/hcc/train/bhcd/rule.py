"""The λ rule: split a node if `L_ddag < λ · L_binary`, else end in a DDAG over its classes.

The classifiability L of a labelling is twice the share of nearest neighbours that have a row's label, less one.
"""

from itertools import pairwise

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.train.bhcd.tree import ClassTree, TreeCut
from hcc.train.tuning import TrainingSet

_NEIGHBOURS = 10
_MAX_ROWS = 2_600  # at one node, since every distance between them is taken
_MIN_CLASSIFIABILITY = 0.05  # noise has zero or less; the floor keeps every threshold between 0.05 and 20


def lambda_cuts(
    tree: ClassTree, ddag_allowed: Bools, training: TrainingSet, most: int
) -> dict[TreeCut, tuple[float, float]]:
    """The cuts that the rule gives, each with its range `low <= λ < high`.

    Past `most`, some are kept at even steps, with the first and the last, and each serves every λ up to the next.
    """
    split_thresholds = np.zeros(len(tree.members))
    for top in tree.topmost(ddag_allowed):
        members = tree.members[top]
        inputs, classes = _sample(training, members)
        squares = np.vecdot(inputs, inputs)
        distances = squares[:, None] + squares - 2 * inputs @ inputs.T
        np.fill_diagonal(distances, np.inf)
        of_pairs = pair_classifiability(distances, classes)
        for node in np.flatnonzero(ddag_allowed).tolist():
            if tree.members[node][0] in members:
                own = np.searchsorted(members, tree.members[node])
                first = np.isin(members, tree.first_side(node))
                rows = np.isin(classes, own)
                binary = classifiability(distances[rows][:, rows], first[classes[rows]])
                ddag = of_pairs[np.ix_(own, own)][np.triu_indices(len(own), 1)].mean()
                ratio = max(ddag, _MIN_CLASSIFIABILITY) / max(binary, _MIN_CLASSIFIABILITY)
                split_thresholds[node] = np.floor(ratio * 1000 + 1) / 1000  # just above, and short enough to type
    lowest: dict[TreeCut, float] = {}
    for low in np.unique([0, *split_thresholds]).tolist():
        lowest.setdefault(tree.topmost(low < split_thresholds), low)
    every = list(lowest)
    cuts = [every[index] for index in np.unique(np.linspace(0, len(every) - 1, most).round().astype(int))]
    return dict(zip(cuts, pairwise([*(lowest[cut] for cut in cuts), np.inf]), strict=True))


def classifiability(distances: Floats, labels: Bools) -> float:
    count = min(_NEIGHBOURS, len(labels) - 1)
    nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
    return 2 * float(np.mean(labels[nearest] == labels[:, None])) - 1


def pair_classifiability(distances: Floats, classes: Ints) -> Floats:
    """For each two classes, the classifiability of their rows alone. `classes` must be ascending."""
    sizes = np.bincount(classes)
    starts = np.cumsum(sizes) - sizes
    nearest = np.full((len(classes), len(sizes), _NEIGHBOURS), np.inf, dtype=np.float32)
    for index, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        nearest[:, index, :size] = np.sort(distances[:, start : start + size], axis=1)[:, :_NEIGHBOURS]
    own = nearest[np.arange(len(classes)), classes]
    # A row's i-th nearest of its own class is among its k nearest of both if it beats the other's (k + 1 - i)-th.
    alike = (own[:, None, :] < nearest[:, :, ::-1]).sum(axis=2)
    totals = np.add.reduceat(alike, starts)
    both = sizes[:, None] + sizes
    shares: Floats = (totals + totals.T) / (both * np.minimum(_NEIGHBOURS, both - 1))
    return 2 * shares - 1


def _sample(training: TrainingSet, members: Ints) -> tuple[Floats, Ints]:
    """Rows of each class in turn, with the class's position among `members`."""
    random = np.random.default_rng(0)
    limit = max(2, _MAX_ROWS // len(members))
    rows = np.concatenate([random.permutation(np.flatnonzero(training.classes == c))[:limit] for c in members])
    return training.inputs[rows], np.searchsorted(members, training.classes[rows])
