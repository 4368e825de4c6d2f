"""Set a detector's threshold for a rate of false alarms, on the held-out streams.

Those show few alarms at a useful threshold, so the rate is read off an exponential tail, which is fitted to the many
alarms at a lower one (peaks over threshold).
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from hcc.ir.detection import Detector, Heard
from hcc.ir.listening import EventScore, tally
from hcc.ir.peaks import TOP_SCORE

DEFAULT_FALSE_ALARMS = 10.0  # an hour
ENOUGH_ALARMS = 5  # that the held-out hours should hold at the wanted rate, for that rate to rest on more than the fit

_SAFETY_FACTOR = 2  # on the wanted rate, with fewer than ENOUGH_ALARMS: the estimate is then often out by so much
_TAIL_ALARMS = 30
# The fit counts so many more alarms, of this mean score, than were seen. With none seen, the rate is then about its
# upper 95% bound (the rule of three), and not zero.
_PRIOR_ALARMS = 3
_PRIOR_SCALE = 12
# A threshold of half the weak hits' score costs next to no hit, and stops alarms that the held-out streams lack.
_WEAK_HITS = 0.05
_FREE_SHARE = 0.5


@dataclass(frozen=True)
class Tail:
    """The false alarms an hour from `start` up."""

    start: int
    rate: float
    scale: float

    def rate_at(self, threshold: int) -> float:
        return self.rate * math.exp(-(threshold - self.start) / self.scale)


class HeldOutCurve:
    """One candidate's hits and false alarms, by threshold."""

    def __init__(self, detector: Detector, heard: Sequence[Heard], rate: float) -> None:
        self._detector = detector
        self._heard = heard
        self._rate = rate
        self.hours = detector.hours(rate)
        self.score_at = cache(self._score_at)
        self.tail = self._fit_tail()

    def rate_at(self, threshold: int) -> float:
        """An hour: by the tail, but never fewer than were counted."""
        counted = self._alarms(threshold) / self.hours
        return counted if threshold < self.tail.start else max(counted, self.tail.rate_at(threshold))

    def threshold_for(self, wanted: float) -> int | None:
        """None if even the top score has more false alarms."""
        if wanted * self.hours < ENOUGH_ALARMS:
            wanted /= _SAFETY_FACTOR
        thresholds = range(1, TOP_SCORE + 1)
        found = 1 + bisect_left(thresholds, True, key=lambda threshold: self.rate_at(threshold) <= wanted)
        if found > TOP_SCORE:
            return None
        hits = (1 - _WEAK_HITS) * self.score_at(1).was_hit.sum()
        weak = bisect_left(thresholds, True, key=lambda threshold: self.score_at(threshold).was_hit.sum() <= hits)
        raised = max(found, int(_FREE_SHARE * weak))
        return raised if self.rate_at(raised) <= wanted else found

    @property
    def least_rate(self) -> float:
        """The lowest wanted rate for which `threshold_for` has a threshold."""
        at_the_top = self.rate_at(TOP_SCORE)
        return min(_SAFETY_FACTOR * at_the_top, max(at_the_top, ENOUGH_ALARMS / self.hours))

    def _score_at(self, threshold: int) -> EventScore:
        detector = self._detector
        answers = [own.answers(detector.picker, detector.labels, threshold) for own in self._heard]
        return tally(detector.held_out, answers, self._rate)

    def _alarms(self, threshold: int) -> float:
        return float(sum(self._detector.weights[alarm.stream] for alarm in self.score_at(threshold).false_alarms))

    def _fit_tail(self) -> Tail:
        """By maximum likelihood. A score is rounded down, so on average it lies half a point higher."""
        start = 1 + bisect_left(range(1, TOP_SCORE), True, key=lambda t: self._alarms(t) <= _TAIL_ALARMS)
        alarms = self.score_at(start).false_alarms
        weights = self._detector.weights[[alarm.stream for alarm in alarms]]
        excesses = np.array([(alarm.answer.score or 0) + 0.5 - start for alarm in alarms])
        count = float(weights.sum()) + _PRIOR_ALARMS
        return Tail(start, count / self.hours, (float(weights @ excesses) + _PRIOR_ALARMS * _PRIOR_SCALE) / count)
