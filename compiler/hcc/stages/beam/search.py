"""A beam's answers for a batch of rows, in floating point or in integers. stages/beam.c describes the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Protocol

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.outcome import Outcome, Visit
from hcc.ir.runtime import c_constant
from hcc.stages.beam.tree import BeamTree

MOST_FINALISTS = c_constant("stages/beam.c", "MOST_FINALISTS")


class Step(IntEnum):
    """The kinds of work whose amount depends on the input."""

    ROUTER = 0
    ROUTER_SCORE = 1
    INSERTION = 2
    MOVE = 3
    PATH = 4
    CLASS_SCORE = 5
    FINALIST = 6
    LEVEL = 7


@dataclass(frozen=True)
class BeamOutcome(Outcome):
    steps: Ints  # by row and Step


class Hyperplanes(Protocol):
    def scores(self, inputs: Floats, hyperplanes: Ints) -> Floats: ...

    def paired_scores(self, inputs: Floats, hyperplanes: Ints) -> Floats: ...


@dataclass(frozen=True)
class Scoring:
    """`router` and `coarse` read the first `coarse_rank` inputs. `fine`, if there is one, reads the others."""

    router: Hyperplanes
    coarse: Hyperplanes
    fine: Hyperplanes | None
    coarse_rank: int
    n_classes: int
    largest_cost: float = float(np.finfo(np.float64).max)


def n_finalists(tree: BeamTree, width: int) -> int:
    return min(MOST_FINALISTS, (min(width, tree.most_paths) - 1) * tree.slot_step + tree.largest_end)


class _SortedLists:
    """For each row, the ids with the lowest costs, ascending. A newcomer goes behind its equals."""

    def __init__(self, rows: int, length: int) -> None:
        self.costs, self.ids = np.full((rows, length), np.inf), np.full((rows, length), -1)

    def insert(self, rows: Ints, costs: Floats, ids: Ints, steps: Ints) -> None:
        accepted = costs < self.costs[rows, -1]
        rows = rows[accepted]
        costs = costs[accepted, None]
        ids = ids[accepted, None]
        ahead = self.costs[rows] <= costs
        steps[rows, Step.INSERTION] += 1
        steps[rows, Step.MOVE] += (~ahead & (self.ids[rows] >= 0))[:, :-1].sum(axis=1)
        is_slot = np.arange(ahead.shape[1]) == ahead.sum(axis=1, keepdims=True)
        for table, new in (self.costs, costs), (self.ids, ids):
            old = table[rows]
            table[rows] = np.where(ahead, old, np.where(is_slot, new, np.roll(old, 1, axis=1)))

    def take_out(self, first: int, end: int) -> Ints:
        """Remove the ids from `first` up to `end`. For each row, they are returned in order, and -1 pads them."""
        leaving = (self.ids >= first) & (self.ids < end)
        taken = np.take_along_axis(np.where(leaving, self.ids, -1), np.argsort(~leaving, kind="stable"), axis=1)
        order = np.argsort(leaving, kind="stable")
        self.costs = np.take_along_axis(np.where(leaving, np.inf, self.costs), order, axis=1)
        self.ids = np.take_along_axis(np.where(leaving, -1, self.ids), order, axis=1)
        return taken


class _Search:
    def __init__(self, tree: BeamTree, width: int, scoring: Scoring, inputs: Floats) -> None:
        self.tree = tree
        self.width = min(width, tree.most_paths)
        self.scoring = scoring
        self.coarse_inputs = np.ascontiguousarray(inputs[:, : scoring.coarse_rank])
        self.fine_inputs = np.ascontiguousarray(inputs[:, scoring.coarse_rank :])
        self.ids = tree.ids(scoring.n_classes)
        self.steps = np.zeros((len(inputs), len(Step)), dtype=np.int64)
        self.score_sums = np.zeros(len(inputs))
        self.paths = _SortedLists(len(inputs), self.width)
        self.paths.costs[:, 0] = 0
        self.paths.ids[:, 0] = scoring.n_classes
        shape = len(inputs), n_finalists(tree, width)
        self.finalists = np.zeros(shape, dtype=np.int64)
        self.scores = np.full(shape, -np.inf)
        if tree.has_one_router:
            self._select()
        elif tree.one_vs_rest:
            self._descend()

    def _select(self) -> None:
        count = self.tree.n_hyperplanes
        scores = self.scoring.router.scores(self.coarse_inputs, np.arange(count))
        scores = np.pad(scores.astype(np.float64), ((0, 0), (1, 0)))
        self.score_sums += scores.sum(axis=1)
        self.steps[:, Step.ROUTER], self.steps[:, Step.ROUTER_SCORE] = 1, count
        rivals = self.tree.rivals
        runs = np.pad(scores, ((0, 0), (0, -(count + 1) % rivals)), constant_values=-np.inf)
        runs = runs.reshape(len(runs), self.tree.most_paths, rivals)
        best_runs = np.argsort(-runs.max(axis=2), axis=1, kind="stable")[:, : self.width]
        self.paths.ids = self.ids[best_runs * rivals + np.take_along_axis(runs.argmax(axis=2), best_runs, axis=1)]

    def _descend(self) -> None:
        root = self.scoring.n_classes
        while True:
            routers = self.paths.take_out(root, root + self.tree.n_routers)
            counts = (routers >= 0).sum(axis=1)
            if not counts.any():
                break
            self.steps[counts > 0, Step.LEVEL] += 1
            for ids in routers.T[: counts.max()]:
                rows = np.flatnonzero(ids >= 0)
                for some, scores, children in self._children(rows, ids[rows] - root):
                    self.paths.insert(rows[some], -scores, children, self.steps)

    def follow(self, path: int) -> None:
        while True:
            nodes = self.paths.ids[:, path] - self.scoring.n_classes
            rows = np.flatnonzero((nodes >= 0) & (nodes < self.tree.n_routers))
            if not len(rows):
                break
            self._route(path, rows, nodes[rows])
        self.paths.costs[:, path] = 0  # no later path goes ahead of it
        self.steps[:, Step.PATH] += 1
        sizes = np.where(nodes < 0, 1, self.tree.sizes[np.maximum(nodes, 0)])
        self.steps[:, Step.CLASS_SCORE] += sizes
        for position in range(sizes.max(initial=0)):
            rows = np.flatnonzero(sizes > position)
            members = self.ids[self.tree.starts[np.maximum(nodes[rows], 0)] + position]
            classes = np.where(nodes[rows] < 0, self.paths.ids[rows, path], members)
            scores = self.scoring.coarse.paired_scores(self._coarse_inputs(rows), classes)
            self.score_sums[rows] += scores
            slot = (path * self.tree.slot_step + position) % MOST_FINALISTS
            wins = scores > self.scores[rows, slot]
            self.scores[rows[wins], slot], self.finalists[rows[wins], slot] = scores[wins], classes[wins]

    def _route(self, path: int, rows: Ints, nodes: Ints) -> None:
        sizes = self.tree.sizes[nodes]
        steps = np.zeros((len(rows), len(Step)), dtype=np.int64)
        children = _SortedLists(len(rows), min(self.width, sizes.max()))
        for some, scores, ids in self._children(rows, nodes):
            children.insert(some, -scores, ids, steps)
        self.steps[rows] += steps

        turns = children.costs - children.costs[:, :1]
        costs = np.minimum(self.paths.costs[rows, path, None] + turns, self.scoring.largest_cost)
        self.paths.ids[rows, path] = children.ids[:, 0]
        for position in range(1, costs.shape[1]):
            some = np.flatnonzero(sizes > position)
            self.paths.insert(rows[some], costs[some, position], children.ids[some, position], self.steps)

    def _children(self, rows: Ints, nodes: Ints) -> Iterator[tuple[Ints, Floats, Ints]]:
        """Score each row's router. By position: which of the rows have a child there, its score, and its id."""
        tree = self.tree
        router = self.scoring.router
        inputs = self._coarse_inputs(rows)
        starts = tree.starts[nodes]
        sizes = tree.sizes[nodes]
        firsts = tree.first_hyperplanes[nodes]
        self.steps[rows, Step.ROUTER] += 1
        self.steps[rows, Step.ROUTER_SCORE] += sizes - tree.n_unscored
        own = firsts[0] + np.arange(sizes[0] - tree.n_unscored)
        at_once = router.scores(inputs, own).T.copy() if (nodes == nodes[0]).all() else None
        for position in range(sizes.max()):
            some = np.flatnonzero(sizes > position)
            offset = position - tree.n_unscored
            if offset < 0:
                scores: Floats = np.zeros(len(some))
            elif at_once is None:
                scores = router.paired_scores(inputs[some], firsts[some] + offset)
            else:
                scores = at_once[offset]
            self.score_sums[rows[some]] += scores
            yield some, scores, self.ids[starts[some] + position]

    def outcome(self) -> BeamOutcome:
        """From the paths that have been followed so far."""
        scores = self.scores.copy()
        steps = self.steps.copy()
        score_sums = self.score_sums.copy()
        steps[:, Step.FINALIST] = (scores > -np.inf).sum(axis=1)
        if self.scoring.fine is not None:
            for slot in range(scores.shape[1]):
                rest = self.scoring.fine.paired_scores(self.fine_inputs, self.finalists[:, slot])
                score_sums += np.where(scores[:, slot] > -np.inf, rest, 0)
                scores[:, slot] += rest
        rows = np.arange(len(scores))
        winners = scores.argmax(axis=1)
        classes = self.finalists[rows, winners]
        leads = scores[rows, winners, None] - scores
        leads[rows, winners] = np.inf
        visits = _visits(self.tree, self.scoring.n_classes, classes, self.finalists, leads)
        evaluations = steps[:, Step.ROUTER_SCORE] + steps[:, Step.CLASS_SCORE]
        return BeamOutcome(classes, evaluations, leads.min(axis=1), score_sums, visits, steps)

    def _coarse_inputs(self, rows: Ints) -> Floats:
        return self.coarse_inputs if len(rows) == len(self.coarse_inputs) else self.coarse_inputs[rows]


