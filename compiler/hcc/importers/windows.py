"""Recordings for an imported network over time. Until it has its front end, it is a model of a table of windows."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

from hcc import limits
from hcc.data.recordings.answers import filling_a_window
from hcc.data.recordings.arrays import to_recordings
from hcc.data.recordings.read import read_for_model
from hcc.data.recordings.recording import ReadOptions
from hcc.data.recordings.spans import parse_rate, span_samples
from hcc.data.schema import Table
from hcc.errors import InputError, counted, listed
from hcc.importers.imported import WindowShape
from hcc.importers.source import Source
from hcc.ir.arrays import as_float32
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.signal_format import LONGEST_WINDOW, SignalFormat, windows_at
from hcc.train.window_teacher import label_match, sample_units

Span = int | str | None  # samples, or a time such as "250ms"
Rate = float | str | None  # Hz, or a text such as "16kHz"


def signal_of(window: WindowShape, hop: Span, rate: float | None) -> SignalFormat:
    """With float samples."""
    samples = max(window.length // 2, 1) if hop is None else span_samples(str(hop), rate, "--hop")
    limits.require_at_most(samples, LONGEST_WINDOW, "samples in a hop", "Give a shorter one.")
    return SignalFormat(window.n_channels, window.length, samples, "float", rate, keeps_window=True)


def read_windows(window: WindowShape, data: Any, hop: Span, rate: Rate, **options: Any) -> Table:
    """A row for each window, of the samples as they were read. `options` are fields of ReadOptions."""
    hertz = None if rate is None else parse_rate(str(rate))
    given = _read_recordings(window, data, ReadOptions(rate=hertz, **options))
    signal = signal_of(window, hop, given.schema.rate)
    too_short = f"shorter than the network's window of {signal.window:,} samples"
    recordings, notes = filling_a_window(given, signal.window, too_short)
    if not len(recordings):
        raise InputError(f"Every recording is {too_short}. Give longer ones, with a row for each sample.")
    ends = [signal.window_ends(len(clip)) for clip in recordings.clips]
    counts = [len(own) for own in ends]
    cells = sum(counts) * signal.window * signal.n_channels
    limits.require_at_most(cells, limits.MAX_CELLS, "values in windows", "Give fewer recordings at a time.")
    labels = recordings.answer_labels(signal)
    windows = as_float32(windows_at(recordings.clips, ends, signal.window))
    return Table(windows, labels, notes=notes, warnings=given.warnings, recordings=recordings)


def _read_recordings(window: WindowShape, data: Any, options: ReadOptions) -> Recordings:
    """The network knows only how many channels it takes, so files are read as for training."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    if not paths or not all(isinstance(path, str | PathLike) for path in paths):
        return to_recordings(data, replace(options, like=RecordingSchema(window.n_channels, rate=options.rate)))
    try:
        return _with_its_channels(window, paths, options)
    except InputError:
        rows = None if window.channels_first else _window_rows(window, paths, options)
        if rows is None:
            raise
        return rows


def _window_rows(window: WindowShape, paths: list[Any], options: ReadOptions) -> Recordings | None:
    """From a table with a whole window in each row, if it is one."""
    with suppress(InputError):
        recordings = read_for_model(paths, replace(options, channels=window.n_channels), part="training")
        if all(len(clip) == window.length for clip in recordings.clips):
            return recordings
    return None


def _with_its_channels(window: WindowShape, paths: list[Any], options: ReadOptions) -> Recordings:
    recordings = read_for_model(paths, options, part="training")
    schema = recordings.schema
    if schema.n_channels == window.n_channels:
        return recordings
    if schema.full_scale and window.n_channels == 1:  # stereo, which the reader then mixes down
        mono = replace(schema, n_channels=1, channel_names=None)
        return read_for_model(paths, replace(options, like=mono), part="training")
    names = f" ({listed(schema.channel_names)})" if schema.channel_names else ""
    raise InputError(
        f"The network takes windows of {window.length:,} samples of {counted(window.n_channels, 'channel')}, but "
        f"{paths[0]} has {counted(schema.n_channels, 'channel')}{names}. Give recordings with a column for each of its "
        "channels, in its order; `hcc compile --drop COLUMN` leaves others out. If it does not convolve over time, "
        "distil it: run `hcc train DATA --teacher FILE`, with `--window auto` for recordings."
    )


def in_the_models_unit(source: Source, table: Table, full_scale: float | None) -> tuple[Source, Table]:
    """A network may take audio from -1 to 1, or as whole numbers. Its answers on labelled windows show which."""
    units = sample_units(full_scale)
    if len(units) == 1:
        return source, table
    unit = units[0]
    if (labels := table.labels) is not None:
        unit = max(units, key=lambda each: label_match(source.original(table.features * each), labels))
    taken = "as whole numbers" if unit == 1 else "from -1 to 1"
    note = f"The network is taken to read audio {taken}. The C takes the files' whole numbers."
    return replace(source, sample_unit=unit).with_notes(note), replace(table, features=table.features * unit)
