"""A router whose splits are thresholds on single inputs. They cost so little that it can be deep."""

from dataclasses import replace

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from hcc.fitting.student import Student
from hcc.ir.arrays import Floats
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.stages.forest.trees import Trees
from hcc.stages.input import Input
from hcc.stages.tree_shortlists import TreeShortlists
from hcc.train.auto.distillation_set import DistillationSet
from hcc.train.auto.export import tree_model
from hcc.train.auto.router_pruning import PrunedRouter
from hcc.train.auto.routing import Router, importance_by_node
from hcc.train.spaces import FeatureSpace

_MAX_DEPTH = 13
_MIN_SAMPLES = 25  # in a leaf, from which its list is chosen
_CUTS_A_UNIT = 8  # of the scaled inputs, whose spread is about one; fewer distinct values sort faster
_BLUR = 0.16  # more noise on those inputs; without it, leaves fit the training rows too closely


def grow_threshold_router(shared: Student, dataset: DistillationSet) -> Router:
    """The lists come from the samples both as they are and blurred."""
    noise = np.random.default_rng(0).standard_normal(dataset.inputs.shape, dtype=np.float32)
    blurred = replace(dataset, inputs=dataset.inputs + _BLUR * noise)
    tree = _cart(shared, blurred)
    hyperplanes = np.zeros((len(tree), dataset.width + 1), np.float32)
    hyperplanes[tree.is_inner, tree.features[tree.is_inner]] = -1
    hyperplanes[:, -1] = tree.thresholds
    first_child = np.where(tree.is_inner, tree.left, 0)
    depths = np.repeat(np.arange(len(tree.levels)), [level.stop - level.start for level in tree.levels])
    ends, blurred_ends = (tree.leaves(_points(each)).reshape(len(each.inputs), -1) for each in (dataset, blurred))
    importance = importance_by_node(shared, dataset, ends, first_child)
    importance += importance_by_node(shared, blurred, blurred_ends, first_child)
    return Router(hyperplanes, first_child, depths, importance, ends, has_thresholds=True)


def _cart(shared: Student, dataset: DistillationSet) -> Trees:
    """On which hyperplane wins each sample."""
    winners = np.concatenate([shared.outputs(inputs).argmax(axis=0) for inputs in dataset.inputs])
    cart = DecisionTreeClassifier(
        criterion="entropy", max_depth=_MAX_DEPTH, min_samples_leaf=_MIN_SAMPLES, random_state=0
    )
    grown = cart.fit(np.rint(_points(dataset) * _CUTS_A_UNIT), winners).tree_
    children = np.column_stack([grown.children_left, grown.children_right])
    return Trees.from_links(grown.feature, grown.threshold / _CUTS_A_UNIT, children, np.zeros(1, dtype=np.int64))[0]


def _points(dataset: DistillationSet) -> Floats:
    return np.ascontiguousarray(dataset.inputs.transpose(0, 2, 1)).reshape(-1, dataset.width)


def shortlists_model(shared: Student, pruned: PrunedRouter, space: FeatureSpace) -> Model:
    router = pruned.router
    if not pruned.splits.any():
        return tree_model(shared, pruned, space)
    children = np.where(pruned.splits[:, None], router.first_child[:, None] + [0, 1], -1)
    features = router.hyperplanes[:, :-1].argmin(axis=1)
    tree, nodes = Trees.from_links(features, router.hyperplanes[:, -1], children, np.zeros(1, dtype=np.int64))
    used = pruned.lists.any(axis=0)
    lists = pruned.lists[nodes[~tree.is_inner]][:, used]
    stage = TreeShortlists(
        Layer.of(shared.layers[-1][used]),
        classes=shared.output_classes[used],
        tree=tree,
        lengths=lists.sum(axis=1),
        entries=np.nonzero(lists)[1].astype(np.uint8),
        n_classes=int(shared.output_classes[-1]) + 1,
    )
    return Model((Input(space.offset, space.scale), stage))
