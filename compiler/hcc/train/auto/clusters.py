"""Divide classes into clusters of one size, and order both so that a beam's shortcuts seldom lose a class."""

import math
from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from hcc.ir.arrays import Floats, Ints
from hcc.ir.layer import Layer
from hcc.ir.stage import leaf
from hcc.stages.beam.search import MOST_FINALISTS
from hcc.stages.beam.tree import MOST_RUNS, BeamTree

_CLUSTERS_FACTOR = 2.5  # times the square root of the classes
_CLUSTER_SLACK = 1.05  # the largest cluster over the mean one; it sets the worst case
_MOVING_TEMPERATURES = np.geomspace(1, 0.3, 30)  # times the variance around the first centres
_SETTLING_TEMPERATURES = np.geomspace(0.3, 0.03, 8)
_SINKHORN_ROUNDS = 5
_LEAST_LOG = -20
_TINY = 1e-12
_LARGEST_4_BITS = 7
_COARSEST_STEP = 0.4  # in spreads of the classes
_SLOT_NEIGHBOURS = 48
_SLOT_SWEEPS = 2


def n_clusters(n_classes: int) -> int:
    return round(_CLUSTERS_FACTOR * math.sqrt(n_classes))


def nearest_centre(centres: Floats, log_priors: Floats | float = 0.0) -> Layer:
    """The nearest centre scores highest."""
    return Layer(np.ascontiguousarray(centres), log_priors - np.square(centres, dtype=np.float64).sum(axis=1) / 2)


def neighbours(points: Floats, count: int) -> Ints:
    """By point, the nearest others, the nearest first."""
    indices: Ints = NearestNeighbors(n_neighbors=count, algorithm="brute").fit(points).kneighbors()[1]
    return indices


def routes(means: Floats, seed: int) -> tuple[Layer, BeamTree]:
    """One router, and the clusters that it leads to."""
    router = _balanced_kmeans(means, n_clusters(len(means)), seed)
    chosen = _capped_choices(router.scores(means), cap=math.ceil(_CLUSTER_SLACK * len(means) / router.n_outputs))
    used = np.unique(chosen)
    rivals = math.ceil(len(used) / MOST_RUNS)
    order = used[_in_runs_far_apart(router.weights[used], rivals)]
    clusters: list[Ints] = [np.flatnonzero(chosen == cluster) for cluster in order]
    shares_slots = 2 * max(map(len, clusters)) > MOST_FINALISTS
    if shares_slots:
        clusters = _with_neighbours_in_other_slots(means, clusters)
    numbers = np.cumsum([len(members) > 1 for members in clusters])
    root = [int(number) if len(own) > 1 else leaf(own[0]) for number, own in zip(numbers, clusters, strict=True)]
    tree = BeamTree.of([root], [(~members).tolist() for members in clusters if len(members) > 1])
    weights, biases = router.weights[order], router.biases[order]
    relative = Layer(weights[1:] - weights[0], biases[1:] - biases[0])
    return relative, replace(tree, rivals=rivals, shares_slots=shares_slots)


def _balanced_kmeans(points: Floats, count: int, seed: int) -> Layer:
    """Scores under which each cluster wins about as many points, by deterministic annealing (Rose, 1998)."""
    centres = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    variance = np.square(points - centres[nearest_centre(centres).scores(points).argmax(axis=1)]).mean() + _TINY
    prices: Floats = np.zeros(count)
    for temperature in variance * _MOVING_TEMPERATURES:
        shares, prices = _even_shares(points, centres, prices, temperature)
        centres = shares.T @ points / shares.sum(axis=0)[:, None]
    # The router's scores are relative to the first cluster's, so the most central one keeps its weights small.
    order = np.argsort(np.square(centres - points.mean(axis=0)).sum(axis=1))
    centres, prices = _on_grid(centres[order], points.std(axis=0) + _TINY), prices[order]
    for temperature in variance * _SETTLING_TEMPERATURES:
        prices = _even_shares(points, centres, prices, temperature)[1]
    return nearest_centre(centres, -prices)


