"""The checks of recordings."""

import math
import zlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from hcc.data.parts import Parts
from hcc.data.recordings.background import NEEDS_RATE, WHAT_TO_RECORD, background_samples
from hcc.data.recordings.spans import span_samples
from hcc.errors import listed
from hcc.ir.arrays import Floats, Ints
from hcc.ir.recordings import Recordings, Samples
from hcc.suspects.checks import FEWEST_IN_CLASS, Checks, largest, octaves_off, times_text
from hcc.suspects.examples import RecordingExamples
from hcc.suspects.features import measured
from hcc.suspects.survey import Fault, Suspect
from hcc.train.dead import FlatClip, faint_clips, flat_clips

_USUAL_WINDOW, _SOUND_SECONDS = 128, 0.25  # where training would choose the window
_LOOKED_AT = 2_048  # samples of a long recording, for its size and its extremes
_LEAST_CLIPPED = 6
_LEAST_CLIPPED_SHARE = 0.03
_TIMES_THE_USUAL_CLIPPING = 5
_MOST_CLIPPED = 10  # that are named; more are a fault of the set-up
_MANY_VALUES = 16  # with fewer, a channel dwells at its extremes anyway, and a recording may recur by chance
_CHANNEL_OCTAVES = 3  # beyond every class, for one channel to be on another scale


def recording_examples(parts: Parts[Recordings], window: int | str | None) -> RecordingExamples:
    """`window` is as the user gives it, and None for events."""
    training = parts.training
    rate = training.schema.rate
    if window is None:
        return RecordingExamples(parts, 0)
    if str(window).strip().lower() != "auto":
        return RecordingExamples(parts, span_samples(str(window), rate, "--window"))
    short = np.quantile([len(span) for span in training.spans], 0.1)
    return RecordingExamples(parts, int(min(max(_USUAL_WINDOW, _SOUND_SECONDS * (rate or 0)), short)))


