"""Vary frames, as `Augmentation.copy` varies samples. That costs so little that no example is seen twice.

Frames are channels × time × examples.
"""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.transform import Rotation

from hcc.ir.arrays import Floats, Ints
from hcc.stages.spectrogram.log_mel import OCTAVE, LogMel
from hcc.stages.stream.front_end import Framing
from hcc.train.signals.augmentation import Augmentation

_BANDS_A_PACE = 0.25  # of all bands: how far a change of pace by a factor of e moves a spectrum
_OCTAVES_A_TILT = 2
_NOISE_OCTAVES = 1.5, 9  # below the loudest frame
_NOISE_TILTS = 0, 2  # pre-emphasis tilts noise upwards
_NOISE_COLOUR = 0.8  # octaves
_NOISE_FLICKER = 0.25  # octaves, of a band from frame to frame
_FLICKER_VALUES = 1 << 20
_MASKED_BANDS = 0.2  # at most this share; so for the frames
_MASKED_FRAMES = 0.13
_MIXUP = 0.4
_OCTAVES_BETWEEN_AXES = 3  # three channels that differ more in size are not one sensor, and a rotation would swamp some


def is_speech(framing: Framing, kind: Augmentation) -> bool:
    """Whether validation found that the sound keeps its class under strong variation."""
    return isinstance(framing, LogMel) and kind.noise


