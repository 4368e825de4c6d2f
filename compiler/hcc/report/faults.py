"""What faults of the sensor do to the C's accuracy. They are simulated, on the checked recordings."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hcc.ir.arrays import Floats, Ints
from hcc.ir.compiled import Compiled
from hcc.ir.mounting import parse_mountings, sensor_channels, turned
from hcc.ir.recordings import Samples
from hcc.ir.signal_format import SignalFormat

_TILT_DEGREES = 20
_MOUNTINGS = "x,-y,-z", "-x,y,-z", "-x,-y,z"
_GAINS = 0.8, 1.25
_RATES = 0.9, 1.1
_MOST_CHANNELS = 12
_MOST_VALUES = 1_000_000

Change = Callable[[Samples], Samples]


class Fault(NamedTuple):
    name: str
    accuracy: float
    unknown_rate: float


def simulated_faults(compiled: Compiled) -> list[Fault]:
    """The first is no fault. There are none for a table or a listener, or without labels."""
    parity = compiled.parity
    signal = compiled.model.input.format
    recordings = parity.sample.recordings
    if recordings is None or not isinstance(signal, SignalFormat) or not parity.is_labelled or parity.listening:
        return []
    counts = signal.answer_counts(recordings.clips)
    stride = 1 + sum(clip.size for clip in recordings.clips) // _MOST_VALUES
    answered = np.flatnonzero(counts)[::stride]
    truths = np.split(parity.truth, np.cumsum(counts)[:-1])
    length = max(_MOST_VALUES // signal.n_channels, 2 * signal.window) if signal.window else None
    clips = [signal.typed(recordings.clips[index][:length]) for index in answered]
    c: Any = compiled.on_host

    def measured(name: str, change: Change) -> Iterator[Fault]:
        changed = [signal.digitized(change(clip)) for clip in clips]
        answers = [c.predict(samples) for samples in changed]
        said = np.concatenate(answers)
        if len(said):  # at a lower rate, a recording may no longer fill a window
            each = zip(answered, clips, changed, strict=True)
            right = said == np.concatenate([_truth(signal, truths[i], len(old), len(new)) for i, old, new in each])
            yield Fault(name, float(right.mean()), float(np.mean(said < 0)))

    changes = _changes(signal, compiled.candidates.feature_names)
    return [fault for name, change in changes.items() for fault in measured(name, change)]


def _truth(signal: SignalFormat, truth: Ints, length: int, new_length: int) -> Ints:
    """For a recording that was resampled: that of the answer whose window had the nearest middle."""
    if not signal.window:
        return truth
    middles = (signal.answer_positions(new_length) - signal.window // 2) * length / new_length
    rows = np.rint((middles - (signal.window - 1) // 2) / signal.hop).astype(np.int64)
    return truth[np.clip(rows, 0, len(truth) - 1)]


def _changes(signal: SignalFormat, names: tuple[str, ...] | None) -> dict[str, Change]:
    changes: dict[str, Change] = {"no fault": lambda samples: samples}
    sensors = sensor_channels(signal.n_channels, names)

    def turning(matrix: Any) -> Change:
        return lambda samples: turned(samples, sensors, matrix)

    if len(sensors):
        for axis in "xyz":
            tilt = Rotation.from_euler(axis, _TILT_DEGREES, degrees=True).as_matrix()
            changes[f"turned by {_TILT_DEGREES}° about {axis}"] = turning(tilt)
        for text, matrix in zip(_MOUNTINGS, parse_mountings(_MOUNTINGS), strict=True):
            changes[f"mounted as {text}"] = turning(matrix)
    for gain in _GAINS:
        changes[f"gain of {gain:.0%}"] = _amplifying(gain)
    for rate in _RATES:
        changes[f"sampled at {rate:.0%} of the rate"] = _resampling(rate)
    for channel in range(min(signal.n_channels, _MOST_CHANNELS)):
        name = names[channel] if names else f"channel {channel + 1}"
        changes[f"{name} dead, at zero"] = _amplifying(np.where(np.arange(signal.n_channels) == channel, 0.0, 1.0))
    return changes


def _amplifying(gain: float | Floats) -> Change:
    return lambda samples: np.asarray(samples * gain)


def _resampling(rate: float) -> Change:
    def resampled(samples: Samples) -> Floats:
        from scipy.interpolate import CubicSpline  # slow to import

        if len(samples) < 2:
            return samples
        times = np.arange(0, len(samples) - 1, 1 / rate)
        return np.asarray(CubicSpline(np.arange(len(samples)), np.nan_to_num(samples.astype(np.float64)))(times))

    return resampled
