"""Save models with the rows that compiling needs, and load them without running code from the file."""

import copy
import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from sklearn.exceptions import InconsistentVersionWarning

from hcc import limits
from hcc.check.rows import unlabelled
from hcc.data.recordings.detector_rows import streams_within
from hcc.data.schema import Table
from hcc.data.size import require_readable
from hcc.errors import HccError, InputError
from hcc.files import write_files
from hcc.importers.boosters import BoosterClassifier, as_classifier, read_booster
from hcc.importers.file_kinds import file_kind
from hcc.importers.kept_rows import keep_test
from hcc.importers.refusal import UnsupportedError
from hcc.importers.source import Source
from hcc.importers.steps import flatten
from hcc.importers.teachers import with_saved_teacher
from hcc.importers.unpickle import unpickle
from hcc.ir.candidates import Candidates, Sample
from hcc.ir.model import Model
from hcc.passes.fill import with_fill
from hcc.pipeline.convert import is_from_file, source_without_data
from hcc.pipeline.data_rows import read_data
from hcc.train.shell import Estimator

_PROTOCOL = 4  # fixed, so that every Python writes the same bytes


def save_model(
    model: Any, path: str | PathLike[str], *, test: Any = None, test_background: Any = None, keep_rows: bool = True
) -> None:
    """Write a fitted model as an ordinary pickle. The model itself is not changed.

    `test`, a file or an `(X, y)` pair, is stored for `hcc compile` to check against; so is a detector's
    `test_background`. With `keep_rows=False` the file holds none of hcc's samples of your data, and compiling it
    needs `--data`.
    """
    if is_from_file(model) or isinstance(model, BoosterClassifier):
        raise InputError("A model that was read from another library's file is not saved again. Keep that file.")
    if (test is not None or test_background is not None) and not keep_rows:
        raise InputError("keep_rows=False stores no rows, so it cannot store test rows. Pass them when you compile.")
    source = source_without_data(model)
    candidates = source.candidates
    sample = None
    if test is not None or test_background is not None:
        sample = _test_sample(read_data(source, test, drop_missing=False, background=test_background))
    model = copy.copy(model)
    if isinstance(model, Estimator):
        if sample is not None:
            teacher = None if candidates.teacher is None else replace(candidates.teacher, test_answers=None)
            candidates = replace(candidates, test=sample, teacher=teacher)
        if source.teacher is not None:
            own = None if candidates.recordings else _as_model(source.teacher.classifier)
            candidates = with_saved_teacher(candidates, source.teacher, own)
        model.candidates_ = candidates
    elif sample is not None:
        keep_test(model, sample)
    if not keep_rows:
        model = _without_rows(model)
    try:
        content = pickle.dumps(model, protocol=_PROTOCOL)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise InputError(f"This model cannot be pickled: {error}. Remove that part from it.") from None
    write_files({Path(path): content})


def load_model(path: str | PathLike[str], *, trust: bool = False) -> Any:
    """Read a pickle, joblib, ONNX, XGBoost or LightGBM file, and check that it holds a fitted classifier.

    Only the types that hcc compiles are admitted. With `trust=True` any type is, and the file can run any code.
    """
    with _naming(Path(path)):
        model = _read(Path(path), trust)
        _require_sound(model)
    return model


def load_source(path: str | PathLike[str], *, trust: bool = False, fill: float | None = None) -> Source:
    """For compiling. Converting a large forest takes seconds, so this does it only once."""
    with _naming(Path(path)):
        return source_without_data(_read(Path(path), trust), fill)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    require_readable(path)
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def _require_sound(model: Any) -> None:
    try:
        source_without_data(model)
    except UnsupportedError:
        if not hasattr(model, "classes_"):  # any fitted classifier can be a teacher; compiling refuses it later
            raise


def _read(path: Path, trust: bool) -> Any:
    kind = file_kind(path)
    if kind == "onnx":
        from hcc.importers.onnx_file import read_onnx

        return read_onnx(path)
    if kind != "pickle":
        return read_booster(path, kind)
    try:
        # Only coefficients are read, and they are checked against the model's own answers before it is compiled.
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
            model = joblib.load(path) if trust else unpickle(path)
    except HccError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(_why_unread(path, error, trust)) from error
    return as_classifier(model)


def _why_unread(path: Path, error: Exception, trust: bool) -> str:
    if path.suffix in (".c", ".h", ".hcc"):
        return "it seems to be a file that `hcc compile` wrote. Give the model that was compiled."
    if "node array from the pickle has an incompatible dtype" in str(error):
        return (
            "its trees were saved by a scikit-learn before 1.3, and later releases cannot open those. "
            "Export it to ONNX with skl2onnx under that release, or fit it again."
        )
    if type(error).__name__ == "XGBoostError":
        return (
            "this release of XGBoost cannot open the booster in it. "
            "Under the release that made it, save it as JSON: model.save_model('model.json')."
        )
    if isinstance(error, ImportError) and str(error.name).replace(".", "").isidentifier():
        return f"it needs the Python module {error.name}. Install that, or save it again."
    detail = f" ({error})" if trust and isinstance(error, AttributeError) else ""
    return (
        f"it is cut off, damaged, or not a pickle or joblib file of a model{detail}. "
        "Copy it again, or make one with `hcc train`."
    )


def _as_model(teacher: Any) -> Model | None:
    """With its own way of taking blanks, if it has one."""
    try:
        source = source_without_data(teacher)
    except UnsupportedError:
        return None
    if source.imported is not None and source.imported.takes_nan.all():
        source = source.taking_blanks()
    return with_fill(source.candidates).best.model


def _test_sample(table: Table) -> Sample:
    if table.streams:
        streams = streams_within(table.streams, limits.MAX_TEST_VALUES)
        return replace(unlabelled(table.features), recordings=table.recordings, streams=streams)
    if not table.labels:
        raise InputError("The test rows have no labels. Pass test=(X, y), or a file with the label column.")
    limits.require_at_most(len(table.labels), limits.MAX_TEST_ROWS, "test rows", "Pass them when you compile.")
    values = sum(samples.size for samples in table.recordings.clips) if table.recordings else 0
    limits.require_at_most(values, limits.MAX_TEST_VALUES, "values of test recordings", "Pass them when you compile.")
    recordings = None if table.recordings is None else replace(table.recordings, notes=(), warnings=())
    with np.errstate(over="ignore"):
        return Sample(table.features.astype(np.float32), table.labels, table.groups, recordings=recordings)


def _without_rows(model: Any) -> Any:
    classifier = flatten(model)[-1]
    stripped = copy.copy(classifier)
    if isinstance(stripped, Estimator):
        stripped.candidates_ = _candidates_without_rows(stripped.candidates_)
    model = copy.deepcopy(model, {id(classifier): stripped})
    keep_test(model, None)
    return model


def _candidates_without_rows(candidates: Candidates) -> Candidates:
    return replace(
        candidates,
        calibration=None,
        calibration_groups=None,
        validation=None,
        test=None,
        recordings=None if candidates.recordings is None else candidates.recordings.take(()),  # the schema stays
        for_onsets=None if candidates.for_onsets is None else _candidates_without_rows(candidates.for_onsets),
    )