def _even_shares(points: Floats, centres: Floats, prices: Floats, temperature: float) -> tuple[Floats, Floats]:
    """Each point's shares in the clusters, and new prices, by which Sinkhorn's scaling gives every cluster as much."""
    scores = nearest_centre(centres, -prices).scores(points).astype(np.float32)
    shares = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / np.float32(temperature), _LEAST_LOG))
    scales = np.ones(len(centres), np.float32)
    for _ in range(_SINKHORN_ROUNDS):
        row_scales = 1 / (shares @ scales)
        scales = len(points) / len(centres) / (row_scales @ shares)
    return shares * row_scales[:, None] * scales, prices - temperature * np.log(scales)


def _on_grid(centres: Floats, spreads: Floats) -> Floats:
    """Rounded as a router of 4 bits would round them, so that classes are assigned by the scores that it will give."""
    offsets = (centres - centres[0]) / spreads
    step = min(np.abs(offsets).max() / _LARGEST_4_BITS + _TINY, _COARSEST_STEP)
    levels = np.clip(np.round(offsets / step), -_LARGEST_4_BITS, _LARGEST_4_BITS)
    rounded: Floats = centres[0] + levels * step * spreads
    return rounded


def _capped_choices(scores: Floats, cap: int) -> Ints:
    """Each point's best cluster with room. A full cluster keeps the points that would lose most by moving."""
    room = np.full(scores.shape[1], cap)
    clusters = np.zeros(len(scores), dtype=np.int64)
    waiting = np.arange(len(scores))
    while len(waiting):
        open_scores = np.where(room > 0, scores[waiting], -np.inf)
        wanted = open_scores.argmax(axis=1)
        second, best = np.partition(open_scores, -2, axis=1)[:, -2:].T
        order = np.lexsort((second - best, wanted))
        waiting, wanted = waiting[order], wanted[order]
        admitted = np.arange(len(wanted)) - np.searchsorted(wanted, wanted) < room[wanted]
        clusters[waiting[admitted]] = wanted[admitted]
        room -= np.bincount(wanted[admitted], minlength=len(room))
        waiting = waiting[~admitted]
    return clusters


def _with_neighbours_in_other_slots(means: Floats, clusters: list[Ints]) -> list[Ints]:
    """Order each cluster, so that classes with the same position in theirs, which compete for a slot, are unlike."""
    near = neighbours(means, _SLOT_NEIGHBOURS)
    harm = 1 / np.arange(1, _SLOT_NEIGHBOURS + 1)
    slots = np.full(len(means), MOST_FINALISTS)  # one past the last, until the class is placed
    ordered = list(clusters)
    for index in [*range(len(clusters))] * _SLOT_SWEEPS:
        members = clusters[index]
        slots[members] = MOST_FINALISTS
        clashes = np.zeros((len(members), MOST_FINALISTS + 1))
        np.add.at(clashes, (np.arange(len(members))[:, None], slots[near[members]]), harm)
        positions = linear_sum_assignment(clashes[:, np.arange(len(members)) % MOST_FINALISTS])[1]
        slots[members] = positions % MOST_FINALISTS
        ordered[index] = members[np.argsort(positions)]
    return ordered


def _in_runs_far_apart(centres: Floats, length: int) -> Ints:
    """An order in which no input is near two centres of one run. The first centres each start a run."""
    distances = cdist(centres, centres)
    order = np.zeros(len(centres), dtype=np.int64)
    order[::length] = np.arange(len(order[::length]))
    waiting = np.arange(len(order[::length]), len(centres))
    for position in range(1, length):
        starts = np.arange(position, len(centres), length) - position
        nearest = distances[order[starts[:, None] + np.arange(position)]][..., waiting].min(axis=1)
        picks = linear_sum_assignment(1 / (nearest**4 + 1e-9))[1]  # the power makes a close pair outweigh the rest
        order[starts + position] = waiting[picks]
        waiting = np.delete(waiting, picks)
    return order
