"""Give each of a detector's candidates its threshold for a rate of false alarms, and its hit rate as its accuracy."""

from dataclasses import replace

import numpy as np

from hcc.decisions.detection import held_out_curve
from hcc.errors import InputError, NoFitError
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.model import Model
from hcc.reference.held_out import RowAnswers, summarize
from hcc.stages.event_scores import EventScores


def with_thresholds(candidates: Candidates, false_alarms: float | None) -> Candidates:
    """A candidate that has more false alarms at any threshold is left out."""
    detector = candidates.detector
    if false_alarms is None:
        return candidates
    if detector is None:
        raise InputError("--false-alarms is for a model that was trained with --detect. Leave it out.")
    curves = [held_out_curve(candidates, member) for member in candidates.members]
    members = []
    for member, curve in zip(candidates.members, curves, strict=True):
        threshold = curve.threshold_for(false_alarms)
        if threshold is not None:
            was_hit = curve.score_at(threshold).was_hit
            held_out = summarize([RowAnswers(np.zeros(len(was_hit)), was_hit)])
            own = replace(member, model=_with_threshold(member, threshold), accuracy=float(was_hit.mean()))
            members.append(replace(own, held_out=held_out))
    if not members:
        fewest = min(curve.least_rate for curve in curves)
        raise NoFitError(
            f"No threshold keeps to {false_alarms:g} false alarms an hour on the held-out streams. "
            f"Try --false-alarms {1.1 * fewest:.2g}, or train with more background."
        )
    return replace(candidates, members=tuple(members), detector=replace(detector, false_alarms=false_alarms))


def _with_threshold(member: Candidate, threshold: int) -> Model:
    *stages, classifier = member.model.stages
    assert isinstance(classifier, EventScores)
    return Model((*stages, replace(classifier, threshold=threshold)))
