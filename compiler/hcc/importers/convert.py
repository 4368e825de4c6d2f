"""Turn any model that hcc can compile into Candidates over raw features."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc import limits
from hcc.data.rows import read_rows
from hcc.data.schema import Schema, Table
from hcc.data.size import require_features_fit
from hcc.errors import HccError, InputError
from hcc.importers.affine import fold
from hcc.importers.estimators import feature_names, import_estimator, predict_through
from hcc.importers.imported import Imported
from hcc.importers.kept_rows import kept_test
from hcc.importers.refusal import unfitted, unsupported
from hcc.importers.steps import flatten, front_of, undo
from hcc.ir.arrays import Floats, Ints
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.labels import label_texts
from hcc.ir.validate import validate
from hcc.reference.floating import run_float
from hcc.train.estimator import HierarchicalClassifier

_MOST_ROWS = 20_000
_MOST_CELLS = 8_000_000
_ROWS_TO_KEEP_APART = 2_000
_SURE_MARGIN = 1e-3  # nearer to a boundary, float32 rounding in the original may decide
_OFF_GRID = (
    "Some candidates were trained for narrow weights, which the Pipeline's steps undo. "
    "hcc's estimators scale and project by themselves, and may give smaller models without those steps."
)
_REBUILT_ROWS = "The model's stored rows were rebuilt from their projections. --data gives the features' true ranges."


@dataclass(frozen=True, eq=False)
class Source:
    """`classes` are the Python labels. `original` gives the user's own model's answers, as class indices."""

    candidates: Candidates
    classes: NDArray[Any]
    original: Callable[[Floats], Ints] | None
    validated_on_data: bool = False  # on rows that the model may have been trained on


def to_source(model: Any, data: Any = None) -> Source:
    """`data` is a path, an `(X, y)` pair or `X`. Its rows replace the model's own for calibration."""
    source = source_without_data(model)
    candidates = source.candidates
    if data is not None:
        candidates = _with_data(candidates, read_rows(data, Schema.of(candidates), drop_missing=True))
    elif candidates.method == "imported":
        if candidates.test is None:
            raise InputError(
                "This model was not trained by hcc, so it holds no rows from which to learn the features' ranges. "
                "Pass --data FILE (data=... in Python) with some of its training rows."
            )
        note = "The features' ranges come from the saved test rows. Pass --data to keep those rows unseen."
        candidates = _with_data(candidates, Table(candidates.test.features, notes=(note,)))
    if candidates.method == "imported" and source.original and candidates.calibration is not None:
        _require_same_answers(candidates, source.original, candidates.calibration[:500])
    on_data = candidates.validation is not source.candidates.validation
    return replace(source, candidates=candidates, validated_on_data=on_data)


def predict_labels(model: Any, rows: Any) -> list[str]:
    """In floating point. A row with a NaN has no label, and is refused."""
    candidates = source_without_data(model).candidates
    table = read_rows(rows, Schema.of(candidates), ignore_labels=True)
    classes = run_float(candidates.best.model, table.features).classes
    if (classes < 0).any():
        raise InputError(f"Row {classes.argmin() + 1} holds a NaN. Fill it in, or leave the row out.")
    return [candidates.labels[index] for index in classes]


def source_without_data(model: Any) -> Source:
    """Convert and check the model. A foreign one has no calibration rows yet."""
    if not isinstance(model, Imported) and not (hasattr(model, "fit") or hasattr(model, "predict")):
        raise InputError(f"A {type(model).__name__} is not a model. Give the fitted classifier itself.")
    with _blaming_the_model():
        source = _foreign(model) if isinstance(model, Imported) else _from_steps(flatten(model))
        if (test := kept_test(model)) is not None:
            source = replace(source, candidates=replace(source.candidates, test=test))
        validate(source.candidates)
    limits.require_at_most(len(source.classes), limits.MAX_CLASSES, "classes", "Merge some classes.")
    require_features_fit("the model", source.candidates.n_features)
    return source


@contextmanager
def _blaming_the_model() -> Iterator[None]:
    try:
        yield
    except HccError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"This model is damaged, unfitted or from another scikit-learn ({str(error).splitlines()[0]}). "
            "Fit it and save it again."
        ) from error


