"""`--with confidence`: the probability that an answer is right, from its margin."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hcc.extras.calibration import calibration_of, outcome_on_test_rows
from hcc.extras.extra import Extra, ExtraInputs
from hcc.ir.arrays import Bools
from hcc.ir.candidates import Candidates
from hcc.ir.code import Call, Code, Constant, CTable, Field, RuntimeFile, counter
from hcc.ir.compiled import ExtraFindings, Parity
from hcc.ir.confidence import CONFIDENCE_STEPS, ConfidenceCurve
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import Outcome
from hcc.ir.rows import Rows
from hcc.ir.signal_format import SignalFormat
from hcc.reference.confidence import fit_confidence
from hcc.stages.stream.front_end import framing_of
from hcc_bindings import CompiledModel
from hcc_bindings.stream import CompiledStream

_MAX_THRESHOLD = 2**32 - 1
_NEARLY_ALWAYS_RIGHT = 95  # percent; such a model has too few errors to sort by margin
_CONSTANT = (
    "Confidence is {:.0f}% for every input: among the {}, larger margins were no more often right. "
    "It cannot tell a doubtful answer from a sure one."
)
_PROTOTYPES = """\
/* As hcc_predict. Also stores the probability that the class is right, from 0 to 100. */
int hcc_predict_confidence(const float *features, int *percent);"""
_STREAM_PROTOTYPES = """\
/* The probability that the stream's latest answer is right, from 0 to 100. It is 0 if that was no class. */
int hcc_confidence(const hcc_stream_t *stream);"""
_STREAM_STATE = counter("margin", "by which the latest answer won"), Field("uint8_t", "has_margin", 1)


@dataclass(frozen=True, eq=False)
class ConfidenceExtra(Extra):
    curve: ConfidenceCurve  # its levels are whole percentages

    name = "confidence"
    functions = ("predict_confidence",)
    needs_margins = True
    serves = ("tables", "recordings")

    @classmethod
    def functions_for(cls, model: Model) -> tuple[str, ...]:
        return ("confidence",) if isinstance(model.input.format, SignalFormat) else cls.functions

    @classmethod
    def code(cls, model: Model, candidates: Candidates) -> Code:
        steps = CONFIDENCE_STEPS
        comment = "Margins at which confidence steps up"
        code = Code(
            "extras",
            tables=(
                CTable("confidence_thresholds", "uint32_t", steps - 1, comment, lambda extra: extra.curve.thresholds),
                CTable("confidence_levels", "uint8_t", steps, "In percent", lambda extra: extra.curve.levels),
            ),
            constants=(Constant("N_THRESHOLDS", "{}u", "of confidence", steps - 1),),
            entry_points=(RuntimeFile("extras/confidence.c"),),
            functions=cls.functions,
            prototypes=_PROTOTYPES,
            work=(Call("predict_confidence", 0),),
        )
        if not isinstance(model.input.format, SignalFormat):
            return code
        return replace(
            code,
            options=frozenset({"LATEST_MARGIN"}),
            state=_STREAM_STATE,
            entry_points=(RuntimeFile("extras/stream_confidence.c"),),
            functions=cls.functions_for(model),
            prototypes=_STREAM_PROTOTYPES,
            work=(Call("confidence"),),
        )

    @classmethod
    def fit(cls, inputs: ExtraInputs) -> Self:
        calibration = calibration_of(inputs, None)
        curve = fit_confidence(calibration.answers, calibration.accuracy)
        thresholds = np.minimum(np.round(calibration.in_integers(curve.thresholds)), _MAX_THRESHOLD)
        return cls(ConfidenceCurve(thresholds, np.round(100 * curve.levels)))

    def findings(self, inputs: ExtraInputs, parity: Parity) -> ExtraFindings:
        calibration = calibration_of(inputs, None)
        text = f"calibrated on {calibration.rows_text}"
        mean = None
        test = outcome_on_test_rows(inputs, parity)
        if test is not None:
            outcome, known = test
            mean = float(self.curve.at(outcome.margins[known]).mean() / 100)
            accuracy = np.mean(outcome.classes[known] == parity.truth[known])
            text += f"; {mean:.1%} on average on test rows, of which {accuracy:.1%} are right"
        warnings = calibration.warnings
        levels = self.curve.levels
        if levels[0] == levels[-1] < _NEARLY_ALWAYS_RIGHT:
            warnings += (_CONSTANT.format(levels[0], calibration.rows_text),)
        return ExtraFindings("Confidence", text, {"mean_confidence": mean}, warnings)

    def mismatches(
        self, c: CompiledModel | CompiledStream, model: QuantizedModel, rows: Rows, expected: Outcome
    ) -> Bools:
        wanted = np.where(expected.classes >= 0, self.curve.at(expected.margins), 0)
        if isinstance(c, CompiledModel):
            classes, percent = c.predict_confidence(rows.features)
            return np.asarray((classes != expected.classes) | (percent != wanted))
        assert rows.recordings
        clips = map(framing_of(model).signal.typed, rows.recordings.clips)
        return np.asarray(np.concatenate([c.confidence(clip) for clip in clips]) != wanted)
