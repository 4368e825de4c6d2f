"""`hcc predict`."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Argument, Option

from hcc.cli.arguments import Trust
from hcc.cli.compile import NetworkHop, NetworkRate
from hcc.cli.console import note, print_csv, print_label, warn
from hcc.errors import InputError

if TYPE_CHECKING:
    from hcc.data.schema import Table
    from hcc.extras.listener import Listener
    from hcc.importers.source import Source
    from hcc.ir.input_format import InputFormat
    from hcc.ir.listening import Answer, Stream
    from hcc.saved.record import Record


class _Answers(NamedTuple):
    labels: list[str]
    table: "Table"
    format: "InputFormat"


def command(
    model: Annotated[Path, Argument(help="A model file, or NAME.c for that build's float reference.")],
    data: Annotated[Path, Argument(help="Rows or recordings to classify. A label column is ignored.")],
    trust: Trust = False,
    csv: Annotated[bool, Option("--csv", help="Also name each answer's recording and time, or its line.")] = False,
    hop: NetworkHop = None,
    rate: NetworkRate = None,
) -> None:
    """Print one label a line, from the model in floating point. For recordings, a line for each answer.

    An unknown answer is an empty line. For a build that listens, each event that it finds gets a line, with its time.
    """
    if model.suffix.lower() != ".c":
        from hcc.pipeline.model_file import load_source

        source = load_source(model, trust=trust)
        table = _read_for_model(source, data, hop, rate)
        if source.candidates.detector:
            from hcc.train.detection.estimator import answers_of

            found = answers_of(source.candidates, table.streams)
            show_events(table.streams, found, source.candidates.input_facts["rate"], csv)
            return
        answers = _from_model(source, table, hop)
    elif hop is None and rate is None:
        from hcc.extras.listener import listener_among
        from hcc.saved.record import load_record

        record = load_record(model)
        if listener := listener_among(record.extras):
            _list_events(record, listener, data, csv)
            return
        answers = _from_record(record, data)
    else:
        raise InputError(f"{model} has the hop and the rate that it was compiled with. Leave out --hop and --rate.")
    if csv:
        print_csv(_with_places(answers, data))
    else:
        for label in answers.labels:
            print_label(label)


def _with_places(answers: _Answers, data: Path) -> Iterator[Sequence[object]]:
    """A header, and then a row for each answer."""
    from hcc.ir.signal_format import SignalFormat

    table = answers.table
    signal = answers.format
    if not isinstance(signal, SignalFormat):
        assert table.lines is not None
        yield "file", "line", "label"
        yield from zip(table.files or repeat(str(data)), table.lines.tolist(), answers.labels, strict=False)
        return
    assert table.recordings is not None
    labels = iter(answers.labels)
    yield "recording", "first_sample", "last_sample", "start", "end", "label"
    for span in table.recordings.spans:
        for position in signal.answer_positions(len(span)).tolist():
            end = span.first_sample + min(position + 1, len(span))
            start = end - (signal.window or len(span))
            seconds = [round(sample / signal.rate, 6) if signal.rate else "" for sample in (start, end)]
            yield span.name, start, end - 1, *seconds, next(labels)


def show_events(
    streams: Sequence["Stream"], answers: Sequence[Sequence["Answer"]], rate: float | None, csv: bool
) -> None:
    """A line for each answer, with the place at which it was given."""
    from hcc.ir.listening import time_text

    pairs = zip(streams, answers, strict=True)
    found = [(*stream.place(answer.at), answer) for stream, said in pairs for answer in said]
    if csv:
        rows: list[Sequence[object]] = [("recording", "sample", "time", "label", "score")]
        for name, sample, answer in found:
            score = "" if answer.score is None else answer.score
            rows.append((name, sample, round(sample / rate, 6) if rate else "", answer.label, score))
        print_csv(rows)
        return
    for name, sample, answer in found:
        cells = [name, time_text(sample, rate), answer.label]
        if answer.score is not None:
            cells.append(str(answer.score))
        print_label("\t".join(cells))
    if not found:
        note("No event was found.")


def _list_events(record: "Record", listener: "Listener", data: Path, csv: bool) -> None:
    from hcc.stages.stream.front_end import stream_front_end

    signal = stream_front_end(record.model).format
    streams, _ = listener.test_streams(record.quantized, record.labels, _read_for(record, data))
    answers = [listener.answers(record.quantized, record.labels, signal.typed(each.samples)) for each in streams]
    show_events(streams, answers, signal.rate, csv)


def _from_record(record: "Record", data: Path) -> _Answers:
    from hcc.ir.outcome import UNKNOWN

    table = _read_for(record, data)
    labels = ["" if index == UNKNOWN else record.labels[index] for index in record.float_answers(table)]
    return _Answers(labels, table, record.model.input.format)


def _read_for(record: "Record", data: Path) -> "Table":
    from hcc.check.rows import input_warnings, schema_of
    from hcc.data.rows import read_rows

    table = read_rows(data, schema_of(record), ignore_labels=True)
    _show_remarks(table, input_warnings(record.model.input, record.input_range, table, record.feature_names))
    return table


def _read_for_model(source: "Source", data: Path, hop: str | None, rate: str | None) -> "Table":
    from hcc.check.rows import input_warnings
    from hcc.pipeline.data_rows import read_data

    candidates = source.candidates
    table = read_data(source, data, drop_missing=False, hop=hop, rate=rate, ignore_labels=True)
    front_end = candidates.best.model.input
    _show_remarks(table, input_warnings(front_end, candidates.input_range, table, candidates.feature_names))
    return table


def _from_model(source: "Source", table: "Table", hop: str | None) -> _Answers:
    from hcc.importers.windows import signal_of
    from hcc.pipeline.convert import predict_labels

    form = source.candidates.input_format
    if source.window is not None and table.recordings is not None:
        form = signal_of(source.window, hop, table.recordings.schema.rate)
    return _Answers(predict_labels(source, table), table, form)


def _show_remarks(table: "Table", warnings: list[str]) -> None:
    for remark in table.notes:
        note(remark)
    for warning in (*table.warnings, *warnings):
        warn(warning)
