"""Random beam stages, for the differential tests and for the cost model."""

from dataclasses import replace

import numpy as np

from hcc.ir.kernels import WIDE, kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.stage import leaf
from hcc.stages.beam.stage import Beam
from hcc.stages.beam.tree import BeamTree
from tests.models import random_model
from tests.random_builds import make_case

# The most children of a router, and the most classes of a cluster. A taxonomy's routers are one-vs-rest.
TREES = {"binary": (2, 1), "taxonomy": (6, 3), "mixed": (3, 5), "clusters": (120, 1000)}


def random_tree(rng, n_classes, kind):
    most_children, most_members = TREES[kind]
    routers, clusters = [rng.permutation(n_classes)], []

    def child(part):
        if len(part) == 1:
            return "class", leaf(part[0])
        nodes = clusters if len(part) <= most_members else routers
        nodes.append(part)
        return "cluster" if nodes is clusters else "router", len(nodes) - 1

    children = []
    for classes in routers:
        count = rng.integers(2, min(len(classes), most_children) + 1)
        cuts = np.sort(rng.choice(np.arange(1, len(classes)), count - 1, replace=False))
        children.append([child(part) for part in np.split(classes, cuts)])
    numbered = [[number + len(routers) * (what == "cluster") for what, number in own] for own in children]
    tree = BeamTree.of(numbered, [[leaf(index) for index in members] for members in clusters], kind == "taxonomy")
    if tree.n_routers > 1 or tree.one_vs_rest:
        return tree
    return replace(tree, rivals=int(rng.choice([1, 3, 4])), shares_slots=bool(rng.integers(2)))


def random_beam(seed=0, kind="mixed", n_classes=40, width=4, n_features=12, rank=None, coarse_rank=None, rising=False):
    """With `rising`, each child of a router beats the one before, which is the slowest case."""
    rng = np.random.default_rng(seed)
    front = random_model(seed, "argmax", n_features, 2, rank, "shared").stages[:-1]
    tree, n_inputs = random_tree(rng, n_classes, kind), front[-1].n_outputs

    def layer(outputs, inputs):
        return Layer(rng.normal(size=(outputs, inputs)) / np.sqrt(inputs), 0.3 * rng.normal(size=outputs))

    router, classes = layer(tree.n_hyperplanes, coarse_rank or n_inputs), layer(n_classes, n_inputs)
    if rising:
        positions = [np.arange(tree.n_unscored, size) for size in tree.sizes[: tree.n_routers]]
        router = replace(router, biases=8.0 * np.concatenate(positions))
        classes.biases[~tree.children[tree.children < 0]] = 8.0 * np.arange(n_classes)
    coarse_biases = classes.biases + 0.3 * rng.normal(size=n_classes) if coarse_rank else None
    return Model((*front, Beam(classes, router, tree, width, coarse_biases)))


def random_beam_case(seed, tuned=None):
    """Any tree, width, kernel and size. `tuned` names the target's own kernel.

    Every other draw is large and wide. Only those show what each round of a loop costs, apart from its setting up.
    """
    rng = np.random.default_rng(seed)

    def pick(options):
        return options[rng.integers(len(options))]

    rank = pick([None, 3, 12, 16, 24, 32, 48])
    coarse_rank = rank and pick([None, rank // 2, rank // 3])
    kind, is_large = [*TREES, "clusters"][seed % 5], seed % 2 == 0
    n_classes, width = (260, pick([6, 10, 16, 40])) if is_large else (pick([3, 10, 40, 130]), pick([1, 2, 3, 4, 8, 16]))
    bits = pick([8, 8, 8, 8, 8, 4, 5, 6, 16])
    kernel = pick([*kernels_for(bits, None), *[kernels_for(bits, tuned)[-1]] * 2])
    if seed % 5 == 4:  # as auto's routed models are built where time binds, with the kernel inlined
        rank, coarse_rank = pick([(8, None), (12, None), (16, None), (32, 16), (40, 16)])
        fastest = [kernels_for(bits, own)[-1] for bits, own in ((4, tuned), (8, tuned), (8, None))]
        kernel = pick([*fastest, WIDE.get(tuned, fastest[1])])
    model = random_beam(seed, kind, n_classes, width, pick([5, 16, 30]), rank, coarse_rank, rising=seed % 3 != 0)
    return make_case(model, kernel=kernel, extras=pick([(), (), (), ("confidence",), ("confidence", "hierarchy")]))