def _from_steps(steps: list[Any]) -> Source:
    *front, classifier = steps
    if not isinstance(classifier, HierarchicalClassifier):
        return _foreign(import_estimator(front, classifier))
    if not hasattr(classifier, "candidates_"):
        raise unfitted(classifier)
    if not front:
        return Source(classifier.candidates_, classifier.classes_, None)
    validate(classifier.candidates_)
    candidates = _over_raw_features(front, classifier.candidates_)
    original = _as_indices(lambda rows: predict_through(front, classifier.predict, rows), candidates.labels)
    return Source(candidates, classifier.classes_, original)


def _foreign(imported: Imported) -> Source:
    labels = label_texts(imported.classes)
    candidates = Candidates(
        "imported",
        labels,
        (Candidate(imported.model, "imported", accuracy=0.0),),
        scored_rows=0,
        taxonomy=imported.taxonomy,
        feature_names=imported.feature_names,
    )
    return Source(candidates, imported.classes, _as_indices(imported.predict, labels))


def _as_indices(predict: Callable[[Floats], NDArray[Any]], labels: tuple[str, ...]) -> Callable[[Floats], Ints]:
    def original(features: Floats) -> Ints:
        """Like the float reference, it gives -1 on NaN and takes an infinity as a large number."""
        rows = np.nan_to_num(np.asarray(features, dtype=np.float32))
        with _blaming_the_model():
            answers = Sample(rows, label_texts(predict(rows))).classes(labels)
        return np.where(np.isnan(features).any(axis=1), -1, answers)

    return original


def _over_raw_features(steps: Sequence[Any], candidates: Candidates) -> Candidates:
    front = front_of(steps, candidates.n_features)
    models = fold(front, [member.model for member in candidates.members])

    def carried(sample: Sample | None) -> Sample | None:
        return sample and replace(sample, features=undo(steps, sample.features))

    notes = candidates.notes
    if any(member.model.grid and not model.grid for member, model in zip(candidates.members, models, strict=True)):
        notes += (_OFF_GRID,)
    if candidates.calibration is not None and any(hasattr(step, "components_") for step in steps):
        notes += (_REBUILT_ROWS,)
    return replace(
        candidates,
        notes=notes,
        members=tuple(replace(member, model=model) for member, model in zip(candidates.members, models, strict=True)),
        calibration=None if candidates.calibration is None else undo(steps, candidates.calibration),
        validation=carried(candidates.validation),
        test=carried(candidates.test),
        feature_names=feature_names(steps[0]),
    )


def _with_data(candidates: Candidates, table: Table) -> Candidates:
    finite = np.flatnonzero((np.abs(table.features) <= np.finfo(np.float32).max).all(axis=1))
    if not len(finite):
        raise InputError("The data has no row of finite numbers. Give some of the model's training rows.")
    rows = np.random.default_rng(0).permutation(finite)[: min(_MOST_ROWS, _MOST_CELLS // candidates.n_features)]
    calibration, validation = rows, None
    if table.labels is not None and (candidates.method == "imported" or candidates.validation is None):
        if len(rows) >= _ROWS_TO_KEEP_APART:
            calibration, rows = np.array_split(rows, 2)
        validation = Sample(table.features[rows].astype(np.float32), tuple(table.labels[row] for row in rows))
    candidates = replace(
        candidates,
        calibration=table.features[calibration].astype(np.float32),
        validation=validation or candidates.validation,
        label_column=table.label_column or candidates.label_column,
        notes=candidates.notes + table.notes,
    )
    if validation is None or candidates.method != "imported":
        return candidates
    [member] = candidates.members
    right = run_float(member.model, validation.features).classes == validation.classes(candidates.labels)
    return replace(candidates, members=(replace(member, accuracy=float(right.mean())),), scored_rows=len(rows))


def _require_same_answers(candidates: Candidates, original: Callable[[Floats], Ints], rows: Floats) -> None:
    """A subclass, or a later scikit-learn, may decide by more than the coefficients that were read."""
    outcome = run_float(candidates.best.model, rows)
    differing = int(((outcome.classes != original(rows)) & (outcome.margins > _SURE_MARGIN)).sum())
    if differing > len(rows) / 50:
        raise unsupported("this model", f"its predict differs from its coefficients on {differing} of {len(rows)} rows")
