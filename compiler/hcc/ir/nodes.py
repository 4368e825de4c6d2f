"""The kinds of decision that every family of models is built from.

A node names rows of its model's one table of hyperplanes; a row's *score* is `weights[row] @ x + biases[row]`.
A *child* is a later node's index, or `leaf(c)` for class c. Every tie goes to the first of the equals.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hcc.ir.arrays import Floats, Ints


def leaf(class_index: int) -> int:
    """The child that stands for a class. It is negative, and `~child` gives the class back."""
    return ~int(class_index)


@dataclass(frozen=True, eq=False)
class Split:
    """Go to the first child if the row's score is zero or more, else to the second. No other node uses the row."""

    row: int
    children: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Ddag:
    """Test the first class against the last, drop the loser, and repeat until one is left.

    `rows` has one entry for each pair of positions i < j, in the order of `numpy.triu_indices`. A score of zero or
    more is a win for i. No other node uses the rows.
    """

    rows: Ints
    children: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Vote:
    """Every pair votes, and the class with most votes wins. `rows` is laid out as in `Ddag`.

    With `sums_break_ties`, classes with equal votes are ranked by the sum of the scores in their favour. All the
    votes of one model have the same rule.
    """

    rows: Ints
    children: tuple[int, ...]
    sums_break_ties: bool = False


@dataclass(frozen=True, eq=False)
class Argmax:
    """Go to `children[i]` for the highest-scoring `rows[i]`.

    A child may own several rows, and nodes may share rows, but a row leads to the same child wherever it stands.
    """

    rows: Ints
    children: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Committee:
    """Let the responses of the children's rows, and of advisers (the grandchildren's rows), pick a child.

    If the best score among `rows` leads the second by `exit_margin` or more, its child wins and no adviser is asked.
    Otherwise the highest of `mix @ sigmoid(2 * scores) + mix_biases + margin_weight * scores[:len(rows)]` wins, where
    `scores` are those of `rows`, then of `advisers`. Both are ascending runs of consecutive rows. The next node
    reuses the advisers' scores, if it is an Argmax or a Committee.
    """

    rows: Ints
    advisers: Ints
    mix: Floats
    mix_biases: Floats
    margin_weight: float
    exit_margin: float | None
    children: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Network:
    """A committee with a rectifier as its curve: class c scores `mix[c] @ max(scores, 0) + mix_biases[c]`.

    It is its model's only node, and its children are all the classes, in order.
    """

    rows: Ints
    mix: Floats
    mix_biases: Floats

    @property
    def children(self) -> tuple[int, ...]:
        return tuple(map(leaf, range(len(self.mix))))


Node: TypeAlias = Split | Ddag | Vote | Argmax | Committee | Network


def rows_of(node: Node) -> Ints:
    """Every row that the node may evaluate."""
    if isinstance(node, Split):
        return np.array([node.row])
    if isinstance(node, Committee):
        return np.concatenate([node.rows, node.advisers]).astype(np.int64)
    return node.rows


def pair_index(first: Ints, second: Ints, count: int) -> Ints:
    """Where the pairs of positions `first < second` stand among the rows of a Ddag or Vote over `count` classes."""
    index: Ints = first * (2 * count - first - 3) // 2 + second - 1
    return index
