"""A model's hierarchy as a flat list, for the report and for `hcc inspect`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hcc.errors import counted
from hcc.ir.model import Model
from hcc.ir.stage import NodeSummary
from hcc.ir.taxonomy import Taxonomy

_MOST_NAMED = 6
_OFTEN = 1.75  # times an even share of the rows


@dataclass(frozen=True)
class Entry:
    """One node. Entries come in reading order, each before those below it."""

    node: int
    parent: int | None  # a node
    depth: int
    kind: str
    hyperplanes: int  # that it may evaluate
    reached: int  # the classes that can be reached from it, as the bits of an integer
    concept: str | None  # the narrowest concept of the taxonomy that covers those classes
    leaves: tuple[str, ...]  # the labels that it decides on directly

    @property
    def summary(self) -> str:
        hyperplanes = [counted(self.hyperplanes, "hyperplane")] if self.hyperplanes else []
        return ", ".join([self.kind, *hyperplanes, counted(self.reached.bit_count(), "class")])

    def subject(self, seen: Counter[int], labels: tuple[str, ...]) -> str:
        """Its concept, or its few classes, or those that are `seen` there far more than the rest."""
        if self.concept:
            return self.concept
        count = self.reached.bit_count()
        if count <= _MOST_NAMED:
            return ", ".join(labels[index] for index in range(self.reached.bit_length()) if self.reached >> index & 1)
        commonest = dict(seen.most_common(_MOST_NAMED // 2))
        if sum(commonest.values()) * count > _OFTEN * len(commonest) * seen.total():
            return f"often {', '.join(labels[index] for index in commonest)}"
        return f"{count:,} classes"


def outline(model: Model, labels: tuple[str, ...], taxonomy: Taxonomy | None = None) -> list[Entry]:
    nodes = model.classifier.node_summaries()
    below = classes_below(nodes)
    entries = []
    seen = {0}
    waiting: list[tuple[int, int | None, int]] = [(0, None, 0)]
    while waiting:
        index, parent, depth = waiting.pop()
        node = nodes[index]
        children = list(dict.fromkeys(node.children))
        leaves = tuple(labels[~child] for child in children if child < 0)
        concept = None if taxonomy is None else _covering(taxonomy, below[index])
        entries.append(Entry(index, parent, depth, node.kind, node.hyperplanes, below[index], concept, leaves))
        waiting += [(child, index, depth + 1) for child in reversed(children) if child >= 0 and child not in seen]
        seen.update(children)
    return entries


def classes_below(nodes: Sequence[NodeSummary]) -> list[int]:
    """For each node, a set of classes as the bits of an integer."""
    below = [0] * len(nodes)
    for index in reversed(range(len(nodes))):
        for child in nodes[index].children:
            below[index] |= below[child] if child >= 0 else 1 << ~child
    return below


def _covering(taxonomy: Taxonomy, classes: int) -> str | None:
    lineages = [taxonomy.lineage(index) for index in range(classes.bit_length()) if classes >> index & 1]
    counts = Counter(concept for lineage in lineages for concept in lineage)
    concept = next(concept for concept in lineages[0] if counts[concept] == len(lineages))
    return taxonomy.names[concept] if taxonomy.parents[concept] >= 0 else None
