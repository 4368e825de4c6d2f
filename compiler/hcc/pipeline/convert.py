"""Turn any model that hcc can compile into Candidates over raw features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hcc import limits
from hcc.data.size import require_features_fit
from hcc.errors import InputError
from hcc.importers.affine import fold
from hcc.importers.checks import missing_scaler_notes, require_same_answers
from hcc.importers.estimators import feature_names, import_estimator
from hcc.importers.kept_rows import kept_test
from hcc.importers.refusal import as_input_errors, require_no_missing_value, unfitted
from hcc.importers.source import Source
from hcc.importers.steps import flatten, front_of, imputed_by_steps, undo
from hcc.importers.usage import with_class_names, with_inputs_of
from hcc.importers.windows import Rate, Span, in_the_models_unit
from hcc.ir.candidates import Candidates, Sample
from hcc.ir.outcome import UNKNOWN
from hcc.ir.validate import validate
from hcc.passes.fill import with_fill
from hcc.pipeline.class_order import ClassOrder, is_earlier_build, read_order
from hcc.pipeline.data_rows import read_data, require_no_timing, split_saved_rows, usable_rows, with_rows
from hcc.pipeline.imported_windows import some_windows, with_front_end
from hcc.reference.best import best_answers
from hcc.train.detection.estimator import EventDetector
from hcc.train.shell import Estimator
from hcc.train.signals.estimator import SignalClassifier

_OFF_GRID = (
    "Some candidates were trained for narrow weights, which the Pipeline's steps undo. "
    "hcc's estimators scale and project by themselves, and may give smaller models without those steps."
)
_REBUILT_ROWS = "The model's stored rows were rebuilt from their projections. --data gives the features' true ranges."
_LOGARITHMS_LOST = (
    "The estimator's best models take logarithms, which cannot follow the Pipeline's steps in C, so this build may be "
    "less accurate than the Pipeline's predict. Fit the estimator alone: it scales and projects by itself."
)
PIPELINE_NOTES = _OFF_GRID, _REBUILT_ROWS, _LOGARITHMS_LOST  # these arise in a compile, after training showed its own


def to_source(
    model: Any,
    data: Any = None,
    fill: float | None = None,
    *,
    missing: float | None = None,
    class_order: ClassOrder | None = None,
    hop: Span = None,
    rate: Rate = None,
) -> Source:
    """`data` is a path, an `(X, y)` pair or `X`. Its rows replace the model's own for calibration.

    With `fill`, a NaN stands for that value, or for the value that the model's own imputer gives it. Here
    `class_order` only helps to name numbered classes; a later pass puts them in its order.
    """
    source = source_without_data(model, fill)
    require_no_timing(source, hop, rate)
    if source.imported is None:
        require_no_missing_value(missing)
        return source if data is None else with_rows(source, usable_rows(source, read_data(source, data)))
    if data is None:
        source, table = split_saved_rows(source)
    else:
        table = read_data(source, data, rate=rate)
    recordings = table.recordings
    if recordings is not None:
        source, table = in_the_models_unit(source, some_windows(source, table), recordings.schema.full_scale)
    table = usable_rows(source, table)
    source = with_inputs_of(source, table, missing)
    require_same_answers(source, table)
    stated: tuple[str, ...] = ()
    if class_order is not None and not is_earlier_build(class_order):  # whose numbers need not be the model's
        stated = read_order(class_order, sorted({*source.candidates.labels, *(table.labels or ())}))
    source = with_class_names(source, table, stated)
    notes = tuple(missing_scaler_notes(source.candidates, table))
    source = with_rows(source, table) if recordings is None else with_front_end(source, table, recordings, hop)
    return source.with_notes(*notes)


def predict_labels(model: Any, rows: Any) -> list[str]:
    """In floating point. A row with a NaN that the model cannot take is refused."""
    source = source_without_data(model)
    table = read_data(source, rows, drop_missing=False, ignore_labels=True)
    if source.window is not None and table.recordings is not None:
        source, table = in_the_models_unit(source, table, table.recordings.schema.full_scale)
    if source.imported is not None:
        source = with_inputs_of(source, table, missing=np.nan)
    classes = best_answers(with_fill(source.candidates), table)
    if (refused := classes == -1).any():
        raise InputError(f"Row {refused.argmax() + 1} holds a NaN. Fill it in, or leave the row out.")
    return ["" if index == UNKNOWN else source.candidates.labels[index] for index in classes]


def is_from_file(model: Any) -> bool:
    """Whether hcc made this object from another library's file. Asking the instance would start the conversion."""
    return hasattr(type(model), "imported")


