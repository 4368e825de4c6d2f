"""When one model displaces another: it is as good within the noise of validation, and much cheaper.

This is the one-standard-error rule (Breiman and others, 1984), applied where it saves much. It looks at no limit, so
whatever is left for a tight limit is also left for a looser one.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from hcc.costs.model import Cost
from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.confidence import paired_error, standard_error
from hcc.ir.scoring import row_weights


def is_displaced_by(cost: Cost, rival: Cost, rival_is_better: bool) -> bool:
    """At equal accuracy: the rival costs no more flash, RAM or time, and half of one unless it is better otherwise."""
    pairs = (rival.flash, cost.flash), (rival.ram, cost.ram), (rival.time, cost.time)
    if any(theirs > own for theirs, own in pairs):
        return False
    return rival_is_better or any(2 * theirs <= own for theirs, own in pairs)


class Noise:
    """What validation cannot tell apart. `classes` gives a candidate's answers on the rows that `truth` labels."""

    def __init__(
        self, candidates: Candidates, classes: Callable[[Candidate], Ints], truth: Ints | None, with_confidence: bool
    ) -> None:
        self._rows = candidates.scored_rows
        self._balanced = candidates.balanced
        self._classes = classes
        self._truth = truth
        self._with_confidence = with_confidence
        self._error = cache(self._difference_error)

    def least_equal(self, rival: Candidate, candidate: Candidate, accuracy: float) -> float:
        """The accuracy from which `rival` is as good as `candidate` is at `accuracy`. It may be infinite."""
        if not self._rows:
            return accuracy
        # No error of a difference passes the sum of the two errors, which spares most pairs the comparison.
        most = standard_error(rival.accuracy, self._rows) + standard_error(candidate.accuracy, self._rows)
        if not self._balanced and rival.accuracy < accuracy - 2 * most:
            return np.inf
        if self.has_worse_confidence(rival, candidate):
            return np.inf
        return accuracy - self._error(rival, candidate)

    def error_between(self, one: Bools, other: Bools) -> float:
        """Of the difference between two models that are right on these of the rows that `truth` labels."""
        if self._truth is None or not self._rows:
            return 0.0
        return paired_error(one, other, self._rows, row_weights(self._truth, self._balanced))

    def has_worse_confidence(self, one: Candidate, other: Candidate) -> bool:
        """Much worse, by the Brier score. Equal accuracy does not mean equal confidence: a tree's has few levels."""
        if not self._with_confidence or one.held_out is None or other.held_out is None:
            return False
        return one.held_out.brier_score > other.held_out.brier_score + standard_error(other.accuracy, self._rows)

    def _difference_error(self, one: Candidate, other: Candidate) -> float:
        """From the held-out answers where both have them for the same rows, or else from the rows in the model file."""
        first, second = _held_out_right(one), _held_out_right(other)
        if first is not None and second is not None and len(first) == len(second) and not self._balanced:
            # An estimate rests on these answers alone. Beside a plain count, they may be a sample of its rows.
            return paired_error(first, second, len(first) if one.estimated else self._rows)
        if self._truth is None:
            return 0.0
        return self.error_between(self._classes(one) == self._truth, self._classes(other) == self._truth)


def _held_out_right(candidate: Candidate) -> Bools | None:
    return None if candidate.held_out is None else candidate.held_out.right
