"""`--beam N`: replace a model's candidates with those that follow N paths."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from hcc.errors import InputError
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.model import Model
from hcc.ir.stage import Classifier
from hcc.options import Options
from hcc.reference.floating import run_float
from hcc.stages.beam.from_hierarchy import beam_over, can_follow
from hcc.stages.beam.stage import Beam
from hcc.stages.hierarchy.stage import Hierarchy
from hcc.stages.nodes.ddag import Ddag

_NO_HIERARCHY = (
    "--beam follows paths down a hierarchy, and this model has none. "
    "Leave --beam out, or train with --method bhcd or erhc."
)
_NO_RESCORING = (
    "--beam scores the classes that it reaches a second time, and this model was saved without the hyperplanes for "
    "that, by an earlier hcc. Train it again, or leave --beam out."
)

_MOST_ROWS = 2_000
_Kind = TypeVar("_Kind", bound=Classifier)


def with_beam(candidates: Candidates, options: Options) -> Candidates:
    if options.beam is None:
        return candidates
    width = int(options.beam)
    lam = candidates.lam if options.lam is None else options.lam
    beams = dict(_ending_in(Beam, candidates.members))
    members = [_with_width(candidates, member, beams[member], width) for member in _nearest_beams(beams, width)]
    if width == 1:  # a hierarchy takes one path as it is
        members += [member for member in candidates.members if member not in beams]
    else:
        scored = _ending_in(Beam, list(_over_hierarchies(candidates.members, width, lam)))
        members += [_with_width(candidates, member, beam, width) for member, beam in scored]
    if not members:
        raise InputError(_refusal(candidates.members, lam))
    return replace(candidates, members=tuple(members))


def followable(members: Sequence[Candidate]) -> list[tuple[Candidate, Hierarchy]]:
    return [(member, hierarchy) for member, hierarchy in _ending_in(Hierarchy, members) if can_follow(hierarchy)]


def _ending_in(kind: type[_Kind], members: Sequence[Candidate]) -> list[tuple[Candidate, _Kind]]:
    return [(member, member.model.classifier) for member in members if isinstance(member.model.classifier, kind)]


def _nearest_beams(beams: dict[Candidate, Beam], width: int) -> Iterator[Candidate]:
    """Of the beams that differ only in width, the nearest that is no wider."""
    alike: dict[object, dict[int, Candidate]] = defaultdict(dict)
    for member, beam in beams.items():
        alike[beam.layer, beam.router][beam.width] = member
    for by_width in alike.values():
        nearest = max((own for own in by_width if own <= width), default=min(by_width))
        yield by_width[nearest]


def _with_width(candidates: Candidates, member: Candidate, beam: Beam, width: int) -> Candidate:
    """Its accuracy moves by what the other width gains on the validation rows, and its confidence follows that."""
    if beam.width == width:
        return member
    model = Model((*member.model.stages[:-1], replace(beam, width=width)))
    accuracy = member.accuracy
    if candidates.validation is not None:
        rows = slice(None, None, 1 + len(candidates.validation.features) // _MOST_ROWS)
        features = candidates.validation.features[rows]
        truth = candidates.validation.classes(candidates.labels)[rows]
        before, after = (np.mean(run_float(each, features).classes == truth) for each in (member.model, model))
        accuracy = float(np.clip(accuracy + after - before, 0, 1))
    return replace(member, model=model, accuracy=accuracy, estimated=True)


def _over_hierarchies(members: Sequence[Candidate], width: int, lam: float | None) -> Iterator[Candidate]:
    """For each rank, the nearest beam that was scored, over the whole tree or over the cut of it that λ gives."""
    cuts_by_rank = defaultdict(list)
    for member, hierarchy in followable(members):
        if hierarchy.rescoring is not None and (lam is None or member.has_lam(lam)):
            cuts_by_rank[hierarchy.rescoring.layer].append((member, hierarchy, hierarchy.rescoring))
    for cuts in cuts_by_rank.values():
        member, hierarchy, rescoring = max(cuts, key=lambda cut: len(cut[1].nodes))
        score = [own for own in rescoring.scores if own.width <= width][-1]
        beam = beam_over(hierarchy, rescoring.layer, score.width, rescoring.one_vs_rest, rescoring.largest_subtree)
        yield replace(
            member,
            model=Model((*member.model.stages[:-1], beam)),
            accuracy=score.accuracy,
            lam_range=None if lam is None else member.lam_range,
            estimated=Ddag in hierarchy.kinds,  # the scores are of the whole tree
            held_out=score.held_out,
        )


def _refusal(members: Sequence[Candidate], lam: float | None) -> str:
    trees = [hierarchy for member, hierarchy in followable(members) if member.family in ("bhcd", "erhc")]
    if not trees:
        return _NO_HIERARCHY
    if all(tree.rescoring is None for tree in trees):
        return _NO_RESCORING
    return f"At λ = {lam:g} this model has no tree for --beam to follow. Give a larger --lambda, or leave --beam out."
