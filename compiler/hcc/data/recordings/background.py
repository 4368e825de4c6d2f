"""What a detector's background amounts to, and what seems wrong with it."""

from collections.abc import Iterator

import numpy as np

from hcc.data.parts import Parts
from hcc.errors import listed
from hcc.ir.recordings import Recordings, Samples

WHAT_TO_RECORD = (
    "Record what the sensor will meet while no event happens: for sound, noise, talk and other words; for motion, "
    "everyday activity. Ten minutes are a start, and hours are better. Give that with --background FOLDER or, if the "
    "recordings already have a label for it, name that with --background-label."
)
NEEDS_RATE = "--detect counts false alarms an hour, and these files do not show their rate. Add --rate HZ."
_LOOKED_AT = 10_000  # samples of a recording
_EVENTS_LOOKED_AT = 200
_FAR_LARGER = 30  # the typical background, over the largest event


def background_samples(parts: Parts[Recordings]) -> int:
    """In the training part: all outside its events, and the recordings of --background."""
    training = parts.training
    events = (span for span in training.spans if span.label not in training.schema.background_labels)
    recordings = (*training.unbroken, *(parts.background.unbroken if parts.background else ()))
    return sum(map(len, recordings)) - sum(map(len, events))


def background_warnings(training: Recordings, background: Recordings) -> Iterator[str]:
    """Of recordings that would teach nothing, since anything sets them apart from an event."""
    names = {span.recording: span.name for span in background.spans}
    sizes = {name: _sizes(background.unbroken[number]) for number, name in names.items()}
    if dead := [name for number, name in names.items() if _is_constant(background.unbroken[number])]:
        yield f"The background in {listed(dead)} never changes. Record it with the sensor running, in a real place."
    clips = training.clips[:: 1 + len(training) // _EVENTS_LOOKED_AT]
    largest = max(float(_sizes(clip).max()) for clip in clips)
    if large := [name for name, own in sizes.items() if np.median(own) > _FAR_LARGER * largest]:
        yield f"The background in {listed(large)} is far larger than any event. Check that it has the same unit."


def _is_constant(samples: Samples) -> bool:
    return bool((samples.min(axis=0) == samples.max(axis=0)).all())


def _sizes(samples: Samples) -> Samples:
    """Of some samples: the largest magnitude among their channels."""
    return np.asarray(np.abs(samples[:: 1 + len(samples) // _LOOKED_AT], dtype=np.float64).max(axis=1))
