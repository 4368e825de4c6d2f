"""Fit a detector's candidates, and run them over the held-out streams."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hcc.data.recordings.detector_rows import excerpt_of
from hcc.data.recordings.laying import is_laid, laid_streams
from hcc.decisions.false_alarms import DEFAULT_FALSE_ALARMS, HeldOutCurve
from hcc.decisions.hearing import frame_ends, hear_all
from hcc.ir.arrays import Floats
from hcc.ir.candidates import Candidate
from hcc.ir.detection import DETECTOR, Detector, Heard, Rest
from hcc.ir.layer import Grid, Layer
from hcc.ir.listening import Stream
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.peaks import TOP_SCORE, PeakPicker
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.rows import Rows
from hcc.passes.quantize import Quantizer, uniform_widths
from hcc.stages.convolutions.pooling import RunningMeans
from hcc.stages.event_scores import EventScores, best_leads
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.train.detection.batches import MEAN_SHIFT
from hcc.train.detection.corpus import Corpus
from hcc.train.detection.design import Design
from hcc.train.detection.networks import trained_networks
from hcc.train.jobs import Runner
from hcc.train.signals.convolutions.export import exported_layers
from hcc.train.signals.convolutions.weights import BITS, BLOCK_TAPS, Size, Weights

NO_STORED_FEATURES = np.zeros((1, 1), dtype=np.float32)  # every candidate computes its own from recordings

_SOUND_SIZES = (Size(24, 4), Size(40, 4), Size(64, 4))
_SENSOR_SIZES = (Size(16, 3), Size(32, 3))
_SOUND_STEPS = 6_000, 36_000  # for few events, and for many
_SENSOR_STEPS = 3_000, 12_000
_STEPS_AN_EVENT = 14
_SHARE_FOR_TRAINING = 0.85  # of the time that is left under a limit
_EVENTS_FOR_SCALES = 400
_LEAST_TOP_LEAD = 6  # logits
_PATIENCE = 3  # hops
_HOLDS = 1, 6  # the shortest and the longest
_QUICKEST_REPEATS = 0.05  # the quantile of the times between two events of a class
_CLIP_REPEATS = 1.6  # in median events, where clips show no such times
_LONGEST_PATIENCE = 0.5  # seconds
_LARGEST_FRAME = 1 << 15  # values, whose activity fits the C's sums
_SOUND_LAG = 0.0005  # seconds. A change over less would miss voices, and one over more would follow rumble
_FAINTEST_SOUND = 2  # levels, of the mean change
_WEAKEST = 0.02  # the quantile of the events that must still wake the network with room to spare
_ROOM_TO_SPARE = 4
_LOST_TO_REST = 0.05  # of the events. It usually costs 2%, and chance adds as much on a hundred events


class FittedDetector(NamedTuple):
    members: tuple[Candidate, ...]
    detector: Detector
    calibration: Recordings
    notes: tuple[str, ...]


def fit_detector(
    design: Design, held_out: Corpus, schema: RecordingSchema, class_weights: Floats, seed: int, runner: Runner
) -> FittedDetector:
    """The networks never see the held-out streams, so those set true thresholds for the very networks that ship."""
    signal = design.signal
    sizes = _SOUND_SIZES if signal.is_sound else _SENSOR_SIZES
    steps = int(np.clip(_STEPS_AN_EVENT * len(design.owners), *(_SOUND_STEPS if signal.is_sound else _SENSOR_STEPS)))
    networks, taken = trained_networks(design, sizes, steps, class_weights, seed, runner.part(_SHARE_FOR_TRAINING))
    notes = []
    if 2 * taken < steps:
        notes.append(f"The time limit allowed {taken:,} of {steps:,} steps. For more hits, raise --time-limit.")

    takes = design.corpus.takes
    some = laid_streams(takes[:: 1 + len(design.owners) // _EVENTS_FOR_SCALES], signal, seed)
    calibration = excerpt_of(some, schema, signal)
    models = [_exported(design, weights, calibration) for weights in networks]
    quantizer = Quantizer(NO_STORED_FEATURES, models[-1], recordings=calibration)
    quantized = [quantizer.quantize(model, uniform_widths(model, BITS)) for model in models]

    streams = laid_streams(held_out.takes, signal, seed)
    detector = Detector(
        rest=_rest(design, some, sizes[-1]),
        picker=_picker(design),
        labels=design.labels,
        held_out=tuple(replace(stream, samples=stream.samples[:, :0].copy()) for stream in streams),
        weights=_stream_weights(streams),
    )
    runner.progress("Listening to held-out streams", 0, 2)
    heard = _heard(design, detector.rest, quantized, streams)
    runner.progress("Listening to held-out streams", 1, 2)
    [unrested] = _heard(design, None, quantized[-1:], streams)
    if _hits_lost(design, detector, heard[-1], unrested) > max(_LOST_TO_REST * len(held_out.events), 1):
        notes.append("The detector never rests: some events are too faint or too gradual to wake it.")
        detector = replace(detector, rest=None)
        heard = [*_heard(design, None, quantized[:-1], streams), unrested]
    runner.progress("Listening to held-out streams", 2, 2)
    members = tuple(Candidate(model, DETECTOR, 0.0, heard=own) for model, own in zip(models, heard, strict=True))
    return FittedDetector(members, detector, calibration, tuple(notes))


def _exported(design: Design, weights: Weights, calibration: Recordings) -> Model:
    """Its scores are scaled so that the surest answer on `calibration` is near the top."""
    framing = design.framing
    steps, last, unit = exported_layers(design, weights, [design.inputs(framing.frames(calibration.clips))])
    width = last.n_inputs
    no_columns = np.zeros(0, dtype=np.int64)
    pooling = RunningMeans(framing.signal, no_columns, 1, np.zeros(width), np.full(width, 1 / unit), MEAN_SHIFT)
    front_end = StreamFrontEnd(framing, (design.pcen, *steps) if design.pcen else steps, pooling)
    _, leads = best_leads(last.scores(front_end.vectors(Rows(NO_STORED_FEATURES, recordings=calibration))))
    gain = TOP_SCORE / max(float(leads.max()), _LEAST_TOP_LEAD)
    assert last.grid
    scaled = Layer(last.weights * gain, last.biases * gain, Grid(last.grid.bits, last.grid.step * gain))
    return Model((*front_end.stages, EventScores(scaled)))


def _picker(design: Design) -> PeakPicker:
    """A long hold keeps one event from giving two answers. It must be over before the class comes again."""
    events = design.events
    typical = float(np.median(events.lengths))
    is_repeat = (np.diff(design.owners) == 0) & (np.diff(design.classes) == 0)
    periods = np.diff(events.ends)[is_repeat]
    period = float(np.quantile(periods, _QUICKEST_REPEATS)) if len(periods) else np.inf
    if any(take.is_event for take in design.corpus.takes):
        period = min(period, _CLIP_REPEATS * typical)
    dip = (period - typical / 2) / design.stride - _PATIENCE  # hops between the two peaks' slopes
    hold = int(np.clip(dip, *_HOLDS))
    patience = int(np.clip(_LONGEST_PATIENCE * design.signal.hertz / design.hop, 1, _PATIENCE))
    return PeakPicker(patience, pause=min(hold, _PATIENCE), hold=hold)


def _rest(design: Design, streams: Sequence[Stream], size: Size) -> Rest | None:
    """It stays awake for as long as the network remembers, and until a peak has had its answer.

    Sound may come at any level, so only its noise floor counts. A sensor's few samples give no steady floor.
    """
    framing = design.framing
    signal = design.signal
    values = framing.period * signal.n_channels
    if 2 * values > _LARGEST_FRAME:
        return None
    hops = size.n_blocks * (BLOCK_TAPS - 1) + design.taps // design.stride + _PATIENCE
    rest = Rest(lag=1, least=_FAINTEST_SOUND * values, hangover=hops * design.stride)
    if signal.is_sound:
        return replace(rest, lag=2 ** max(round(math.log2(_SOUND_LAG * signal.hertz)), 0))
    peaks = []
    for stream in filter(lambda each: each.events, streams):
        ends = frame_ends(framing, len(stream.samples))
        activity = rest.activity(framing.levels(stream.samples), ends)
        bounds = np.searchsorted(ends, [(event.start, event.end) for event in stream.events])
        peaks += [activity[first : last + 1].max(initial=0) for first, last in bounds]
    return replace(rest, least=int(np.quantile(peaks, _WEAKEST)) // _ROOM_TO_SPARE)


def _stream_weights(streams: Sequence[Stream]) -> Floats:
    """Clips say nothing of how often events come, so their streams count for at most as long as all the others."""
    lengths = np.array([len(stream.samples) for stream in streams])
    of_clips = np.array([is_laid(stream) and bool(stream.events) for stream in streams])
    share = lengths[~of_clips].sum() / max(lengths[of_clips].sum(), 1)
    return np.where(of_clips, min(share, 1) or 1, 1.0)


def _heard(
    design: Design, rest: Rest | None, models: Sequence[QuantizedModel], streams: Sequence[Stream]
) -> list[tuple[Heard, ...]]:
    """By model, and then by stream."""
    samples = [design.signal.typed(stream.samples) for stream in streams]
    return list(zip(*hear_all(design.framing, rest, models, samples), strict=True))


def _hits_lost(design: Design, detector: Detector, rested: Sequence[Heard], unrested: Sequence[Heard]) -> int:
    """At the default threshold."""
    before, after = (HeldOutCurve(detector, heard, design.signal.hertz) for heard in (unrested, rested))
    threshold = before.threshold_for(DEFAULT_FALSE_ALARMS) or 1
    return int(before.score_at(threshold).was_hit.sum() - after.score_at(threshold).was_hit.sum())
