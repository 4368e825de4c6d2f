"""The rows that a check runs on, and what it finds there."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hcc.data.rows import read_rows
from hcc.data.schema import Schema
from hcc.errors import InputError
from hcc.ir.arrays import Floats, Ints, as_float32
from hcc.ir.candidates import NO_LABEL, Candidates, Sample
from hcc.ir.compiled import Parity
from hcc.ir.input_range import InputRange
from hcc.ir.listening import Listening
from hcc.ir.metrics import accuracy_by_group, recall_by_class
from hcc.ir.rows import Rows
from hcc.ir.stage import FrontEnd
from hcc.reference.floating import run_float
from hcc.saved.record import Expected, Record


def schema_of(record: Record) -> Schema:
    recordings = record.sample.recordings
    return Schema(
        n_features=record.n_features,
        feature_names=record.feature_names,
        label_column=record.label_column,
        labels=record.labels,
        group_column=record.group_column,
        ignored_columns=record.ignored_columns,
        fill=record.fill,
        recording_schema=None if recordings is None else recordings.schema,
        front_ends=(record.model.input,),
    )


def input_warnings(
    front_end: FrontEnd, trained: InputRange | None, rows: Rows, names: Sequence[str] | None
) -> list[str]:
    """About input that the C cannot be given as it is, or that lies far outside the training range."""
    warnings = front_end.input_warnings(rows, names)
    if trained is not None:
        warnings += trained.warnings(front_end.extents(rows), front_end.format.column_name, names)
    return warnings


def read_sample(rows: Any, schema: Schema) -> Sample:
    """From a path, an `(X, y)` pair or `X`."""
    table = read_rows(rows, schema)
    if not len(table.features):
        raise InputError("There are no rows to check. Give at least one.")
    sample = unlabelled(table.features)
    if table.labels:
        sample = replace(sample, labels=table.labels, groups=table.groups)
    if table.recordings:
        sample = replace(sample, recordings=replace(table.recordings, notes=(), warnings=()), streams=table.streams)
    return sample


def unlabelled(features: Floats) -> Sample:
    return Sample(as_float32(features), (NO_LABEL,) * len(features))


def rows_to_check(candidates: Candidates, test: Any, validated_on_data: bool) -> tuple[Sample, str]:
    """The best rows at hand, and what they are."""
    if test is not None:
        return read_sample(test, Schema.of(candidates)), "test"
    if candidates.test is not None:
        return candidates.test, "test"
    if candidates.detector:
        raise InputError("This detector keeps no test streams. Give some with --test, --test-background or both.")
    if candidates.recordings and candidates.method == "imported":
        return read_sample(candidates.recordings, Schema.of(candidates)), "data"
    if candidates.recordings:  # validation rows hold only features, and the C takes samples
        return replace(read_sample(candidates.recordings, Schema.of(candidates)), synthetic=True), "training"
    if candidates.validation is not None:
        return candidates.validation, "data" if validated_on_data else "validation"
    assert candidates.calibration is not None
    return unlabelled(candidates.calibration), "data"


def parity_of(
    record: Record,
    expected: Expected,
    c_classes: Ints,
    mismatches: int,
    checked_on: tuple[str, ...],
    listening: Listening | None = None,
) -> Parity:
    sample = record.sample
    warnings = []
    if record.origin == "test":
        trained = (
            record.input_range if len(record.labels) > 1 or sample.streams else None
        )  # with one class, a fault may lie anywhere
        warnings = input_warnings(record.model.input, trained, sample, record.feature_names)
    return Parity(
        sample=sample,
        origin=record.origin,
        labels=record.labels,
        truth=sample.classes(record.labels),
        c_classes=c_classes,
        float_classes=record.float_classes,
        float_margins=run_float(record.model, sample).margins,
        evaluations=expected.outcome.evaluations,
        mismatches=mismatches,
        checked_on=checked_on,
        may_be_unknown=record.quantized.may_be_unknown,
        input_warnings=tuple(warnings),
        listening=listening,
    )


def parity_facts(parity: Parity) -> dict[str, Any]:
    labelled = parity.is_labelled
    groups = parity.sample.groups
    facts: dict[str, Any] = {
        "accuracy": parity.accuracy if labelled else None,
        "float_accuracy": parity.float_accuracy if labelled else None,
        "agreement": parity.agreement,
        "bit_exact": parity.mismatches == 0,
        "mismatches": parity.mismatches,
        "rows_checked": len(parity.truth),
        "rows_from": parity.origin,
        "checked_on": list(parity.checked_on),
        "synthetic_rows": parity.sample.synthetic,
        "recall_by_class": recall_by_class(parity.labels, parity.truth, parity.c_classes),
    }
    if parity.may_be_unknown:
        facts["unknown_rate"] = parity.unknown_rate
    if groups and labelled:
        facts["accuracy_by_group"] = accuracy_by_group(groups, parity.c_classes == parity.truth)
    if parity.listening:
        facts |= parity.listening.score.facts
        facts |= {"hits_by_class": parity.listening.hits_by_class, "streams": parity.listening.note}
    return facts
