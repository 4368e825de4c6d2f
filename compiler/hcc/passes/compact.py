"""Keep only the rows that a model uses, in the order in which the C finds them without an index."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Committee, Ddag, Network, Node, Split, Vote, rows_of


def compact(model: Model) -> Model:
    """Split k gets row k. Then come the rows of each DDAG, vote or network, then the rest in their order."""
    splits = [rows_of(node) for node in model.nodes if isinstance(node, Split)]
    runs = [node.rows for node in model.nodes if isinstance(node, Ddag | Vote | Network)]
    owned = np.concatenate([np.zeros(0, dtype=np.int64), *splits, *runs]).astype(np.int64)
    order = np.concatenate([owned, np.setdiff1d(model.used_rows, owned, assume_unique=True)])
    position = np.zeros(len(model.weights), dtype=np.int64)
    position[order] = np.arange(len(order))
    nodes = tuple(_renumber(node, position) for node in model.nodes)
    return replace(model, weights=model.weights[order], biases=model.biases[order], nodes=nodes)


def _renumber(node: Node, position: Ints) -> Node:
    if isinstance(node, Split):
        return replace(node, row=int(position[node.row]))
    if isinstance(node, Committee):
        return replace(node, rows=position[node.rows], advisers=position[node.advisers.astype(np.int64)])
    return replace(node, rows=position[node.rows])
