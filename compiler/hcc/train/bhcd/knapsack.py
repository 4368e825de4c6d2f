"""The best cut of the tree for every number of hyperplanes.

A row is right if every split above its class sends it the right way and the DDAG there, if any, keeps its class.
So the hits of a cut are a sum over its ends, and the best cuts of a node follow from those of its two children.
"""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.train.bhcd.tree import Cut, Tree

_MOST_POINTS = 500  # on one node's frontier; the search is exact below this


@dataclass(frozen=True)
class Hits:
    """The weight of held-out rows that come out right at each place where a path can end."""

    at_ddag: Floats  # for each node
    at_leaf: Floats  # for each class

    def __add__(self, other: "Hits") -> "Hits":
        return Hits(self.at_ddag + other.at_ddag, self.at_leaf + other.at_leaf)

    def of(self, tree: Tree, cut: Cut) -> float:
        leaves = [~child for node in tree.reached(cut) if node not in cut for child in tree.children[node] if child < 0]
        return float(self.at_ddag[sorted(cut)].sum() + self.at_leaf[leaves].sum())


@dataclass(frozen=True)
class _Frontier:
    rows: Ints
    hits: Floats
    choices: Ints  # for each point, the point of each child that it is made of; -1 for the node's own DDAG


def best_cuts(tree: Tree, hits: Hits, may_end: Bools, most: int) -> list[Cut]:
    """Cuts that no other beats in both hyperplanes and hits, smallest first, and at most `most` of them."""
    no_choice = np.full((1, 2), -1)
    frontiers = {
        ~index: _Frontier(np.array([0]), np.array([right]), no_choice) for index, right in enumerate(hits.at_leaf)
    }
    for node in reversed(range(len(tree.members))):
        one, other = (frontiers[child] for child in tree.children[node])
        choices = np.indices((len(one.rows), len(other.rows))).reshape(2, -1).T
        rows, right = 1 + np.add.outer(one.rows, other.rows).ravel(), np.add.outer(one.hits, other.hits).ravel()
        if may_end[node]:
            rows, right = np.append(rows, tree.pair_counts[node]), np.append(right, hits.at_ddag[node])
            choices = np.vstack([choices, no_choice])
        kept = _undominated(rows, right, most if node == 0 else _MOST_POINTS)
        frontiers[node] = _Frontier(rows[kept], right[kept], choices[kept])

    def cut_at(root_point: int) -> Cut:
        ends, waiting = [], [(0, root_point)]
        for node, point in waiting:
            choice = frontiers[node].choices[point]
            if choice[0] < 0:
                ends.append(node)
            else:
                waiting.extend(step for step in zip(tree.children[node], choice, strict=True) if step[0] >= 0)
        return frozenset(ends)

    return [cut_at(point) for point in range(len(frontiers[0].rows))]


def _undominated(rows: Ints, hits: Floats, most: int) -> Ints:
    order = np.lexsort((-hits, rows))
    best_before = np.maximum.accumulate(np.append(-1, hits[order]))[:-1]
    kept: Ints = order[hits[order] > best_before + 1e-12]
    return kept[np.unique(np.linspace(0, len(kept) - 1, most).round().astype(np.int64))]
