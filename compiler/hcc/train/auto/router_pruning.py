"""Prune a router to a size and a longest path, then fine-tune the shared hyperplanes for the lists that remain."""

from dataclasses import dataclass

import numpy as np

from hcc.fitting.deadline import Deadline
from hcc.fitting.descent import Batch, train_student
from hcc.fitting.student import Student
from hcc.ir.arrays import Bools, Ints
from hcc.train.auto.distillation_set import DistillationSet
from hcc.train.auto.plan import ONE_BYTE_INDICES
from hcc.train.auto.routing import Router

_MIN_PENALTY = 0.004  # samples per byte: spare flash is not filled with hyperplanes that hardly ever win
_BISECTIONS = 14
_RATE = 0.012


@dataclass(frozen=True, eq=False)
class PrunedRouter:
    router: Router
    splits: Bools  # the router's nodes that stay splits
    lists: Bools  # by node and hyperplane; only the leaves' lists are not empty

    def leaves(self) -> Ints:
        """For each of the router's nodes, the pruned tree's leaf at or above it."""
        leaves = np.arange(len(self.splits))
        first_child = self.router.first_child
        for node in np.flatnonzero((first_child > 0) & ~self.splits):
            leaves[first_child[node] : first_child[node] + 2] = leaves[node]
        return leaves


def prune_router(router: Router, available: int, path: int, split_bytes: int) -> PrunedRouter:
    """Cost-complexity pruning (Breiman et al., 1984), bisecting on the penalty per byte until the tree fits."""
    count = router.importance.shape[1]
    entry_bytes = 1 if count <= ONE_BYTE_INDICES else 2
    ranking = np.argsort(-router.importance, axis=1, kind="stable")[:, :path]
    spent = np.zeros_like(router.depths) if router.has_thresholds else router.depths
    allowed = np.arange(ranking.shape[1]) < np.maximum(path - spent, 1)[:, None]
    ranked = np.where(allowed, np.take_along_axis(router.importance, ranking, axis=1), 0)
    may_split = (router.first_child > 0) & (spent < path - 1)
    levels = [np.flatnonzero(may_split & (router.depths == depth)) for depth in range(router.depths.max())]

    def prune_at(penalty: float) -> tuple[Bools, Ints]:
        profits = np.maximum(ranked - penalty * entry_bytes, 0)
        values = profits.sum(axis=1)
        splits = np.zeros(len(ranked), dtype=bool)
        for nodes in reversed(levels):
            first = router.first_child[nodes]
            divided = values[first] + values[first + 1] - penalty * split_bytes
            splits[nodes] = divided > values[nodes]
            values[nodes] = np.maximum(divided, values[nodes])
        reached = np.arange(len(ranked)) == 0
        for nodes in levels:
            first = router.first_child[nodes]
            reached[first] = reached[first + 1] = reached[nodes] & splits[nodes]
        list_lengths = np.maximum(np.count_nonzero(profits, axis=1), 1)
        return splits & reached, np.where(reached & ~splits, list_lengths, 0)

    too_low = _MIN_PENALTY
    enough = float(router.ends.size)
    for _ in range(_BISECTIONS):
        penalty = (too_low * enough) ** 0.5
        splits, lengths = prune_at(penalty)
        fits = splits.sum() * split_bytes + lengths.sum() * entry_bytes <= available
        too_low, enough = (too_low, penalty) if fits else (penalty, enough)
    splits, lengths = prune_at(enough)
    lists = np.zeros(router.importance.shape, dtype=bool)
    np.put_along_axis(lists, ranking, np.arange(ranking.shape[1]) < lengths[:, None], axis=1)
    return PrunedRouter(router, splits, lists)


def fine_tune_in_tree(
    shared: Student,
    tree: PrunedRouter,
    dataset: DistillationSet,
    steps: int,
    rng: np.random.Generator,
    deadline: Deadline,
) -> Student:
    """Fine-tune with each sample seeing only its leaf's list."""
    masks = np.where(tree.lists, 0, -1e4).astype(np.float32)
    leaves = tree.leaves()[tree.router.ends]
    batches = (Batch(dataset.inputs[i], dataset.targets[i], masks[leaves[i]].T) for i in dataset.order(rng))
    return train_student(shared, batches, steps, deadline, rate=_RATE)
