"""From a class and a score at each hop to one answer an event. `decisions/detection.c` has its C."""

from dataclasses import dataclass
from typing import NamedTuple

from hcc.ir.arrays import Ints
from hcc.ir.runtime import c_constant

TOP_SCORE = c_constant("stages/event_scores.c", "TOP_SCORE")


@dataclass(frozen=True, eq=False)
class HopScores:
    """Of one stream: the hops at which a class leads the background."""

    hops: Ints  # counted from 0
    classes: Ints
    scores: Ints  # from 1 to TOP_SCORE


class Peak(NamedTuple):
    hop: int  # that answers
    class_index: int
    score: int


@dataclass(frozen=True)
class PeakPicker:
    """All count hops."""

    patience: int  # a peak is answered once so many have not beaten it
    pause: int  # after an answer, in which no class can start a peak
    hold: int  # in which the answered class must not lead, before it can start one again

    def peaks(self, leading: HopScores, n_hops: int, threshold: int) -> list[Peak]:
        peaks = []
        best: Peak | None = None
        held = -1
        paused_until = held_until = -1
        for hop, index, score in zip(
            leading.hops.tolist(), leading.classes.tolist(), leading.scores.tolist(), strict=True
        ):
            if best and best.hop < hop:
                peaks.append(best)
                held = best.class_index
                paused_until = best.hop + self.pause
                held_until = best.hop + self.hold
                best = None
            if index == held and hop <= held_until:
                held_until = hop + self.hold
            elif hop > paused_until and score >= threshold and (best is None or score > best.score):
                best = Peak(hop + self.patience, index, score)
        if best and best.hop < n_hops:
            peaks.append(best)
        return peaks
