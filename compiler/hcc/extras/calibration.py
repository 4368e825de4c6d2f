"""Choose the held-out answers on which an extra's margins are calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hcc.errors import InputError
from hcc.extras.extra import ExtraInputs
from hcc.ir.arrays import Bools, Floats
from hcc.ir.compiled import Parity
from hcc.ir.confidence import HeldOutAnswers
from hcc.ir.outcome import Outcome
from hcc.ir.taxonomy import Taxonomy
from hcc.reference.confidence import NO_HELD_OUT_ANSWERS, expected_accuracy, to_integer_margins
from hcc.reference.floating import run_float
from hcc.reference.held_out import row_answers, summarize
from hcc.reference.integer import run_integer

_DATA_MAY_BE_SEEN = (
    "The extras are calibrated on the --data rows. If the model was trained on them, it will be too sure of itself: "
    "give --data rows that it has not seen."
)


@dataclass(frozen=True)
class MarginCalibration:
    answers: HeldOutAnswers
    in_integers: Callable[[Floats], Floats]  # from the margins of `answers` to those of the C
    rows_name: str
    warnings: tuple[str, ...] = ()
    accuracy: float | None = None  # of the C, where `answers` are not its own

    @property
    def rows_text(self) -> str:
        return f"{int(self.answers.rows.sum()):,} {self.rows_name}"


def calibration_of(inputs: ExtraInputs, taxonomy: Taxonomy | None) -> MarginCalibration:
    """The trainer's held-out answers, unless there are none or the user's own validation rows can be run again."""
    candidates = inputs.candidates
    model = inputs.candidate.model
    recorded = inputs.candidate.held_out
    sample = candidates.validation
    if recorded is not None and (sample is None or sample.synthetic or sample.from_data):
        rows, _ = candidates.calibration_of(model.input)
        in_float = run_float(model, rows).margins
        in_integers = run_integer(inputs.quantized, rows).margins
        mapping = partial(to_integer_margins, in_float=in_float, in_integers=in_integers)
        accuracy = expected_accuracy(candidates, inputs.candidate) - _quantization_loss(inputs)
        return MarginCalibration(recorded, mapping, "held-out answers", accuracy=accuracy)

    if sample is None or inputs.truth is None or not (inputs.truth >= 0).any():
        raise InputError("The extras are calibrated on labelled rows. Pass --data FILE with the model's labels.")
    measured = summarize([row_answers(model, inputs.outcome, inputs.truth, taxonomy)])
    if sample.from_data:
        return MarginCalibration(measured, np.asarray, "--data rows", (_DATA_MAY_BE_SEEN,))
    if recorded is None and candidates.method != "imported":
        return MarginCalibration(measured, np.asarray, "rows that may be synthetic", (NO_HELD_OUT_ANSWERS,))
    return MarginCalibration(measured, np.asarray, "validation rows")


def _quantization_loss(inputs: ExtraInputs) -> float:
    if inputs.truth is None:
        return 0.0
    in_float = np.mean(run_float(inputs.candidate.model, inputs.rows).classes == inputs.truth)
    in_integers = np.mean(inputs.outcome.classes == inputs.truth)
    return max(0.0, float(in_float - in_integers))


def outcome_on_test_rows(inputs: ExtraInputs, parity: Parity) -> tuple[Outcome, Bools] | None:
    """The integer model's answers on the labelled test rows, if there are any, and which rows count.

    A listener is never given those rows, so they say nothing of it.
    """
    known = (parity.truth >= 0) & (parity.c_classes >= 0)
    if parity.origin != "test" or not known.any() or parity.listening:
        return None
    return run_integer(inputs.quantized, parity.sample), known
