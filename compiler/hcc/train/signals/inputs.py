"""Check the recordings that a caller gives, and cut them into windows to train on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hcc import limits
from hcc.errors import InputError
from hcc.fitting.splits import numbered
from hcc.ir.arrays import Bools, Ints
from hcc.ir.recordings import Recordings
from hcc.ir.signal_format import LONGEST_WINDOW, MOST_CHANNELS, SignalFormat
from hcc.train.signals.splits import NEVER_HELD_OUT, RecordingSet, split_recordings
from hcc.train.signals.transitions import with_transitions

_SHAPE = "Pass a list with one array of samples × channels for each recording."


def as_arrays(
    recordings: Iterable[ArrayLike], n_channels: int | None = None, finite: bool = True
) -> list[NDArray[Any]]:
    """A flat array is one channel."""
    arrays = []
    for index, recording in enumerate(recordings):
        try:
            samples = np.asarray(recording)
            if samples.dtype.kind not in "iuf":
                samples = samples.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"recording {index} is not an array of numbers. {_SHAPE}") from error
        if samples.ndim not in (1, 2):
            raise InputError(f"recording {index} has {samples.ndim} dimensions. {_SHAPE}")
        if samples.ndim == 1:
            samples = samples[:, None]
        n_channels = n_channels or samples.shape[1]
        if samples.shape[1] != n_channels or not n_channels:
            raise InputError(f"recording {index} has {samples.shape[1]:,} channels, not {n_channels:,}. {_SHAPE}")
        limits.require_at_most(n_channels, MOST_CHANNELS, "channels", _SHAPE)
        if finite and samples.dtype.kind == "f" and not float(np.abs(samples).max(initial=0)) <= limits.MAX_MAGNITUDE:
            raise InputError(
                f"recording {index} holds a NaN, or a value beyond {limits.MAX_MAGNITUDE:g}. Fill or cut it."
            )
        arrays.append(samples)
    if not arrays:
        raise InputError(f"there are no recordings. {_SHAPE}")
    return arrays


def checked_span(span: Any, name: str) -> int:
    if not isinstance(span, Integral) or not 1 <= int(span) <= LONGEST_WINDOW:
        raise InputError(f"the {name} must be a whole number of samples from 1 to {LONGEST_WINDOW:,}, not {span!r}.")
    return int(span)


@dataclass(frozen=True, eq=False)
class LabelledRecordings:
    samples: Sequence[NDArray[Any]]
    classes: Ints
    groups: Ints | None = None
    source: Recordings | None = None  # with a span for each, where they may lie side by side
    scored: Bools | None = None  # if validation counts only some

    def take(self, kept: Ints, samples: Sequence[NDArray[Any]]) -> "LabelledRecordings":
        """Those, with these samples."""
        return LabelledRecordings(
            samples=samples,
            classes=self.classes[kept],
            groups=None if self.groups is None else self.groups[kept],
            source=None if self.source is None else self.source.take(kept.tolist()),
            scored=None if self.scored is None else self.scored[kept],
        )

    def long_enough(self, signal: SignalFormat) -> "LabelledRecordings":
        """Windows reach into a span's neighbours, unless a part of it was left out."""
        samples = self.samples
        if signal.window and self.source is not None:
            pairs = zip(samples, self.source.spans, with_transitions(self.source, signal), strict=True)
            samples = [longer if len(own) == len(span) else own for own, span, longer in pairs]
        kept = np.flatnonzero([len(own) >= max(signal.window, 1) for own in samples])
        taken = self.take(kept, [signal.typed(samples[index]) for index in kept.tolist()])
        return replace(taken, groups=None if taken.groups is None else numbered(taken.groups), source=None)


def recording_set(
    signal: SignalFormat,
    training: LabelledRecordings,
    validation: LabelledRecordings | None,
    labels: Sequence[str],
    seed: int,
) -> tuple[RecordingSet, list[str]]:
    """The recordings that hold a window, in folds; and notes for the user."""
    own = training.long_enough(signal)
    too_short = f"shorter than the window of {signal.window:,} samples" if signal.window else "empty"
    for lost in np.setdiff1d(training.classes, own.classes):
        longest = max(len(training.samples[index]) for index in np.flatnonzero(training.classes == lost).tolist())
        way_out = (
            f"Use a window of at most {longest:,}, or treat the recordings as events." if longest else "Remove them."
        )
        raise InputError(f"every recording of {labels[lost]!r} is {too_short}. {way_out}")
    notes = []
    if left_out := len(training.samples) - len(own.samples):
        notes.append(f"Left out {left_out:,} of {len(training.samples):,} training recordings as {too_short}.")
    if validation is None:
        recordings, more = split_recordings(signal, own.samples, own.classes, own.groups, labels, seed)
        if own.scored is not None:
            recordings = replace(recordings, scored=own.scored)
        return recordings, notes + more
    held = validation.long_enough(signal)
    if not held.samples:
        raise InputError(f"every validation recording is {too_short}, or has a label that no training recording has.")
    final = np.arange(len(own.samples) + len(held.samples)) < len(own.samples)
    if own.groups is None:
        units = np.arange(len(final))
    else:
        units = np.concatenate([own.groups, np.full(len(held.samples), -1)])
    joined = RecordingSet(
        signal=signal,
        samples=(*own.samples, *held.samples),
        classes=np.concatenate([own.classes, held.classes]),
        units=units,
        folds=np.where(final, NEVER_HELD_OUT, 0),
        final=final,
        scored=None if held.scored is None else np.concatenate([np.ones(len(own.samples), dtype=bool), held.scored]),
    )
    return joined, notes
