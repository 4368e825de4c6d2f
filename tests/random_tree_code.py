"""Random builds of trees as code. No test is settled by those above it, since a C compiler would drop it."""

from dataclasses import replace

import numpy as np

from hcc.registry import extra_kinds
from hcc.stages.quick_ranks import CellRanks
from hcc.trees.as_code import coded_forms
from hcc.trees.ensemble import LinkedTree, TreeEnsemble
from hcc.trees.lowering import NARROW_LEAVES, WIDE_LEAVES, to_model
from tests.random_builds import make_case

_MOST_PAIRS = 6


def random_tests(rng, n_features, thresholds, count, is_level):
    """Features, thresholds and children. With `is_level`, most paths are about as long as the longest."""
    boxes = [np.tile([0, len(thresholds)], (n_features, 1))]  # by node and feature: its least and its greatest rank
    tests = {}
    waiting = [0]
    while waiting and len(tests) < count:
        node = waiting.pop(0 if is_level else rng.integers(len(waiting)))
        open_features = np.flatnonzero(boxes[node][:, 0] < boxes[node][:, 1])
        if len(open_features):
            feature = rng.choice(open_features)
            rank = rng.integers(*boxes[node][feature])
            left, right = boxes[node].copy(), boxes[node].copy()
            left[feature, 1] = rank
            right[feature, 0] = rank + 1
            tests[node] = feature, thresholds[rank], len(boxes), len(boxes) + 1
            waiting += [len(boxes), len(boxes) + 1]
            boxes += [left, right]
    table = np.array([tests.get(node, (0, 0, -1, -1)) for node in range(len(boxes))])
    return table[:, 0].astype(int), table[:, 1], table[:, 2:].astype(int)


def random_leaves(rng, kind, count, n_classes, tree):
    """Neighbours differ in class, and every leaf has as many scores."""
    scores = np.zeros((count, n_classes))
    if kind == "sums":
        scores[:, tree % n_classes] = rng.normal(size=count)
        return scores
    classes = np.cumsum(rng.integers(1, n_classes, count))
    for shift in range(min(n_classes, _MOST_PAIRS) if kind == "scores" else 1):
        scores[np.arange(count), (classes + shift) % n_classes] = rng.integers(1, 4, count)
    return scores / scores.sum(axis=1, keepdims=True)


def random_table_forest(seed, most_tests, alike=False):
    """Its thresholds are halves of whole numbers, or else any floats.

    Trees that are `alike` differ only in their leaves, so one row takes the slowest path of them all.
    """
    rng = np.random.default_rng(seed)

    def size(low, high):
        return int(np.exp(rng.uniform(np.log(low), np.log(high))))

    kind = ("single", "votes", "single", "sums", "votes", "scores")[seed % 6]
    n_trees = 1 if kind == "single" else size(2, 30)
    n_features = size(*rng.choice([(2, 8), (12, 32), (12, 32), (33, 200)]))
    n_classes = size(*rng.choice([(3, 8), (8, 60), (20, 250), (257, 400)], p=[0.25, 0.3, 0.35, 0.1]))
    thresholds = np.unique(rng.normal(size=size(4, 3000)))
    if rng.random() < 0.5:
        thresholds = np.arange(1, rng.choice([8, 32, 32, 512])) / 2
    n_tests = max(1, rng.choice([size(2, most_tests), most_tests // 2, most_tests]) // n_trees)
    is_level = rng.random() < 0.5
    linked = []
    for tree in range(n_trees):
        if not (alike and linked):
            tests = random_tests(rng, n_features, thresholds, n_tests, is_level)
        linked.append(LinkedTree(*tests, random_leaves(rng, kind, len(tests[0]), n_classes, tree)))
    biases = np.arange(n_classes) * (kind in ("sums", "scores")) * n_trees / n_classes  # the slowest for the argmax
    ensemble = TreeEnsemble.of(n_features, linked, biases)
    if rng.random() < 0.3:
        ensemble = ensemble.with_missing_branches(rng.random(len(ensemble.trees)) < rng.choice([0.5, 0.9]))
        ensemble = replace(ensemble, missing_value=rng.choice([None, None, 0.0, -1.5]))
    model = to_model(ensemble, rng.choice([NARROW_LEAVES, WIDE_LEAVES]))
    return model.with_input(model.input.with_fill(rng.normal(size=n_features))) if rng.random() < 0.2 else model


def tree_code_case(seed, target=None, most_tests=1200, extras=None, alike=False):
    rng = np.random.default_rng([seed, 1])
    if extras is None:
        extras = ["confidence"] * (seed % 2 == 1 and rng.random() < 0.35)
    forms = coded_forms(random_table_forest(seed, most_tests, alike), target, [extra_kinds()[name] for name in extras])
    takes_last = rng.random() < 0.85 and not isinstance(forms[0].first, CellRanks)
    return make_case(forms[-1] if takes_last else forms[0], extras=extras)


def rows_to_leaves(model, most=None):
    """A row for each leaf of the first tree, the deepest first. Its values lie just on either side of thresholds."""
    forest = model.classifier
    trees = forest.trees
    rows = {0: np.full(model.n_features, -1e30)}
    for node in np.flatnonzero(trees.is_inner & (trees.tree_of_node() == 0)):
        row = rows.pop(node)
        cut = forest.cuts[node]
        for child, value in enumerate((cut, np.nextafter(cut, np.float32(np.inf))), start=trees.left[node]):
            rows[child] = np.where(np.arange(len(row)) == trees.features[node], value, row)
    return np.array(list(rows.values())[::-1][:most], dtype=np.float32)
