"""Estimators pickle as a call of `hcc._restore(version, state)`, where a fitted model's state holds builtins alone.

So classes may move, and numpy and scikit-learn may change, without any saved model being lost.
"""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np

from hcc.data.taxonomy_forms import plain_form
from hcc.errors import HccError, InputError
from hcc.ir.validate import validate
from hcc.saved.migrations import builders_for
from hcc.saved.plain import FORMAT_VERSION, from_plain, to_plain

_ESTIMATORS = {
    "AutoClassifier": "hcc.train.auto.estimator",
    "BHCDClassifier": "hcc.train.bhcd.estimator",
    "ERHCClassifier": "hcc.train.erhc.estimator",
    "EventDetector": "hcc.train.detection.estimator",
    "SignalClassifier": "hcc.train.signals.estimator",
}


def reduce(estimator: Any) -> tuple[Any, ...]:
    """The value of an estimator's `__reduce__`."""
    kind = type(estimator)
    if _ESTIMATORS.get(kind.__name__) != kind.__module__ or not hasattr(estimator, "candidates_"):
        return kind, (), vars(estimator)  # an unfitted estimator or a user's subclass is no model file
    state = {
        "estimator": kind.__name__,
        "settings": _plain_settings(estimator),
        "classes": (estimator.classes_.dtype.str, [_builtin(label) for label in estimator.classes_]),
        "named_features": hasattr(estimator, "feature_names_in_"),
        "candidates": to_plain(estimator.candidates_),
    }
    return import_module("hcc")._restore, (FORMAT_VERSION, state)


def restore(version: int, state: dict[str, Any]) -> Any:
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"this model is in format {version}, and this hcc reads up to {FORMAT_VERSION}. Upgrade hcc to use it."
        )
    try:
        return _rebuild(version, state)
    except HccError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"this model is damaged ({error!r}). Copy it again, or train it again.") from error


def _rebuild(version: int, state: dict[str, Any]) -> Any:
    estimator = _unfitted(state["estimator"], state["settings"])
    candidates = from_plain(state["candidates"], builders_for(version))
    validate(candidates)
    dtype, labels = state["classes"]
    if len(labels) != len(candidates.labels):
        raise ValueError("its classes and its labels differ in number")
    estimator.candidates_ = candidates
    estimator.classes_ = np.array(labels, dtype=dtype)
    estimator.n_features_in_ = candidates.n_features
    if state["named_features"]:
        estimator.feature_names_in_ = np.array(candidates.feature_names, dtype=object)
    return estimator


def _plain_settings(estimator: Any) -> dict[str, Any]:
    settings = estimator.get_params(deep=False)
    if settings.get("taxonomy") is not None:
        settings["taxonomy"] = plain_form(settings["taxonomy"])
    if type(inner := settings.get("classifier")).__name__ in _ESTIMATORS:
        settings["classifier"] = type(inner).__name__, _plain_settings(inner)
    return {name: _builtin(value) for name, value in settings.items() if name != "teacher"}


def _unfitted(name: str, settings: dict[str, Any]) -> Any:
    if settings.get("classifier") is not None:
        settings = settings | {"classifier": _unfitted(*settings["classifier"])}
    return getattr(import_module(_ESTIMATORS[name]), name)(**settings)


def _builtin(value: Any) -> Any:
    """The value in builtins, or None where it has no such form, as a random generator has not."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Mapping):
        return {_builtin(key): _builtin(entry) for key, entry in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_builtin, value))
    if isinstance(value, list | set):
        return list(map(_builtin, sorted(value, key=str) if isinstance(value, set) else value))
    if isinstance(value, str):
        return str(value)
    return value if type(value) in (bool, int, float, bytes) else None
