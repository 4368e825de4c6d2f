"""`compile_model`."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from hcc.backends.c_text import identifier
from hcc.data.rows import require_rows_for_labels
from hcc.options import Options, check_fill, parse_clock, parse_extras, parse_format, parse_size, parse_time
from hcc.pipeline.build import Build
from hcc.pipeline.class_order import ClassOrder
from hcc.pipeline.convert import source_without_data, to_source
from hcc.pipeline.data_rows import read_data
from hcc.pipeline.driver import compile_source
from hcc.pipeline.model_file import load_source
from hcc.pipeline.onsets import with_onset_candidates
from hcc.pipeline.outputs import Outputs, input_arguments
from hcc.targets import find_target


def compile_model(
    model: Any,
    *,
    budget: int | str | None = None,
    ram: int | str | None = None,
    max_classifiers: int | None = None,
    max_instructions: int | None = None,
    lam: float | None = None,
    bits: int | None = None,
    min_agreement: float | None = None,
    target: str | None = None,
    data: Any = None,
    test: Any = None,
    name: str | None = None,
    extras: str | Iterable[str] = (),
    no_labels: bool = False,
    sure: float = Options.sure,
    format: str = "c",
    report: str | PathLike[str] | None = None,
    min_accuracy: float | None = None,
    fill: float | None = None,
    clock: float | str | None = None,
    max_time: float | str | None = None,
    class_order: ClassOrder | None = None,
    known: float = Options.known,
    beam: int | None = None,
    missing: float | None = None,
    hop: int | str | None = None,
    rate: float | str | None = None,
    spare_classes: int = 0,
    labels: str | PathLike[str] | None = None,
    test_labels: str | PathLike[str] | None = None,
    label_pattern: str | None = None,
    keep: Sequence[str] = (),
    false_alarms: float | None = None,
    test_background: Any = None,
) -> Build:
    """Choose the best model within the limits, generate its C, and check it. `Build.write` writes the files.

    `model` is a fitted classifier, or the path of a saved one. The keywords are the options of `hcc compile`: `lam` is
    `--lambda`, and `extras` is `--with`. `data` and `test` are each a data file, an `(X, y)` pair or `X`. As numbers,
    `clock` is in Hz and `max_time` in seconds. `class_order` may also be a list of labels. A network over time takes
    recordings as its data, and its `hop` as a number counts samples.

    Raises InputError for bad input, NoFitError if no model fits, and ParityError if the C fails its check.
    """
    options = Options(
        budget=parse_size(budget, "--budget"),
        ram=parse_size(ram, "--ram"),
        max_classifiers=max_classifiers,
        max_instructions=max_instructions,
        lam=lam,
        bits=bits,
        min_agreement=min_agreement,
        target=None if target is None else find_target(target),
        extras=parse_extras(extras),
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
    form = parse_format(format)
    values: dict[str, Sequence[object]] = {"--fill": [fill], "--missing": [missing], "--hop": [hop], "--rate": [rate]}
    values |= {"--label-pattern": [label_pattern], "--keep": keep}
    require_rows_for_labels(data, labels, test, test_labels)
    paths = {"--data": data, "--labels": labels, "--test": test, "--test-labels": test_labels}
    paths["--test-background"] = test_background
    inputs = input_arguments(model, paths, values)
    if isinstance(model, str | PathLike):
        name = name or Path(model).stem
        model = load_source(model, fill=check_fill(fill))
    if not isinstance(class_order, str | PathLike | None):
        class_order = list(class_order)  # it is read twice
    loaded = with_onset_candidates(source_without_data(model, check_fill(fill)), options)
    if data is not None and (labels or label_pattern or keep):
        data = read_data(loaded, data, labels=labels, label_pattern=label_pattern, keep=keep, rate=rate)
    source = to_source(loaded, data, missing=missing, class_order=class_order, hop=hop, rate=rate)
    if test_background is not None or (test is not None and (test_labels or label_pattern or keep)):
        reading: dict[str, Any] = {"labels": test_labels, "label_pattern": label_pattern, "keep": keep}
        test = read_data(source, test, drop_missing=False, background=test_background, **reading)
    outputs = Outputs(form, None if report is None else Path(report), [*inputs, *options.as_flags()] if inputs else [])
    name = identifier(name or "model")
    build = compile_source(source, options, name, outputs, data=data, test=test, class_order=class_order)
    if build.failure:
        raise build.failure
    return build