def mixed_up(inputs: Floats, targets: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each example with a share of its neighbour, and of that one's class (mixup: Zhang and others, 2018)."""
    shares = rng.beta(_MIXUP, _MIXUP, len(targets)).astype(np.float32)
    shares = np.minimum(shares, 1 - shares)
    mixed_inputs = inputs + shares * (np.roll(inputs, 1, axis=-1) - inputs)
    return mixed_inputs, targets + shares[:, None] * (np.roll(targets, 1, axis=0) - targets)


def varied(frames: Ints, framing: Framing, means: Floats, kind: Augmentation, rng: np.random.Generator) -> Floats:
    values = np.ascontiguousarray(frames, dtype=np.float32)
    if not isinstance(framing, LogMel):
        return varied_levels(values, framing.level_scale.exponents, kind, rng)
    spectra = Spectra.of(values).varied(kind, rng)
    if kind.noise:
        spectra = spectra.with_noise(rng)
    values = spectra.frames(framing.band_range)
    if is_speech(framing, kind):
        return masked(values, means, _MASKED_FRAMES, rng)
    return values


def masked(frames: Floats, means: Floats, share_of_time: float, rng: np.random.Generator) -> Floats:
    """A run of bands and a run of frames are set to the means (SpecAugment: Park and others, 2019)."""
    n_channels, length, count = frames.shape
    hidden = _runs(n_channels, count, _MASKED_BANDS, rng)[:, None] | _runs(length, count, share_of_time, rng)
    return np.where(hidden, means[:, None, None].astype(frames.dtype), frames)


def varied_levels(levels: Floats, exponents: Ints, kind: Augmentation, rng: np.random.Generator) -> Floats:
    n_channels, length, count = levels.shape
    if kind.rotation:
        turns = Rotation.from_rotvec(rng.normal(0, np.radians(kind.rotation), (count, 3))).as_matrix()
        scales = 2.0 ** exponents[:, None, None]
        sensors = (levels / scales).transpose(2, 1, 0).reshape(count, -1, 3)
        turned = (sensors @ turns).reshape(count, length, n_channels).transpose(2, 1, 0) * scales
        are_axes = np.ptp(exponents.reshape(-1, 3), axis=1) <= _OCTAVES_BETWEEN_AXES
        levels = np.where(np.repeat(are_axes, 3)[:, None, None], turned, levels)
    return np.asarray(levels * np.exp(rng.normal(0, kind.gain, count)), dtype=np.float32)


class Spectra(NamedTuple):
    """A spectrogram's frames without their logarithms, so that they can be filtered and added."""

    magnitudes: Floats  # bands × time × examples
    loudness_of_sum: Floats  # time × examples: the loudness over the sum of the bands, which leave out the edges

    @classmethod
    def of(cls, frames: Floats) -> Self:
        below, loudness = frames[:-1], frames[-1]
        magnitudes = _exp2((loudness - below) / OCTAVE)
        return cls(magnitudes, _exp2(loudness / OCTAVE) / magnitudes.sum(axis=0))

    def varied(self, kind: Augmentation, rng: np.random.Generator) -> Self:
        """Another voice, microphone and room: the bands are shifted and recoloured."""
        n_bands, _, count = self.magnitudes.shape
        slope = _slope(n_bands)
        shifts = rng.normal(0, 1, count) + slope * rng.normal(0, 0.5, count)
        sources = np.clip(np.arange(n_bands)[:, None] + shifts * kind.pace * _BANDS_A_PACE * n_bands, 0, n_bands - 1)
        mixing = np.maximum(1 - np.abs(sources.T[:, :, None] - np.arange(n_bands)), 0)
        gains = _exp2(_colours(slope, count, rng) * kind.tilt * _OCTAVES_A_TILT)
        gains = gains * np.exp(rng.normal(0, kind.gain, count))
        mixing = (mixing * gains.T[:, :, None]).astype(np.float32)
        return self._replace(magnitudes=(mixing @ self.magnitudes.transpose(2, 0, 1).copy()).transpose(1, 2, 0).copy())

    def with_noise(self, rng: np.random.Generator) -> Self:
        """Far below the loudest frame."""
        magnitudes = self.magnitudes
        octaves = np.asarray(rng.uniform(*_NOISE_OCTAVES, magnitudes.shape[-1]))
        sizes = _exp2(-octaves) * magnitudes.mean(axis=0).max(axis=0)
        noise = steady_noise(magnitudes.shape, _NOISE_TILTS, rng) * sizes
        return self._replace(magnitudes=np.sqrt(magnitudes**2 + noise**2))

    def frames(self, band_range: int) -> Floats:
        loudness = _log2(self.magnitudes.sum(axis=0) * self.loudness_of_sum) * OCTAVE
        below = np.clip(loudness - _log2(self.magnitudes) * OCTAVE, 0, band_range)
        return np.concatenate([below, np.clip(loudness, 0, np.iinfo(np.uint8).max)[None]])


def steady_noise(shape: tuple[int, ...], tilts: tuple[float, float], rng: np.random.Generator) -> Floats:
    """Magnitudes near 1, of a random colour. A tilt is the octaves by which the top band lies above the middle."""
    n_bands, _, count = shape
    slope = _slope(n_bands)
    octaves = _colours(slope, count, rng) * _NOISE_COLOUR + slope * rng.uniform(*tilts, count)
    size = math.prod(shape)
    return np.asarray(
        _flicker()[rng.integers(_FLICKER_VALUES - size) :][:size].reshape(shape) * _exp2(octaves)[:, None]
    )


def _slope(n_bands: int) -> Floats:
    return np.linspace(-1, 1, n_bands)[:, None]


def _colours(slope: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Bands × examples: smooth random curves."""
    angles = np.pi * slope
    curves = np.hstack([slope, np.cos(angles), 0.7 * np.sin(angles), 0.5 * np.cos(2 * angles)])
    return np.asarray(curves @ rng.normal(0, 1, (curves.shape[1], count)))


def _runs(length: int, count: int, longest_share: float, rng: np.random.Generator) -> Ints:
    """Length × examples: whether each place is in its example's run. A third of the examples have none."""
    reach = rng.uniform(-0.5, 1, count) * longest_share * length / 2
    return np.asarray(np.abs(np.arange(length)[:, None] - rng.uniform(0, length, count)) < reach)


@cache
def _flicker() -> Floats:
    """Drawing it would take longer than the step that uses it, so each batch takes a slice of this."""
    return _exp2(np.random.default_rng(0).normal(0, _NOISE_FLICKER, _FLICKER_VALUES))


def _exp2(values: Floats) -> Floats:
    """Several times quicker than numpy's own."""
    return np.asarray(np.exp(values * np.float32(np.log(2)), dtype=np.float32))


def _log2(values: Floats) -> Floats:
    return np.asarray(np.log(values) * np.float32(1 / np.log(2)))
