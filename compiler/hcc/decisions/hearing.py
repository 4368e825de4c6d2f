"""Run a detector's network over a stream, as `listen` does. The model may be in float or in integers."""

from collections.abc import Iterator, Sequence

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.detection import Heard, Rest
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.peaks import HopScores
from hcc.ir.recordings import Recordings, RecordingSchema, Samples
from hcc.ir.rows import Rows
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from hcc.stages.stream.front_end import Framing


class Hearing:
    """Of one stream: the samples that reach the network. Models that share their frames share that work."""

    def __init__(self, framing: Framing, rest: Rest | None, samples: Samples) -> None:
        signal = framing.signal
        awake = np.arange(len(samples)) if rest is None else np.flatnonzero(rest.awake(framing.levels(samples)))
        self.positions: Ints = awake[signal.answer_positions(len(awake))].astype(np.int32)  # of the hops
        clips = Recordings.of_clips(RecordingSchema(signal.n_channels), [samples[awake]])
        self._rows = Rows(np.zeros((len(self.positions), 0)), recordings=clips)

    def outcome(self, model: Model | QuantizedModel) -> Outcome:
        """With a row for each hop."""
        if not len(self.positions):
            return Outcome.of_one_node(np.zeros(0, dtype=np.int64), np.zeros(0), np.zeros(0))
        return run_float(model, self._rows) if isinstance(model, Model) else run_integer(model, self._rows)

    def heard(self, outcome: Outcome) -> Heard:
        hops = np.flatnonzero(outcome.classes >= 0).astype(np.int32)
        leading = HopScores(hops, outcome.classes[hops].astype(np.int16), outcome.margins[hops].astype(np.uint8))
        return Heard(self.positions, leading)


def hear_all(
    framing: Framing, rest: Rest | None, models: Sequence[Model | QuantizedModel], streams: Sequence[Samples]
) -> Iterator[list[Heard]]:
    """For each stream, what each model gave."""
    for samples in streams:
        hearing = Hearing(framing, rest, samples)
        yield [hearing.heard(hearing.outcome(model)) for model in models]
