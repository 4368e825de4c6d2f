"""Turn a hierarchy into a beam over the same tree.

A split or an argmax becomes a router. So does a committee, without its regression: the beam looks further ahead than
that did. A node that has only classes below it, such as a DDAG, becomes a cluster: scoring them all takes no more
hyperplanes than choosing one and scoring that. So may a small subtree, which then needs no flash and takes no wrong
turn.
"""

import numpy as np

from hcc.ir.arrays import Floats
from hcc.ir.layer import Layer
from hcc.stages.beam.stage import Beam
from hcc.stages.beam.tree import BeamTree
from hcc.stages.hierarchy.node import Node
from hcc.stages.hierarchy.stage import Hierarchy
from hcc.stages.nodes.argmax import Argmax
from hcc.stages.nodes.ddag import Ddag
from hcc.stages.nodes.split import Split


def can_follow(hierarchy: Hierarchy) -> bool:
    """It must be a tree of such nodes, with a router at the root."""
    nodes = hierarchy.nodes
    children = [child for node in nodes for child in node.children]
    is_tree = len(set(children)) == len(children)
    return is_tree and all(map(_suits, nodes)) and not isinstance(nodes[0], Ddag)


def _suits(node: Node) -> bool:
    return max(node.children) < 0 if isinstance(node, Ddag) else isinstance(node, Split | Argmax)


def beam_over(
    hierarchy: Hierarchy, classes: Layer, width: int, one_vs_rest: bool = False, largest_subtree: int = 0
) -> Beam:
    """`one_vs_rest` says that every node is an argmax, whose hyperplanes each tell a child from all other classes.

    A subtree of at most `largest_subtree` classes becomes a cluster.
    """
    nodes = hierarchy.nodes
    below = _small_subtrees(nodes, largest_subtree)
    routers, clusters = [0], list[int]()
    for index in routers:  # the list grows
        for child in nodes[index].children:
            if child >= 0:
                (clusters if child in below else routers).append(child)
    routers.sort()
    clusters.sort()
    position = {index: number for number, index in enumerate([*routers, *clusters])}
    children = [[position.get(child, child) for child in nodes[index].children] for index in routers]
    tree = BeamTree.of(children, [below[index] for index in clusters], one_vs_rest)
    weights_of = _hyperplanes if one_vs_rest else _as_distances
    router = np.vstack([weights_of(hierarchy.layer, nodes[index]) for index in routers])
    return Beam(classes, Layer.of(router), tree, width)


def _small_subtrees(nodes: tuple[Node, ...], largest: int) -> dict[int, list[int]]:
    """By node that may be a cluster, the leaves below it."""
    below: dict[int, list[int]] = {}
    for index in reversed(range(len(nodes))):
        children = nodes[index].children
        if all(child < 0 or child in below for child in children):
            leaves = [leaf for child in children for leaf in below.get(child, [child])]
            if len(leaves) <= max(largest, len(children)):
                below[index] = leaves
    return below


def _hyperplanes(layer: Layer, node: Node) -> Floats:
    own = node.hyperplanes if isinstance(node, Argmax) else node.evaluated()
    return np.column_stack([layer.weights[own], layer.biases[own]]).astype(np.float64)


def _as_distances(layer: Layer, node: Node) -> Floats:
    """Scaled so that a gap between scores is a distance from the boundary, which means the same at every node."""
    scores = _hyperplanes(layer, node)
    if isinstance(node, Split):
        scores = np.vstack([scores, np.zeros_like(scores)])
    length = np.sqrt(2 * scores[:, :-1].var(axis=0, ddof=1).sum())  # the root mean square, over pairs of children
    relative: Floats = (scores[1:] - scores[0]) / (length or 1.0)
    return relative
