"""The geometry of the report's charts. The templates draw it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from hcc.ir.compiled import FrontierPoint, Parity

WIDTH = 900
_LEFT = 52
_RIGHT = WIDTH - 24
_TOP = 24
HALF_WIDTH = 434
_HALF_RIGHT = HALF_WIDTH - 24
_FRONTIER_BOTTOM = 240
_MARGINS_BOTTOM = 130
_MOST_X_TICKS = 6
_MOST_Y_TICKS = 6
_MARGIN_BINS = 40
_ACCURACY_SPAN = 0.26

Tick = tuple[float, str]


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return round(self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start), 1)


_LogAxis = Callable[[list[int]], tuple[Scale, list[Tick]]]  # its scale takes logarithms to the base 2


@dataclass(frozen=True)
class Axes:
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    bottom: int
    left: int = _LEFT
    right: int = _RIGHT
    top: int = _TOP


@dataclass(frozen=True)
class FrontierChart:
    axes: Axes
    points: list[FrontierPoint]  # the worst have no dot, so that the others stand apart
    dots: list[tuple[float, float, FrontierPoint]]
    chosen: tuple[float, float]
    limit: float | None


@dataclass(frozen=True)
class MarginChart:
    axes: Axes
    bars: list[tuple[float, float, float]]  # x, width and top
    disagreements: list[float]


def size_text(size: float) -> str:
    for unit, step in ("MB", 1 << 20), ("KB", 1 << 10):
        if size >= step:
            return f"{size / step:.4g} {unit}"
    return f"{size:.0f} B"


def frontier_charts(
    by_size: Sequence[FrontierPoint],
    by_time: Sequence[FrontierPoint],
    chosen: FrontierPoint,
    budget: int | None,
    time_limit: int | None,
) -> tuple[FrontierChart, FrontierChart]:
    """Accuracy against flash and against time, on one scale of accuracy."""
    accuracies = [point.validation_accuracy for point in (*by_size, *by_time, chosen)]
    least = min(chosen.validation_accuracy, max(accuracies) - _ACCURACY_SPAN)
    percents = [100 * accuracy for accuracy in accuracies if accuracy >= least]
    step = next(step for step in (0.5, 1, 2, 5, 10, 20) if max(percents) - min(percents) <= _MOST_Y_TICKS * step)
    first = max(0, math.ceil(min(percents) / step) - 1)
    last = min(round(100 / step), math.floor(max(percents) / step) + 1)
    y = Scale(first * step, last * step, _FRONTIER_BOTTOM, _TOP)
    y_ticks = [(y(tick * step), f"{tick * step:g}%") for tick in range(first, last + 1)]

    def chart(points: Sequence[FrontierPoint], field: str, limit: int | None, axis: _LogAxis) -> FrontierChart:
        cost = attrgetter(field)
        points = sorted(points, key=cost)
        shown = [point for point in points if point.validation_accuracy >= least]
        x, x_ticks = axis([*map(cost, (*shown, chosen)), limit or cost(chosen)])

        def place(point: FrontierPoint) -> tuple[float, float]:
            return x(math.log2(cost(point))), y(100 * point.validation_accuracy)

        axes = Axes(x_ticks, y_ticks, _FRONTIER_BOTTOM, right=_HALF_RIGHT)
        dots = [(*place(point), point) for point in shown]
        return FrontierChart(axes, points, dots, place(chosen), x(math.log2(limit)) if limit else None)

    return chart(by_size, "flash_bytes", budget, _size_axis), chart(
        by_time, "worst_instructions", time_limit, _time_axis
    )


def _size_axis(sizes: list[int]) -> tuple[Scale, list[Tick]]:
    smallest = math.ceil(math.log2(min(sizes))) - 1
    largest = math.floor(math.log2(max(sizes))) + 1
    x = Scale(smallest, largest, _LEFT, _HALF_RIGHT)
    powers = range(smallest, largest + 1, math.ceil((largest - smallest) / _MOST_X_TICKS))
    return x, [(x(power), size_text(2**power)) for power in powers]


def _time_axis(times: list[int]) -> tuple[Scale, list[Tick]]:
    round_numbers = [digit * 10**power for power in range(len(str(max(times))) + 1) for digit in (1, 3)]
    least = max((number for number in round_numbers if number < min(times)), default=1)
    most = min(number for number in round_numbers if number > max(times))
    shown = [number for number in round_numbers if least <= number <= most]
    if len(shown) > _MOST_X_TICKS:
        shown = [number for number in shown if str(number).startswith("1")]
    x = Scale(math.log2(least), math.log2(most), _LEFT, _HALF_RIGHT)
    return x, [(x(math.log2(number)), _count_text(number)) for number in shown]


def _count_text(count: int) -> str:
    for unit, step in ("M", 10**6), ("k", 10**3):
        if count >= step:
            return f"{count // step:,}{unit}"
    return str(count)


def margin_chart(parity: Parity) -> MarginChart | None:
    """How many rows have each margin, on a logarithmic axis, and where the disagreements lie."""
    usable = np.isfinite(parity.float_margins) & (parity.float_classes >= 0)
    positive = parity.float_margins[usable & (parity.float_margins > 0)]
    if not len(positive):
        return None
    high = math.floor(math.log10(np.quantile(positive, 0.999))) + 1
    low = max(high - 8, math.floor(math.log10(positive.min())))
    logs = np.log10(np.clip(parity.float_margins[usable], 10.0**low, 10.0**high))
    counts, edges = np.histogram(logs, _MARGIN_BINS, (low, high))
    x, y = Scale(low, high, _LEFT, _RIGHT), Scale(0, int(counts.max()), _MARGINS_BOTTOM, _TOP)
    x_ticks = [(x(power), f"{10.0**power:g}") for power in range(low, high + 1)]
    y_ticks = [(y(count), f"{count:,}") for count in (0, int(counts.max()))]
    width = round((_RIGHT - _LEFT) / _MARGIN_BINS - 1, 1)
    bars = [(x(edge), width, y(count)) for edge, count in zip(edges[:-1].tolist(), counts.tolist(), strict=True)]
    differing = logs[(parity.c_classes != parity.float_classes)[usable]]
    return MarginChart(Axes(x_ticks, y_ticks, _MARGINS_BOTTOM), bars, sorted(set(map(x, differing.tolist()))))
