"""Run a detector's network over a stream, as `listen` does. The model may be in float or in integers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import cast

import numpy as np

from hcc.ir.arrays import Bools, Ints
from hcc.ir.detection import Heard, Rest
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.peaks import HopScores
from hcc.ir.recordings import Samples
from hcc.stages.stream.front_end import Framing, QuantizedStreamFrontEnd, stream_front_end
from hcc.stages.stream.stage import Frames


class Hearing:
    """Of one stream: the frames that reach the network. Models that share their framing share that work."""

    def __init__(self, framing: Framing, rest: Rest | None, samples: Samples) -> None:
        self._framing = framing
        self._levels = framing.levels(samples)
        self._stride = framing.signal.hop // framing.period
        self.frame_ends = frame_ends(framing, len(samples))
        self.awake: Bools = np.ones(len(self.frame_ends), dtype=bool)
        if rest is not None:
            self.awake = rest.awake(self._levels, self.frame_ends)
        hop_ends = self.frame_ends[self.awake][self._stride - 1 :: self._stride]
        self.positions: Ints = (hop_ends - 1).astype(np.int32)

    def outcome(self, model: Model | QuantizedModel) -> Outcome:
        """With a row for each hop."""
        if not len(self.positions):
            return Outcome.of_one_node(np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(0))
        if isinstance(model, Model):
            front_end = stream_front_end(model)
            return model.classifier.run(front_end.pooling.scaled(front_end.pooled(self._frames)))
        pooled = cast(QuantizedStreamFrontEnd, model.input).pooled(self._frames)
        return model.classifier.run(pooled.astype(np.float64))

    def heard(self, outcome: Outcome) -> Heard:
        hops = np.flatnonzero(outcome.classes >= 0).astype(np.int32)
        leading = HopScores(hops, outcome.classes[hops].astype(np.int16), outcome.margins[hops].astype(np.uint8))
        return Heard(self.positions, leading)

    @cached_property
    def _frames(self) -> Frames:
        values = self._framing.frames_of_levels([self._levels], [self.frame_ends]).values[self.awake]
        return Frames(values, np.array([len(values)]), [np.arange(self._stride, len(values) + 1, self._stride)])


def frame_ends(framing: Framing, length: int) -> Ints:
    """The samples that have arrived at each frame of a detector's stream."""
    signal = framing.signal
    return np.arange(signal.window - signal.hop + framing.period, length + 1, framing.period)


def hear_all(
    framing: Framing, rest: Rest | None, models: Sequence[Model | QuantizedModel], streams: Sequence[Samples]
) -> Iterator[list[Heard]]:
    """For each stream, what each model gave."""
    for samples in streams:
        hearing = Hearing(framing, rest, samples)
        yield [hearing.heard(hearing.outcome(model)) for model in models]
