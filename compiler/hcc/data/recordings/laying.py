"""Lay clips into unbroken streams, on which a detector can be scored as firmware would run it."""

from collections.abc import Sequence

import numpy as np

from hcc.data.recordings.takes import Take
from hcc.errors import counted
from hcc.ir.arrays import Floats
from hcc.ir.detection import DetectorFormat
from hcc.ir.listening import Event, Piece, Stream
from hcc.ir.recordings import Samples

_PAUSES = 0.5, 1.25  # seconds, before a clip and again after it
_UNDER_DB = 10, 30  # how far the background lies below a clip's loudest moment, unless it is quieter than that
_MOMENT = 0.1  # seconds
_MOMENTS_FOR_STEADINESS = 3_000
_NEARLY_SPEECH = 0.4  # of `_unsteadiness`. Read speech has over 0.5
_CLIPS_A_STREAM = 50


def laid_streams(takes: Sequence[Take], signal: DetectorFormat, seed: int) -> list[Stream]:
    """Long recordings stay as they are. Clips of events, and those of background, get streams of their own.

    Sound is added to long background that is steadier than speech. Other clips take the place of a part of it.
    """
    rng = np.random.default_rng(seed)
    streams = [take.stream for take in takes if not take.is_clip(signal.longest_clip)]
    beds = [stream.samples for stream in streams if not stream.events]
    clips = [take for take in takes if take.is_clip(signal.longest_clip)]
    if signal.is_sound:
        changes = [_unsteadiness(bed, signal) for bed in beds]
        most = max(min(changes, default=0), _NEARLY_SPEECH)
        beds = [bed for bed, change in zip(beds, changes, strict=True) if change <= most]
    for are_events in (True, False):
        own = [clips[index] for index in rng.permutation(len(clips)) if clips[index].is_event == are_events]
        for first in range(0, len(own), _CLIPS_A_STREAM):
            streams.append(_laid(own[first : first + _CLIPS_A_STREAM], beds, signal, rng))
    return streams


def is_laid(stream: Stream) -> bool:
    """Its first clip comes after a pause."""
    return bool(stream.pieces) and stream.pieces[0].is_pause


def described(streams: Sequence[Stream]) -> str:
    """Words that complete "on ..."."""
    parts = []
    if unbroken := sum(not is_laid(stream) for stream in streams):
        parts.append(counted(unbroken, "unbroken recording"))
    if clips := sum(piece.is_pause for stream in streams for piece in stream.pieces):
        parts.append(f"{counted(clips, 'clip')} that hcc laid {2 * _PAUSES[0]:g} to {2 * _PAUSES[1]:g} s apart")
    return " and ".join(parts)


def _laid(clips: Sequence[Take], beds: Sequence[Samples], signal: DetectorFormat, rng: np.random.Generator) -> Stream:
    parts = []
    events = []
    pieces: list[Piece] = []
    position = 0
    for clip in clips:
        samples = clip.stream.samples.astype(np.float64)
        before, after = np.ceil(rng.uniform(*_PAUSES, 2) * signal.hertz).astype(int).tolist()
        inside = slice(before, before + len(samples))
        part = _stretch_of(beds, inside.stop + after, rng) if beds else np.zeros((inside.stop + after, 1))
        if signal.is_sound:
            part = _under(samples, part, round(_MOMENT * signal.hertz), rng) + np.zeros(signal.n_channels)
            part[inside] += samples - samples.mean(axis=0)
        elif beds:
            part[inside] = samples
        else:
            part = np.pad(samples, ((before, after), (0, 0)), mode="edge")
        name, first_sample = clip.stream.place(0)
        pieces += Piece(position, f"the pause before {name}", -before), Piece(position + before, name, first_sample)
        if clip.is_event:
            events.append(Event(position + inside.start, position + inside.stop, clip.stream.events[0].label))
        parts.append(signal.digitized(part))
        position += len(part)
    return Stream(pieces[1].name, np.concatenate(parts), tuple(events), tuple(pieces))


def _stretch_of(beds: Sequence[Samples], length: int, rng: np.random.Generator) -> Floats:
    """From any of them. One that is too short plays forwards and backwards in turn."""
    bed = beds[int(rng.integers(len(beds)))]
    start = rng.integers(max(len(bed) - length, 0) + 1)
    stretch = bed[start : start + length].astype(np.float64)
    return np.pad(stretch, ((0, length - len(stretch)), (0, 0)), mode="symmetric")


def _under(clip: Floats, bed: Floats, moment: int, rng: np.random.Generator) -> Floats:
    wanted = _loudest(clip, moment) * 10 ** (-rng.uniform(*_UNDER_DB) / 20)
    level = np.sqrt(bed.std(axis=0).mean() * _loudest(bed, moment))
    return np.asarray((bed - bed.mean(axis=0)) * min(wanted / (level or 1), 1))


def _unsteadiness(samples: Samples, signal: DetectorFormat) -> float:
    """The median change of loudness from one moment to the next. Speech has much, and most noise little."""
    moment = round(_MOMENT * signal.hertz)
    whole = samples[: min(len(samples) // moment, _MOMENTS_FOR_STEADINESS) * moment, 0]
    sizes = whole.reshape(-1, moment).std(axis=1)
    sizes = sizes[sizes > 0]
    return float(np.median(np.abs(np.diff(np.log(sizes))))) if len(sizes) > 1 else np.inf


def _loudest(samples: Floats, moment: int) -> float:
    """The root mean square of the loudest run of so many samples."""
    moment = min(moment, len(samples))
    energy = np.cumsum(np.r_[0, ((samples - samples.mean(axis=0)) ** 2).mean(axis=1)])
    return float(np.sqrt((energy[moment:] - energy[:-moment]).max() / moment))
