"""Give an imported network over time its front end, from the recordings of `--data`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hcc.data.schema import Table
from hcc.importers.source import Source
from hcc.importers.windows import Span, signal_of
from hcc.ir.activations import Columns
from hcc.ir.arrays import Floats
from hcc.ir.model import Model
from hcc.ir.recordings import Recordings
from hcc.ir.signal_format import SignalFormat
from hcc.pipeline.data_rows import with_rows
from hcc.quantization.ranges import fitting_exponent, needed_range
from hcc.reference.floating import run_float
from hcc.stages.activation import balancing_exponents
from hcc.stages.convolution import Convolution
from hcc.stages.stream.levels import FLOAT_EXPONENTS, INTEGER_EXPONENTS, NARROW_BITS, SUM_BITS, LevelScale
from hcc.stages.window import window_front_end
from hcc.train.signals.scaling import sample_type_of

_MOST_VALUES = 4_000_000  # that one stage gives for all the windows that are run
_FEWEST_WINDOWS = 400
_MOST_WINDOWS = 4_000
_HEADROOM = 2  # beyond that of a table's features, since a few seconds of recording may show little of the range


def some_windows(source: Source, table: Table) -> Table:
    """As many as are worth running, from the labels in turn."""
    order = np.random.default_rng(0).permutation(len(table.features))
    if table.labels is not None:
        labels = pd.Series(table.labels).iloc[order]
        order = order[np.argsort(labels.groupby(labels).cumcount().to_numpy(), kind="stable")]
    return table.take(np.sort(order[: _most_windows(source)]))


def with_front_end(source: Source, windows: Table, recordings: Recordings, hop: Span) -> Source:
    """`windows` are some of the recordings', in the model's unit."""
    assert source.window is not None
    schema = recordings.schema
    [member] = source.candidates.members
    signal = signal_of(source.window, hop, schema.rate)
    signal = replace(signal, sample_type=sample_type_of(recordings.clips, schema.full_scale))
    samples = (windows.features / source.sample_unit).reshape(-1, signal.n_channels).astype(np.float64)
    classes = np.repeat(run_float(member.model, windows.features).classes, signal.window)
    scale = _level_scale(signal, Columns(samples, classes), member.model, source.sample_unit)
    front_end = window_front_end(signal, scale, source.sample_unit)
    candidates = replace(
        source.candidates,
        members=(replace(member, model=member.model.with_input(front_end)),),
        feature_names=schema.channel_names,
        label_column=schema.label_column,
        group_column=schema.group_column,
        recordings=_to_check(recordings, signal, _most_windows(source)),
    )
    levels = scale.levels(signal.digitized(samples)).reshape(windows.features.shape)
    return with_rows(replace(source, candidates=candidates), replace(windows, features=levels.astype(np.float32)))


def _most_windows(source: Source) -> int:
    widest = max(stage.n_outputs for stage in source.candidates.best.model.stages)
    return int(np.clip(_MOST_VALUES // widest, _FEWEST_WINDOWS, _MOST_WINDOWS))


def _to_check(recordings: Recordings, signal: SignalFormat, most_windows: int) -> Recordings:
    """All, or else the starts of some."""
    recordings = replace(recordings, notes=(), warnings=())
    if signal.answer_counts(recordings.clips).sum() <= most_windows:
        return recordings
    parted = recordings.parted()
    long_enough = [index for index, span in enumerate(parted.spans) if len(span) >= signal.window]
    if long_enough:  # so that every class has its share
        recordings = parted.take(long_enough)
    kept = recordings.take(sorted(np.random.default_rng(0).permutation(len(recordings))[:most_windows].tolist()))
    length = signal.window + signal.hop * (most_windows // len(kept) - 1)
    return kept.with_clips([clip[:length] for clip in kept.clips])


def _level_scale(signal: SignalFormat, samples: Columns, model: Model, unit: float) -> LevelScale:
    """Its exponents even out the channels' weights in the first convolution, whose padding must be a level too."""
    first = next((stage for stage in model.transforms if isinstance(stage, Convolution)), None)
    exponents = balancing_exponents(samples, np.ones(signal.n_channels), None if first is None else first.layer)
    is_on_a_constant = np.abs(samples.median) > np.ptp(samples.values, axis=0)
    centres: Floats = np.where(is_on_a_constant, samples.median, 0)
    needed = _HEADROOM * needed_range(samples, exponents, centres)
    if first is not None and first.padding is not None:
        needed = np.maximum(needed, np.abs(first.padding / unit - centres) * 2.0**exponents)
    exponents = exponents + fitting_exponent(needed, exponents)
    bounds = FLOAT_EXPONENTS
    if signal.sample_type != "float":
        bounds = INTEGER_EXPONENTS
        exponents -= np.clip(exponents.max() - bounds[1], 0, max(exponents.min(), 0))  # they stay even, and lose no bit
        centres = np.rint(centres)
    unsaturated = np.floor(SUM_BITS - 1 - np.log2(np.maximum(np.abs(centres), 2.0 ** -bounds[1])))
    exponents = np.clip(np.minimum(exponents, unsaturated), *bounds).astype(np.int64)
    offsets = np.rint(centres * 2.0**exponents).astype(np.int64)
    return LevelScale(NARROW_BITS, exponents, offsets, np.zeros_like(exponents))
