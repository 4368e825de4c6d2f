"""Read DATA with all the options of `hcc train`, in the parts that the user or the data sets out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

from hcc.data.folders import RECORDING_SUFFIXES, DataFile, DataPath, HoldsRecordingsError, list_files
from hcc.data.formats import TABLE_SUFFIXES
from hcc.data.parts import PARTS, TEST, TRAINING, VALIDATION, Parts, parts_by_folder
from hcc.data.recordings.background import background_warnings
from hcc.data.recordings.read import options_for_more, read_for_model, read_parts
from hcc.data.recordings.recording import ReadOptions
from hcc.data.recordings.spans import check_span, parse_rate
from hcc.data.recordings.takes import to_background
from hcc.data.schema import Table
from hcc.data.spelling import respell
from hcc.data.table import read_table
from hcc.errors import InputError, listed
from hcc.ir.recordings import NO_EVENT, Recordings
from hcc.progress import Progress, silent


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """Each is the option of `hcc train` with that name."""

    label: str | None = None
    labels: DataPath | None = None
    label_pattern: str | None = None
    validation: DataPath | None = None
    test: DataPath | None = None
    test_labels: DataPath | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    drop_missing: bool = False
    fill: float | None = None
    window: str | int | None = None
    hop: str | int | None = None
    events: bool = False
    rate: str | float | None = None
    group_pattern: str | None = None
    channels: int | None = None
    resample: str | float | None = None
    detect: bool = False
    background: DataPath | Sequence[DataPath] | None = None
    background_label: str | Sequence[str] | None = None
    test_background: DataPath | Sequence[DataPath] | None = None

    def __post_init__(self) -> None:
        for flag in self._given("label", "labels") if self.label_pattern else ():
            raise InputError(f"{flag} and --label-pattern both say where the labels are. Give only one of them.")
        if self.test_labels and not self.test:
            raise InputError("--test-labels holds the labels of test rows. Give those rows with --test.")
        if self.events and self._given("window", "hop"):
            raise InputError(
                "--events takes each recording whole, so it has no window or hop. Leave one or the other out."
            )
        for flag in self._given("window", "hop", "events") if self.detect else ():
            raise InputError(f"--detect finds events in an unbroken stream by itself. Leave {flag} out.")
        for flag in () if self.detect else self._given("background", "background_label", "test_background"):
            raise InputError(f"{flag} is for finding events in an unbroken stream. Add --detect, or leave it out.")
        if self.group and self.group_pattern:
            raise InputError("--group and --group-pattern both name the person or machine. Give only one of them.")
        if self.channels is not None and self.channels < 1:
            raise InputError(f"--channels takes a count of 1 or more, not {self.channels}.")
        if self.window is not None and str(self.window).strip().lower() != "auto":
            check_span(str(self.window), "--window")
        if self.hop is not None:
            check_span(str(self.hop), "--hop")

    @property
    def for_recordings(self) -> list[str]:
        """The flags of those given that only recordings have."""
        return self._given("window", "events", "detect", "hop", "rate", "group_pattern", "channels", "resample")

    def _given(self, *names: str) -> list[str]:
        given = [name for name in names if getattr(self, name) is not None and getattr(self, name) is not False]
        return ["--" + name.replace("_", "-") for name in given]


def read_data(
    paths: Sequence[DataPath], options: DataOptions, progress: Progress = silent
) -> Parts[Table] | Parts[Recordings]:
    """Recordings if an option is for recordings, or the files' format holds nothing else. Otherwise a table."""
    if not options.for_recordings and not _is_mostly_recordings(paths):
        with suppress(HoldsRecordingsError):
            return read_table_data(paths, options)
    return read_recording_data(paths, options, progress)


def _is_mostly_recordings(paths: Sequence[DataPath]) -> bool:
    """Tables among them hold their labels. A JSON file beside a table only describes it."""
    with list_files(paths, {*TABLE_SUFFIXES, *RECORDING_SUFFIXES, ".json"}, []) as files:
        tables = sum(file.suffix in TABLE_SUFFIXES for file in files)
        return sum(file.suffix in RECORDING_SUFFIXES for file in files) >= tables


