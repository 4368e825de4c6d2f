"""Send many inputs down a list of nodes at once. The float and the integer reference differ only in arithmetic."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Node, Split, Vote, pair_index, rows_of

_CELLS_AT_ONCE = 4_000_000  # bounds the memory of a node with many rows


class Arithmetic(Protocol):
    """Values travel as float64, which holds every integer that the C can compute."""

    def score_all(self, rows: Ints, inputs: Floats) -> Floats:
        """Every row's score on every input."""

    def score_each(self, rows: Ints, inputs: Floats) -> Floats:
        """The score of `rows[i]` on `inputs[i]`."""

    def tie_breakers(self, scores: Floats) -> Floats:
        """What a vote adds up to rank classes with equal votes."""

    def committee(self, node: Committee, scores: Floats) -> Floats:
        """Each child's total."""

    def committee_margin(self, node: Committee, lead: Floats) -> Floats:
        """A lead in totals, in the units of scores."""

    def network(self, node: Network, scores: Floats) -> Floats:
        """Each class's total."""


@dataclass(frozen=True)
class Visit:
    """The inputs that reached one node, the position of the child that each took, and by what margin."""

    node: int
    samples: Ints
    picks: Ints
    margins: Floats


@dataclass(frozen=True)
class Outcome:
    classes: Ints
    evaluations: Ints  # hyperplanes evaluated
    margins: Floats  # the narrowest margin on the way to the class
    score_sums: Floats  # of every score and total computed; a fingerprint of the arithmetic
    visits: tuple[Visit, ...]

    def without_nan_rows(self, features: Floats) -> "Outcome":
        """A row with a NaN gets class -1, and no score is computed for it."""
        valid = ~np.isnan(features).any(axis=1)
        classes = np.where(valid, self.classes, -1)
        return replace(self, classes=classes, evaluations=self.evaluations * valid, score_sums=self.score_sums * valid)


@dataclass(frozen=True)
class _Decision:
    picks: Ints  # positions among the node's children
    margins: Floats
    evaluations: Ints | int
    score_sums: Floats
    advised: Bools | bool = False


