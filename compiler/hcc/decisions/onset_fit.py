"""Fit `--with onsets` to training recordings: which class is the background, the thresholds, and the pause."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from hcc.decisions.onset_detector import (
    OnsetDetector,
    Segment,
    backgrounds,
    block_activity,
    block_for,
    first_guess,
    loud_blocks,
)
from hcc.decisions.onset_streams import onset_streams
from hcc.ir.arrays import Bools, Ints
from hcc.ir.listening import Answer, Event, Stream, tally, time_to_answer
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.signal_format import in_batches
from hcc.stages.stream.front_end import Framing

_FEWEST_CHANGES = 4  # of label, to show which one lies between the others
_SHARE_BETWEEN = 0.8  # of those changes
_STRONG = 4  # times the background, as in the C
_LEAST_OVERLAP = 0.4  # intersection over union, for a segment to stand for an event
_COST_OF_A_STRAY = 0.25  # in events
_CLEAR_GAIN = 0.02  # of the events; the first guess has the widest margins for new people
_STEPS = 7  # of each setting that is tried


class Heard(NamedTuple):
    """What `listen` classifies."""

    samples: Samples
    span: int  # the one that gives its label
    is_answer: bool  # the first for its event, and in time


@dataclass(frozen=True)
class OnsetFit:
    detector: OnsetDetector
    background: str | None  # the class that means no event
    framing: Framing

    def heard(self, recordings: Recordings) -> list[Heard]:
        """On labelled recordings. Segments that lie in no span are left out."""
        numbered = [replace(span, label=str(index)) for index, span in enumerate(recordings.spans)]
        is_event = np.array([span.label != self.background for span in recordings.spans])
        heard = []
        for batch in in_batches(recordings.unbroken):
            spans = tuple(span for span in numbered if batch.start <= span.recording < batch.stop)
            heard += self._heard(replace(recordings, spans=spans), is_event)
        return heard

    def _heard(self, numbered: Recordings, is_event: Bools) -> list[Heard]:
        """Each span has its index for a label."""
        streams, _ = onset_streams(numbered, set(numbered.labels or ()), self.framing, self.detector.block)
        grace = time_to_answer(streams, self.framing.signal.rate)
        heard = []
        answered = set()
        for stream in streams:
            starts, ends, spans = np.array([(e.start, e.end, int(e.label)) for e in stream.events]).T
            for start, end, reported in self.detector.segments(self.framing.levels(stream.samples)):
                overlaps = np.minimum(ends, end) - np.maximum(starts, start)
                is_inside = 2 * overlaps >= np.minimum(ends - starts, end - start)
                if reported is None or not is_inside.any():
                    continue
                best = np.lexsort((overlaps, is_inside & is_event[spans], is_inside))[-1]
                span = int(spans[best])
                is_answer = bool(is_event[span] and span not in answered and reported < ends[best] + grace)
                answered.add(span)
                heard.append(Heard(stream.samples[start:end].copy(), span, is_answer))
        return heard


@lru_cache(8)  # a compile may try several plans with one first stage
def fit_onsets(recordings: Recordings, framing: Framing) -> OnsetFit:
    labels = recordings.labels or ("",) * len(recordings)
    levels = [framing.levels(clip) for clip in recordings.clips]
    background = _between_events(recordings, levels) or _as_quiet_as_pauses(labels, levels)
    guess = first_guess([own for own, label in zip(levels, labels, strict=True) if label != background])
    streams, _ = onset_streams(recordings, set(labels) - {background or ""}, framing, guess.block)
    return OnsetFit(_tuned(guess, _Judge(streams, framing, guess.block)), background, framing)


def _between_events(recordings: Recordings, levels: Sequence[Ints]) -> str | None:
    """The label that lies between the others, in unbroken recordings. Of two that alternate, the quieter."""
    changes = [{a.label, b.label} for a, b in pairwise(recordings.spans) if a.leads_into(b) and a.label != b.label]
    counts = Counter(label for change in changes for label in change if label is not None)
    between = [label for label, count in counts.items() if count >= max(_SHARE_BETWEEN * len(changes), _FEWEST_CHANGES)]

    def spread(label: str) -> float:
        own = (each for each, span in zip(levels, recordings.spans, strict=True) if span.label == label)
        return float(np.median([each.std(axis=0).sum() for each in own]))

    return min(sorted(between), key=spread, default=None)


def _as_quiet_as_pauses(labels: Sequence[str], levels: Sequence[Ints]) -> str | None:
    """A class of clips that could start no event, since they are no louder than the rest around the others' events."""
    block = block_for(levels)
    activities = [(label, block_activity(own, block)) for label, own in zip(labels, levels, strict=True)]
    activities = [(label, own) for label, own in activities if len(own)]
    names = sorted({label for label, _ in activities})
    peaks = {name: np.median([own.max() for label, own in activities if label == name]) for name in names}
    if len(names) < 2:
        return None
    quietest, second, *_ = sorted(names, key=lambda name: float(peaks[name]))
    rest = np.median([np.quantile(own, 0.1) for label, own in activities if label != quietest])
    return quietest if peaks[quietest] <= min(_STRONG * rest, peaks[second] / _STRONG) else None


