"""Smaller versions of a tree ensemble, for when the whole one does not fit: fewer trees, pruned trees, fewer
thresholds and narrower leaves.

The user's rows are often those that the ensemble was fitted on, where a handful of trees already scores 100%. So the
versions are ranked by their agreement with the whole ensemble on new rows, made by swapping features between near
neighbours (MUNGE: Bucila, Caruana and Niculescu-Mizil, 2006).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.reference.floating import run_float
from hcc.stages.forest.leaves import sum_rows
from hcc.stages.forest.packing import NodeFormat
from hcc.train.forests.pruning import Pruner, with_fewer_thresholds
from hcc.trees.ensemble import TreeEnsemble
from hcc.trees.lowering import NARROW_LEAVES, distinct_rows, to_model, with_whole_scores

_NEIGHBOURS = 20
_MAX_NEIGHBOUR_ROWS = 6_000
_MAX_CELLS = 8_000_000
_MAX_PRUNED_TREES = 32  # of an averaged forest; a budget that holds more is better spent on unpruned trees
_DEPTHS = 3, 7, 11
_SIZE_RATIO, _LARGE_SIZE_RATIO, _STEPS_RATIO = 1.08, 1.3, 1.4  # between the versions that are kept
_LARGE_BYTES = 1 << 19
_OVER_BUDGET = 1.5
_PRUNING_RATIO = 1.5  # between the sizes of pruned versions
_BYTE_RANKS = 127  # the most thresholds of a feature whose ranks fit a byte


@dataclass(frozen=True, eq=False)
class _Version:
    ensemble: TreeEnsemble
    n_trees: int
    agreement: float
    table_bytes: int  # roughly
    steps: int  # of the longest walks


def reductions(whole: TreeEnsemble, rows: Floats, budget: int | None = None) -> list[tuple[Model, float]]:
    """The versions that are best for their size or for their speed, each with its agreement on the new rows.

    Those far over the `budget` are left out last, to save time: a looser budget only adds versions.
    """
    n_trees = whole.trees.n_trees
    limit = _MAX_CELLS // whole.n_features
    n_scoring = min(int(np.clip(3_000_000 // n_trees, 1_500, 6_000)), limit)
    n_fitting = min(int(np.clip(4_000_000 // n_trees, 3_000, 24_000)), limit)
    scoring, fitting = np.split(swapped_rows(rows, n_scoring + n_fitting), [n_scoring])
    expected, taught = (whole.class_scores(part).argmax(axis=1) for part in (scoring, fitting))
    versions: list[_Version] = []
    for coarse in _with_coarser_thresholds(whole, rows):
        leaves = coarse.trees.leaves(scoring)
        versions += _prefixes(coarse, leaves, expected)
        prunable = coarse.first(_MAX_PRUNED_TREES) if whole.is_averaged else coarse
        leaves = leaves if prunable is coarse else prunable.trees.leaves(scoring)
        for pruned, successors in _pruned(prunable, fitting, taught):
            versions += _prefixes(pruned, successors[leaves], expected)
    by_size = _pareto(versions, [_size_bucket(version.table_bytes) for version in versions])
    by_speed = _pareto(versions, [int(np.log(version.steps + 1) / np.log(_STEPS_RATIO)) for version in versions])
    found = []
    for kept, for_speed in (by_size, False), (by_speed, True):
        for version in kept:
            if budget is not None and version.table_bytes > _OVER_BUDGET * budget + 500:
                continue
            model = to_model(version.ensemble.first(version.n_trees), NARROW_LEAVES, for_speed)
            if (version.ensemble.scores.data == 1).all():
                found.append((model, version.agreement))
            else:  # the narrow leaves have been rounded since
                found.append((model, float(np.mean(run_float(model, scoring).classes == expected))))
    return found


def swapped_rows(rows: Floats, count: int, seed: int = 0) -> Floats:
    """Each is one of `rows`, with about half of its features taken from a near neighbour."""
    random = np.random.default_rng(seed)
    rows = rows[random.permutation(len(rows))[:_MAX_NEIGHBOUR_ROWS]]
    known = np.nan_to_num(rows.astype(np.float64))  # only to find neighbours; the new rows keep their NaNs
    low, high = np.quantile(known, [0.02, 0.98], axis=0)
    scaled = np.clip(known, low, high) / np.where(high > low, high - low, 1)
    search = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(rows)), algorithm="brute").fit(scaled)
    neighbours = search.kneighbors(scaled, return_distance=False)
    first = random.integers(len(rows), size=count)
    second = neighbours[first, random.integers(neighbours.shape[1], size=count)]
    return np.where(random.random((count, rows.shape[1]), dtype=np.float32) < 0.5, rows[first], rows[second])


def _with_coarser_thresholds(whole: TreeEnsemble, rows: Floats) -> Iterator[TreeEnsemble]:
    """As it is, then with ranks that fit a byte, and with few enough to share a byte with the feature."""
    counts = np.diff(whole.distinct_thresholds()[0])
    sharing = 256 >> int(np.flatnonzero(counts).max(initial=0)).bit_length()
    limits = [most for most in (_BYTE_RANKS, sharing if 4 <= sharing < _BYTE_RANKS else 16) if most < counts.max()]
    if counts.max() > _BYTE_RANKS or not limits:
        yield whole
    elif len(limits) == 1:
        limits.insert(0, _BYTE_RANKS)  # this only merges thresholds that split the rows alike
    yield from (with_fewer_thresholds(whole, rows, most) for most in limits)


def _pruned(ensemble: TreeEnsemble, rows: Floats, classes: Ints) -> Iterator[tuple[TreeEnsemble, Ints]]:
    leaves = ensemble.trees.leaves(rows)
    pruners = [Pruner.to_votes(ensemble, leaves, classes)] if ensemble.is_averaged else []
    if not ensemble.is_averaged or np.diff(ensemble.scores.indptr).max() > 1 or ensemble.n_classes == 2:
        pruners.append(Pruner.to_means(ensemble, leaves))
    for pruner in pruners:
        size = np.inf
        penalty = 1e-7 * pruner.losses.max() + 1e-300
        for depth in _DEPTHS:
            if depth < len(ensemble.trees.levels) - 1:
                yield pruner.pruned(pruner.stops(penalty, depth))
        while size > 0:
            stops = pruner.stops(penalty)
            smaller = ensemble.trees.truncated(stops)[0].n_inner
            if smaller < size / _PRUNING_RATIO:
                size = smaller
                yield pruner.pruned(stops)
            penalty *= _PRUNING_RATIO


def _prefixes(ensemble: TreeEnsemble, leaves: Ints, expected: Ints) -> Iterator[_Version]:
    """The first tree, the first two, and so on; a boosted sum grows by whole rounds, of a tree for each class."""
    trees = ensemble.trees
    per_round = ensemble.n_classes if ensemble.n_classes > 2 and ensemble.tree_classes is not None else 1
    counts = np.unique(np.minimum(per_round * np.rint(1.08 ** np.arange(160)), trees.n_trees).astype(np.int64))
    sizes = _table_bytes(with_whole_scores(ensemble, NARROW_LEAVES)[0])
    steps = np.cumsum(trees.longest_paths())
    totals = np.zeros((len(expected), ensemble.n_classes)) + ensemble.biases
    done = 0
    for count in counts:
        totals += sum_rows(ensemble.scores, leaves[:, done:count])
        agreement = float(np.mean(totals.argmax(axis=1) == expected))
        done = count
        yield _Version(ensemble, int(count), agreement, int(sizes[count - 1]), int(steps[count - 1]))


def _table_bytes(rounded: TreeEnsemble) -> Ints:
    """For the first tree, the first two, and so on. The cost model would have to pack each of them to tell."""
    trees = rounded.trees
    owners = rounded.trees.tree_of_node()

    def shared(items: Ints, users: Ints, sizes: Any) -> Floats:
        """Each item counts from the first tree that uses it."""
        firsts = np.full(len(sizes), trees.n_trees)
        np.minimum.at(firsts, items, users)
        return np.cumsum(np.bincount(firsts, sizes, trees.n_trees + 1), dtype=np.float64)[:-1]

    starts, thresholds, indices = rounded.distinct_thresholds()
    others = shared(indices, owners[trees.is_inner], np.full(len(thresholds), 4.0))
    codes = np.full(trees.n_trees, rounded.scores.data.max(initial=0) + 1 if rounded.tree_classes is not None else 0.0)
    if rounded.tree_classes is None:
        examples, rows = distinct_rows(rounded.scores)
        codes = shared(rows, owners, np.diff(rounded.scores.indptr)[examples].astype(np.float64))
        if rounded.scores.data.max() > 1:  # plain votes need no table
            others += 2 * codes
    largest = max(0, int(trees.features.max())), max(0, int(np.diff(starts).max()) - 1)
    distinct, places = np.unique(codes, return_inverse=True)
    node_bytes = np.array([NodeFormat.options(*largest, int(count))[0].node_bytes for count in distinct])[places]
    nodes = np.cumsum(np.bincount(owners[trees.is_inner], minlength=trees.n_trees))
    return np.asarray(nodes * node_bytes + others, dtype=np.int64)


def _size_bucket(size: int) -> int:
    small = min(size + 200, _LARGE_BYTES)
    large = max(size / _LARGE_BYTES, 1)
    return int(np.log(small) / np.log(_SIZE_RATIO) + np.log(large) / np.log(_LARGE_SIZE_RATIO))


def _pareto(versions: list[_Version], buckets: list[int]) -> list[_Version]:
    """The best of each bucket, where it is better than all in lower buckets."""
    ranked = sorted(
        zip(buckets, versions, strict=True), key=lambda pair: (pair[0], -pair[1].agreement, pair[1].table_bytes)
    )
    kept: list[_Version] = []
    for _, version in ranked:
        if not kept or version.agreement > kept[-1].agreement:
            kept.append(version)
    return kept
