"""From stretches to what a step of training takes: varied frames, and their targets."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.stages.spectrogram.log_mel import FRAME, LogMel
from hcc.stages.stream.block_frames import MOTION_OCTAVE
from hcc.train.detection.design import Design
from hcc.train.detection.stretches import NO_FRAME, Splicer, Stretches
from hcc.train.detection.targets import Labeller
from hcc.train.signals.augmentation import Augmentation
from hcc.train.signals.convolutions.variation import Spectra, masked, steady_noise, varied_levels
from hcc.train.signals.convolutions.weights import delay_matrices

MEAN_SHIFT = 1

_SOUND = Augmentation(gain=0.7, pace=0.1, tilt=0.25)
_SOUND_UNDER = Augmentation(pace=0.3, tilt=0.5)
_UNDER_DB = 10, 40  # how far the added background's mean power lies below the loudest moment
_NOISE_DB = 7, 42  # the same for steady noise that hcc makes
_QUIET = 0.15  # the share of stretches in which both lie further down. After PCEN, a sound looks different in silence
_QUIETER_DB = 50
_NOISE_TILTS = 0, 3.5  # from about brown to white, as the bands see them after pre-emphasis
_MASKED_FRAMES = 0.05  # of a stretch, at most. Without masks, a network overfits the clips of one word
_SENSOR_GAIN = 0.12
_SENSOR_ROTATION = 8  # degrees
_SENSOR_OFFSET = 0.2  # of the spread, for each channel of a stretch
_SENSOR_NOISE = 0.15  # the same for each value
_AFTER_RESET = 0.1  # the share of batches that are no rings, and start at a reset


class Batch(NamedTuple):
    """The first three end in hops × stretches."""

    taps: Floats  # the first convolution's standardized inputs
    required: Floats
    allowed: Floats
    delays: Floats
    averaging: Floats  # hops × hops: the running mean
    alarm_weight: Floats  # of false alarms in the loss


@dataclass(frozen=True, eq=False)
class Batcher:
    design: Design
    splicer: Splicer
    rng: np.random.Generator

    def batch(self, stretches: Stretches, alarm_weight: float) -> Batch:
        design = self.design
        is_ring = self.rng.random() >= _AFTER_RESET
        frames = self._sound(stretches.sources) if design.is_sound else self._motion(stretches.sources)
        if design.pcen:
            frames = design.pcen.unrounded(frames, averaging(frames.shape[1], design.pcen.time_constant, is_ring))
        history = (0, 0), (design.taps - design.stride, 0), (0, 0)
        frames = np.pad(frames, history, mode="wrap") if is_ring else np.pad(frames, history)
        frames -= design.means[:, None, None]
        frames /= design.spread
        n_hops = self.splicer.n_hops
        taps = np.concatenate([frames[:, tap :: design.stride][:, :n_hops] for tap in range(design.taps)])
        targets = self._labeller.targets(stretches.sources, is_ring)
        return Batch(taps, *targets, *self._matrices[is_ring], np.array(alarm_weight, dtype=np.float32))

    @cached_property
    def _labeller(self) -> Labeller:
        return Labeller(self.design)

    @cached_property
    def _matrices(self) -> dict[bool, tuple[Floats, Floats]]:
        """For rings, and for stretches that start at a reset."""
        n_hops = self.splicer.n_hops
        return {ring: (delay_matrices(n_hops, ring), averaging(n_hops, 2**MEAN_SHIFT, ring)) for ring in (True, False)}

    def _values(self, sources: Ints) -> Floats:
        return np.ascontiguousarray(self.design.frames.values.take(sources, axis=0).transpose(2, 0, 1), np.float32)

    def _sound(self, sources: Ints) -> Floats:
        """Over other background, and steady noise."""
        framing = self.design.framing
        assert isinstance(framing, LogMel)
        count = sources.shape[1]
        front = Spectra.of(self._values(sources)).varied(_SOUND, self.rng)
        under = Spectra.of(self._values(self.splicer.plain_background(count))).varied(_SOUND_UNDER, self.rng)
        front_squares = (front.magnitudes * (sources != NO_FRAME)) ** 2
        front_power = self._power(front_squares)
        loudest = front_power.max(axis=0) + 1
        is_quiet = self.rng.random(count) < _QUIET
        further_db = np.where(is_quiet, self.rng.uniform(0, _QUIETER_DB, count), 0)
        loudest *= 10 ** (-further_db / 10)
        under_squares = self._below(under.magnitudes**2, loudest, _UNDER_DB)
        noise_squares = self._below(steady_noise(under_squares.shape, _NOISE_TILTS, self.rng) ** 2, loudest, _NOISE_DB)
        shares = front_power / (front_power + self._power(under_squares + noise_squares))
        loudness_of_sum = under.loudness_of_sum + shares * (front.loudness_of_sum - under.loudness_of_sum)
        mixed = Spectra(np.sqrt(front_squares + under_squares + noise_squares), loudness_of_sum)
        return masked(mixed.frames(framing.band_range), self.design.frame_means, _MASKED_FRAMES, self.rng)

    def _below(self, squares: Floats, loudest: Floats, decibels: tuple[float, float]) -> Floats:
        """Scaled to lie so far below. Ticks and barks may then be as loud as the event."""
        level = self._power(squares).mean(axis=0)
        wanted = loudest * 10 ** (-self.rng.uniform(*decibels, len(loudest)) / 10)
        return np.asarray(squares * (wanted / level).astype(np.float32))

    def _power(self, squares: Floats) -> Floats:
        return np.tensordot(self._unemphasis, squares, 1)

    @cached_property
    def _unemphasis(self) -> Floats:
        """By band: from its squared magnitude to its share of the signal's power, before pre-emphasis."""
        framing = self.design.framing
        assert isinstance(framing, LogMel)
        edges = framing.edges
        gains = 2 * np.sin(np.pi * edges[1:-1] / FRAME)
        return np.asarray(1 / ((edges[2:] - edges[:-2]) * gains**2), dtype=np.float32)

    def _motion(self, sources: Ints) -> Floats:
        """Another wearer: stronger or weaker, and with the sensor turned a little."""
        design = self.design
        rng = self.rng
        sums, motion = np.split(self._values(sources), 2)
        n_channels, _, count = sums.shape
        if n_channels % 3 == 0:
            sums = varied_levels(sums, design.sum_exponents, Augmentation(rotation=_SENSOR_ROTATION), rng)
        octaves = rng.normal(0, _SENSOR_GAIN / np.log(2), count) + rng.normal(0, _SENSOR_GAIN, (n_channels, 1, count))
        centres = design.means[:n_channels, None, None]
        frames = np.concatenate([centres + (sums - centres) * 2**octaves, motion + octaves * MOTION_OCTAVE])
        frames += rng.normal(0, _SENSOR_OFFSET * design.spread, (len(frames), 1, count))
        return frames.astype(np.float32) + rng.standard_normal(frames.shape, np.float32) * (
            _SENSOR_NOISE * design.spread
        )


@cache
def averaging(length: int, time_constant: int, is_ring: bool) -> Floats:
    """Time × time: an exponential moving average."""
    ages = np.arange(length)[:, None] - np.arange(length)
    weights = ((1 - 1 / time_constant) ** (ages % length) / time_constant).astype(np.float32)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) if is_ring else np.tril(weights))
