"""The shape and the tests of a list of binary trees, without what their leaves mean."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.stage import require

if TYPE_CHECKING:
    from hcc.ir.onnx_builder import OnnxBuilder

_WALKS_AT_ONCE = 16_384
_FEW_GOING = 0.6  # the share of walks below which those that have ended are taken out


@dataclass(frozen=True, eq=False)
class Trees:
    """Nodes stand in level order: all the roots, then all their children, and so on. No links need to be stored.

    A row goes to a node's right child if its value of the node's feature is above the node's threshold.
    """

    n_trees: int
    features: NDArray[np.int16]  # by node; -1 marks a leaf
    thresholds: NDArray[Any]  # by node
    missing_goes_right: Bools | None = None  # by node: the branch of a NaN, if the trees have such branches

    @classmethod
    def from_links(cls, features: Ints, thresholds: Floats, children: Ints, roots: Ints) -> tuple["Trees", Ints]:
        """From nodes in any order, with two children each, negative at a leaf. Also gives each node's old index."""
        levels = [roots]
        count = 0
        while len(levels[-1]):
            count += len(levels[-1])
            require(count <= len(features) and levels[-1].min() >= 0, "its nodes do not form trees")
            pairs = children[levels[-1]]
            levels.append(pairs[pairs[:, 0] >= 0].ravel())
        order = np.concatenate(levels)
        is_inner = children[order, 0] >= 0
        tested = np.where(is_inner, features[order], -1)
        require(((tested >= 0) == is_inner).all() and tested.max() < 2**15, "a feature is unknown")
        return cls(len(roots), tested.astype(np.int16), np.where(is_inner, thresholds[order], 0)), order

    def __len__(self) -> int:
        return len(self.features)

    def check(self, n_features: int) -> None:
        require(self.n_trees > 0 and self.thresholds.shape == self.features.shape, "its trees' tables differ in length")
        require(len(self) == self.n_trees + 2 * self.n_inner == self.levels[-1].stop, "its nodes do not form trees")
        require(self.features.max() < n_features and not np.isnan(self.thresholds).any(), "a node's test is unsound")
        if self.missing_goes_right is not None:
            require(self.missing_goes_right.shape == self.features.shape, "its trees' tables differ in length")
            require(not self.missing_goes_right[~self.is_inner].any(), "a leaf has a branch")

    def with_missing_branches(self, goes_right: Bools | None) -> "Trees":
        return replace(self, missing_goes_right=None if goes_right is None else goes_right & self.is_inner)

    @property
    def is_inner(self) -> Bools:
        return self.features >= 0

    @cached_property
    def n_inner(self) -> int:
        return int(np.count_nonzero(self.is_inner))

    @cached_property
    def left(self) -> NDArray[np.int32]:
        """By inner node, its left child. The right child is the next node."""
        return (self.n_trees - 2 + 2 * np.cumsum(self.is_inner)).astype(np.int32)

    @cached_property
    def levels(self) -> list[slice]:
        levels = [slice(0, self.n_trees)]
        while count := int(np.count_nonzero(self.features[levels[-1]] >= 0)):
            levels.append(slice(levels[-1].stop, levels[-1].stop + 2 * count))
        return levels

    @cached_property
    def families(self) -> list[tuple[Ints, slice]]:
        """From the roots down: each level's inner nodes, and the next level, which holds their children in pairs."""
        pairs = zip(self.levels, self.levels[1:], strict=False)
        return [
            (np.flatnonzero(self.features[level] >= 0).astype(np.int32) + level.start, below) for level, below in pairs
        ]

    def tree_of_node(self) -> Ints:
        owners = np.arange(len(self))
        for parents, children in self.families:
            owners[children] = np.repeat(owners[parents], 2)
        return owners

    def longest_paths(self, costs: Bools | int = 1) -> Ints:
        """By tree, the largest sum of the inner nodes' `costs` on a path to a leaf. By default, its depth."""
        totals = np.where(self.is_inner, costs, 0)
        for parents, children in reversed(self.families):
            totals[parents] += totals[children].reshape(-1, 2).max(axis=1)
        return totals[: self.n_trees]

    def leaves(self, rows: Floats) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree. A few trees walk at a time, to stay within the cache."""
        values = np.ascontiguousarray(rows, dtype=np.float32).ravel()
        count = len(rows)
        # A leaf leads to itself, so walks that have ended need not be taken out at every step.
        left = np.where(self.is_inner, self.left, np.arange(len(self), dtype=np.int32))
        thresholds = np.where(self.is_inner, self.thresholds, np.float32(np.inf))
        reached = np.empty(self.n_trees * count, dtype=np.int32)
        for start in range(0, len(reached), _WALKS_AT_ONCE):
            walks = np.arange(start, min(start + _WALKS_AT_ONCE, len(reached)))
            nodes = walks // count
            offsets = walks % count * rows.shape[1]
            while len(walks):
                features = self.features.take(nodes)
                if np.count_nonzero(features >= 0) < _FEW_GOING * len(walks):
                    reached[walks] = nodes
                    going = np.flatnonzero(features >= 0)
                    walks, nodes = walks.take(going), nodes.take(going)
                    offsets, features = offsets.take(going), features.take(going)
                tested = values.take(offsets + features)
                goes_right = tested > thresholds.take(nodes)
                if self.missing_goes_right is not None:
                    goes_right |= np.isnan(tested) & self.missing_goes_right.take(nodes)
                nodes = np.add(left.take(nodes), goes_right, dtype=np.intp)
        return reached.reshape(self.n_trees, count).T

    def leaves_in_onnx(self, op: "OnnxBuilder", inputs: str) -> str:
        """All trees descend one level at a time. A leaf leads to itself. A missing value is negative."""
        features = op.constant(np.maximum(self.features, 0), "features")
        thresholds = op.constant(np.where(self.is_inner, self.thresholds, np.inf), "thresholds")
        left = op.constant(np.where(self.is_inner, self.left, np.arange(len(self))), "left")
        one_column = op("Shape", op("Slice", inputs, [0], [1], [1]))
        nodes = op("Expand", np.arange(self.n_trees)[None], one_column)
        for _ in self.levels[1:]:
            values = op("GatherElements", inputs, op("Gather", features, nodes), axis=1)
            goes_right = op("Where", op("Greater", values, op("Gather", thresholds, nodes)), 1, 0)
            if self.missing_goes_right is not None:
                missing_branch = op("Gather", self.missing_goes_right.astype(np.int64), nodes)
                goes_right = op("Where", op("Less", values, 0.0), missing_branch, goes_right)
            nodes = op("Add", op("Gather", left, nodes), goes_right)
        return nodes

    def truncated(self, stops: Bools, kept_trees: Bools | None = None) -> tuple["Trees", Ints]:
        """With a leaf for each node in `stops`, and only the kept trees. Also gives each node's old index."""
        kept = np.ones(len(self), dtype=bool)
        kept[: self.n_trees] = True if kept_trees is None else kept_trees
        for parents, children in self.families:
            kept[children] = np.repeat(kept[parents] & ~stops[parents], 2)
        order = np.flatnonzero(kept)
        features = np.where(stops[order], -1, self.features[order]).astype(np.int16)
        thresholds = np.where(features >= 0, self.thresholds[order], 0)
        trees = Trees(int(kept[: self.n_trees].sum()), features, thresholds)
        if self.missing_goes_right is not None:
            trees = trees.with_missing_branches(self.missing_goes_right[order])
        return trees, order
