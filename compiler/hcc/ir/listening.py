"""Unbroken streams with events in them, and the score of a listener's answers on those."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Bools
from hcc.ir.recordings import Samples

_SECONDS_TO_ANSWER = 1  # after an event's end
_SECONDS_AN_HOUR = 3600


@dataclass(frozen=True)
class Event:
    """The samples `start:end` of a stream."""

    start: int
    end: int
    label: str


@dataclass(frozen=True)
class Piece:
    """From `start` until the next piece, a stream plays the recording `name`, whose `first_sample` is there.

    That is negative if a pause comes before the recording.
    """

    start: int
    name: str
    first_sample: int = 0

    @property
    def is_pause(self) -> bool:
        """Whether hcc put it before a clip."""
        return self.first_sample < 0


class Place(NamedTuple):
    name: str
    sample: int


@dataclass(frozen=True, eq=False)
class Stream:
    """All outside its events is background. A name is a file's within the user's data, and never a whole path."""

    name: str
    samples: Samples
    events: tuple[Event, ...] = ()  # in order of their starts
    pieces: tuple[Piece, ...] = ()  # in order, if it was laid together or cut from a recording

    def place(self, position: int) -> Place:
        """Where the user finds the sample at this position."""
        index = bisect_right(self.pieces, position, key=lambda piece: piece.start) - 1
        if index < 0:
            return Place(self.name, position)
        piece = self.pieces[index]
        return Place(piece.name, max(piece.first_sample + position - piece.start, 0))


@dataclass(frozen=True)
class Answer:
    at: int  # the sample whose call returned it
    label: str
    score: int | None = None  # from 0 to 100


class FalseAlarm(NamedTuple):
    stream: int
    answer: Answer


class WrongClass(NamedTuple):
    stream: int
    event: Event
    answer: Answer


class Miss(NamedTuple):
    """An event with no answer."""

    stream: int
    event: Event


@dataclass(frozen=True, eq=False)
class EventScore:
    """A share is None where there are no events, and a time where the rate is unknown."""

    was_hit: Bools  # by event, through all the streams
    false_alarms: tuple[FalseAlarm, ...]
    wrong_classes: tuple[WrongClass, ...]
    misses: tuple[Miss, ...]
    median_delay: float | None  # in samples, from an event's end to its answer, right or wrong
    n_samples: int
    rate: float | None

    @property
    def n_events(self) -> int:
        return len(self.was_hit)

    @property
    def hit_rate(self) -> float | None:
        return float(self.was_hit.mean()) if self.n_events else None

    @property
    def wrong_rate(self) -> float | None:
        return len(self.wrong_classes) / self.n_events if self.n_events else None

    @property
    def hours(self) -> float | None:
        return self.n_samples / self.rate / _SECONDS_AN_HOUR if self.rate else None

    @property
    def false_alarms_per_hour(self) -> float | None:
        return len(self.false_alarms) / self.hours if self.hours else None

    @property
    def median_delay_seconds(self) -> float | None:
        return self.median_delay / self.rate if self.rate and self.median_delay is not None else None

    @property
    def length_text(self) -> str:
        """Of all the streams."""
        return f"{self.n_samples:,} samples" if self.hours is None else length_text(self.hours)

    @property
    def facts(self) -> dict[str, float | None]:
        """For JSON."""
        return {
            "events": self.n_events,
            "hit_rate": self.hit_rate,
            "wrong_rate": self.wrong_rate,
            "false_alarm_count": len(self.false_alarms),
            "false_alarms_per_hour": self.false_alarms_per_hour,
            "hours": self.hours,
            "median_delay_seconds": self.median_delay_seconds,
        }


@dataclass(frozen=True, eq=False)
class Listening:
    """How a build's `listen` did on some streams."""

    streams: tuple[Stream, ...]  # which the score's mistakes number
    score: EventScore
    note: str  # what the streams are; it completes "on ..."
    curve: tuple[tuple[int, EventScore], ...] = ()  # by rising threshold, if it has one
    threshold: int | None = None  # that of `score`

    @property
    def hits_by_class(self) -> dict[str, float]:
        labels = np.array([event.label for stream in self.streams for event in stream.events], dtype=object)
        return {label: float(self.score.was_hit[labels == label].mean()) for label in sorted(set(labels))}


def time_to_answer(streams: Sequence[Stream], rate: float | None) -> float:
    """The samples after an event's end in which an answer still counts: a second, or else the median event's length."""
    if rate:
        return _SECONDS_TO_ANSWER * rate
    lengths = [event.end - event.start for stream in streams for event in stream.events]
    return float(np.median(lengths)) if lengths else 0


def tally(streams: Sequence[Stream], answers: Sequence[Sequence[Answer]], rate: float | None) -> EventScore:
    """An event's first answer, from its start until `time_to_answer` after its end, is a hit or a wrong class.

    Every other answer is a false alarm. Of several events that await one, an answer goes to the earliest of its own
    class, or else to the earliest. Each stream's answers are in order of time.
    """
    grace = time_to_answer(streams, rate)
    was_hit = []
    false_alarms: list[FalseAlarm] = []
    wrong_classes = []
    misses = []
    delays = []
    for number, (stream, said) in enumerate(zip(streams, answers, strict=True)):
        firsts, others = _first_answers(stream.events, said, grace)
        false_alarms += (FalseAlarm(number, answer) for answer in others)
        for event, answer in zip(stream.events, firsts, strict=True):
            was_hit.append(answer is not None and answer.label == event.label)
            if answer is None:
                misses.append(Miss(number, event))
                continue
            delays.append(answer.at - event.end)
            if answer.label != event.label:
                wrong_classes.append(WrongClass(number, event, answer))
    return EventScore(
        was_hit=np.array(was_hit, dtype=bool),
        false_alarms=tuple(false_alarms),
        wrong_classes=tuple(wrong_classes),
        misses=tuple(misses),
        median_delay=float(np.median(delays)) if delays else None,
        n_samples=sum(len(stream.samples) for stream in streams),
        rate=rate,
    )


def _first_answers(
    events: Sequence[Event], answers: Sequence[Answer], grace: float
) -> tuple[list[Answer | None], list[Answer]]:
    """Each event's answer, and the answers that belong to none."""
    firsts: list[Answer | None] = [None] * len(events)
    others = []
    waiting: list[int] = []
    started = 0
    for answer in answers:
        while started < len(events) and events[started].start <= answer.at:
            waiting.append(started)
            started += 1
        waiting = [index for index in waiting if answer.at < events[index].end + grace]
        if not waiting:
            others.append(answer)
            continue
        taken = next((index for index in waiting if events[index].label == answer.label), waiting[0])
        waiting.remove(taken)
        firsts[taken] = answer
    return firsts, others


def seconds_text(seconds: float) -> str:
    """A delay, which may be that of a knock."""
    return f"{seconds:.2f} s" if abs(seconds) >= 0.1 else f"{round(1000 * seconds)} ms"


def length_text(hours: float) -> str:
    if hours >= 1:
        return f"{hours:,.1f} hours"
    seconds = hours * _SECONDS_AN_HOUR
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.3g} seconds"


def time_text(sample: float, rate: float | None) -> str:
    """A position in a recording, as an editor of sound shows it."""
    if not rate:
        return f"sample {sample:,.0f}"
    minutes, seconds = divmod(round(sample / rate, 2), 60)
    return f"{minutes:.0f}:{seconds:05.2f}"
