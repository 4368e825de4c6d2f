"""Detectors with random sizes, weights and rules."""

from dataclasses import replace

import numpy as np

from hcc.decisions.detection import Detection
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.detection import DETECTOR, Detector, DetectorFormat, Rest
from hcc.ir.kernels import kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.peaks import PeakPicker
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.rows import Rows
from hcc.ir.signal_format import SAMPLE_TYPES, SignalFormat
from hcc.ir.stage import layer_of
from hcc.passes.labels import labels_code
from hcc.passes.lower import lower
from hcc.passes.quantize import Quantizer
from hcc.stages.convolutions.pooling import RunningMeans
from hcc.stages.event_scores import EventScores
from hcc.stages.spectrogram.pcen import Pcen
from hcc.stages.stream.block_frames import BlockFrames
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.levels import NARROW_BITS, WIDEST_BITS
from tests.random_builds import Case
from tests.random_convolutions import random_framing, random_steps
from tests.random_front_ends import random_recording, random_scale


def random_blocks(rng):
    signal = SignalFormat(int(rng.choice([1, 3, 6, 9])), 0, 0, rng.choice(list(SAMPLE_TYPES)).item())
    scale = random_scale(rng, signal, int(rng.choice([NARROW_BITS, WIDEST_BITS])))
    shifts, relative = rng.integers(0, 6, signal.n_channels), rng.integers(0, 2, signal.n_channels)
    return BlockFrames(signal, scale, int(rng.choice([1, 2, 5])), shifts, relative)


def random_front_end(rng, is_sound):
    framing = random_framing(rng, (0, 0), is_sound) if is_sound else random_blocks(rng)
    first, blocks = random_steps(rng, framing, is_sound, most_stride=3)
    first_frame = 256 * framing.decimation if is_sound else framing.period
    hop, old = first.stride * framing.period, framing.signal
    signal = DetectorFormat(old.n_channels, first_frame + hop - framing.period, hop, old.sample_type, 100.0, True)
    width = blocks.n_outputs
    shared = signal, np.zeros(0, dtype=np.int64), 1, np.zeros(width), np.full(width, 1 / 1000)
    pooling = RunningMeans(*shared, int(rng.integers(1, 3)))
    steps = first, blocks
    if is_sound:
        steps = Pcen(framing.n_bands, framing.band_range, int(rng.choice([4, 10, 128]))), *steps
    return StreamFrontEnd(replace(framing, signal=signal), steps, pooling)


def random_detector_case(seed, tuned=None, is_sound=None, rests=None):
    """Its scores change sign often, so that it answers often."""
    rng = np.random.default_rng(seed)
    front_end = random_front_end(rng, seed % 4 == 0 if is_sound is None else is_sound)
    signal = front_end.format
    clips = [random_recording(rng, signal, signal.window + 12 * signal.hop) for _ in range(3)]
    recordings = Recordings.of_clips(RecordingSchema(signal.n_channels), clips)
    vectors = front_end.vectors(Rows(np.zeros((0, 1)), recordings=recordings))
    weights = rng.normal(0, 1, (int(rng.choice([1, 3, 12])), front_end.n_outputs))
    weights *= 50 / ((vectors @ weights.T).std() or 1)
    last = Layer(weights, -np.median(vectors @ weights.T, axis=0))
    model = Model((*front_end.stages, EventScores(last, int(rng.integers(1, 20)))))
    model.check()

    rest = Rest(int(rng.choice([1, 4, 8])), int(rng.integers(1000)), int(rng.integers(3, 12)))
    if not (seed % 5 != 0 if rests is None else rests):
        rest = None
    detector = Detector(rest, PeakPicker(*rng.integers([1, 0, 0], 4).tolist()), (), (), np.zeros(0))
    labels = tuple(f"c{index}" for index in range(len(weights)))
    no_rows = Sample(np.zeros((0, 1)), ())
    members = (Candidate(model, DETECTOR, 0.8),)
    candidates = Candidates("detect", labels, members, 0, validation=no_rows, recordings=recordings, detector=detector)
    kernels = kernels_for(int(rng.choice([8, 4])), tuned)
    kernel = kernels[rng.integers(len(kernels))]
    quantizer = Quantizer(np.zeros((1, 1)), model, recordings=recordings)
    stage_kernels = tuple(None if layer_of(stage) is None else kernel for stage in model.stages)
    extras = (Detection.code(model, candidates),)
    program = lower(model, quantizer.quantize_first(model), stage_kernels, labels_code(labels), extras, tuned=tuned)
    return Case("m", candidates, quantizer, program, ("detection",))


def bursts(rng, signal, n_hops):
    """Noise that comes and goes, so that a detector rests and wakes."""
    samples = random_recording(rng, signal, signal.window + n_hops * signal.hop)
    is_quiet = (np.arange(len(samples)) // (16 * signal.hop)) % 2 == 1
    samples[is_quiet] = samples[0]
    return samples
