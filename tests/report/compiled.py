"""A finished compile, made by hand, so that the report is tested alone."""

from dataclasses import make_dataclass, replace

from hcc.ir.compiled import FrontierPoint, Parity
from hcc.reference.floating import run_float
from tests.models import candidates_of, random_rows

FRONTIER = [
    FrontierPoint("bhcd", 500 << step, 80, 900, 5 << step, 3.0, None, None, (8,), None, 0.6 + step / 20, False)
    for step in range(6)
]


def compiled_of(model, labels=None, rows=200):
    """Every fifth row is mislabelled, and the C differs from the float model on row 3 alone."""
    candidates = candidates_of(model, random_rows(model, rows), labels)
    sample = candidates.validation
    outcome = run_float(model, sample.features)
    answers = outcome.classes.copy()
    answers[2] = (answers[2] + 1) % model.n_classes
    truth = sample.classes(candidates.labels)
    parity = Parity(
        sample,
        "test",
        candidates.labels,
        truth,
        answers,
        outcome.classes,
        outcome.margins,
        outcome.evaluations,
        0,
        ("host",),
    )
    fields = {
        "name": "gesture",
        "target": None,
        "extras": frozenset(),
        "candidates": replace(candidates, feature_names=tuple(f"<i>{index}" for index in range(model.n_features))),
        "model": model,
        "chosen": FRONTIER[3],
        "reason": "the most accurate that fits",
        "budget": 4096,
        "flash_parts": {"weights": 3000, "code": 1000, "labels": 0},
        "measured_by": "the cost model",
        "peaks": (),
        "unused_features": (),
        "parity": parity,
        "warnings": ("Class <b> is never predicted.",),
        "extra_findings": (),
        "time": None,
        "instructions_per_sample": None,
    }
    return make_dataclass("Build", fields)(**fields)
