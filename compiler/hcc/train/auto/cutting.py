"""Cut a router back to a size and a longest path, and teach the shared rows to work within the lists that remain."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Bools, Ints
from hcc.train.auto.clock import Clock
from hcc.train.auto.descent import Batch, descend
from hcc.train.auto.lessons import Lessons
from hcc.train.auto.routing import Router
from hcc.train.auto.student import Student

_LEAST_PRICE = 0.004  # of a byte, in samples: spare room is not filled with rows that hardly ever win
_BISECTIONS = 14
_RATE = 0.012


@dataclass(frozen=True, eq=False)
class Cut:
    router: Router
    splits: Bools  # the router's nodes that stay splits
    lists: Bools  # for each node and row; a node that is no leaf of the cut has an empty list

    def leaves(self) -> Ints:
        """For each of the router's nodes, the leaf of the cut at or above it."""
        leaves, first_child = np.arange(len(self.splits)), self.router.first_child
        for node in np.flatnonzero((first_child > 0) & ~self.splits):
            leaves[first_child[node] : first_child[node] + 2] = leaves[node]
        return leaves


def best_cut(router: Router, room: int, path: int, split_bytes: int) -> Cut:
    """Put a price on bytes, take the cut that is best at that price, and raise the price until it fits the room."""
    count = router.worth.shape[1]
    entry_bytes = 1 if count <= 256 else 2
    ranking = np.argsort(-router.worth, axis=1, kind="stable")[:, :path]
    allowed = np.arange(ranking.shape[1]) < np.maximum(path - router.depths, 1)[:, None]
    ranked = np.take_along_axis(router.worth, ranking, axis=1) * allowed
    levels = [np.flatnonzero((router.depths == depth) & (router.first_child > 0)) for depth in range(path - 1)]

    def at_price(price: float) -> tuple[Bools, Ints]:
        profits = np.maximum(ranked - price * entry_bytes, 0)
        values, splits = profits.sum(axis=1), np.zeros(len(ranked), dtype=bool)
        for nodes in reversed(levels):
            first = router.first_child[nodes]
            divided = values[first] + values[first + 1] - price * split_bytes
            splits[nodes], values[nodes] = divided > values[nodes], np.maximum(divided, values[nodes])
        reached = np.arange(len(ranked)) == 0
        for nodes in levels:
            first = router.first_child[nodes]
            reached[first] = reached[first + 1] = reached[nodes] & splits[nodes]
        return splits & reached, np.maximum((profits > 0).sum(axis=1), 1) * (reached & ~splits)

    too_low, enough = _LEAST_PRICE, float(router.ends.size)
    for _ in range(_BISECTIONS):
        price = (too_low * enough) ** 0.5
        splits, lengths = at_price(price)
        fits = splits.sum() * split_bytes + lengths.sum() * entry_bytes <= room
        too_low, enough = (too_low, price) if fits else (price, enough)
    splits, lengths = at_price(enough)
    lists = np.zeros(router.worth.shape, dtype=bool)
    np.put_along_axis(lists, ranking, np.arange(ranking.shape[1]) < lengths[:, None], axis=1)
    return Cut(router, splits, lists)


def adapt(rows: Student, cut: Cut, lessons: Lessons, steps: int, rng: np.random.Generator, clock: Clock) -> Student:
    """Fine-tune with each sample seeing only its leaf's list."""
    barred, leaves = np.where(cut.lists, 0, -1e4).astype(np.float32), cut.leaves()[cut.router.ends]
    batches = (
        Batch(lessons.inputs[index], lessons.targets[index], barred[leaves[index]].T) for index in lessons.order(rng)
    )
    return descend(rows, batches, steps, clock, _RATE)
