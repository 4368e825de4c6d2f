"""A taxonomy as the decisions that it asks for. A step with one child decides nothing, and is left out."""

from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.nodes import leaf
from hcc.ir.taxonomy import Taxonomy


@dataclass(frozen=True, eq=False)
class Fork:
    """Each child has a row. Forks and rows are numbered breadth-first, so `rows` and `advisers` are each one run."""

    children: tuple[int, ...]
    members: tuple[Ints, ...]  # the classes under each child
    rows: Ints
    advisers: Ints  # the grandchildren's rows

    def right_child(self, classes: Ints) -> Ints:
        """The position of the child that each class lies under, or -1."""
        positions = np.full(max(classes.max(initial=0), *map(np.max, self.members)) + 1, -1)
        for position, members in enumerate(self.members):
            positions[members] = position
        return positions[classes]


def forks_of(taxonomy: Taxonomy, n_classes: int) -> list[Fork]:
    below: list[list[int]] = [[] for _ in taxonomy.parents]
    members: list[list[int]] = [[] for _ in taxonomy.parents]
    for index in range(n_classes):
        line = taxonomy.lineage(index)
        for concept, parent in zip(line, [*line[1:], None], strict=True):
            if parent is not None and not members[concept]:
                below[parent].append(concept)
            members[concept].append(index)

    def past_chain(concept: int) -> int:
        while len(below[concept]) == 1:
            concept = below[concept][0]
        return concept

    order = [past_chain(len(below) - 1)]
    for concept in order:
        below[concept] = list(map(past_chain, below[concept]))
        order.extend(child for child in below[concept] if child >= n_classes)
    positions = {concept: position for position, concept in enumerate(order)}
    ends = np.cumsum([len(below[concept]) for concept in order])
    rows = {concept: np.arange(end - len(below[concept]), end) for concept, end in zip(order, ends, strict=True)}
    return [
        Fork(
            children=tuple(positions.get(child, leaf(child)) for child in below[concept]),
            members=tuple(np.array(members[child]) for child in below[concept]),
            rows=rows[concept],
            advisers=np.concatenate([rows.get(child, np.arange(0)) for child in below[concept]]),
        )
        for concept in order
    ]
