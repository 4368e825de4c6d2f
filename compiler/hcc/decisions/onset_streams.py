"""The streams that `--with onsets` is fitted to and judged on: unbroken recordings, and clips laid in a row."""

from collections.abc import Collection, Sequence

import numpy as np

from hcc.decisions.onset_detector import block_activity, loud_blocks
from hcc.errors import counted
from hcc.ir.listening import Event, Piece, Stream
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.streams import streams_of
from hcc.stages.stream.front_end import Framing

_LEAST_PAUSE_SECONDS = 0.5  # on each side of a clip's activity
_LEAST_PAUSE_BLOCKS = 4
_REPEATED_BLOCKS = 8  # of a clip's quiet end, which a pause is made of


def onset_streams(
    recordings: Recordings, event_labels: Collection[str], framing: Framing, block: int, longest: float = np.inf
) -> tuple[tuple[Stream, ...], str]:
    """Also words for what they are. A clip is a recording of one span, with at most `longest` samples."""
    whole = {span.recording for span in recordings.spans if len(span) == len(recordings.unbroken[span.recording])}
    numbers = dict.fromkeys(span.recording for span in recordings.spans)
    clips = []
    streams = []
    for number, stream in zip(numbers, streams_of(recordings, event_labels), strict=True):
        if not len(stream.samples):
            continue
        if number in whole and len(stream.samples) <= longest:
            clips.append(stream)
        else:
            streams.append(stream)
    parts = []
    if streams:
        parts.append(counted(len(streams), "unbroken recording"))
    if clips:
        streams.append(_laid(clips, framing, block))
        parts.append(f"{counted(len(clips), 'clip')} that hcc laid in a row, with pauses made of their own quiet ends")
    return tuple(streams), " and ".join(parts)


def _laid(clips: Sequence[Stream], framing: Framing, block: int) -> Stream:
    """Each pause makes up what its clip lacks of half a typical event's length."""
    activities = [block_activity(framing.levels(clip.samples), block) for clip in clips]
    loud = [loud_blocks(activity) for activity in activities]
    typical = np.median([own[-1] - own[0] + 1 for own in loud])
    rate = framing.signal.rate or 0
    pause = int(max(typical / 2, _LEAST_PAUSE_SECONDS * rate / block, _LEAST_PAUSE_BLOCKS)) + 1
    parts = []
    events = []
    pieces = []
    at = 0
    for index, (clip, own) in enumerate(zip(clips, loud, strict=True)):
        samples = clip.samples
        quiet_before = int(own[0])
        quiet_after = max(len(samples) // block - int(own[-1]) - 1, 0)
        is_last = index == len(clips) - 1
        before = max(pause - quiet_before, 0) * block
        after = max((3 if is_last else 1) * pause - quiet_after, 0) * block
        at_rest = activities[index][-1] if quiet_after > 1 else 0
        if not is_last and _step(framing, samples[-1], clips[index + 1].samples[0]) > 2 * at_rest:
            after += -(at + len(samples)) % block  # the step then falls between two blocks, and is no activity
        head = _continued(samples[::-1], quiet_before, block, before)[::-1]
        parts += [head, samples, _continued(samples, quiet_after, block, after)]
        pieces.append(Piece(at, clip.name, clip.place(0).sample - before))
        events += [Event(at + before, at + before + len(samples), event.label) for event in clip.events]
        at += before + len(samples) + after
    return Stream("clips", np.concatenate(parts), tuple(events), tuple(pieces))


def _step(framing: Framing, sample: Samples, following: Samples) -> int:
    """The activity of a jump from one clip to the next."""
    return int(np.ptp(framing.levels(np.vstack([sample, following])), axis=0).sum())


def _continued(samples: Samples, quiet_blocks: int, block: int, length: int) -> Samples:
    """So many samples to follow these: their quiet end, played to and fro, or else the last one held."""
    end = samples[-max(min(quiet_blocks // 2, _REPEATED_BLOCKS) * block, 1) :]
    return np.pad(end, ((0, length), (0, 0)), mode="symmetric")[len(end) :]
