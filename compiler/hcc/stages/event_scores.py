"""A detector's output layer: the best class, and its lead as a score. `stages/event_scores.c` is its C."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hcc.errors import counted
from hcc.ir.activations import Activations
from hcc.ir.arrays import Bools, Floats, Ints
from hcc.ir.code import Call, Code, Constant, RuntimeFile
from hcc.ir.layer import Layer, QuantizedLayer
from hcc.ir.outcome import UNKNOWN, Outcome
from hcc.ir.peaks import TOP_SCORE
from hcc.ir.runtime import c_constant
from hcc.ir.stage import Classifier, QuantizedClassifier, StageOptions, Weighted, require
from hcc.quantization.rounding import CentredLayer
from hcc.stages.layer_code import LayerCode

_SOURCE = "stages/event_scores.c"
_SCORE_BITS = c_constant(_SOURCE, "SCORE_BITS")
MOST_EVENT_CLASSES = 1 << 16 - _SCORE_BITS  # an unsigned int may have only 16 bits
_GAIN_BITS = 16
_LEAD_BITS = 12  # at most, after the shift, so that the gain keeps three digits


@dataclass(frozen=True, eq=False)
class EventScores(Weighted, Classifier):
    """The background scores zero. Where it leads, the class is UNKNOWN; the margin is the score, up to TOP_SCORE."""

    layer: Layer
    threshold: int = 1  # the least score that `listen` answers, until firmware sets another

    name = "events"

    def __str__(self) -> str:
        return f"scores for {counted(self.n_outputs, 'class')} of event"

    def check(self) -> None:
        super().check()
        require(self.n_outputs <= MOST_EVENT_CLASSES and 1 <= self.threshold <= TOP_SCORE, "its scores are damaged")

    def with_class_numbers(self, numbers: Ints, n_classes: int) -> "EventScores":
        """An unused number scores no more than the background."""
        weights = np.zeros((n_classes, self.n_inputs))
        biases = np.full(n_classes, -float(TOP_SCORE))
        weights[numbers] = self.layer.weights
        biases[numbers] = self.layer.biases
        return replace(self, layer=replace(self.layer, weights=weights, biases=biases))

    def run(self, inputs: Floats) -> Outcome:
        picks, leads = best_leads(self.layer.scores(inputs))
        return _outcome(picks, np.minimum(np.floor(leads), TOP_SCORE), np.zeros(len(inputs)))

    def quantize(self, inputs: Activations, bits: int, with_margins: bool) -> "QuantizedEventScores":
        centred = CentredLayer.of(self.layer, inputs, inputs.floats.mean(axis=0), inputs.integers.mean(axis=0))
        steps = centred.choose_steps(bits, np.zeros(self.n_outputs, dtype=np.int64), self.layer.grid_at(bits))
        top_lead = TOP_SCORE / float(steps[0])
        shift = min(max(math.ceil(math.log2(top_lead)) - _LEAD_BITS, 0), 31)
        return QuantizedEventScores(centred.rounded(bits, steps), shift, math.ceil(top_lead / 2**shift))

    def code(self, options: StageOptions) -> Code:
        layer = LayerCode(options, self.n_inputs, self.n_outputs)
        return Code(
            "weights",
            tables=layer.tables,
            constants=(
                *layer.constants,
                Constant("LEAD_SHIFT", "{}", "of a class's lead, before it is scaled", lambda s: s.shift),
                Constant("TOP_LEAD", "UINT32_C({})", "the lead that then has the top score", lambda s: s.top_lead),
                Constant("LEAD_GAIN", "UINT32_C({})", "from that lead to its score, times 2^16", lambda s: s.gain),
            ),
            options=layer.options,
            sources=(*layer.sources, RuntimeFile(_SOURCE)),
            call=f"hcc_event_scores(&{layer.descriptor}, {{inputs}}, {{context}})",
            scratch_words=layer.scratch_words,
            work=(Call("event_scores", 1, self.n_outputs), *layer.work),
        )


@dataclass(frozen=True, eq=False)
class QuantizedEventScores(QuantizedClassifier):
    layer: QuantizedLayer
    shift: int
    top_lead: int

    def __str__(self) -> str:
        return f"events: {self.layer}, leads >> {self.shift} against {self.top_lead}"

    @property
    def gain(self) -> int:
        return (TOP_SCORE << _GAIN_BITS) // self.top_lead

    def run(self, inputs: Floats) -> Outcome:
        all_scores = self.layer.scores(inputs)
        picks, leads = best_leads(all_scores)
        shifted = leads.astype(np.int64) >> self.shift
        scores = np.where(shifted < self.top_lead, shifted * self.gain >> _GAIN_BITS, TOP_SCORE)
        return _outcome(picks, scores.astype(np.float64), all_scores.sum(axis=1) + (picks << _SCORE_BITS) + scores)

    def accumulator_bounds(self) -> dict[str, int]:
        return {"a class's score": self.layer.bound}

    def used_inputs(self) -> Bools:
        return self.layer.used_inputs


def best_leads(scores: Floats) -> tuple[Ints, Floats]:
    """Each row's best class, and its lead over the others and the background. Where that leads, both are 0."""
    positive = np.maximum(scores, 0)
    runner_up, best = np.sort(np.pad(positive, ((0, 0), (0, 1))), axis=1)[:, -2:].T
    return positive.argmax(axis=1), best - runner_up


def _outcome(picks: Ints, scores: Floats, score_sums: Floats) -> Outcome:
    return Outcome.of_one_node(np.where(scores > 0, picks, UNKNOWN), scores, score_sums)
