"""The tree that a beam searches, and the most work that a number of paths through it can take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.stage import require

MOST_RUNS = 64  # each takes 10 bytes of RAM


@dataclass(frozen=True, eq=False)
class BeamTree:
    """Node i has `children[starts[i]:starts[i + 1]]`. A child is a later node's index, or `leaf(c)` for class c.

    The first `n_routers` nodes are routers, which score their children: each has the next hyperplane. Unless those
    are `one_vs_rest`, only the gaps between scores matter, so a router's first child scores zero and has none.
    The other nodes are clusters of classes. A path ends at a class or at a cluster.
    """

    starts: Ints
    children: Ints
    n_routers: int
    one_vs_rest: bool = False
    rivals: int = 1  # with `has_one_router`: of each run of this many children, only the best may start a path
    shares_slots: bool = False  # every path's classes compete for the same finalists' slots, by their positions

    @classmethod
    def of(
        cls, routers: Sequence[Sequence[int]], clusters: Sequence[Sequence[int]], one_vs_rest: bool = False
    ) -> "BeamTree":
        nodes = [*routers, *clusters]
        return cls(np.cumsum([0, *map(len, nodes)]), np.concatenate(nodes).astype(np.int32), len(routers), one_vs_rest)

    @property
    def n_nodes(self) -> int:
        return len(self.starts) - 1

    @property
    def is_router(self) -> Bools:
        return np.arange(self.n_nodes) < self.n_routers

    @property
    def has_clusters(self) -> bool:
        return self.n_nodes > self.n_routers

    @property
    def n_hyperplanes(self) -> int:
        return int(self.first_hyperplanes[self.n_routers])

    @property
    def n_unscored(self) -> int:
        """Of each router's children."""
        return 0 if self.one_vs_rest else 1

    @cached_property
    def first_hyperplanes(self) -> Ints:
        """By router, and one more."""
        return self.starts[: self.n_routers + 1] - self.n_unscored * np.arange(self.n_routers + 1)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def largest_end(self) -> int:
        """The most classes at the end of one path."""
        return int(self.sizes[self.n_routers :].max(initial=1))

    @property
    def slot_step(self) -> int:
        """From the first slot of one path's classes to that of the next path's."""
        return 0 if self.shares_slots else self.largest_end

    @property
    def has_one_router(self) -> bool:
        """And few enough runs of children for a tournament. Then paths need no costs, and the C is faster."""
        return self.n_routers == 1 and not self.one_vs_rest and self.most_paths <= MOST_RUNS

    @cached_property
    def most_paths(self) -> int:
        ends = int(self.starts[self.n_routers]) - (self.n_routers - 1)  # the routers' children that are no routers
        return math.ceil(ends / self.rivals)

    @cached_property
    def levels(self) -> list[Ints]:
        """The routers at each depth."""
        levels = [[0]]
        while below := [c for node in levels[-1] for c in self.child_lists[node] if 0 <= c < self.n_routers]:
            levels.append(below)
        return list(map(np.array, levels))

    @cached_property
    def child_lists(self) -> list[tuple[int, ...]]:
        children = self.children.tolist()
        return [tuple(children[start:end]) for start, end in pairwise(self.starts.tolist())]

    def ids(self, n_classes: int) -> Ints:
        """`children` as the C numbers them: the classes, and then the nodes."""
        return np.where(self.children < 0, ~self.children, self.children + n_classes).astype(np.int64)

    def parents(self, n_classes: int) -> Ints:
        """By id: the index of the node above it. The root has itself."""
        parents = np.zeros(n_classes + self.n_nodes, dtype=np.int64)
        parents[self.ids(n_classes)] = np.repeat(np.arange(self.n_nodes), self.sizes)
        return parents

    def check(self, n_classes: int) -> None:
        starts = self.starts
        children = self.children
        require(starts.dtype.kind == children.dtype.kind == "i", "a beam's tree is not of whole numbers")
        require(0 < self.n_routers < len(starts), "a beam's tree has no router")
        require(starts[0] == 0 and starts[-1] == len(children), "a beam's nodes do not cover their children")
        require((self.sizes >= 2).all(), "a beam's node needs two children")
        require(self.rivals == 1 or (self.rivals > 1 and self.has_one_router), "a beam's rivals are out of range")
        owners = np.repeat(np.arange(self.n_nodes), self.sizes)
        is_node = children >= 0
        require(children.min() >= -n_classes, "a child is out of range")
        require(len(np.unique(children)) == len(children), "a child has two parents")
        require(np.array_equal(np.sort(children[is_node]), np.arange(1, self.n_nodes)), "a node has no parent")
        require((children[is_node] > owners[is_node]).all(), "a child stands before its parent")
        require((owners[is_node] < self.n_routers).all(), "a cluster holds a node")

    def path_gains(self, by_node: Ints, by_class: int = 0) -> Ints:
        """Descending. The first n add up to the most that n paths can gather, if each node counts once.

        This is the long-path decomposition: each node joins the path of its richest child.
        """
        richest = by_node.tolist()
        others = []
        for node in reversed(range(self.n_routers)):
            *rest, best = sorted(by_class if child < 0 else richest[child] for child in self.child_lists[node])
            richest[node] += best
            others += rest
        return np.sort([richest[0], *others])[::-1]

    def hyperplane_centres(self, class_centres: Floats) -> Floats:
        """For each hyperplane, the middle of the inputs that it decides between."""
        means = np.zeros((self.n_nodes, class_centres.shape[1]))
        centres = []
        for node in reversed(range(self.n_nodes)):
            below = np.array([class_centres[~c] if c < 0 else means[c] for c in self.child_lists[node]])
            means[node] = below.mean(axis=0)
            if node < self.n_routers:
                scored = below[self.n_unscored :]
                centres.append(means[node : node + 1] if len(scored) == 1 else scored)
        return np.concatenate(centres[::-1])