def walk(nodes: tuple[Node, ...], arithmetic: Arithmetic, inputs: Floats) -> Outcome:
    count = len(inputs)
    classes, evaluations = np.zeros(count, dtype=np.int64), np.zeros(count, dtype=np.int64)
    margins, score_sums = np.full(count, np.inf), np.zeros(count)
    remembered = np.zeros((count, 2), dtype=np.int64)  # the run of rows whose scores the last committee left
    waiting: dict[int, list[Ints]] = {0: [np.arange(count)]}
    visits = []
    for index, node in enumerate(nodes):
        if index not in waiting:
            continue
        arrived = np.concatenate(waiting.pop(index))
        batch = max(1, _CELLS_AT_ONCE // (1 if isinstance(node, Ddag) else len(rows_of(node))))
        for start in range(0, len(arrived), batch):
            samples = arrived[start : start + batch]
            decision = _decide(node, arithmetic, inputs[samples], remembered[samples])
            children = np.array(node.children)[decision.picks]
            evaluations[samples] += decision.evaluations
            score_sums[samples] += decision.score_sums
            margins[samples] = np.minimum(margins[samples], decision.margins)
            if isinstance(node, Committee) and len(node.advisers):
                remembered[samples[decision.advised]] = node.advisers[0], node.advisers[-1] + 1
            classes[samples] = ~children
            for child in np.unique(children[children >= 0]):
                waiting.setdefault(int(child), []).append(samples[children == child])
            visits.append(Visit(index, samples, decision.picks, decision.margins))
    return Outcome(classes, evaluations, margins, score_sums, tuple(visits))


def _decide(node: Node, arithmetic: Arithmetic, inputs: Floats, remembered: Ints) -> _Decision:
    match node:
        case Split():
            scores = arithmetic.score_all(np.array([node.row]), inputs)[:, 0]
            return _Decision((scores < 0).astype(np.int64), np.abs(scores), 1, scores)
        case Ddag():
            return _eliminate(node, arithmetic, inputs)
        case Vote():
            return _vote(node, arithmetic, inputs)
        case Argmax():
            return _best_row(node, arithmetic.score_all(node.rows, inputs), remembered)
        case Committee():
            return _consult(node, arithmetic, inputs, remembered)
        case Network():
            scores = arithmetic.score_all(node.rows, inputs)
            totals = arithmetic.network(node, scores)
            return _Decision(*_lead(totals, node.children), len(node.rows), scores.sum(axis=1) + totals.sum(axis=1))


def _lead(scores: Floats, children: tuple[int, ...]) -> tuple[Ints, Floats]:
    """The best column, and its lead over the best that leads elsewhere."""
    picks, owners = scores.argmax(axis=1), np.array(children)
    rivals = np.where(owners == owners[picks, None], -np.inf, scores)
    return picks, scores.max(axis=1) - rivals.max(axis=1)


def _best_row(node: Argmax | Committee, scores: Floats, remembered: Ints) -> _Decision:
    fresh = (node.rows < remembered[:, :1]) | (node.rows >= remembered[:, 1:])
    return _Decision(*_lead(scores, node.children), fresh.sum(axis=1), (scores * fresh).sum(axis=1))


def _eliminate(node: Ddag, arithmetic: Arithmetic, inputs: Floats) -> _Decision:
    count = len(node.children)
    first, last = np.zeros(len(inputs), dtype=np.int64), np.full(len(inputs), count - 1)
    margins, sums = np.full(len(inputs), np.inf), np.zeros(len(inputs))
    first_won_before = np.zeros(len(inputs), dtype=bool)
    for _ in range(count - 1):
        scores = arithmetic.score_each(node.rows[pair_index(first, last, count)], inputs)
        first_wins = scores >= 0
        # The margin is the survivor's narrowest win, so it starts afresh when the survivor changes.
        margins = np.minimum(np.where(first_wins == first_won_before, margins, np.inf), np.abs(scores))
        first, last, first_won_before = first + ~first_wins, last - first_wins, first_wins
        sums += scores
    return _Decision(first, margins, count - 1, sums)


def _vote(node: Vote, arithmetic: Arithmetic, inputs: Floats) -> _Decision:
    count = len(node.children)
    scores = arithmetic.score_all(node.rows, inputs)
    votes, sums = np.zeros((len(inputs), count)), np.zeros((len(inputs), count))
    narrowest = np.full((len(inputs), count), np.inf)
    start = 0
    for first in range(count - 1):
        against = scores[:, start : start + count - first - 1]
        start += against.shape[1]
        votes[:, first] += (against >= 0).sum(axis=1)
        votes[:, first + 1 :] += against < 0
        narrowest[:, first] = np.minimum(narrowest[:, first], against.min(axis=1))
        narrowest[:, first + 1 :] = np.minimum(narrowest[:, first + 1 :], -against)
        if node.sums_break_ties:
            shares = arithmetic.tie_breakers(against)
            sums[:, first] += shares.sum(axis=1)
            sums[:, first + 1 :] -= shares
    picks = np.where(votes == votes.max(axis=1, keepdims=True), sums, -np.inf).argmax(axis=1)
    margins = np.maximum(narrowest[np.arange(len(inputs)), picks], 0)
    return _Decision(picks, margins, len(node.rows), scores.sum(axis=1))


def _consult(node: Committee, arithmetic: Arithmetic, inputs: Floats, remembered: Ints) -> _Decision:
    scores = arithmetic.score_all(rows_of(node), inputs)
    own = _best_row(node, scores[:, : len(node.rows)], remembered)
    advised = own.margins < (np.inf if node.exit_margin is None else node.exit_margin)
    totals = arithmetic.committee(node, scores)
    picks, lead = _lead(totals, node.children)
    return _Decision(
        np.where(advised, picks, own.picks),
        np.where(advised, arithmetic.committee_margin(node, lead), own.margins),
        own.evaluations + advised * len(node.advisers),
        own.score_sums + advised * (scores[:, len(node.rows) :].sum(axis=1) + totals.sum(axis=1)),
        advised,
    )