class RecordingChecks(Checks[RecordingExamples]):
    names_copies_within_a_part = True
    seconds_an_example = 1e-4

    def signal_faults(self) -> Iterator[Suspect]:
        examples = self.examples
        shortest = [examples.window or len(clip) // 2 for clip in examples.clips]
        yield from map(self._flat, flat_clips(examples.clips, examples.classes, shortest))
        for index in np.flatnonzero(faint_clips(examples.clips, examples.classes)).tolist():
            reason = f"It barely changes, unlike {self.peers(index)}. Check the sensor, the unit and the label."
            yield Suspect(index, Fault.dead, 0, reason)
        self._warn_of_whole_data()
        if examples.parts.detects:
            self._warn_of_what_a_detector_lacks()
        yield from self._clipped()

    def _warn_of_what_a_detector_lacks(self) -> None:
        if not self.examples.rate:
            self.warnings.append(NEEDS_RATE)
        if not background_samples(self.examples.parts):
            self.warnings.append(f"There is no background. {WHAT_TO_RECORD}")

    def features(self, most_rows: int) -> tuple[Floats, Ints]:
        return measured(self.examples, most_rows, self.effort)

    def scales(self, likely_classes: Ints) -> Iterator[Suspect]:
        sizes = np.array([np.sqrt(np.square(clip, dtype=np.float64).mean(axis=0)) for clip in self._sparse])
        typical = sizes.mean(axis=0)
        yield from self.overall_scales(np.linalg.norm(sizes / np.where(typical, typical, 1), axis=1), likely_classes)
        if len(self.examples.columns) > 1:
            yield from self._channel_scales()

    def _channel_scales(self) -> Iterator[Suspect]:
        sizes = np.array([np.subtract(clip.max(axis=0), clip.min(axis=0), dtype=np.float64) for clip in self._sparse])
        by_class = pd.DataFrame(sizes).groupby(self.examples.classes).median().to_numpy()
        margin = 2**_CHANNEL_OCTAVES
        is_beyond = (sizes > margin * by_class.max(axis=0)) | (margin * sizes < by_class.min(axis=0))
        octaves = np.where(is_beyond, octaves_off(sizes, self.examples.classes), 0)
        for index in largest(np.abs(octaves).max(axis=1)):
            channel = int(np.abs(octaves[index]).argmax())
            size = f"{times_text(octaves[index, channel])} in {self.peers(index)}"
            reason = f"{self.columns_text([channel])} is {size}. Check its unit, and look for a wild value."
            yield Suspect(index, Fault.scale, 0, reason, columns=(channel,))

    def fingerprints(self) -> Ints:
        prints = np.zeros(len(self.examples), dtype=np.int64)
        for index, sparse in enumerate(self._sparse):
            values = (sparse.astype(np.float64) + 0.0).tobytes()  # adding turns -0 into 0
            prints[index] = hash((self.examples.lengths[index], zlib.crc32(values), zlib.adler32(values)))
        for index in np.flatnonzero(pd.Series(prints).duplicated()).tolist():
            if len(np.unique(self._sparse[index])) < _MANY_VALUES:
                prints[index] = 0
        return prints

    @cached_property
    def _sparse(self) -> list[Samples]:
        """With an odd step, which seldom matches a signal's period."""
        return [clip[:: math.ceil(len(clip) / _LOOKED_AT) | 1] for clip in self.examples.clips]

    def _flat(self, flat: FlatClip) -> Suspect:
        examples = self.examples
        index = flat.clip
        longest = max(flat.stretches, key=lambda stretch: stretch.end - stretch.start)
        middle = (longest.start + longest.end) // 2
        channels = [stretch.channel for stretch in flat.stretches if stretch.start <= middle < stretch.end]
        is_dead = len(channels) == flat.n_lively
        what = "It is" if is_dead else f"{self.columns_text(channels)} {'is' if len(channels) == 1 else 'are'}"
        share = (longest.end - longest.start) / examples.lengths[index]
        when = "throughout"
        if share < 1:
            when = f"from {examples.moment(index, longest.start)} to {examples.moment(index, longest.end)}"
        reason = f"{what} flat {when}, unlike {self.peers(index)}. Check the sensor, and record it again."
        fault = Fault.dead if is_dead and share == 1 else Fault.flat
        size = share * len(channels) / flat.n_lively
        return Suspect(index, fault, size, reason, columns=() if is_dead else tuple(channels), sample=longest.start)

    def _clipped(self) -> Iterator[Suspect]:
        counts = np.array([_at_extremes(clip) for clip in self._sparse])
        shares = counts / np.array([len(clip) for clip in self._sparse])[:, None]
        classes = self.examples.classes
        by_class = pd.DataFrame(shares).groupby(classes).transform("median").to_numpy()
        usual = np.where(np.bincount(classes)[classes, None] < FEWEST_IN_CLASS, np.median(shares, axis=0), by_class)
        is_odd = (counts >= _LEAST_CLIPPED) & (
            shares >= np.maximum(_LEAST_CLIPPED_SHARE, _TIMES_THE_USUAL_CLIPPING * usual)
        )
        for index, channel in np.argwhere(is_odd).tolist():
            is_odd[index, channel] = _hits_a_limit(self._sparse[index][:, channel])
        worst = (is_odd * shares).max(axis=1)
        if (count := np.count_nonzero(worst)) > _MOST_CLIPPED:
            self.warnings.append(
                f"{count:,} recordings are clipped, so the sensor's range may be too narrow. The suspects name only "
                f"the worst {_MOST_CLIPPED}."
            )
        for index in largest(worst)[:_MOST_CLIPPED]:
            channels = np.flatnonzero(is_odd[index]).tolist()
            reason = (
                f"It is clipped: up to {worst[index]:.0%} of the samples of {self.columns_text(channels)} lie at a "
                "limit. Record it with a wider range or less gain."
            )
            yield Suspect(index, Fault.clipped, worst[index], reason, columns=tuple(channels))

    def _warn_of_whole_data(self) -> None:
        examples = self.examples
        is_flat = np.array([(sparse == sparse[0]).all(axis=0) for sparse in self._sparse])
        for index in np.flatnonzero(is_flat.any(axis=1) & (examples.lengths > _LOOKED_AT)).tolist():
            is_flat[index] = (examples.clips[index] == examples.clips[index][0]).all(axis=0)
        if len(unused := np.flatnonzero(is_flat.all(axis=0))):
            self.warnings.append(
                f"No recording changes in {self.columns_text(unused)}. Check the sensor, or use --drop."
            )
        shares = np.bincount(examples.classes, is_flat.all(axis=1)) / np.bincount(examples.classes)
        if silent := [name for name, share in zip(examples.class_sizes, shares, strict=True) if share > 0.5]:
            self.warnings.append(
                f"Most recordings of {listed(silent)} are flat throughout. That counts as their nature, "
                "so a dead sensor may get such a class."
            )
        if short := np.count_nonzero(examples.lengths < examples.window):
            self.warnings.append(
                f"{short:,} of the {len(examples):,} recordings are shorter than the window of "
                f"{examples.window:,} samples, so training leaves them out."
            )


def _at_extremes(clip: Samples) -> Ints:
    """By channel: the samples that repeat the greatest or the least."""
    by_channel = np.ascontiguousarray(clip.T)
    at_top = np.count_nonzero(by_channel == by_channel.max(axis=1, keepdims=True), axis=1)
    at_bottom = np.count_nonzero(by_channel == by_channel.min(axis=1, keepdims=True), axis=1)
    return np.asarray(at_top + at_bottom - 2)


def _hits_a_limit(values: Samples) -> bool:
    """Unlike one that rests at an extreme, which is zero or has many samples just inside it."""
    levels, counts = np.unique(values, return_counts=True)
    if len(levels) < _MANY_VALUES:
        return False
    by_chance = np.sort(counts[1:-1])[-2]  # the commonest may be the level at rest
    for limit, inside in (0, slice(1, 3)), (-1, slice(-3, -1)):
        if levels[limit] != 0 and counts[limit] >= max(_LEAST_CLIPPED // 2, 2 * counts[inside].sum(), 3 * by_chance):
            return True
    return False
