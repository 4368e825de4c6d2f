"""The reference of decisions/smoothing.c, and the choice of how many answers each class's vote takes."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.outcome import PENDING
from hcc.ir.runtime import c_constant

SOURCE = "decisions/smoothing.c"
LONGEST_VOTE = c_constant(SOURCE, "SMOOTHING_LENGTH")
_VOTES = range(LONGEST_VOTE, 0, -2)
_SHORT_SPANS = 0.1  # the quantile of a class's spans that must still win a vote
_LOSS_FOR_STEADINESS = 0.02  # of accuracy, which late changes may cost


def smoothed(answers: Iterable[int], votes: Sequence[int] = ()) -> list[int]:
    """What `hcc_smooth` returns for each answer, after a reset. A class with no entry has the longest vote."""

    def vote_of(answer: int) -> int:
        return votes[answer] if 0 <= answer < len(votes) else LONGEST_VOTE

    recent: deque[int] = deque(maxlen=LONGEST_VOTE)
    steady = PENDING
    results = []
    for answer in answers:
        if answer != PENDING:
            recent.append(answer)
            voters = list(recent)[-min(vote_of(answer), vote_of(steady)) :]
            steady = answer if voters.count(answer) > voters.count(steady) else steady
        results.append(PENDING if answer == PENDING else steady)
    return results


@dataclass(frozen=True)
class AnswerRuns:
    """The true class of each answer on some recordings, one after another."""

    truth: Ints
    counts: Ints  # of answers, by recording

    @property
    def span_starts(self) -> Ints:
        return np.union1d(
            np.flatnonzero(np.diff(self.truth)) + 1, (np.cumsum(self.counts) - self.counts)[self.counts > 0]
        )

    @property
    def has_transitions(self) -> bool:
        return len(self.span_starts) > int(np.count_nonzero(self.counts))

    def by_recording(self, answers: Ints) -> list[Ints]:
        return np.split(answers, np.cumsum(self.counts)[:-1])

    def found_spans(self, answers: Ints, index: int) -> tuple[int, int]:
        """How many of the class's spans get it as an answer, in time or as late as a vote makes it; and of how many."""
        starts = self.span_starts
        ends = np.append(starts[1:], len(answers)) + LONGEST_VOTE // 2
        own = self.truth[starts] == index
        said = np.append(0, np.cumsum(answers == index))
        return int((said[np.minimum(ends[own], len(answers))] > said[starts[own]]).sum()), int(own.sum())

    def longest_votes(self, n_classes: int) -> Ints:
        """By class: no longer than its short spans. Clips that are about as long as the others show no duration."""
        starts = self.span_starts
        lengths = np.diff(starts, append=len(self.truth))
        spans = {index: lengths[self.truth[starts] == index] for index in range(n_classes) if index in self.truth}
        longest = max((np.median(own) for own in spans.values()), default=0)
        has_transitions = self.has_transitions
        votes = np.full(n_classes, LONGEST_VOTE)
        for index, own in spans.items():
            if has_transitions or 2 * np.median(own) < longest:
                votes[index] = next(vote for vote in _VOTES if vote <= np.quantile(own, _SHORT_SPANS))
        return votes

    def best_votes(self, answers: Ints, n_classes: int) -> Ints:
        """The longest that cost little accuracy on these answers, which must be held-out ones."""
        longest = self.longest_votes(n_classes)
        options = [np.minimum(longest, vote) for vote in _VOTES]
        parts = [own.tolist() for own in self.by_recording(answers)]
        steady = ([answer for own in parts for answer in smoothed(own, votes.tolist())] for votes in options)
        accuracies = np.array([np.mean(own == self.truth) for own in steady])
        return np.asarray(options[int(np.argmax(accuracies >= accuracies.max() - _LOSS_FOR_STEADINESS))])
