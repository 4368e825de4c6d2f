"""Where in a hierarchy the errors are made: at the last node from which the true class could still be reached."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.outcome import Outcome
from hcc.ir.stage import NodeSummary
from hcc.report.outline import classes_below


@dataclass(frozen=True)
class NodeRows:
    """Of the labelled rows that pass through one node."""

    classes: Counter[int] = field(default_factory=Counter)  # their true classes
    confusions: Counter[tuple[int, int]] = field(default_factory=Counter)  # of those lost here: truth and answer

    @property
    def rows(self) -> int:
        return self.classes.total()

    @property
    def errors(self) -> int:
        return self.confusions.total()


def rows_by_node(nodes: Sequence[NodeSummary], outcome: Outcome, truth: Ints) -> list[NodeRows]:
    """Each wrong answer counts at exactly one node. A row with no answer, or with no known class, counts at none."""
    below = classes_below(nodes)
    counted = (truth >= 0) & (outcome.classes >= 0)
    found = [NodeRows() for _ in nodes]
    blamed = np.zeros(len(truth), dtype=np.int64)
    for node, rows in _passing(nodes, outcome):
        rows = rows[counted[rows]]
        classes = truth[rows].tolist()
        found[node].classes.update(classes)
        blamed[rows[np.array([below[node] >> index & 1 for index in classes], dtype=bool)]] = node
    for row in np.flatnonzero(counted & (outcome.classes != truth)):
        found[blamed[row]].confusions[int(truth[row]), int(outcome.classes[row])] += 1
    return found


def _passing(nodes: Sequence[NodeSummary], outcome: Outcome) -> Iterator[tuple[int, Ints]]:
    """Nodes, parents first, with their rows. A beam takes many paths, of which the one to its answer counts."""
    places = Counter(child for node in nodes for child in set(node.children))
    if max(places.values()) > 1:
        yield from sorted(((visit.node, visit.rows) for visit in outcome.visits), key=lambda pair: pair[0])
        return
    parents = {child: index for index, node in enumerate(nodes) for child in node.children}
    answers: list[list[int]] = [[] for _ in nodes]
    for answer in np.unique(outcome.classes[outcome.classes >= 0]).tolist():
        place = ~answer
        while place in parents:
            place = parents[place]
            answers[place].append(answer)
    for node, own in enumerate(answers):
        yield node, np.flatnonzero(np.isin(outcome.classes, own))
