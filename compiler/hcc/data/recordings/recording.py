"""One unbroken recording as a file gives it, and what the user or the model asks of the readers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hcc import limits
from hcc.data.columns import ColumnOptions
from hcc.data.folders import DataPath
from hcc.data.numbers import is_whole
from hcc.data.recordings.store import SampleStore
from hcc.data.recordings.timing import Timing
from hcc.ir.arrays import Floats
from hcc.ir.recordings import RecordingSchema, Samples, Span
from hcc.progress import Progress, silent


@dataclass(eq=False)
class Recording:
    samples: Samples  # exactly as the file has them
    name: str
    spans: list[Span] = field(default_factory=list)  # `combine` sets their recording
    timings: list[Timing] = field(default_factory=list)  # one from a header, or one for each span's time stamps
    group: str | None = None
    own_name: str | None = None  # its cell in the column 'recording'
    channel_names: tuple[str, ...] | None = None
    full_scale: float | None = None  # of an audio file
    label_column: str | None = None
    group_column: str | None = None
    dropped: tuple[str, ...] = ()  # these three as in RecordingSchema
    kept: tuple[str, ...] = ()
    n_columns: int | None = None
    seconds: Floats | None = None  # by sample, where a column gives the time
    is_row: bool = False  # it is one row of a file of windows or events

    @classmethod
    def whole(
        cls, samples: Samples, name: str, channel_names: tuple[str, ...] | None, rate: float | None
    ) -> "Recording":
        """With one span, which has no label yet."""
        return cls(samples, name, [Span(0, 0, len(samples))], [Timing(name, rate)], channel_names=channel_names)


@dataclass(frozen=True)
class ReadOptions(ColumnOptions):
    labels: DataPath | None = None
    label_pattern: str | None = None
    group_pattern: str | None = None
    rate: float | None = None
    resample: float | None = None
    channels: int | None = None
    events: bool = False
    drop_missing: bool = False
    like: RecordingSchema | None = None  # given for all but training recordings
    known_labels: tuple[str, ...] = ()
    ignore_labels: bool = False
    detects: bool = False  # so all between the spans counts too
    left_out: Sequence[DataPath] = ()  # folders or files within the data that are read apart
    is_background: bool = False  # so names give no labels and no parts
    progress: Progress = silent

    @property
    def unstated_rate(self) -> float | None:
        """Of a file that does not show its own."""
        if self.like is None:
            return self.rate
        return self.like.source_rate if self.like.is_resampled else self.like.rate or self.rate


@dataclass
class Remarks:
    notes: list[str] = field(default_factory=list)  # how the files were read
    warnings: list[str] = field(default_factory=list)


def narrowed(values: Samples) -> Samples:
    """As int16 or int32, if that keeps every value, and else unchanged."""
    if values.dtype != np.int16 and is_whole(values):
        low, high = float(values.min(initial=0)), float(values.max(initial=0))
        for kind in (np.int16, np.int32):
            if np.iinfo(kind).min <= low and high <= np.iinfo(kind).max:
                return values.astype(kind, copy=False)
    return values


def with_one_type(arrays: Sequence[Samples], store: SampleStore) -> tuple[Samples, ...]:
    """The narrowest type that alters no channel of whole numbers."""
    kinds = {narrowed(array).dtype.name for array in arrays}
    if kinds <= {"int16", "int32"}:
        kind = np.result_type(*kinds).name
    else:
        kind = "float64" if any(map(too_long_for_float32, arrays)) else "float32"
    return tuple(store.keep_if_new(np.ascontiguousarray(array, dtype=kind), array) for array in arrays)


def too_long_for_float32(samples: Samples) -> list[int]:
    """The channels of whole numbers that float32 would round."""
    if max(float(samples.max(initial=0)), -float(samples.min(initial=0))) <= 2**24:
        return []
    rounded = (samples.astype(np.float32) != samples).any(axis=0)
    return [channel for channel in np.flatnonzero(rounded).tolist() if is_whole(samples[:, channel])]


def require_samples_fit(samples: int, values: int, source: object) -> None:
    way_out = "Use fewer or shorter recordings, or a lower rate."
    limits.require_at_most(samples, limits.MAX_SAMPLES, f"or more samples in {source}", way_out)
    limits.require_at_most(values, limits.MAX_VALUES, f"or more values in {source}", way_out)
