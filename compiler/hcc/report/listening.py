"""The report's section on `listen`: hits against false alarms, and the worst mistakes. The template draws it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hcc.ir.listening import Event, EventScore, Listening, time_text
from hcc.report.charts import Axes, Scale

_MOST_MISTAKES = 20
_BOTTOM = 260
_HIT_TICKS = range(0, 101, 20)


class Mistake(NamedTuple):
    recording: str
    time: str
    truth: str
    answer: str
    score: int | None


class Dot(NamedTuple):
    x: float
    y: float
    threshold: int | None
    score: EventScore


@dataclass(frozen=True)
class CurveChart:
    axes: Axes
    dots: list[Dot]
    chosen: Dot


@dataclass(frozen=True)
class ListeningSection:
    listening: Listening
    false_alarms: list[Mistake]
    misses: list[Mistake]  # with the wrong classes
    chart: CurveChart | None


def listening_section(listening: Listening | None) -> ListeningSection | None:
    if listening is None:
        return None
    return ListeningSection(listening, _false_alarms(listening), _misses(listening), _chart(listening))


def _false_alarms(listening: Listening) -> list[Mistake]:
    """The highest scores first."""
    alarms = sorted(listening.score.false_alarms, key=lambda alarm: -(alarm.answer.score or 0))
    return [
        Mistake(*_place(listening, stream, answer.at), "", answer.label, answer.score)
        for stream, answer in alarms[:_MOST_MISTAKES]
    ]


def _misses(listening: Listening) -> list[Mistake]:
    """Wrong classes come first, the surest ahead. Then come the events that most thresholds miss."""
    score = listening.score
    wrong = sorted(score.wrong_classes, key=lambda each: -(each.answer.score or 0))
    mistakes = [
        Mistake(*_place(listening, stream, event.start), event.label, answer.label, answer.score)
        for stream, event, answer in wrong[: max(_MOST_MISTAKES // 2, _MOST_MISTAKES - len(score.misses))]
    ]
    events = [(number, event) for number, stream in enumerate(listening.streams) for event in stream.events]
    hits = np.sum([score.was_hit, *(own.was_hit for _, own in listening.curve)], axis=0)
    thresholds_hitting: dict[tuple[int, Event], int] = dict(zip(events, hits.tolist(), strict=True))
    for stream, event in sorted(score.misses, key=lambda miss: thresholds_hitting[miss]):
        mistakes.append(Mistake(*_place(listening, stream, event.start), event.label, "", None))
    return mistakes[:_MOST_MISTAKES]


def _place(listening: Listening, stream: int, position: int) -> tuple[str, str]:
    name, sample = listening.streams[stream].place(position)
    return name, time_text(sample, listening.score.rate)


def _chart(listening: Listening) -> CurveChart | None:
    """False alarms are on a logarithmic axis, whose left end stands for none."""
    score = listening.score
    if len(listening.curve) < 2 or not score.n_events:
        return None
    hours = score.hours or 1  # without a rate, the axis shows counts
    most = max(len(own.false_alarms) for own in (score, *(own for _, own in listening.curve)))
    lowest = math.floor(math.log10(1 / hours))
    highest = max(math.ceil(math.log10(max(most, 1) / hours)), lowest + 1)
    x = Scale(lowest - 0.5, highest, Axes.left, Axes.right)
    y = Scale(0, 100, _BOTTOM, Axes.top)

    def dot(threshold: int | None, own: EventScore) -> Dot:
        across = math.log10(len(own.false_alarms) / hours) if own.false_alarms else x.low
        return Dot(x(across), y(100 * float(own.was_hit.mean())), threshold, own)

    x_ticks = [(x(x.low), "0"), *((x(power), f"{10.0**power:,g}") for power in range(lowest, highest + 1))]
    axes = Axes(x_ticks, [(y(percent), f"{percent}%") for percent in _HIT_TICKS], _BOTTOM)
    return CurveChart(axes, [dot(*point) for point in listening.curve], dot(listening.threshold, score))
