"""Counts that sum up a list of nodes, for sizing its tables and timing its paths."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Node, Split, Vote

# Node kinds as the C has them, in the order of their numbers there. A shortlist is an Argmax that needs a list of rows.
KINDS = ("split", "ddag", "vote", "argmax", "committee", "shortlist", "network")
LIST_KINDS = ("ddag", "vote", "argmax", "committee")  # their rows are consecutive
# What a prediction's time depends on: scores computed, nodes met, and rounds of each node's loops.
EVENTS = ("dot", *KINDS, *(f"{kind} row" for kind in KINDS[1:]), "voter", "adviser", "mix product")

_EVENT = {name: position for position, name in enumerate(EVENTS)}


@dataclass(frozen=True, eq=False)
class Structure:
    kinds: tuple[str, ...]  # of each node
    nodes: Counter[str]  # by kind
    children: Counter[str]  # by kind
    n_rows: int
    owned_rows: int  # of splits, DDAGs and votes, which stand first in the table
    mix_entries: int
    most_voters: int
    most_children: int  # of a committee
    most_advisers: int
    tie_sums: bool
    node_events: Ints  # node by event
    path_events: Ints  # the distinct totals over the paths from the root to a class

    def has(self, *kinds: str) -> bool:
        return any(self.nodes[kind] for kind in kinds)


def describe(model: Model) -> Structure:
    nodes = model.nodes
    listed = any(isinstance(node, Argmax) and (np.diff(node.rows) != 1).any() for node in nodes)
    kinds = tuple("shortlist" if listed and isinstance(node, Argmax) else type(node).__name__.lower() for node in nodes)
    committees = [node for node in nodes if isinstance(node, Committee)]
    votes = [node for node in nodes if isinstance(node, Vote)]
    most_voters = max((len(node.children) for node in votes), default=0)

    children: Counter[str] = Counter()
    own, before = (np.zeros((len(nodes), len(EVENTS)), dtype=np.int64) for _ in range(2))
    parents: list[list[Node]] = [[] for _ in nodes]
    ends = []
    for index, (node, kind) in enumerate(zip(nodes, kinds, strict=True)):
        below = node.children
        children[kind] += len(below)
        for event, count in _events(node, kind, parents[index], most_voters):
            own[index, _EVENT[event]] = count
        for child in {child for child in below if child >= 0}:
            before[child] = np.maximum(before[child], before[index] + own[index])
            parents[child].append(node)
        if min(below) < 0:
            ends.append(index)

    return Structure(
        kinds=kinds,
        nodes=Counter(kinds),
        children=children,
        n_rows=len(model.used_rows),
        owned_rows=kinds.count("split") + sum(len(node.rows) for node in nodes if isinstance(node, Ddag | Vote)),
        mix_entries=sum(node.mix.size for node in committees),
        most_voters=most_voters,
        most_children=max((len(node.children) for node in committees), default=0),
        most_advisers=max((len(node.advisers) for node in committees), default=0),
        tie_sums=any(node.sums_break_ties for node in votes),
        node_events=own,
        path_events=np.array(sorted(set(map(tuple, (before + own)[ends].tolist())))),
    )


def _events(node: Node, kind: str, parents: list[Node], most_voters: int) -> Iterator[tuple[str, int]]:
    yield kind, 1
    if isinstance(node, Split):
        yield "dot", 1
        return
    rounds = len(node.children) - 1 if isinstance(node, Ddag) else len(node.rows)
    yield f"{kind} row", rounds
    # A committee is charged for its advisers even if it exits early, which pays for this node's rows either way.
    paid = len(parents) == 1 and isinstance(parents[0], Committee) and _advises(parents[0], node)
    advisers = len(node.advisers) if isinstance(node, Committee) else 0
    yield "dot", advisers + (0 if paid else rounds)
    match node:
        case Vote():
            yield "voter", most_voters
        case Committee():
            yield from (("adviser", advisers), ("mix product", node.mix.size))
        case Network():
            yield "voter", len(node.mix)


def _advises(committee: Committee, node: Node) -> bool:
    if not isinstance(node, Argmax | Committee) or not len(committee.advisers):
        return False
    return bool(committee.advisers[0] <= node.rows.min() and node.rows.max() <= committee.advisers[-1])
