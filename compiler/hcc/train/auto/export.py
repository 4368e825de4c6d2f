"""Turn students into the compiler's models."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Grid, Model
from hcc.ir.nodes import Argmax, Network, Node, Split, leaf
from hcc.train.auto.cutting import Cut
from hcc.train.auto.rounding import Rounding
from hcc.train.auto.space import Space
from hcc.train.auto.student import Student


def flat_model(student: Student, space: Space, rounding: Rounding | None = None) -> Model:
    """A network, or one argmax over all the student's rows."""
    table, *mix = student.layers[student.projected :]
    node: Node
    if mix:
        node = Network(np.arange(len(table)), mix[0][:, :-1].copy(), mix[0][:, -1].copy())
    elif len(table) == 2 and rounding is None:
        table, node = table[:1] - table[1:], Split(0, (leaf(0), leaf(1)))
    else:
        node = _argmax(np.arange(len(table)), student.owners)
    model = _model(student, space, table, (node,))
    if rounding is None:
        return model
    steps = rounding.steps[student.projected :]
    return replace(model, grid=Grid(rounding.bits, steps[0], steps[-1], rounding.steps[0]))


def tree_model(student: Student, cut: Cut, space: Space) -> Model:
    """The table holds the student's rows and then the splits'. A list of one class needs no node."""
    shared, owners = student.layers[-1], student.owners
    lists = {int(node): np.flatnonzero(cut.lists[node]) for node in np.flatnonzero(cut.lists.any(axis=1))}
    child = {node: leaf(owners[rows[0]]) for node, rows in lists.items() if node and np.ptp(owners[rows]) == 0}
    splits = np.flatnonzero(cut.splits)
    kept = sorted({*map(int, splits), *lists} - child.keys())
    child |= {node: position for position, node in enumerate(kept)}
    nodes = [
        _argmax(lists[node], owners)
        if node in lists
        else Split(len(shared) + int(np.searchsorted(splits, node)), (child[first], child[first + 1]))
        for node, first in zip(kept, cut.router.first_child[kept], strict=True)
    ]
    # A split's margin should be in the units of the rows' margins, for the confidence that is made from the least.
    shared = shared - shared.mean(axis=0)
    planes = cut.router.planes[splits] * 4 * np.linalg.norm(shared[:, :-1], axis=1).mean()
    return _model(student, space, np.vstack([shared, planes]), tuple(nodes))


def _argmax(rows: Ints, owners: Ints) -> Argmax:
    return Argmax(rows, tuple(map(leaf, owners[rows])))


def _model(student: Student, space: Space, table: Floats, nodes: tuple[Node, ...]) -> Model:
    weights, biases, projection = table[:, :-1].copy(), table[:, -1].copy(), None
    if student.projected:  # a model's projection has no biases of its own
        projection = space.widened(student.layers[0][:, :-1].copy())
        biases += weights @ student.layers[0][:, -1]
    else:
        weights = space.widened(weights)
    return Model(int(student.owners[-1]) + 1, space.offset, space.scale, projection, weights, biases, nodes)