class _Judge:
    """Scores a detector by the events that it would answer in time, from a segment that is mostly theirs."""

    def __init__(self, streams: Sequence[Stream], framing: Framing, block: int) -> None:
        self._rate = framing.signal.rate
        self._streams = [replace(s, events=tuple(replace(e, label="") for e in s.events)) for s in streams]
        self._activities = [block_activity(framing.levels(stream.samples), block) for stream in streams]
        self._backgrounds = [backgrounds(activity) for activity in self._activities]
        self._loud_parts = []
        self.peaks = []
        for stream, activity in zip(streams, self._activities, strict=True):
            parts = []
            for event in stream.events:
                own = activity[event.start // block : event.end // block]
                loud = event.start // block + loud_blocks(own)
                parts.append(Event(loud[0] * block, (loud[-1] + 1) * block, ""))
                self.peaks.append(int(own.max(initial=0)))
            self._loud_parts.append(parts)

    def score(self, detector: OnsetDetector) -> float:
        answers = []
        for activity, background, parts in zip(self._activities, self._backgrounds, self._loud_parts, strict=True):
            answers.append(list(_answers(detector.segments_at(activity, background), parts)))
        score = tally(self._streams, answers, self._rate)
        return float(score.was_hit.sum() - _COST_OF_A_STRAY * len(score.false_alarms)) / score.n_events


def _answers(segments: Sequence[Segment], parts: Sequence[Event]) -> Iterable[Answer]:
    """A segment that matches the loud part of no event is as bad as a wrong class."""
    starts, ends = np.array([(part.start, part.end) for part in parts]).reshape(-1, 2).T
    for start, end, reported in segments:
        if reported is not None:
            shared = np.minimum(ends, end) - np.maximum(starts, start)
            matches = shared >= _LEAST_OVERLAP * (np.maximum(ends, end) - np.minimum(starts, start))
            yield Answer(reported, "" if matches.any() else "astray")


def _tuned(guess: OnsetDetector, judge: _Judge) -> OnsetDetector:
    """The low threshold and the pause together, and then the high threshold and the shortest event."""
    if not judge.peaks:
        return guess
    clear_gain = max(_CLEAR_GAIN, 1.5 / len(judge.peaks))  # more than one event
    best = guess
    best_score = judge.score(guess)

    def improve(options: Iterable[OnsetDetector]) -> None:
        nonlocal best, best_score
        if best_score < 1 - clear_gain:
            scores = {option: judge.score(option) for option in options}
            enough = max(scores.values()) - clear_gain / 2
            if enough > best_score + clear_gain / 2:
                best = next(option for option, score in scores.items() if score >= enough)
                best_score = scores[best]

    peak = float(np.median(judge.peaks))
    lows = _ladder(guess.low, peak / 2)
    pauses = _ladder(guess.pause, 1)
    improve(replace(guess, low=low, high=max(guess.high, low), pause=pause) for low, pause in product(lows, pauses))
    highs = _ladder(best.high, peak)
    improve([replace(best, high=high, shortest=factor * best.shortest) for high, factor in product(highs, (1, 2))])
    return best


def _ladder(first: float, last: float) -> list[int]:
    """Whole numbers, evenly spaced in their logarithm."""
    return list(dict.fromkeys(np.rint(np.geomspace(max(first, 1), max(last, 1), _STEPS)).astype(int).tolist()))
