"""The candidate that an estimator answers with, by the rule that a compile follows, in float and with no limit."""

from dataclasses import replace
from functools import cache

from hcc.costs.model import Cost
from hcc.ir.arrays import Ints
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.kernels import kernels_for
from hcc.passes.displacement import Noise, is_displaced_by
from hcc.passes.labels import labels_code
from hcc.passes.lower import lower
from hcc.passes.quantize import Quantizer, uniform_widths
from hcc.reference.floating import run_float
from hcc.targets import TARGETS

_TARGET = TARGETS["cortex-m0plus"]


def with_own_choice(candidates: Candidates) -> Candidates:
    """Marks the candidates that are displaced, down to the most accurate that is not. It also gives confidence."""
    rows = candidates.validation  # a detector has none, and its candidates' held-out answers are enough
    assert candidates.calibration is not None

    @cache
    def classes(candidate: Candidate) -> Ints:
        assert rows is not None
        return run_float(candidate.model, rows).classes

    truth = None if rows is None else rows.classes(candidates.labels)
    noise = Noise(candidates, classes, truth, with_confidence=rows is not None)
    quantizer = Quantizer(candidates.calibration, candidates.best.model, recordings=candidates.recordings)
    labels = labels_code(candidates.labels)

    @cache
    def cost(candidate: Candidate) -> Cost:
        model = candidate.model
        widths = uniform_widths(model, model.trained_bits or 8)
        kernels = tuple(kernels_for(bits, _TARGET.kernel)[-1] if bits else None for bits in widths)
        return Cost(lower(model, quantizer.quantize_first(model), kernels, labels), (_TARGET,))

    def displaces(rival: Candidate, candidate: Candidate) -> bool:
        if rival is candidate or rival.accuracy < noise.least_equal(rival, candidate, candidate.accuracy):
            return False
        return is_displaced_by(cost(candidate), cost(rival), noise.has_worse_confidence(candidate, rival))

    smallest_first = sorted(candidates.preferred, key=lambda member: member.model.n_weights)
    displaced = set()
    for member in sorted(smallest_first, key=lambda member: -member.accuracy):
        if not any(displaces(rival, member) for rival in smallest_first):
            break
        displaced.add(member)
    members = tuple(replace(each, is_passed_over=True) if each in displaced else each for each in candidates.members)
    return replace(candidates, members=members)