def source_without_data(model: Any, fill: float | None = None) -> Source:
    """Convert and check the model. A foreign one has no calibration rows yet. A Source is returned as it is."""
    if isinstance(model, Source):
        return model
    if not (hasattr(model, "fit") or hasattr(model, "predict")):
        raise InputError(f"A {type(model).__name__} is not a model. Give the fitted classifier itself.")
    with as_input_errors():
        source = Source.of(model.imported) if is_from_file(model) else _from_steps(flatten(model))
        candidates = replace(source.candidates, test=kept_test(model) or source.candidates.test)
        validate(candidates)
        if fill is not None:
            count = candidates.n_features
            imputed = source.imported.imputed if source.imported else imputed_by_steps(flatten(model)[:-1], count)
            candidates = replace(candidates, fill=np.where(np.isnan(imputed), fill, imputed).astype(np.float32))
    limits.require_at_most(len(source.classes), limits.MAX_CLASSES, "classes", "Merge some classes.")
    require_features_fit("the model", candidates.n_features)
    return replace(source, candidates=candidates)


def _from_steps(steps: list[Any]) -> Source:
    *front, classifier = steps
    if isinstance(classifier, SignalClassifier | EventDetector) and front:
        raise InputError(
            f"The C takes raw samples, so no step may come before a {type(classifier).__name__}. Fit it alone."
        )
    if not isinstance(classifier, Estimator):
        return Source.of(import_estimator(front, classifier))
    if not hasattr(classifier, "candidates_"):
        raise unfitted(classifier)
    if not front:
        teacher = getattr(classifier, "teacher_", None)  # an estimator that was loaded from a file has none
        return Source(classifier.candidates_, classifier.classes_, teacher=teacher)
    validate(classifier.candidates_)
    return Source(_over_raw_features(front, classifier.candidates_), classifier.classes_)


def _over_raw_features(steps: Sequence[Any], candidates: Candidates) -> Candidates:
    front = front_of(steps, candidates.n_features)
    if not front.is_rising:  # trees cannot follow a projection
        candidates = replace(
            candidates, members=tuple(m for m in candidates.members if not m.model.classifier.has_thresholds)
        )
    plain = tuple(member for member in candidates.members if getattr(member.model.input, "log_floors", None) is None)
    if 0 < len(plain) < len(candidates.members):
        candidates = replace(candidates, members=plain, notes=(*candidates.notes, _LOGARITHMS_LOST))
    models = fold(front, [member.model for member in candidates.members])

    def to_raw(sample: Sample | None) -> Sample | None:
        return None if sample is None else replace(sample, features=undo(steps, sample.features))

    notes = candidates.notes
    if any(
        member.model.trained_bits != model.trained_bits
        for member, model in zip(candidates.members, models, strict=True)
    ):
        notes += (_OFF_GRID,)
    rebuilt = candidates.calibration is not None and any(hasattr(step, "components_") for step in steps)
    if rebuilt:
        notes += (_REBUILT_ROWS,)
    return replace(
        candidates,
        notes=notes,
        members=tuple(replace(member, model=model) for member, model in zip(candidates.members, models, strict=True)),
        calibration=None if candidates.calibration is None else undo(steps, candidates.calibration),
        calibration_is_rebuilt=rebuilt,
        validation=to_raw(candidates.validation),
        test=to_raw(candidates.test),
        fill=None if candidates.fill is None else undo(steps, candidates.fill[None])[0],
        teacher=None,
        feature_names=feature_names(steps[0]),
    )
