"""`--with smoothing`: a majority filter over a stream's latest answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hcc.decisions.smoothing_fit import LONGEST_VOTE, SOURCE, AnswerRuns, smoothed
from hcc.errors import InputError, ParityError, listed
from hcc.extras.extra import Extra, ExtraInputs
from hcc.ir.arrays import Bools, Ints
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.code import Call, Code, CTable, Field, RuntimeFile, struct_size, struct_text
from hcc.ir.compiled import ExtraFindings, Parity
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import PENDING, Outcome
from hcc.ir.rows import Rows
from hcc.ir.stage import Decision
from hcc.reference.integer import run_integer
from hcc.stages.stream.front_end import stream_front_end
from hcc_bindings.stream import CompiledStream

_MOST_CHECKED = 5_000
_STATE = Field("int16_t", "recent", 2, (LONGEST_VOTE,)), Field("int16_t", "steady", 2)
_DECLARATIONS = f"""
/* The state of hcc_smooth. The caller owns it; its members are private. */
{struct_text("hcc_smoother_t", _STATE)}"""
_PROTOTYPES = f"""\
/* Takes what hcc_push returned, and passes HCC_PENDING on. Otherwise it returns the same class as before,
 * until another outnumbers that among the last {LONGEST_VOTE} answers, or fewer for a brief class.
 * Reset it whenever you reset the stream. */
void hcc_smooth_reset(hcc_smoother_t *smoother);
int hcc_smooth(hcc_smoother_t *smoother, int answer);"""


@dataclass(frozen=True, eq=False)
class Smoothing(Extra, Decision):
    votes: tuple[int, ...] = ()  # by class, the answers that vote; a class with no entry has the most

    name = "smoothing"
    functions = ("smooth_reset", "smooth")
    serves = ("recordings",)

    def __str__(self) -> str:
        return f"smoothing: the majority of up to {max(self.votes, default=LONGEST_VOTE)} answers"

    @classmethod
    def eligible(cls, candidates: Candidates, members: list[Candidate]) -> tuple[list[Candidate], str]:
        if not stream_front_end(members[0].model).format.window:
            raise InputError("--with smoothing is for windows, and each event has only one answer. Leave it out.")
        return members, ""

    @classmethod
    def code(cls, model: Model, candidates: Candidates) -> Code:
        comment = "By class: the latest answers that vote on a change to it or from it"
        return Code(
            "extras",
            tables=(CTable("smoothing_votes", "uint8_t", model.n_classes, comment, lambda extra: extra.votes),),
            entry_points=(RuntimeFile(SOURCE),),
            functions=cls.functions,
            declarations=_DECLARATIONS,
            prototypes=_PROTOTYPES,
            state_bytes=struct_size(_STATE),
            work=(Call("smooth", 0),),
        )

    @classmethod
    def fit(cls, inputs: ExtraInputs) -> Self:
        """Training chose them, if it had unbroken recordings. Otherwise the kept ones show which classes are brief."""
        candidates = inputs.candidates
        labels = candidates.labels
        if chosen := dict(candidates.smoothing_votes):
            return cls(tuple(chosen.get(label, LONGEST_VOTE) for label in labels))
        assert candidates.recordings
        front_end = stream_front_end(inputs.candidate.model)
        recordings = candidates.recordings.joined()
        names = recordings.answer_labels(front_end.format)
        if not names:
            return cls((LONGEST_VOTE,) * len(labels))
        rows = front_end.rows(recordings)
        runs = AnswerRuns(
            Sample(rows.features, names).classes(labels), front_end.format.answer_counts(recordings.clips)
        )
        if runs.has_transitions:  # those of an imported network's --data
            return cls(tuple(runs.best_votes(run_integer(inputs.quantized, rows).classes, len(labels)).tolist()))
        return cls(tuple(runs.longest_votes(len(labels)).tolist()))

    def findings(self, inputs: ExtraInputs, parity: Parity) -> ExtraFindings:
        labels = parity.labels
        facts: dict[str, float | None] = {}
        parts = [self._votes_text(labels)]
        warnings: tuple[str, ...] = ()
        recordings = parity.sample.recordings
        if recordings is not None and parity.origin == "test" and parity.is_labelled:
            signal = stream_front_end(inputs.candidate.model).format
            runs = AnswerRuns(parity.truth, signal.answer_counts(recordings.clips))
            steady = np.concatenate([inputs.on_host.smooth(own) for own in runs.by_recording(parity.c_classes)])
            facts["smoothed_accuracy"] = accuracy = float(np.mean(steady == parity.truth))
            parts.insert(0, f"{accuracy:.2%} right")
            if runs.has_transitions:
                warnings = tuple(_erased_classes(runs, parity, steady))
            else:
                parts.append("no test recording changes its class, so this leaves out the cost of a late change")
        return ExtraFindings("Smoothed", "; ".join(parts), facts, warnings)

    def _votes_text(self, labels: Sequence[str]) -> str:
        most = max(self.votes)
        if most == 1:
            return "answers pass unchanged, since the classes last too few hops for a vote: a shorter --hop gives more"
        text = f"a vote of {most} answers"
        if brief := [label for label, vote in zip(labels, self.votes, strict=True) if vote < most]:
            text += f", and of fewer for the brief {listed(brief)}"
        return text

    def mismatches(self, c: CompiledStream, model: QuantizedModel, rows: Rows, expected: Outcome) -> Bools:
        answers = [answer for index in expected.classes[:_MOST_CHECKED].tolist() for answer in (PENDING, index)]
        if c.smooth(answers).tolist() != smoothed(answers, self.votes):
            raise ParityError("The C's smoothing differs from its reference. Run hcc compile again.")
        return super().mismatches(c, model, rows, expected)


def _erased_classes(runs: AnswerRuns, parity: Parity, steady: Ints) -> Iterator[str]:
    for index, label in enumerate(parity.labels):
        before, count = runs.found_spans(parity.c_classes, index)
        after, _ = runs.found_spans(steady, index)
        if 2 * after < before and before > 1:
            yield (
                f"Smoothing finds {after:,} of the {count:,} test spans of {label!r}, and push alone {before:,}. "
                "Train on unbroken recordings with spans as short as these."
            )
