"""Round one table of weights so that its sums change as little as possible on real inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.quantized import INPUT_LIMIT, WIDE_SHIFT, Layer

# Together these keep every sum within 32 bits: 49,000 * 32,768 + 2**29 < 2**31.
_LARGEST_ROW_SUM = 49_000
_LARGEST_BIAS_SHIFT = 14
_LARGEST_BIAS = INPUT_LIMIT << _LARGEST_BIAS_SHIFT

_BIAS_STEPS_A_DEVIATION = 128
_DAMPING = 0.1  # distrust of the calibration rows' covariance, since later inputs may drift from them
_FEEDBACK_SPAN = 1024  # columns that share their errors; bounds the cubic cost on very wide rows
_BLOCK = 32


@dataclass(frozen=True)
class Signal:
    """Calibration rows at one layer's input, in float and as the integers that the C has there."""

    floats: Floats
    integers: Floats
    units: Floats  # the float value of one integer step, by column

    @cached_property
    def feedback(self) -> list[Floats]:
        """For each span of columns, how a column's rounding error is best made up for by the columns after it."""
        factors: list[Floats] = []
        for start in range(0, len(self.units), _FEEDBACK_SPAN):
            span = self.integers[:, start : start + _FEEDBACK_SPAN]
            centred = span - span.mean(axis=0)
            covariance = centred.T @ centred / len(span)
            covariance += (_DAMPING * covariance.diagonal().mean() + 1) * np.eye(len(covariance))
            factor = np.linalg.cholesky(np.linalg.inv(covariance)).T
            factors.append(factor / factor.diagonal()[:, None])
        return factors


@dataclass(frozen=True)
class Rows:
    """Float hyperplanes, each with the point where its rounded form must score exactly as it does."""

    weights: Floats  # per integer step of the input
    anchors: Floats  # as integer inputs
    anchor_scores: Floats

    @classmethod
    def at(cls, weights: Floats, biases: Floats, signal: Signal, anchors: tuple[Floats, Floats]) -> "Rows":
        floats, integers = (np.broadcast_to(part, weights.shape) for part in anchors)
        return cls(weights * signal.units, integers, np.einsum("ij,ij->i", weights, floats) + biases)

    @property
    def biases(self) -> Floats:
        biases: Floats = self.anchor_scores - np.einsum("ij,ij->i", self.weights, self.anchors)
        return biases


def choose_steps(rows: Rows, signal: Signal, bits: int, groups: Ints, trained: Floats | None = None) -> Floats:
    """The float value of one unit of each row's sum. Rows of one group get the same step; `trained` steps are kept."""
    magnitudes = np.abs(rows.weights)
    peaks = _group_max(magnitudes.max(axis=1), groups) / _largest_weight(bits)
    steps = _least_noisy(rows.weights, signal, bits, groups, peaks) if trained is None else trained
    # Rounding can add up to one unit to every weight.
    slack = _LARGEST_ROW_SUM - rows.weights.shape[1] * _weight_unit(bits)
    steps = np.maximum(steps, magnitudes.sum(axis=1) / slack)

    largest_bias = 0.9 * _LARGEST_BIAS
    alone = np.bincount(groups)[groups] == 1
    if bits < 16 and alone.any():
        # A row that never comes near zero gives up its own precision, rather than coarsen all the other biases.
        deviations = (signal.integers[:256] @ rows.weights[alone].T).std(axis=0) / np.maximum(steps[alone], 1e-300)
        fine = INPUT_LIMIT * max(1.0, float(np.median(deviations)) / _BIAS_STEPS_A_DEVIATION)
        steps = np.where(alone, np.maximum(steps, np.abs(rows.biases) / fine), steps)
    steps = _group_max(np.maximum(steps, np.abs(rows.biases) / largest_bias), groups)
    return np.where(steps > 0, steps, steps.max() or 1.0)


def round_layer(rows: Rows, signal: Signal, bits: int, steps: Floats) -> Layer:
    unit = _weight_unit(bits)
    exact = rows.weights / steps[:, None] / unit
    limit = round(_largest_weight(bits) / unit)
    plain = np.clip(np.round(exact), -limit, limit)
    weights: Floats = plain
    if bits < 16 and np.abs(exact - plain).max() > 1e-3:
        weights = _round_with_feedback(exact, signal, limit)
        too_long = np.abs(weights).sum(axis=1) > _LARGEST_ROW_SUM
        weights[too_long] = plain[too_long]

    biases = rows.anchor_scores / steps - np.einsum("ij,ij->i", weights, rows.anchors) * unit
    if bits == 16:
        biases += np.count_nonzero(weights, axis=1) / 2  # each product is rounded down
    biases = np.clip(biases, -_LARGEST_BIAS, _LARGEST_BIAS)
    shift = 0 if bits == 16 else int(np.ceil(np.log2(max(np.abs(biases).max() / INPUT_LIMIT, 1))))
    return Layer(bits, weights.astype(np.int16), np.round(biases / 2**shift).astype(np.int32), shift)


def _weight_unit(bits: int) -> float:
    return 2.0**-WIDE_SHIFT if bits == 16 else 1.0


def _largest_weight(bits: int) -> float:
    return ((1 << bits - 1) - 1) * _weight_unit(bits)


def _group_max(values: Floats, groups: Ints) -> Floats:
    largest = np.zeros(groups.max() + 1)
    np.maximum.at(largest, groups, values)
    return largest[groups]


def _least_noisy(weights: Floats, signal: Signal, bits: int, groups: Ints, peaks: Floats) -> Floats:
    """With few bits, it pays to clip the largest weights and give the rest a finer step."""
    if bits > 5:
        return peaks
    ratios, limit = np.array([1, 0.85, 0.7, 0.55, 0.4]), _largest_weight(bits)
    scaled = (weights / np.where(peaks > 0, peaks, 1)[:, None]).astype(np.float32)
    variance = signal.integers.var(axis=0)
    noise = [
        np.bincount(groups, (np.clip(np.round(scaled / ratio), -limit, limit) * ratio - scaled) ** 2 @ variance)
        for ratio in ratios.astype(np.float32)
    ]
    steps: Floats = peaks * ratios[np.argmin(noise, axis=0)][groups]
    return steps


def _round_with_feedback(exact: Floats, signal: Signal, limit: int) -> Floats:
    """Round a column at a time, and let the later columns make up for the error, as far as they correlate with it."""
    columns = np.array(exact.T, order="C")
    for number, feedback in enumerate(signal.feedback):
        span = columns[number * _FEEDBACK_SPAN :][: len(feedback)]
        for start in range(0, len(span), _BLOCK):
            stop = min(start + _BLOCK, len(span))
            errors = np.empty((stop - start, len(exact)))
            for column in range(start, stop):
                wanted = span[column] - feedback[start:column, column] @ errors[: column - start]
                span[column] = np.clip(np.round(wanted), -limit, limit)
                errors[column - start] = wanted - span[column]
            span[stop:] -= feedback[start:stop, stop:].T @ errors
    return columns.T
