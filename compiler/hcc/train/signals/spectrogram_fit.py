"""Fit spectrogram front ends, where the recordings could be sound."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.signal_format import SignalFormat
from hcc.stages.spectrogram.log_mel import FRAME, OCTAVE, LogMel
from hcc.stages.spectrogram.spans import MOST_SLOTS, Spans, spans_width
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.levels import LevelScale
from hcc.train.jobs import Runner
from hcc.train.signals.augmentation import Augmentation, strongest_harmless
from hcc.train.signals.heads import FoldTable, HeadTrainer, fit_heads
from hcc.train.signals.network import Network
from hcc.train.signals.proposal import Proposal, pooling_fields
from hcc.train.signals.windows import WindowSet

SPEECH_RATE = 8_000  # faster recordings are averaged down to about this
_LEAST_FRAMES = 3
_MEL_KNEE = 700 / SPEECH_RATE * FRAME  # bins; the mel scale is linear below it
_BAND_RANGE = 7 * OCTAVE
_SPEECH = Augmentation(gain=0.5, pace=0.1, tilt=0.25, noise=True)
_MACHINES = Augmentation(gain=0.1, pace=0.01)
_COPIES = 7
_MOST_CHANNELS = 2
_MOST_DECIMATION = 64
_NETWORKS = (Network(14, 0.5), Network(28, 0.6), Network(64, 0.6))
_WIDEST_FOR_NETWORKS = 100  # features; wider spectrograms did no better with a network, for more flash


@dataclass(frozen=True, eq=False)
class SpectrogramTrainer:
    windows: WindowSet
    scale: LevelScale
    seed: int

    @property
    def signal(self) -> SignalFormat:
        return self.windows.originals.signal

    def designs(self) -> list[StreamFrontEnd]:
        """The usual one for speech first. There are none for short examples or many channels."""
        signal = self.signal
        length = self.windows.originals.typical_length
        most_decimation = min(length // (_LEAST_FRAMES * FRAME), _MOST_DECIMATION)
        if signal.n_channels > _MOST_CHANNELS or not most_decimation:
            return []
        to_speech = int(np.clip(round((signal.rate or 0) / SPEECH_RATE), 1, most_decimation))

        def log_mel(edges: Ints, decimation: int) -> LogMel:
            step = max(FRAME, math.ceil((signal.window // decimation - FRAME) / (MOST_SLOTS - 1)))
            return LogMel(signal, self.scale, decimation, step, edges, _BAND_RANGE)

        def design(framing: LogMel, *, spans: int, octaves: float) -> StreamFrontEnd:
            slots = MOST_SLOTS
            if signal.window:
                slots = int(framing.frames_within(np.array(signal.window)))
                pairs_of_frames = max(length // framing.period // 2, 1)
                spans = min(spans, 2 ** int(math.log2(pairs_of_frames)))
            width = spans_width(framing.n_bands, spans)
            shared = pooling_fields(signal, np.arange(width), width)
            return StreamFrontEnd(framing, (), Spans(*shared, framing.n_bands, spans, slots, round(octaves * OCTAVE)))

        coarse = log_mel(mel_edges(9), to_speech)
        return [
            design(log_mel(mel_edges(16), to_speech), spans=8, octaves=5),
            design(coarse, spans=8, octaves=5),
            design(coarse, spans=8, octaves=3.75),
            design(coarse, spans=4, octaves=4.5),
            design(log_mel(np.arange(1, FRAME // 2, 4), 1), spans=1, octaves=5),  # for steady sounds, of any pitch
        ]

    def probe(self) -> float:
        """The accuracy of the design for speech or that for steady sounds, whichever is better."""
        speech, *_, steady = self.designs()
        trainers = (self._trainer(self._tables([design])[0], self.windows.folds) for design in (speech, steady))
        return max(trainer.discriminant().accuracy for trainer in trainers)

    def augmented(self, centres: Floats, most_copies: int, runner: Runner) -> "SpectrogramTrainer":
        """With the kind of varied copies that validation prefers."""

        def with_copies(kind: Augmentation, count: int) -> SpectrogramTrainer:
            return replace(self, windows=self.windows.with_copies(kind, count, centres, self.seed))

        chosen = strongest_harmless([_MACHINES, _SPEECH], lambda kind: with_copies(kind, 1).probe(), runner)
        return with_copies(chosen, min(_COPIES, most_copies))

    def proposals(self, runner: Runner, *, with_networks: bool) -> list[Proposal]:
        designs = self.designs()
        alike = [(list(group),) for _, group in groupby(designs, key=lambda design: design.framing)]
        tables = [table for own in runner.map("Measuring spectrograms", self._tables, alike) for table in own]
        trainers = [self._trainer(table, [*self.windows.folds, None]) for table in tables]
        networks = [_NETWORKS if with_networks and own.n_outputs <= _WIDEST_FOR_NETWORKS else () for own in designs]
        heads = fit_heads(trainers, networks, self.seed, runner)
        return [
            Proposal(design, self.windows, table, own)
            for design, table, own in zip(designs, tables, heads, strict=True)
        ]

    def _tables(self, designs: Sequence[StreamFrontEnd]) -> list[Ints]:
        """Of designs that share their frames."""

        def measure(levels: list[Ints], ends: list[Ints]) -> Ints:
            frames = designs[0].framing.frames_of_levels(levels, ends)
            return np.hstack([design.pooling.features(frames) for design in designs])

        widths = [design.n_outputs for design in designs]
        return np.split(self.windows.measured(self.scale, measure), np.cumsum(widths)[:-1], axis=1)

    def _trainer(self, table: Ints, folds: Sequence[int | None]) -> HeadTrainer:
        return HeadTrainer(self.windows, [FoldTable.of(table, self.windows, fold) for fold in folds])


def mel_edges(n_bands: int) -> Ints:
    """From about 100 Hz to just under half the rate, for speech."""
    mels = np.linspace(np.log1p(3 / _MEL_KNEE), np.log1p((FRAME // 2 - 4) / _MEL_KNEE), n_bands + 2)
    return np.asarray(np.rint(np.expm1(mels) * _MEL_KNEE), dtype=np.int64)
