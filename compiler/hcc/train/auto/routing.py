"""Grow a router: a binary tree that narrows down which of the shared hyperplanes can win for an input.

As in BHC, each split is a clustering in two, then a hyperplane between the clusters. Gradient ascent on the
information gain then refines it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from hcc.fitting.student import Student, softmax
from hcc.ir.arrays import Floats, Ints
from hcc.train.auto.distillation_set import DistillationSet

_MAX_DEPTH = 11
_MIN_SAMPLES = 120  # that a node needs to be split
_SAMPLES_PER_SPLIT = 1_500
_SMALLER_SIDE = 0.3
_BATCHES_AT_ONCE = 16
_PURE = 0.999
_REGROUPINGS = 3
_ASCENT_STEPS = 8
_ASCENT_RATE = 0.25
_MOMENTUM = 0.6
_SHARPNESS, _PRIOR = 4.0, 0.3  # of the sigmoid, in standard deviations; and in samples on each side
_RUNNER_UP_IMPORTANCE = 0.35  # when a hyperplane is missing, another of its class often wins instead


@dataclass(frozen=True, eq=False)
class Router:
    """Nodes are numbered level by level. A node that is not split has the child 0; a second child follows the first."""

    hyperplanes: Floats  # with the bias last; a score of zero or more leads to the first child
    first_child: Ints
    depths: Ints
    importance: Floats  # by node and hyperplane: about how many samples go wrong if the node's list lacks it
    ends: Ints  # the leaf that each sample of the distillation set reaches, by batch
    has_thresholds: bool = False  # each split tests one input, and so counts for nothing in a path


def grow_router(shared: Student, dataset: DistillationSet, max_leaves: int) -> Router:
    points = np.ascontiguousarray(dataset.inputs.transpose(0, 2, 1)).reshape(-1, dataset.width)
    winners = np.concatenate([shared.outputs(inputs).argmax(axis=0) for inputs in dataset.inputs])
    fewest = max(_MIN_SAMPLES, len(points) // max_leaves)
    members = [np.arange(len(points))]
    depths = [0]
    ends = np.zeros(len(points), dtype=np.int64)
    hyperplanes, first_child = [], []
    for node, samples in enumerate(members):  # the list grows as nodes are split
        ends[samples] = node
        hyperplane = np.zeros(dataset.width + 1, np.float32)
        few = samples[:_SAMPLES_PER_SPLIT]
        mixed = np.bincount(shared.output_classes[winners[samples]]).max() < _PURE * len(samples)
        if mixed and len(samples) >= fewest and depths[node] < _MAX_DEPTH:
            hyperplane = _refined(_split_hyperplane(points[few], winners[few]), points[few], winners[few])
        first = points[samples] @ hyperplane[:-1] + hyperplane[-1] >= 0
        divides = first.any() and not first.all()
        hyperplanes.append(hyperplane)
        first_child.append(len(members) if divides else 0)
        if divides:
            members += [samples[first], samples[~first]]
            depths += [depths[node] + 1] * 2
    children = np.array(first_child)
    by_batch = ends.reshape(len(dataset.inputs), -1)
    importance = importance_by_node(shared, dataset, by_batch, children)
    return Router(np.array(hyperplanes), children, np.array(depths), importance, ends=by_batch)


def _split_hyperplane(points: Floats, winners: Ints) -> Floats:
    """Cluster the winning hyperplanes by the mean of the samples that they win, then separate the clusters by LDA."""
    mean = points.mean(axis=0)
    centred = points - mean
    _, groups, counts = np.unique(winners, return_inverse=True, return_counts=True)
    centres = (groups == np.arange(len(counts))[:, None]).astype(np.float32) @ centred / counts[:, None]
    total = (centred.T @ centred).astype(np.float64)
    inverse = np.linalg.inv(total + (0.05 * total.diagonal().mean() + 1e-6) * np.eye(len(total)))
    normal = np.linalg.eigh((centres.T * counts) @ centres)[1][:, -1]
    threshold = 0.0
    for _ in range(_REGROUPINGS):
        projections = centres @ normal
        first = projections >= threshold
        if first.all() or not first.any():
            break
        sides = [np.average(centres[side], axis=0, weights=counts[side]) for side in (first, ~first)]
        normal = inverse @ (sides[0] - sides[1])
        threshold = normal @ (sides[0] + sides[1]) / 2
    threshold = np.clip(threshold, *np.quantile(centred @ normal, [_SMALLER_SIDE, 1 - _SMALLER_SIDE]))
    hyperplane: Floats = np.append(normal, -threshold - normal @ mean) / (np.linalg.norm(normal) + 1e-30)
    return hyperplane.astype(np.float32)


def _refined(hyperplane: Floats, points: Floats, winners: Ints) -> Floats:
    """Gradient ascent on the mutual information of a sample's winner and its side, which a sigmoid makes soft."""
    mean = points.mean(axis=0)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(points.T, bias=True)))
    whitening = axes / np.sqrt(np.abs(variances) + 0.05 * variances.mean() + 1e-9)
    white = np.column_stack([(points - mean) @ whitening.astype(np.float32), np.ones(len(points), np.float32)])
    _, groups, counts = np.unique(winners, return_inverse=True, return_counts=True)

    def unit(vector: Floats) -> Floats:
        return np.asarray(vector / (np.linalg.norm(vector[:-1]) + 1e-30), dtype=np.float32)

    weights = unit(np.append(np.linalg.solve(whitening, hyperplane[:-1]), hyperplane[-1] + hyperplane[:-1] @ mean))
    velocity = np.zeros_like(weights)
    for step in range(_ASCENT_STEPS):
        sides = expit(_SHARPNESS * (white @ weights))
        by_winner = logit((np.bincount(groups, sides) + _PRIOR) / (counts + 2 * _PRIOR))
        overall = logit((sides.sum() + _PRIOR) / (len(sides) + 2 * _PRIOR))
        gradient = ((by_winner - overall)[groups] * sides * (1 - sides)).astype(np.float32) @ white
        gradient[:-1] -= (gradient[:-1] @ weights[:-1]) * weights[:-1]
        velocity = _MOMENTUM * velocity + gradient / (np.linalg.norm(gradient) + 1e-20)
        weights = unit(weights + _ASCENT_RATE * (1 - step / _ASCENT_STEPS) * velocity)
    normal = whitening @ weights[:-1]
    return unit(np.append(normal, weights[-1] - normal @ mean))


