"""`hcc compile`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from hcc.cli.arguments import (
    AsJson,
    ClassOrderFile,
    Data,
    Drop,
    DropMissing,
    Fill,
    Keep,
    LabelPattern,
    Missing,
    ModelFile,
    TargetName,
    TestBackground,
    TestLabels,
    Trust,
)
from hcc.cli.console import note, print_json, progress_bars, warn

NetworkHop = Annotated[
    str | None, Option(metavar="SPAN", help="For an imported network over time. Default: half its window.")
]
NetworkRate = Annotated[str | None, Option(metavar="HZ", help="For such a network, if the recordings do not say.")]


def _limit(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Limits")


def command(
    model: ModelFile,
    budget: Annotated[str | None, _limit("SIZE", "Linked flash, such as 4096, 4KB or 1.5MB.")] = None,
    ram: Annotated[str | None, _limit("SIZE", "Stack and static data, and the stream if any.")] = None,
    max_classifiers: Annotated[int | None, _limit("N", "Hyperplanes stored.")] = None,
    max_instructions: Annotated[int | None, _limit("N", "Worst case of one call; cycles on AVR.")] = None,
    max_time: Annotated[
        str | None, _limit("SPAN", "The same as an estimated time, such as 500us. Needs --clock.")
    ] = None,
    clock: Annotated[str | None, _limit("RATE", "The processor's, such as 64MHz: adds a time estimate.")] = None,
    min_agreement: Annotated[float | None, _limit("X", "Share of rows on which C and float must agree.")] = None,
    min_accuracy: Annotated[float | None, _limit("X", "Take the least flash that reaches it on validation.")] = None,
    false_alarms: Annotated[float | None, _limit("N", "For a detector: at most N an hour. Default: 10.")] = None,
    lam: Annotated[float | None, Option("--lambda", metavar="X", help="Take the model that this λ gives.")] = None,
    bits: Annotated[int | None, Option(metavar="N", help="Bits a weight: 2 to 8, or 16. Default: chosen.")] = None,
    beam: Annotated[
        int | None, Option(metavar="N", help="Paths to follow down a hierarchy. Default: 1, or chosen for auto.")
    ] = None,
    target: TargetName = None,
    data: Data = None,
    test: Annotated[Path | None, Option(metavar="DATA", help="Rows to check on. Default: the model's own.")] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to write.")] = Path(),
    name: Annotated[str | None, Option(help="Of the files and C symbols. Default: the model file's.")] = None,
    extras: Annotated[
        list[str] | None,
        Option(
            "--with",
            metavar="EXTRA,...",
            help="confidence, hierarchy, int-input, learning, selftest, unknown; smoothing, onsets.",
        ),
    ] = None,
    sure: Annotated[float, Option(metavar="X", help="With hierarchy: how often predict_sure must be right.")] = 0.95,
    known: Annotated[float, Option(metavar="X", help="With unknown: the share of rows that get a class.")] = 0.95,
    spare_classes: Annotated[int, Option(metavar="N", help="With learning: new classes to leave room for.")] = 0,
    class_order: ClassOrderFile = None,
    no_labels: Annotated[bool, Option("--no-labels", help="Leave the label strings out.")] = False,
    form: Annotated[str, Option("--format", metavar="FORMAT", help="c, arduino, cmake or onnx.")] = "c",
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report.")] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="The labels' column in --data and --test.")] = None,
    labels: Annotated[Path | None, Option(metavar="FILE", help="For --data: labels saved apart, or an index.")] = None,
    test_labels: TestLabels = None,
    test_background: TestBackground = None,
    label_pattern: LabelPattern = None,
    drop: Drop = None,
    keep: Keep = None,
    drop_missing: DropMissing = False,
    fill: Fill = None,
    missing: Missing = None,
    hop: NetworkHop = None,
    rate: NetworkRate = None,
    dump_ir: Annotated[bool, Option("--dump-ir", help="Print the model after each pass.")] = False,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Compile the best model within the limits to one standalone C file, and check it."""
    from hcc.options import Options, check_fill, parse_clock, parse_extras, parse_format, parse_size, parse_time
    from hcc.targets import find_target

    options = Options(
        budget=parse_size(budget, "--budget"),
        ram=parse_size(ram, "--ram"),
        max_classifiers=max_classifiers,
        max_instructions=max_instructions,
        lam=lam,
        bits=bits,
        min_agreement=min_agreement,
        target=None if target is None else find_target(target),
        extras=parse_extras(extras or ()),
        labels=not no_labels,
        sure=sure,
        known=known,
        min_accuracy=min_accuracy,
        clock=parse_clock(clock),
        max_time=parse_time(max_time),
        beam=beam,
        spare_classes=spare_classes,
        false_alarms=false_alarms,
    )
    form = parse_format(form)

    from hcc.backends.c_text import identifier
    from hcc.cli.dump import PrintingDump
    from hcc.cli.summary import show_compile
    from hcc.data.rows import require_rows_for_labels
    from hcc.data.schema import Table
    from hcc.files import write_files
    from hcc.importers.source import Source
    from hcc.pipeline.build import files_of, remarks_on
    from hcc.pipeline.convert import to_source
    from hcc.pipeline.data_rows import read_data
    from hcc.pipeline.driver import compile_source, no_dump
    from hcc.pipeline.model_file import load_source
    from hcc.pipeline.onsets import with_onset_candidates
    from hcc.pipeline.outputs import Outputs, input_arguments

    def read(path: Path | None, source: Source, labels: Path | None, **more: Any) -> Table:
        columns: dict[str, Any] = {
            "label": label,
            "label_pattern": label_pattern,
            "drop": drop or (),
            "keep": keep or (),
        }
        table = read_data(source, path, labels=labels, drop_missing=drop_missing, **columns, **more)
        for remark in table.notes:
            note(remark)
        for warning in table.warnings:
            warn(warning)
        return replace(table, notes=())

    require_rows_for_labels(data, labels, test, test_labels)
    with progress_bars() as progress:
        loaded = with_onset_candidates(load_source(model, trust=trust, fill=check_fill(fill)), options)
        data_rows = None if data is None else read(data, loaded, labels, rate=rate)
        source = to_source(loaded, data_rows, missing=missing, class_order=class_order, hop=hop, rate=rate)
        test_rows = None
        if test or test_background:  # only now, since --data may have named the classes
            test_rows = read(test, source, test_labels, background=test_background or None)
        values: dict[str, Sequence[object]] = {"--label": [label], "--drop": drop or (), "--fill": [fill]}
        values |= {"--missing": [missing], "--hop": [hop], "--rate": [rate]}
        values |= {"--label-pattern": [label_pattern], "--keep": keep or (), "--test-background": test_background or ()}
        paths = {"--data": data, "--labels": labels, "--test": test, "--test-labels": test_labels}
        inputs = input_arguments(model, paths, values)
        inputs += [flag for flag, is_given in {"--drop-missing": drop_missing, "--trust": trust}.items() if is_given]
        build = compile_source(
            source,
            options,
            identifier(name or model.stem),
            Outputs(form, report, [*inputs, *options.as_flags()]),
            data=data_rows,
            test=test_rows,
            class_order=class_order,
            progress=progress,
            dump=PrintingDump() if dump_ir else no_dump,
        )
        files = (
            {} if build.failure else files_of(build, output, keep=(model, *paths.values(), *(test_background or ())))
        )
        remarks, change = remarks_on(build, files)
    write_files(files)

    warnings = [*build.warnings, *remarks]
    if as_json:
        print_json(build.summary | {"warnings": warnings, "files": [str(path) for path in files]})
    else:
        show_compile(build, list(files))
    if change:
        (note if as_json else print)(change)
    for warning in warnings:
        warn(warning)
    if build.failure:
        note("No file was written.")
        raise build.failure
