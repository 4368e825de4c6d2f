"""`hcc train`: fit a model file from a table."""

import os
import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hcc.cli.console import note, print_json, progress_bars, show_facts, warn
from hcc.errors import InputError

if TYPE_CHECKING:
    from hcc.data.schema import Table
    from hcc.train.assessment import Assessment
    from hcc.train.estimator import HierarchicalClassifier


class Method(StrEnum):
    auto = "auto"
    bhcd = "bhcd"
    bhc = "bhc"
    ddag = "ddag"
    erhc = "erhc"
    sibhc = "sibhc"
    hc = "hc"


class ClassWeight(StrEnum):
    balanced = "balanced"


_BHCD_FAMILY = Method.bhcd, Method.bhc, Method.ddag


def _option(flag: str, metavar: str, help_text: str, **more: Any) -> Any:
    return typer.Option(flag, metavar=metavar, help=help_text, show_default=False, **more)


def command(
    data: Annotated[Path, typer.Argument(help="Training rows: CSV, TSV, Parquet or NumPy.", show_default=False)],
    output: Annotated[Path, typer.Option("-o", "--output", help="The model file to write.")] = Path("model.pkl"),
    method: Annotated[
        Method, typer.Option(case_sensitive=False, help="auto fits every family, and lets the budget choose.")
    ] = Method.auto,
    label: Annotated[str | None, _option("--label", "COLUMN", "The classes' column, if not named 'label'.")] = None,
    taxonomy: Annotated[Path | None, _option("--taxonomy", "FILE", "parent,child rows, or paths like a/b/c.")] = None,
    test: Annotated[Path | None, _option("--test", "DATA", "Test rows. Without it, a fifth is held out.")] = None,
    validation: Annotated[Path | None, _option("--validation", "DATA", "Your own rows to choose models on.")] = None,
    group: Annotated[str | None, _option("--group", "COLUMN", "Keep each group on one side of every split.")] = None,
    drop: Annotated[list[str] | None, _option("--drop", "COLUMN", "Leave a column out. May be repeated.")] = None,
    drop_missing: Annotated[bool, typer.Option("--drop-missing", help="Leave out rows with missing cells.")] = False,
    class_weight: Annotated[
        ClassWeight | None, typer.Option(case_sensitive=False, help="Make every class count the same.")
    ] = None,
    time_limit: Annotated[float | None, _option("--time-limit", "SECONDS", "For auto: about how long to take.")] = None,
    teacher: Annotated[Path | None, _option("--teacher", "FILE", "For auto: a fitted model to distil.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Load a --teacher of any type, which can run code.")] = False,
    no_rows: Annotated[bool, typer.Option("--no-rows", help="Keep no rows of your data in the model file.")] = False,
    seed: Annotated[int, _option("--seed", "N", "The same data and seed give the same file.", min=0)] = 0,
    jobs: Annotated[int, _option("--jobs", "N", "Cores to use; all by default.", min=-1)] = -1,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Train a model file, which holds a candidate for every budget."""
    if method is not Method.auto and (teacher or time_limit is not None):
        raise InputError(f"--teacher and --time-limit belong to --method auto. Leave them out with --method {method}.")
    if method in _BHCD_FAMILY and taxonomy:
        raise InputError(f"--method {method} builds a tree of its own. Use erhc or auto with --taxonomy.")
    _require_writable(output, [data, test, validation, taxonomy, teacher])

    from hcc.data.table import Schema, read_table
    from hcc.data.taxonomy_file import read_taxonomy
    from hcc.model_file import save_model
    from hcc.train.assessment import assess
    from hcc.train.tables import fit_table, hold_out, rows_to_keep

    def read(path: Path, like: Schema | None) -> "Table":
        table = read_table(path, label=label, group=group, drop=drop or (), drop_missing=drop_missing, like=like)
        if table.labels is None:
            raise InputError(f"{path} has no labels. Give it the label column of the training rows.")
        for text in table.notes:
            note(text)
        return table

    settings: dict[str, Any] = {"class_weight": class_weight and class_weight.value, "random_state": seed}
    if taxonomy:
        settings["taxonomy"] = read_taxonomy(taxonomy)
    if method is Method.auto:
        settings |= {"teacher": teacher and _load_teacher(teacher, trust), "time_limit": time_limit}
    training = read(data, None)
    known = tuple(sorted(set(training.labels or ())))
    schema = Schema(training.features.shape[1], training.feature_names, training.label_column, known)
    validation_rows = read(validation, schema) if validation else None
    if taxonomy:
        from hcc.data.taxonomy import resolve_taxonomy

        resolve_taxonomy(settings["taxonomy"], known)  # so that a fault is named before the long work
    training, test_rows = (training, read(test, schema)) if test else hold_out(training, seed)

    model = _estimator(method, settings)
    with progress_bars() as progress:
        fit_table(model, training, validation_rows, jobs or -1, progress)
    result = assess(model.candidates_, test_rows)
    kept = None if no_rows or test_rows is None else rows_to_keep(test_rows, seed)
    save_model(model, output, test=kept and (kept.features, kept.labels), keep_rows=not no_rows)
    for text in model.candidates_.notes + (kept.notes if kept else ()):
        note(text)
    for text in result.warnings:
        warn(text)
    if teacher and not test:
        warn("A teacher that was fitted on this file saw the held-out rows, so they flatter the model. Use --test.")
    if json:
        print_json(result.facts | {"model": str(output)})
    else:
        _show(result, output, len(training.features), held_out=test is None, no_rows=no_rows)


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
    from hcc.model_file import load_model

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

    return (BHCDClassifier if method in _BHCD_FAMILY else ERHCClassifier)(method=method.value, **settings)


def _show(result: "Assessment", output: Path, rows: int, *, held_out: bool, no_rows: bool) -> None:
    facts = result.facts
    where = f"{facts['test_rows']:,} {'held-out' if held_out else 'test'} rows"
    lines = [
        ("data", f"{rows:,} rows, {facts['features']:,} features, {facts['classes']:,} classes"),
        ("candidates", f"{facts['candidates']:,}, from {result.fewest:,} to {result.most:,} classifiers"),
        ("best", f"{facts['classifiers']:,} classifiers, {facts['mean_evaluations']:.1f} evaluated per row"),
        ("accuracy", f"{facts['accuracy']:.1%} on {where if facts['test_rows'] else 'validation rows'}, in float"),
    ]
    if "balanced_accuracy" in facts:
        lines.append(("balanced", f"{facts['balanced_accuracy']:.1%}"))
    if "mtc" in facts:
        lines.append(("by level", ", ".join(f"{share:.1%}" for share in facts["accuracy_by_level"])))
    if facts.get("mtc", 0) > 0:
        lines.append(("time saved", f"{facts['mtc']:.0%} against testing every concept (MTC)"))
    needed_rows = " --data DATA --test DATA" if no_rows else ""
    lines.append(("next", f"hcc compile {shlex.quote(str(output))} --budget 400KB{needed_rows}"))
    show_facts(f"Trained {output} ({facts['method']})", lines)
