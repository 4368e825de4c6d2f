"""Read recordings from files, folders and archives."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hcc import limits
from hcc.data.file_names import NamePattern, check_labels_from_names
from hcc.data.folders import (
    AUDIO_SUFFIXES,
    RECORDING_SUFFIXES,
    DataFile,
    DataPath,
    absolute_parts,
    few_notes,
    list_files,
)
from hcc.data.formats import TABLE_SUFFIXES, holds_series
from hcc.data.label_file import read_labels
from hcc.data.parts import PARTS, TEST, TRAINING, VALIDATION, Parts
from hcc.data.recordings import checks, edge_impulse
from hcc.data.recordings.audio import audio_size, read_audio
from hcc.data.recordings.combine import combine
from hcc.data.recordings.examples import read_array_examples, read_row_examples, read_series
from hcc.data.recordings.index import Entry, Index, without_export_id
from hcc.data.recordings.layouts import find_layout, spans_of
from hcc.data.recordings.lists import LIST_SUFFIXES, is_index
from hcc.data.recordings.recording import ReadOptions, Recording, Remarks, require_samples_fit
from hcc.data.recordings.resample import resampled
from hcc.data.recordings.sensors import SensorFiles, read_sensors
from hcc.data.recordings.store import SampleStore
from hcc.data.recordings.tables import read_samples_sheet, read_table_recordings
from hcc.data.typed import read_window_arrays
from hcc.errors import InputError, counted
from hcc.ir.recordings import Recordings
from hcc.progress import silent

HOW_TO_LABEL = (
    "Name the labels' column with --label, or keep each class in a subfolder of its own, or in files named like "
    "idle.01.csv. --label-pattern finds labels in other names, and --labels takes them from an index."
)
_IF_AN_INDEX = "Pass it with --labels if it is an index, with the columns file and label. Otherwise move it out."
_SUFFIXES = {*TABLE_SUFFIXES, *RECORDING_SUFFIXES, *LIST_SUFFIXES, ".json"}
_OTHER_AUDIO = {".mp3", ".m4a", ".aac", ".wma", ".amr", ".aif", ".aiff", ".caf", ".pcm", ".raw"}
_OTHER_DATA = {*_OTHER_AUDIO, ".xlsx", ".xls", ".ods", ".mat", ".h5", ".hdf5", ".edf", ".tdms", ".jsonl"}
_MOST_OTHER_COLUMNS = 5  # beside the channels of one sample: a time, a label and the like
_BYTES_OF_A_LONG_READ = 20 << 20


def read_parts(paths: Sequence[DataPath], options: ReadOptions) -> Parts[Recordings]:
    """The recordings to train on, and those that the data itself sets aside."""
    reader = _Reader(paths, options)
    parts = reader.read()
    first = next(part for part in PARTS if parts[part])
    own = parts.pop(first)
    others = [recording for part in parts.values() for recording in part]
    if not all(span.label for recording in own for span in recording.spans):
        raise InputError(f"The recordings in {paths[0]} have no labels. {HOW_TO_LABEL}")
    reader.remarks.warnings += check_labels_from_names(reader.labels_from_names)
    reader.remarks.warnings += checks.check_examples(own, others, options)
    training = combine(own, options, reader.remarks)
    training = replace(training, schema=replace(training.schema, index_name=reader.index_name))
    if not options.group:
        checks.refuse_flag_as_group(training)
    like = options_for_more(options, training)
    more = {part: combine(recordings, like, Remarks()) for part, recordings in parts.items() if recordings}
    return Parts(training, more.get(VALIDATION), more.get(TEST))


def read_training(paths: Sequence[DataPath], options: ReadOptions) -> tuple[Recordings, Recordings | None]:
    """The training and the test part of `read_parts`."""
    parts = read_parts(paths, options)
    return parts.training, parts.test


def options_for_more(options: ReadOptions, training: Recordings, labels: DataPath | None = None) -> ReadOptions:
    known = tuple(sorted({*(training.labels or ()), *training.schema.background_labels}))
    return replace(options, labels=labels, like=training.schema, known_labels=known)


def read_for_model(paths: Sequence[DataPath], options: ReadOptions, *, part: str = TEST) -> Recordings:
    """More recordings for a model, which `options.like` may describe. Of data that has several parts, only one."""
    like = options.like
    options = _as_in_training(options)
    reader = _Reader(paths, options)
    parts = reader.read()
    present = [name for name in (part, TEST, VALIDATION, TRAINING) if parts[name]]
    if len(set(present)) > 1:
        reader.remarks.notes.append(f"{paths[0]} is split into parts. Only the {present[0]} part was read.")
    found = combine(parts[present[0]], options, reader.remarks)
    return found if like else replace(found, schema=replace(found.schema, index_name=reader.index_name))


def read_background(paths: Sequence[DataPath], options: ReadOptions) -> Recordings:
    """Recordings with no event, for a detector. No name of a folder or file says anything."""
    options = replace(_as_in_training(options), labels=None, label_pattern=None, events=False, left_out=())
    options = replace(options, is_background=True, ignore_labels=True)
    reader = _Reader(paths, options)
    recordings = [recording for part in reader.read().values() for recording in part]
    return combine(recordings, options, reader.remarks)


def _as_in_training(options: ReadOptions) -> ReadOptions:
    like = options.like
    if like is None:
        return options
    return replace(
        options,
        label_pattern=options.label_pattern or like.label_pattern,
        group_pattern=options.group_pattern or like.group_pattern,
        channels=like.n_channels if like.has_row_examples else None,
        resample=like.rate if like.is_resampled else None,
    )


class _Reader:
    """Reads each file that the index names, and gives its recordings their spans, group and part."""

    def __init__(self, paths: Sequence[DataPath], options: ReadOptions) -> None:
        self.remarks = Remarks()
        self.labels_from_names: dict[DataFile, str] = {}  # of the training files that have no other
        self.index_name: str | None = None
        self._paths = [Path(path) for path in paths]
        self._options = options
        self._parts: dict[str, list[Recording]] = {part: [] for part in PARTS}
        self._left_out: dict[str, list[str]] = {"no samples": [], "no label": []}
        self._store = SampleStore()
        self._in_order: list[Recording] = []
        self._samples = 0
        self._values = 0
        self._group_pattern = NamePattern("--group-pattern", options.group_pattern) if options.group_pattern else None

    def read(self) -> dict[str, list[Recording]]:
        options = self._options
        with list_files(self._paths, _SUFFIXES, self.remarks.notes, _OTHER_DATA, options.progress) as listing:
            apart = [absolute_parts(Path(path)) for path in options.left_out]
            own = [file for file in listing if not any(file.path_parts[: len(each)] == each for each in apart)]
            layout = find_layout(own or listing, self._paths, options, self.remarks)
            if layout.table:
                self.index_name = layout.table.name.name
            checks.refuse_file_for_each_axis(list(layout.index), options)
            self._read_files(layout.index)
        if options.labels and not layout.table:
            _label_rows(self._in_order, options.labels)
            self.labels_from_names.clear()
        for lack, names in self._left_out.items():
            if names:
                self.remarks.notes.append(
                    f"Left out {counted(len(names), 'recording')} with {lack}, such as {names[0]}."
                )
        if not self._in_order:
            raise InputError(
                f"{self._paths[0]} holds no samples, or none with a label. Check that it is the right file."
            )
        return self._parts

    def _read_files(self, index: Index) -> None:
        options = self._options
        is_long = sum(file.path.stat().st_size for file in index) > _BYTES_OF_A_LONG_READ
        progress = options.progress if is_long else silent
        stage = f"Reading {self._paths[0].name}"
        progress(stage, 0, len(index))
        audio = [file for file in index if file.suffix in AUDIO_SUFFIXES]
        self._require_audio_fits(audio)
        if self.index_name:  # --label then names a column of the index
            options = replace(options, label=None)
        notes_by_file = []
        for done, (file, entries) in enumerate(index.items(), 1):
            notes: list[str] = []
            has_ranges = any(entry.end is not None for entry in entries)
            try:
                recordings = _read_file(file, options, notes, may_part=not has_ranges)
            except InputError as error:
                if audio and file.suffix in LIST_SUFFIXES:
                    raise InputError(f"{file.name} is neither audio nor a label track. {_IF_AN_INDEX}") from error
                raise
            if has_ranges and len(recordings) > 1:
                raise InputError(
                    f"{file.name} holds several recordings, so spans cannot be placed in it. Save each apart."
                )
            for recording in recordings:
                self._add(recording, entries)
            notes_by_file.append(notes)
            progress(stage, done, len(index))
        self.remarks.notes += few_notes(notes_by_file)

    def _require_audio_fits(self, files: list[DataFile]) -> None:
        """From the headers, so that too large a set is refused before the long work."""
        samples = values = 0
        for count, channels, rate in map(audio_size, files):
            count = round(count * (self._options.resample or rate) / rate)
            samples += count
            values += count * channels
            require_samples_fit(samples, values, self._paths[0])

    def _add(self, recording: Recording, entries: list[Entry]) -> None:
        options = self._options
        first = entries[0]
        if not len(recording.samples):
            self._left_out["no samples"].append(recording.name)
            return
        if first.is_guess and first.label and first.part == TRAINING and not recording.spans[0].label:
            self.labels_from_names[without_export_id(first.file)] = first.label
        by_part = defaultdict(list)
        for span, entry in spans_of(recording, entries, options):
            by_part[entry.part or TRAINING].append(replace(span, group=self._group(recording, entry)))
        if not by_part:
            self._left_out["no label"].append(recording.name)
        if len(by_part) > 1 and options.detects:
            raise InputError(
                f"{recording.name} has spans in several parts, and a detector takes all outside a part's spans for "
                "background. Put each recording in one part, or cut it in two files."
            )
        for part, spans in by_part.items():
            own = replace(recording, spans=spans, seconds=None)
            if options.resample:
                own = resampled(own, options.resample, options.unstated_rate)
            self._samples += len(own.samples)
            self._values += own.samples.size
            require_samples_fit(self._samples, self._values, self._paths[0])
            own.samples = self._store.keep(own.samples)
            self._parts[part].append(own)
            self._in_order.append(own)
        what = f"or more recordings in {self._paths[0]}"
        limits.require_at_most(len(self._in_order), limits.MAX_RECORDINGS, what, "Use fewer.")

    def _group(self, recording: Recording, entry: Entry) -> str | None:
        options = self._options
        group = entry.group or recording.group
        if self._group_pattern and options.like:
            return self._group_pattern.find(entry.file, recording.own_name) or group
        if self._group_pattern:
            return self._group_pattern.require(entry.file, recording.own_name)
        if options.group and group is None and not options.like:
            raise InputError(
                f"{entry.file.name} has no column named {options.group!r}. Give --group a column that every file has, "
                "or take the group from the files' names with --group-pattern."
            )
        return group


def _read_file(file: DataFile, options: ReadOptions, notes: list[str], may_part: bool) -> list[Recording]:
    if file.suffix in _OTHER_AUDIO:
        raise InputError(f"hcc reads audio from WAV, FLAC and Ogg files only. Convert {file.name} to WAV.")
    if isinstance(file, SensorFiles):
        return read_sensors(file, options, notes)
    if file.suffix in AUDIO_SUFFIXES:
        return [read_audio(file, notes)]
    if file.suffix in (".json", ".cbor"):
        return [edge_impulse.read_acquisition(file)]
    if holds_series(file):
        return read_series(file)
    if arrays := read_window_arrays(file):
        return read_array_examples(arrays, str(file.name), options)
    if is_index(file, None):
        raise InputError(f"{file.name} lists files, and is no recording. Pass it with --labels, or move it out.")
    sheet = read_samples_sheet(file, options, notes)
    if options.channels and sheet.width >= options.channels + max(options.channels, _MOST_OTHER_COLUMNS):
        return read_row_examples(sheet, options.channels, options, notes)
    recordings = read_table_recordings(sheet, options, notes, may_part)
    if recordings and not options.like and options.channels not in (None, recordings[0].samples.shape[1]):
        raise InputError(f"The rows of {file.name} are too short to be windows of {options.channels} channels.")
    return recordings


def _label_rows(recordings: list[Recording], labels: DataPath) -> None:
    """From a file with a label for each row."""
    if not all(recording.is_row for recording in recordings):
        raise InputError(
            f"{labels} is no index of recordings, which has a header with the columns file and label. "
            "A plain list of labels needs data whose rows are whole windows or events: add --channels N."
        )
    for recording, label in zip(recordings, read_labels(Path(labels), len(recordings)), strict=True):
        recording.spans = [replace(span, label=label) for span in recording.spans]
