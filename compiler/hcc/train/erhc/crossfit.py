"""Give every row scores from SVMs that never saw it, and try each fork's committee on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Bools, Floats, Ints
from hcc.train.erhc.committee import Mix, fit_mix
from hcc.train.erhc.concepts import fit_concepts
from hcc.train.erhc.forks import Fork
from hcc.train.folds import deal, thin
from hcc.train.problem import Fold, Problem
from hcc.train.spaces import Space
from hcc.train.svm import scores_of
from hcc.train.tuning import Training

_PARTS = 3
_LOOSENESS = 10.0
_MOST_MIX_ENTRIES = 65_000
_MOST_COMMITTEE_ROWS = 30_000
_BRIDGE_ROWS = 2_000


@dataclass(frozen=True)
class Trial:
    """How one fork decides the rows under it, each unseen by whatever decides it."""

    rows: Ints
    leads: Floats  # of the best child's score over the second's
    plain_right: Bools
    advised_right: Bools
    mix: Mix | None


def crossfit_parts(problem: Problem) -> list[Fold]:
    """The problem's own folds, then more that hold out the remaining rows in turn."""
    rest = np.setdiff1d(problem.final_rows, problem.scored_rows)
    count = min(_PARTS, round(5 * len(rest) / len(problem.final_rows)))
    if not count:
        return [*problem.folds]
    dealt = deal(problem.classes[rest], None if problem.groups is None else problem.groups[rest], count, problem.seed)
    more = [Fold(np.setdiff1d(problem.final_rows, rest[dealt == part]), rest[dealt == part]) for part in range(count)]
    return [*problem.folds, *(part for part in more if len(part.train) and len(part.held_out))]


def fit_planes(
    problem: Problem, members: Sequence[Ints], row_sets: list[Ints], spaces: list[Space], hardness: float
) -> Floats:
    """The concepts' planes for each set of rows, in its own space. The last set is the final rows.

    Each fit starts from the one before, but the final one from the last fold's, so that every method gets one HC.
    """
    planes: list[Floats] = []
    bridge = problem.features[thin(problem.final_rows, problem.classes, _BRIDGE_ROWS, problem.seed)]
    for index, (rows, space) in enumerate(zip(row_sets, spaces, strict=True)):
        if index and np.array_equal(rows, row_sets[0]):  # the final fit, where the user gave the validation rows
            planes.append(planes[0])
            continue
        before = len(problem.folds) - 1 if index == len(row_sets) - 1 else index - 1
        start = planes[before] if planes else None
        if start is not None and space.projection is not None:
            scores = scores_of(start, spaces[before].inputs(bridge, tamed=True))
            inputs = np.column_stack([space.inputs(bridge, tamed=True), np.ones(len(bridge))])
            start = np.linalg.lstsq(inputs, scores)[0].T
        planes.append(fit_concepts(Training.of(problem, rows, space, hardness), members, start))
    return np.array(planes)


def try_committees(
    problem: Problem, forks: list[Fork], parts: list[Fold], spaces: list[Space], planes: Floats, method: str
) -> list[Trial]:
    inputs = [space.inputs(problem.features[part.held_out]) for part, space in zip(parts, spaces, strict=True)]
    rows = np.concatenate([part.held_out for part in parts])
    part_numbers = np.repeat(np.arange(len(parts)), [len(part.held_out) for part in parts])
    # A committee must not learn from the user's validation rows, nor from a class that the SVMs had no row of.
    teaching = np.concatenate([np.isin(problem.classes[part.held_out], problem.classes[part.train]) for part in parts])
    teaching &= np.isin(rows, problem.final_rows)
    trials = []
    for fork in forks:
        due = fork.right_child(problem.classes[rows])
        under, asked = due >= 0, np.concatenate([fork.rows, fork.advisers]) if method == "erhc" else fork.rows
        scores = np.vstack(
            [scores_of(planes[n, asked], seen[under[part_numbers == n]]) for n, seen in enumerate(inputs)]
        )
        own = scores[:, : len(fork.rows)]
        plain_right = advised_right = own.argmax(axis=1) == due[under]
        mix = None
        if (
            method != "hc"
            and len(fork.rows) * len(asked) <= _MOST_MIX_ENTRIES
            and not plain_right[teaching[under]].all()
        ):
            lesson = _Lesson(scores, due[under], problem.row_weights[rows[under]], len(fork.rows))
            mix, advised_right = lesson.cross_validate(teaching[under], part_numbers[under] % _PARTS, plain_right)
        top_two = np.sort(own, axis=1)[:, -2:]
        trials.append(Trial(rows[under], top_two[:, 1] - top_two[:, 0], plain_right, advised_right, mix))
    return trials


@dataclass(frozen=True)
class _Lesson:
    scores: Floats
    due: Ints
    weights: Floats
    children: int

    def cross_validate(self, teaching: Bools, turns: Ints, plain_right: Bools) -> tuple[Mix, Bools]:
        """The committee of all teaching rows, and whether one that had not seen a row gets it right."""
        mix = self._fit(teaching)
        right = np.where(teaching, plain_right, mix.picks(self.scores) == self.due)
        for turn in range(_PARTS):
            tested, taught = teaching & (turns == turn), teaching & (turns != turn)
            if tested.any() and taught.any():
                right[tested] = self._fit(taught).picks(self.scores[tested]) == self.due[tested]
        return mix, right

    def _fit(self, chosen: Bools) -> Mix:
        rows = thin(np.flatnonzero(chosen), self.due, _MOST_COMMITTEE_ROWS, seed=0)
        return fit_mix(self.scores[rows], self.due[rows], self.weights[rows], self.children, _LOOSENESS)