def read_table_data(paths: Sequence[DataPath], options: DataOptions) -> Parts[Table]:
    if options.label and options.labels:
        raise InputError("--label names a column of DATA, and --labels a file of labels. Give only one of them.")
    notes: list[str] = []
    warnings: list[str] = []
    shared: dict[str, Any] = {"drop_missing": options.drop_missing, "label_pattern": options.label_pattern}

    def read_more(path: DataPath, files: list[DataFile] | None = None, labels: DataPath | None = None) -> Table:
        schema = training.schema
        table = read_table(path, files=files, labels=labels, like=schema, **shared)
        if table.labels is None and options.label:  # given by position, it may have another name here
            table = read_table(path, files=files, label=options.label, like=schema, **shared)
        if table.labels is None:
            apart = ", or pass --test-labels FILE" if path == options.test else ""
            raise InputError(f"{path} has no labels. Give it a column named {schema.label_column or 'label'!r}{apart}.")
        return table

    with list_files(paths, TABLE_SUFFIXES, notes) as files:
        # A file of labels has one for each row of all the files.
        parts = dict.fromkeys(files, TRAINING) if options.labels else parts_by_folder(files, warnings)
        by_part = {part: [file for file in parts if parts[file] == part] for part in PARTS}
        first = next(part for part in PARTS if by_part[part])
        training = read_table(
            paths,
            files=by_part.pop(first),
            label=options.label,
            labels=options.labels,
            group=options.group,
            drop=options.drop,
            keep=options.keep,
            fill=options.fill,
            **shared,
        )
        more = {part: read_more(paths[0], own) for part, own in by_part.items() if own}
    if options.validation:
        more[VALIDATION] = read_more(options.validation)
    if options.test:
        more[TEST] = read_more(options.test, labels=options.test_labels)
    training = replace(training, notes=(*notes, *training.notes), warnings=(*warnings, *training.warnings))
    return Parts(training, more.get(VALIDATION), more.get(TEST))


def read_recording_data(
    paths: Sequence[DataPath], options: DataOptions, progress: Progress = silent
) -> Parts[Recordings]:
    if options.fill is not None:
        raise InputError("--fill is for tables, and does not apply to recordings. Leave it out.")
    reading = ReadOptions(
        label=options.label,
        group=options.group,
        drop=options.drop,
        keep=options.keep,
        labels=options.labels,
        label_pattern=options.label_pattern,
        group_pattern=options.group_pattern,
        rate=None if options.rate is None else parse_rate(str(options.rate)),
        resample=None if options.resample is None else parse_rate(str(options.resample), "--resample"),
        channels=options.channels,
        events=options.events or options.detect,
        detects=options.detect,
        left_out=(*_paths(options.background), *_paths(options.test_background)),
        drop_missing=options.drop_missing,
        progress=progress,
    )
    own = read_parts(paths, reading)
    if options.detect:
        own = replace(own, training=_with_background_labels(own.training, options.background_label or ()))

    def read_more(path: DataPath, labels: DataPath | None, part: str) -> Recordings:
        recordings = read_for_model([path], options_for_more(reading, own.training, labels), part=part)
        if recordings.labels is None:
            apart = ", or pass --test-labels FILE" if part == TEST else ""
            raise InputError(f"{path} has no labels. Give them in the same way as for the training recordings{apart}.")
        return recordings

    validation = read_more(options.validation, None, VALIDATION) if options.validation else own.validation
    test = read_more(options.test, options.test_labels, TEST) if options.test else own.test
    like = options_for_more(reading, own.training)
    background = to_background(options.background, like) if options.background else None
    test_background = to_background(options.test_background, like) if options.test_background else None
    if background:
        background = replace(
            background, warnings=(*background.warnings, *background_warnings(own.training, background))
        )
    return Parts(own.training, validation, test, background, test_background, options.detect)


def _paths(given: DataPath | Sequence[DataPath] | None) -> Sequence[DataPath]:
    return [given] if isinstance(given, str | PathLike) else given or ()


def _with_background_labels(training: Recordings, given: str | Sequence[str]) -> Recordings:
    """Each as the recordings spell it."""
    labels = sorted(set(training.labels or ()))
    spelled = respell([given] if isinstance(given, str) else given, labels)
    if unknown := [label for label in spelled if label not in labels]:
        raise InputError(f"No recording has the --background-label {unknown[0]!r}. The labels are {listed(labels)}.")
    return replace(
        training, schema=replace(training.schema, background_labels=tuple(dict.fromkeys((*spelled, NO_EVENT))))
    )
