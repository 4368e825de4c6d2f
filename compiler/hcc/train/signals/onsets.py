"""What `listen` hears of the training recordings, as examples for the candidates of `--with onsets`.

A clip may hold rest around its event, and a span starts where a person said so. `listen` makes its own cuts.
"""

from dataclasses import replace

import numpy as np

from hcc.decisions.onset_detector import block_activity, block_for, loud_blocks
from hcc.decisions.onset_fit import OnsetFit, fit_onsets
from hcc.decisions.onsets import hit_shares
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.recordings import Recordings
from hcc.stages.stream.front_end import Framing, stream_front_end
from hcc.train.signals.inputs import LabelledRecordings

_KEPT_VALUES = 600_000  # of unbroken recordings, on which a compile fits the detector
_MOSTLY_ACTIVE = 0.8  # of a clip
_LOSS_WORTH_A_FIT = 0.03


def onsets_worth_training_for(candidates: Candidates, training: Recordings) -> tuple[OnsetFit, Recordings] | None:
    """The detector, and the recordings that it was fitted to. None if the candidates serve `listen` as they are."""
    plain = [member for member in candidates.members if not member.model.input.needs_recordings]
    best_plain = max(plain, key=lambda member: member.accuracy)
    framing = stream_front_end(best_plain.model).framing
    kept = candidates.recordings
    assert kept
    if len(training.unbroken) < len(training):
        kept = _starts(training, framing)
    elif _active_share(kept, framing) > _MOSTLY_ACTIVE or _serve_listen(candidates, best_plain):
        return None
    return fit_onsets(kept, framing), kept


def _serve_listen(candidates: Candidates, best_plain: Candidate) -> bool:
    """Whether they lose little on what it hears; or convolutions, with their loss, beat what a second fit can give."""
    found, shares = hit_shares(candidates)
    by_member = dict(zip(candidates.members, shares, strict=True))
    if any(member.accuracy * share > found * best_plain.accuracy for member, share in by_member.items()):
        return True
    return bool(min(np.median(shares), by_member[best_plain]) >= found - _LOSS_WORTH_A_FIT)


def with_heard(examples: LabelledRecordings, fit: OnsetFit, *, keeps_whole: bool) -> LabelledRecordings:
    """Only each event's answer is scored. The whole spans may be trained on too, so that `finish` still serves them."""
    assert examples.source is not None
    heard = fit.heard(examples.source)
    whole = np.arange(len(examples.samples) if keeps_whole else 0)
    spans = np.array([*(each.span for each in heard), *whole], dtype=np.int64)
    return LabelledRecordings(
        samples=[*(each.samples for each in heard), *(examples.samples[index] for index in whole.tolist())],
        classes=examples.classes[spans],
        groups=spans if examples.groups is None else examples.groups[spans],
        scored=np.array([*(each.is_answer for each in heard), *[False] * len(whole)], dtype=bool),
    )


def _active_share(recordings: Recordings, framing: Framing) -> float:
    levels = [framing.levels(clip) for clip in recordings.clips]
    block = block_for(levels)
    return float(
        np.median([(np.ptp(loud_blocks(block_activity(own, block))) + 1) * block / len(own) for own in levels])
    )


def _starts(recordings: Recordings, framing: Framing) -> Recordings:
    """The first spans of each, in the C's type and with no names."""
    lengths = np.array([len(samples) for samples in recordings.unbroken])
    share = _KEPT_VALUES / (lengths.sum() * framing.signal.n_channels)
    spans = recordings.spans
    firsts = {span.recording: span.start for span in reversed(spans)}
    early = [
        i for i, span in enumerate(spans) if span.start - firsts[span.recording] <= share * lengths[span.recording]
    ]
    sizes = np.cumsum([len(spans[index]) * framing.signal.n_channels for index in early])
    kept = recordings.take(early[:: 1 + int(sizes[-1]) // (2 * _KEPT_VALUES)])
    unbroken = tuple(framing.signal.typed(samples).copy() for samples in kept.unbroken)
    unnamed = tuple(replace(span, name="", short_name="", group=None) for span in kept.spans)
    return Recordings(replace(kept.schema, rate=framing.signal.rate), unbroken, unnamed)
