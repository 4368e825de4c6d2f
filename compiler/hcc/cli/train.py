"""`hcc train`: fit a model file from tables or recordings."""

import os
import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hcc.cli import arguments
from hcc.cli.arguments import AsJson, Drop, DropMissing, Fill, option
from hcc.errors import InputError

if TYPE_CHECKING:
    from hcc.train.estimator import HierarchicalClassifier


class Method(StrEnum):
    auto = "auto"
    bhcd = "bhcd"
    bhc = "bhc"
    ddag = "ddag"
    erhc = "erhc"
    sibhc = "sibhc"
    hc = "hc"


_BHCD_FAMILY = Method.bhcd, Method.bhc, Method.ddag


def command(
    data: arguments.DataPaths,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")] = Path("model.pkl"),
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="auto fits every family, and lets the budget choose.")
    ] = Method.auto,
    label: arguments.Label = None,
    labels: arguments.Labels = None,
    label_pattern: arguments.LabelPattern = None,
    taxonomy: Annotated[Path | None, option("--taxonomy", "FILE", "parent,child rows, or paths like a/b/c.")] = None,
    test: arguments.TestData = None,
    test_labels: arguments.TestLabels = None,
    validation: arguments.Validation = None,
    group: arguments.Group = None,
    drop: Drop = None,
    keep: arguments.Keep = None,
    drop_missing: DropMissing = False,
    fill: Fill = None,
    class_weight: Annotated[
        str | None, option("--class-weight", "WEIGHTS", "balanced, or by name: fault=10,idle=0.5.")
    ] = None,
    time_limit: Annotated[float | None, option("--time-limit", "SECONDS", "About how long to train for.")] = None,
    teacher: Annotated[Path | None, option("--teacher", "FILE", "For auto: a fitted model to distil.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Load a --teacher of any type, which can run code.")] = False,
    no_rows: Annotated[bool, typer.Option("--no-rows", help="Keep no rows of your data in the model file.")] = False,
    seed: Annotated[int, option("--seed", "N", "The same data and seed give the same file.", min=0)] = 0,
    jobs: Annotated[int, option("--jobs", "N", "Cores to use; all by default.", min=-1)] = -1,
    json: AsJson = False,
    window: arguments.Window = None,
    hop: arguments.Hop = None,
    events: arguments.Events = False,
    rate: arguments.Rate = None,
    group_pattern: arguments.GroupPattern = None,
    channels: arguments.Channels = None,
    resample: arguments.Resample = None,
    detect: arguments.Detect = False,
    background: arguments.Background = None,
    background_label: arguments.BackgroundLabel = None,
    test_background: arguments.TestBackground = None,
    mounting: Annotated[
        list[str] | None,
        option("--mounting", "AXES", "Another way that the sensors may be mounted, as in --mounting=-x,-y,z; or any."),
    ] = None,
) -> None:
    """Train a model file, which holds a candidate for every budget."""
    if method is not Method.auto and teacher:
        raise InputError(f"--teacher belongs to --method auto. Leave it out with --method {method}.")
    if method in _BHCD_FAMILY and taxonomy:
        raise InputError(f"--method {method} builds a tree of its own. Use erhc or auto with --taxonomy.")

    from hcc.ir.mounting import parse_mountings

    options = arguments.data_options(locals())
    is_recordings = window is not None or events or detect
    if (options.for_recordings or mounting) and not is_recordings:
        flag = options.for_recordings[0] if options.for_recordings else "--mounting"
        raise InputError(f"{flag} is for recordings. Add --window SPAN or --events, or leave it out.")
    if teacher and events:
        raise InputError("A teacher takes windows of one length. Give --window auto in place of --events.")
    given = {
        "--method": method is not Method.auto,
        "--taxonomy": taxonomy,
        "--teacher": teacher,
        "--mounting": mounting,
    }
    if detect and (flags := [flag for flag, value in given.items() if value]):
        raise InputError(f"--detect trains networks of its own, and takes no {flags[0]}. Leave that out.")
    parse_mountings(mounting)  # so that a fault is named before the data is read
    backgrounds = [*(background or ()), *(test_background or ())]
    _require_writable(output, [*data, *backgrounds, labels, test, test_labels, validation, taxonomy, teacher])

    from hcc.cli.train_job import TrainJob
    from hcc.data.taxonomy_file import read_taxonomy
    from hcc.train.jobs import Runner
    from hcc.train.shell import deadline_of

    job = TrainJob(
        runner=Runner(jobs or -1, deadline=deadline_of(time_limit)),  # reading the data counts too
        data=data,
        options=options,
        settings={"time_limit": time_limit, "class_weight": _class_weights(class_weight), "random_state": seed},
        taxonomy=read_taxonomy(taxonomy) if taxonomy else None,
        teacher=_load_teacher(teacher, trust) if teacher else None,
        output=output,
        keeps_rows=not no_rows,
        as_json=json,
    )
    settings = job.settings | ({"taxonomy": job.taxonomy} if taxonomy else {})
    if detect:
        from hcc.cli.train_detector import train_detector

        train_detector(job)
    elif is_recordings:
        from hcc.cli.train_recordings import train_on_recordings

        is_plain = method is Method.auto and not taxonomy
        train_on_recordings(job, None if is_plain else _estimator(method, settings), mounting)
    else:
        from hcc.cli.train_data import train_on_table

        train_on_table(job, _estimator(method, settings | ({"teacher": job.teacher} if teacher else {})))


def _class_weights(text: str | None) -> str | dict[str, float] | None:
    if text is None:
        return None
    if text.strip().lower() == "balanced":
        return "balanced"
    entry = r"\s*(.+?)\s*=\s*((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*(?:,|$)"
    entries = re.findall(entry, text)
    weights = {name: float(weight) for name, weight in entries}
    if not weights or re.sub(entry, "", text) or not all(0 < weight < float("inf") for weight in weights.values()):
        raise InputError(
            f"Cannot read the class weights {text!r}. Write balanced, or positive weights: fault=10,idle=0.5."
        )
    if len(weights) < len(entries):
        raise InputError(f"The class weights {text!r} name a class twice. Give each one weight.")
    return weights


def _require_writable(output: Path, inputs: list[Path | None]) -> None:
    folder = next(parent for parent in output.absolute().parents if parent.exists()) if output.name else output
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give -o a file's name, such as {output / 'model.pkl'}.")
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {output}: {folder} is not a folder that you may write in. Choose another.")
    if output.exists() and any(path and path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"-o {output} would overwrite an input. Choose another name.")


def _load_teacher(path: Path, trust: bool) -> Any:
    from hcc.importers.refusal import UntrustedError
    from hcc.pipeline.model_file import load_model

    try:
        return load_model(path, trust=trust)
    except UntrustedError:
        raise InputError(f"Loading the teacher {path} could run code. If you trust the file, add --trust.") from None


def _estimator(method: Method, settings: dict[str, Any]) -> "HierarchicalClassifier":
    if method is Method.auto:
        from hcc.train.auto.estimator import AutoClassifier

        return AutoClassifier(**settings)
    from hcc.train.bhcd.estimator import BHCDClassifier
    from hcc.train.erhc.estimator import ERHCClassifier

    family = BHCDClassifier if method in _BHCD_FAMILY else ERHCClassifier
    return family(method=method.value, **settings)