def search_beam(tree: BeamTree, widths: Sequence[int], scoring: Scoring, inputs: Floats) -> Iterator[BeamOutcome]:
    """An outcome for each of the ascending widths. A wider beam follows the paths of a narrower one first."""
    if tree.one_vs_rest and len(widths) > 1:  # but not level by level
        yield from (next(search_beam(tree, [width], scoring, inputs)) for width in widths)
        return
    search = _Search(tree, widths[-1], scoring, inputs)
    for followed, width in pairwise([0, *widths]):
        for path in range(followed, min(width, tree.most_paths)):
            search.follow(path)
        yield search.outcome()


def _visits(tree: BeamTree, n_classes: int, classes: Ints, finalists: Ints, leads: Floats) -> tuple[Visit, ...]:
    """A node's margin is the winner's least lead over the finalists whose paths part from the winner's there."""
    rows, slots = np.nonzero(leads < np.inf)
    parents = tree.parents(n_classes)
    nodes, others = parents[classes[rows]], parents[finalists[rows, slots]]
    apart = np.flatnonzero(nodes != others)
    while len(apart):  # parents come first, so the later of two nodes is not above the other
        pair = nodes[apart], others[apart]
        nodes[apart] = np.minimum(*pair)
        others[apart] = parents[n_classes + np.maximum(*pair)]
        apart = apart[nodes[apart] != others[apart]]
    keys = nodes * len(classes) + rows
    order = np.argsort(keys)
    keys, firsts = np.unique(keys[order], return_index=True)
    if not len(keys):
        return ()
    margins = np.minimum.reduceat(leads[rows, slots][order], firsts)
    nodes, rows = np.divmod(keys, len(classes))
    visited, starts = np.unique(nodes, return_index=True)
    parts = zip(visited.tolist(), np.split(rows, starts[1:]), np.split(margins, starts[1:]), strict=True)
    return tuple(Visit(node, some, np.zeros_like(some), own) for node, some, own in parts)
