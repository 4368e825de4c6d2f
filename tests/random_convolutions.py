"""Networks of causal convolutions with random sizes and weights."""

import numpy as np

from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.kernels import kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.signal_format import SAMPLE_TYPES, SignalFormat
from hcc.ir.stage import layer_of
from hcc.passes.labels import labels_code
from hcc.passes.lower import lower
from hcc.passes.quantize import Quantizer
from hcc.stages.convolutions.blocks import SeparableBlocks
from hcc.stages.convolutions.pooling import EventMaxima, WindowMeans, window_parts
from hcc.stages.convolutions.strided import StridedConvolution
from hcc.stages.output import Output
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.levels import NARROW_BITS
from hcc.stages.stream.sample_frames import SampleFrames
from tests.random_builds import Case
from tests.random_front_ends import random_recording, random_scale, random_spectrogram

TIMINGS = [(0, 0), (0, 0), (0, 0), (64, 16), (50, 30), (40, 40), (24, 37), (45, 2)]


def random_framing(rng, timing, is_sound):
    if is_sound:
        return random_spectrogram(rng, timing or [(0, 0), (1600, 333)][rng.integers(2)], least_step=128).framing
    window, hop = timing or TIMINGS[rng.integers(len(TIMINGS))]
    signal = SignalFormat(int(rng.choice([1, 3, 6])), window, hop, rng.choice(list(SAMPLE_TYPES)).item())
    return SampleFrames(signal, random_scale(rng, signal, NARROW_BITS))


def random_steps(rng, framing, is_sound, gain=1.0, width=None, most_stride=8):
    width = width or int(rng.choice([16, 24, 40, 48, rng.integers(3, 50)]))
    n_blocks, block_taps = int(rng.integers(1, 5)), int(rng.choice([7, 7, 7, rng.integers(2, 9)]))
    stride = int(rng.integers(1, 3 if is_sound else most_stride + 1))
    taps = stride + int(rng.choice([0, 1, stride]))
    n_inputs = taps * framing.n_outputs

    def layer(n_outputs, n_inputs, size):
        return Layer(rng.normal(0, size / n_inputs**0.5, (n_outputs, n_inputs)), rng.normal(0, 100, n_outputs))

    first = StridedConvolution(layer(width, n_inputs, gain * (20 if is_sound else 1)), taps, stride)
    depthwise = rng.normal(0, block_taps**-0.5, (n_blocks, width, block_taps))
    return first, SeparableBlocks(layer(n_blocks * width, width, gain * 0.3), depthwise)


def random_convolutions(rng, timing=None, is_sound=False, gain=1.0, width=None):
    """With a `gain` far above 1, activations saturate."""
    framing = random_framing(rng, timing, is_sound)
    signal = framing.signal
    first, blocks = random_steps(rng, framing, is_sound, gain, width)
    width, stride = first.n_outputs, first.stride
    shared = signal, np.zeros(0, dtype=np.int64), 1, np.zeros(width), np.full(width, 1 / 1000)
    pooling = EventMaxima(*shared)
    if signal.window:
        frames = framing.frames([random_recording(rng, signal, signal.window)]).lengths[0] // stride
        interval = signal.update_interval / (framing.period * stride)
        pooling = WindowMeans(*shared, *window_parts(max(int(frames), 1), interval))
    return StreamFrontEnd(framing, (first, blocks), pooling)


def convolutional_case(rng, front_end, tuned=None, bits=None, kernel=None):
    signal, n_classes = front_end.format, int(rng.integers(2, 24))
    last = Layer(rng.normal(0, 1, (n_classes, front_end.n_outputs)), rng.normal(0, 0.1, n_classes))
    model = Model((*front_end.stages, Output(last)))
    model.check()
    length = max(signal.window, 8 * front_end.framing.period, 64) + signal.hop
    clips = [random_recording(rng, signal, length) for _ in range(3)]
    recordings = Recordings.of_clips(RecordingSchema(signal.n_channels), clips)
    kernels = kernels_for(bits or int(rng.choice([8, 8, 8, 4, 4, 4, 5, 6])), tuned)
    kernel = kernel or kernels[max(rng.integers(len(kernels), size=2))]
    labels = tuple(f"c{index}" for index in range(n_classes))
    members = (Candidate(model, "convolutional", 0.8),)
    candidates = Candidates("auto", labels, members, 0, validation=Sample(np.zeros((0, 1)), ()), recordings=recordings)
    quantizer = Quantizer(np.zeros((1, 1)), model, recordings=recordings)
    stage_kernels = tuple(None if layer_of(stage) is None else kernel for stage in model.stages)
    program = lower(model, quantizer.quantize_first(model), stage_kernels, labels_code(labels), tuned=tuned)
    return Case("m", candidates, quantizer, program, ())


def random_convolutional_case(seed, tuned=None):
    rng = np.random.default_rng(seed)
    return convolutional_case(rng, random_convolutions(rng, is_sound=seed % 4 == 0), tuned)
