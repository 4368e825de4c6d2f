"""How a freshly trained model does on test rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hcc.data.schema import Table
from hcc.ir.candidates import Candidates, Sample
from hcc.ir.scoring import row_weights
from hcc.reference.floating import run_float
from hcc.reference.measures import accuracy_by_level, mtc

_ROWS_TO_MISS_A_CLASS = 5  # fewer may all go wrong by chance


@dataclass(frozen=True)
class Assessment:
    facts: dict[str, Any]  # the JSON of `hcc train`
    fewest: int  # classifiers, over the candidates
    most: int
    warnings: list[str]


def assess(candidates: Candidates, test: Table | None) -> Assessment:
    """Measure the best candidate in float. With no test rows, the model's validation rows stand in."""
    sample = Sample(test.features, test.labels or ()) if test else candidates.validation
    assert sample is not None
    best, truth, n_classes = candidates.best, sample.classes(candidates.labels), len(candidates.labels)
    outcome = run_float(best.model, sample.features)
    right, evaluations = outcome.classes == truth, float(outcome.evaluations.mean())
    facts: dict[str, Any] = {
        "method": candidates.method,
        "classes": n_classes,
        "features": candidates.n_features,
        "candidates": len(candidates.members),
        "classifiers": len(best.model.used_rows),
        "accuracy": float(right.mean()),
        "validation_accuracy": best.accuracy,
        "test_rows": len(truth) if test else 0,
        "mean_evaluations": evaluations,
    }
    if candidates.balanced:
        facts["balanced_accuracy"] = float(np.average(right, weights=row_weights(truth, balanced=True)))
    if candidates.taxonomy:
        facts["mtc"] = mtc(candidates.taxonomy, n_classes, evaluations)
        facts["accuracy_by_level"] = accuracy_by_level(candidates.taxonomy, truth, outcome.classes)

    warnings = []
    if unknown := sorted(set(sample.labels) - set(candidates.labels)):
        warnings.append(
            f"{np.sum(truth < 0):,} test rows count as wrong: training lacks their labels, such as {unknown[0]!r}."
        )
    never = np.setdiff1d(truth[truth >= 0], outcome.classes)
    if len(never := never[np.bincount(truth[truth >= 0])[never] >= _ROWS_TO_MISS_A_CLASS]):
        warnings.append(
            f"the model never predicts {len(never):,} of its classes, such as {candidates.labels[never[0]]!r}. "
            "Train with --class-weight balanced, or on more rows of them."
        )
    if candidates.scored_rows < n_classes:
        warnings.append("most classes have a single row. Check that the label column holds classes, not measurements.")
    sizes = [len(member.model.used_rows) for member in candidates.members]
    return Assessment(facts, min(sizes), max(sizes), warnings)
