"""From trained weights to stages, whose frames are whole numbers."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.layer import Grid, Layer
from hcc.ir.runtime import ACTIVATION_LIMIT
from hcc.stages.convolutions.blocks import SeparableBlocks
from hcc.stages.convolutions.pooling import EventMaxima, WindowMeans, window_parts
from hcc.stages.convolutions.strided import StridedConvolution
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.stage import Frames, Pooling
from hcc.train.signals.convolutions.design import Design
from hcc.train.signals.convolutions.weights import BITS, Weights, bounded_filters, grid_steps, on_grid

_HEADROOM = 3  # times the largest activation on some training recordings
RECORDINGS_FOR_PEAKS = 50

Steps = tuple[StridedConvolution, SeparableBlocks]


class Inputs(Protocol):
    """How the first convolution takes its frames, which training standardized."""

    @property
    def taps(self) -> int: ...

    @property
    def stride(self) -> int: ...

    @property
    def means(self) -> Floats: ...

    @property
    def spread(self) -> float: ...


class Network(NamedTuple):
    front_end: StreamFrontEnd
    last: Layer

    def features(self, design: Design, recordings: Ints) -> Ints:
        """Of the windows that training uses."""
        front_end = self.front_end
        return np.concatenate([front_end.pooled(frames) for frames in design.examples.frames_of(recordings)])

    def scores(self, design: Design, recordings: Ints) -> Floats:
        return self.last.scores(self.front_end.pooling.scaled(self.features(design, recordings)))


def exported(design: Design, trained: Weights) -> Network:
    count = len(design.examples.frames.lengths)
    some = design.examples.frames_of(np.arange(0, count, 1 + count // RECORDINGS_FOR_PEAKS))
    steps, last, unit = exported_layers(design, trained, some)
    return Network(StreamFrontEnd(design.framing, steps, _pooling(design, last.n_inputs, unit)), last)


def exported_layers(inputs: Inputs, trained: Weights, some: Iterable[Frames]) -> tuple[Steps, Layer, float]:
    """The steps, the last layer, and the whole number that stands for an activation of 1, with room for `some`."""
    weights = Weights(*(np.asarray(part, dtype=np.float64) for part in trained))
    unit = _unit(inputs, weights, some)
    return _steps(inputs, weights, unit), _layer(weights.last, weights.last_biases), unit


def _pooling(design: Design, width: int, unit: float) -> Pooling:
    signal = design.framing.signal
    no_columns = np.zeros(0, dtype=np.int64)
    shared = signal, no_columns, design.n_columns, np.zeros(width), np.full(width, 1 / unit)
    if not signal.window:
        return EventMaxima(*shared)
    interval = signal.update_interval / (design.framing.period * design.stride)
    return WindowMeans(*shared, *window_parts(design.examples.window // design.stride, interval))


def _steps(design: Inputs, weights: Weights, unit: float) -> Steps:
    first = _layer(weights.first * unit / design.spread, weights.first_biases * unit)
    first = Layer(first.weights, first.biases - first.weights @ np.tile(design.means, design.taps), first.grid)
    # A block's filters take over its weights' scale, so that all blocks share a grid.
    scales = (weights.pointwise**2).mean(axis=(1, 2), keepdims=True) ** 0.5
    pointwise = _layer(weights.pointwise / scales, weights.pointwise_biases.ravel() * unit)
    blocks = SeparableBlocks(pointwise, bounded_filters(weights) * scales)
    return StridedConvolution(first, design.taps, design.stride), blocks


def _layer(matrices: Floats, biases: Floats) -> Layer:
    """Of matrices that have one scale."""
    return Layer(np.concatenate(on_grid(matrices)), biases, Grid(BITS, float(grid_steps(matrices).max())))


def _unit(design: Inputs, weights: Weights, some: Iterable[Frames]) -> float:
    """The largest with headroom at which a step of the first layer's weights is a power of two."""
    peak = 1.0
    for frames in some:
        for step in _steps(design, weights, 1):
            frames = frames.strided(step.stride, step.run(frames))
            peak = max(peak, frames.values.max(initial=0))
    weight_step = grid_steps(weights.first).max() / design.spread
    with_headroom = weight_step * ACTIVATION_LIMIT / (_HEADROOM * peak)
    return float(2 ** np.floor(np.log2(with_headroom)) / weight_step)
