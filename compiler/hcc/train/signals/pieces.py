"""Cut long recordings into pieces, so that each piece can be varied in its own way."""

from dataclasses import replace

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.recordings import Samples
from hcc.train.signals.splits import RecordingSet

_MOST_PIECES = 2_000


def in_pieces(recordings: RecordingSet, n_windows: int) -> RecordingSet:
    """Of so many windows each; if that gives very many pieces, an even share of them. Events stay whole."""
    signal = recordings.signal
    if not signal.window:
        return recordings
    spacing = n_windows * signal.update_interval
    length = signal.window + spacing - 1
    starts = [
        (index, start)
        for index, samples in enumerate(recordings.samples)
        for start in range(0, len(samples) - signal.window + 1, spacing)
    ]
    share = -(-len(starts) // _MOST_PIECES)
    kept = [(index, start) for index, start in starts if start // spacing % share == 0]
    pieces = [recordings.samples[index][start : start + length] for index, start in kept]
    return made_from(recordings, np.array([index for index, _ in kept]), pieces)


def made_from(recordings: RecordingSet, sources: Ints, samples: list[Samples]) -> RecordingSet:
    """Other samples, each in the place of the recording that `sources` names."""
    return replace(
        recordings,
        samples=tuple(samples),
        classes=recordings.classes[sources],
        units=recordings.units[sources],
        folds=recordings.folds[sources],
        final=recordings.final[sources],
        mountings=None if recordings.mountings is None else recordings.mountings[sources],
        scored=None if recordings.scored is None else recordings.scored[sources],
    )
