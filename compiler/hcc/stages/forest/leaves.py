"""What a forest's leaves add to the classes' scores, and the four ways in which the C stores that."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hcc.ir.arrays import Floats, Ints
from hcc.ir.code import CTable, index_type
from hcc.ir.stage import require
from hcc.stages.forest.trees import Trees

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class LeafScores:
    """A sparse matrix (CSR) of whole scores above zero: a row for each distinct leaf, a column for each class."""

    rows: Ints  # by node: a leaf's row
    starts: NDArray[np.int32]
    classes: NDArray[np.int16]
    scores: NDArray[np.uint16]
    biases: Ints  # by class

    def check(self, n_nodes: int) -> None:
        require(self.rows.shape == (n_nodes,) and self.biases.ndim == 1, "its leaves' tables differ in length")
        require(self.rows.min() >= 0 and self.rows.max() < len(self.starts) - 1, "a leaf has no scores")
        self.matrix.check_format(full_check=True)

    @property
    def matrix(self) -> Any:
        shape = len(self.starts) - 1, len(self.biases)
        return sparse.csr_array((self.scores.astype(np.float64), self.classes.astype(np.int32), self.starts), shape)

    def totals(self, leaves: Ints) -> Floats:
        """Each class's score, from the leaves that each row reaches."""
        totals: Floats = sum_rows(self.matrix, self.rows[leaves]) + self.biases
        return totals


def sum_rows(matrix: Any, picks: Ints) -> Floats:
    """For each row of `picks`, the sum of the rows of a sparse matrix that it lists."""
    count, width = picks.shape
    chosen = sparse.csr_array(
        (np.ones(picks.size), picks.ravel(), np.arange(count + 1) * width), (count, matrix.shape[0])
    )
    return np.asarray((chosen @ matrix).toarray())


def class_of_each_tree(trees: Trees, matrix: Any) -> Ints | None:
    """If every tree scores one class only, as boosted trees do. `matrix` has a row for each node."""
    entries = matrix.tocoo()
    is_leaf = ~trees.is_inner[entries.row]
    classes = np.zeros(trees.n_trees, dtype=np.int64)
    owners = trees.tree_of_node()[entries.row[is_leaf]]
    scored = entries.col[is_leaf]
    classes[owners] = scored
    return classes if (classes[owners] == scored).all() else None


@dataclass(frozen=True)
class LeafEncoding:
    """`kind` names a file in trees/, which says what a leaf's code means."""

    kind: Literal["single", "votes", "sums", "scores"]
    codes: Ints  # by row of the LeafScores
    tree_order: Ints
    tables: tuple[CTable, ...] = ()
    longest_list: int = 0  # of one leaf's scores
    tree_classes: Ints | None = None  # of "sums"

    @classmethod
    def of(cls, trees: Trees, leaves: LeafScores, with_margins: bool) -> "LeafEncoding":
        matrix = leaves.matrix
        order = np.arange(trees.n_trees)
        lengths = np.diff(leaves.starts)
        if trees.n_trees == 1 and not with_margins:
            parts = np.array_split(np.arange(len(lengths)), 1 + len(lengths) * len(leaves.biases) // _CELLS_AT_ONCE)
            winners = [(matrix[part].toarray() + leaves.biases).argmax(axis=1) for part in parts]
            return cls("single", np.concatenate(winners), order)
        if (lengths == 1).all() and (leaves.scores == 1).all() and not leaves.biases.any():
            return cls("votes", leaves.classes.astype(np.int64), order)
        biases = biases_table(leaves.biases)
        owners = class_of_each_tree(trees, matrix[leaves.rows])
        if owners is not None:
            counts = np.bincount(owners, minlength=len(leaves.biases))
            tables = biases, _table("forest_class_trees", counts, "By class: how many trees add to its score")
            sums = matrix.sum(axis=1).astype(np.int64)
            return cls("sums", sums, np.argsort(owners, kind="stable"), tables, tree_classes=owners)
        entries = np.column_stack([2 * leaves.classes.astype(np.int64) + 1, leaves.scores])
        entries[leaves.starts[1:][lengths > 0] - 1, 0] -= 1
        codes = np.where(lengths > 0, leaves.starts[:-1], len(entries)).astype(np.int64)
        entries = entries if lengths.all() else np.vstack([entries, [0, 0]])
        comment = "Pairs: twice a class, plus 1 if the leaf has another pair; that class's score"
        tables = biases, _table("forest_pairs", entries.ravel(), comment)
        return cls("scores", codes, order, tables, max(1, int(lengths.max())))


def biases_table(biases: Ints) -> CTable:
    return _table("forest_biases", biases, "By class: its score before any tree")


def _table(name: str, values: Ints, comment: str) -> CTable:
    return CTable(name, index_type(int(values.max())), len(values), comment, lambda _: values)
