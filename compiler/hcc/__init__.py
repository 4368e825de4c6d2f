"""hcc, the hierarchical classifier compiler. The names in `__all__` are its public API; every module is private."""

import importlib
from typing import TYPE_CHECKING, Any

from hcc.errors import HccError, InputError, NoFitError, ParityError, ToolError

if TYPE_CHECKING:
    from hcc.check.verify import assert_parity
    from hcc.pipeline.api import compile_model
    from hcc.pipeline.build import Build
    from hcc.pipeline.check_data import check_data
    from hcc.pipeline.model_file import load_model, save_model
    from hcc.train.auto.estimator import AutoClassifier
    from hcc.train.bhcd.estimator import BHCDClassifier
    from hcc.train.detection.estimator import EventDetector
    from hcc.train.erhc.estimator import ERHCClassifier
    from hcc.train.signals.estimator import SignalClassifier

__all__ = [
    "AutoClassifier",
    "BHCDClassifier",
    "Build",
    "ERHCClassifier",
    "EventDetector",
    "HccError",
    "InputError",
    "NoFitError",
    "ParityError",
    "SignalClassifier",
    "ToolError",
    "assert_parity",
    "check_data",
    "compile_model",
    "load_model",
    "save_model",
]

# Imported on first use, so that `hcc --help` does not wait for scikit-learn.
_HOMES = {
    "AutoClassifier": "hcc.train.auto.estimator",
    "BHCDClassifier": "hcc.train.bhcd.estimator",
    "Build": "hcc.pipeline.build",
    "ERHCClassifier": "hcc.train.erhc.estimator",
    "EventDetector": "hcc.train.detection.estimator",
    "SignalClassifier": "hcc.train.signals.estimator",
    "assert_parity": "hcc.check.verify",
    "check_data": "hcc.pipeline.check_data",
    "compile_model": "hcc.pipeline.api",
    "load_model": "hcc.pipeline.model_file",
    "save_model": "hcc.pipeline.model_file",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hcc' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__


def _restore(*saved: Any) -> Any:
    """Every saved model names this function, so it can never move or be renamed."""
    from hcc.saved.estimators import restore

    return restore(*saved)