def importance_by_node(shared: Student, dataset: DistillationSet, ends: Ints, first_child: Ints) -> Floats:
    """In each node, a class's best hyperplane gets credit for most of the class's samples, the others for a part."""
    wins = np.zeros((len(first_child), len(shared.output_classes)), np.float32)
    for start in range(0, len(ends), _BATCHES_AT_ONCE):
        part = slice(start, start + _BATCHES_AT_ONCE)
        probabilities = softmax(shared.outputs(np.hstack(list(dataset.inputs[part]))))
        nodes = ends[part].ravel()
        arrivals = (np.ones(len(nodes), np.float32), (nodes, np.arange(len(nodes))))
        wins += csr_array(arrivals, shape=(len(wins), len(nodes))) @ probabilities.T
    for node in np.flatnonzero(first_child)[::-1]:
        wins[node] = wins[first_child[node]] + wins[first_child[node] + 1]
    firsts = np.flatnonzero(np.diff(shared.output_classes, prepend=-1))
    best = wins == np.maximum.reduceat(wins, firsts, axis=1)[:, shared.output_classes]
    others = np.add.reduceat(wins, firsts, axis=1)[:, shared.output_classes] - wins
    return np.where(best, wins + (1 - _RUNNER_UP_IMPORTANCE) * others, _RUNNER_UP_IMPORTANCE * wins)
