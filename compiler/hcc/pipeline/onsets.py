"""Give a compile `--with onsets` the candidates that were trained for it, and the hit rate as their accuracy."""

from dataclasses import replace

from hcc.check.rows import read_sample
from hcc.data.schema import Schema
from hcc.decisions.onsets import Onsets, hit_shares
from hcc.errors import InputError
from hcc.importers.source import Source
from hcc.ir.candidates import Candidates
from hcc.options import Options


def with_onset_candidates(source: Source, options: Options) -> Source:
    """Before any rows are read for them, since they have front ends of their own."""
    candidates = source.candidates
    if Onsets not in options.extra_kinds or candidates.for_onsets is None:
        return source
    test = candidates.test
    if test is not None:
        test = read_sample(test.recordings, Schema.of(candidates.for_onsets))
    return replace(source, candidates=replace(candidates.for_onsets, test=test))


def with_hit_rates(candidates: Candidates, options: Options) -> Candidates:
    """Where --min-accuracy bounds it: the held-out accuracy, less the events that `listen` misses or cuts badly."""
    if Onsets not in options.extra_kinds or options.min_accuracy is None:
        return candidates
    Onsets.require_suitable(candidates)
    if not (candidates.recordings and candidates.recordings.labels):
        raise InputError("--min-accuracy bounds the hit rate, which needs labelled recordings. Pass --data with some.")
    Onsets.eligible(candidates, list(candidates.members))
    _, shares = hit_shares(candidates)
    pairs = zip(candidates.members, shares, strict=True)
    members = (replace(member, accuracy=member.accuracy * share, estimated=True) for member, share in pairs)
    return replace(candidates, members=tuple(members))
