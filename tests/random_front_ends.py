"""Front ends with random settings, and recordings that reach the ends of their ranges."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from hcc.ir.kernels import kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.outcome import PENDING
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.signal_format import SAMPLE_TYPES, SignalFormat
from hcc.reference.integer import run_integer
from hcc.stages.bank.features import BankBatch, BankFeature, Filters, Statistic
from hcc.stages.bank.fixed_filters import LONGEST_LINE, NARROW_LIMIT, FilterBatch, FixedFilters
from hcc.stages.bank.stage import Bank
from hcc.stages.output import Output
from hcc.stages.relu import Relu
from hcc.stages.spectrogram.log_mel import FRAME, LogMel
from hcc.stages.spectrogram.spans import MOST_SLOTS, Spans, spans_width
from hcc.stages.stream.fixed_point import FEATURE_ONE, fit_rescaling
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.levels import NARROW_BITS, SUM_BITS, WIDEST_BITS, LevelScale, most_samples
from hcc.stages.stream.sample_frames import SampleFrames
from hcc.train.signals.proposal import pooling_fields
from hcc.train.signals.selection import bank_catalogue
from tests.random_builds import make_case

BANK_TIMINGS = [(0, 0), (0, 0), (64, 16), (50, 30), (40, 40), (24, 37), (45, 2), (256, 128)]
FIXED_FILTERS = 0, 3, 0, 40, 0, 0, 300
SPECTROGRAM_TIMINGS = [(0, 0), (0, 0), (1600, 333), (9000, 4500)]


def random_scale(rng, signal, bits):
    count, kind = signal.n_channels, signal.sample_type
    zeros = np.zeros(count, dtype=np.int64)
    if kind == "int16" and bits == NARROW_BITS and rng.random() < 0.7:
        return LevelScale(bits, zeros, zeros, zeros)
    logarithmic = rng.integers(0, 2, count) * (rng.random() < 0.3)
    offsets = rng.integers(-500, 500, count) * rng.choice([0, 1, 1])
    if kind == "float":
        return LevelScale(bits, rng.integers(7, 11, count), offsets, logarithmic)
    exponents = np.where(logarithmic, rng.integers(-3, 1, count), rng.integers(-3, 4, count))
    return LevelScale(bits, exponents, offsets << np.maximum(exponents, 0), logarithmic)


def random_recording(rng, signal, length, extreme=False):
    """Noise whose size drifts over decades; or, if `extreme`, runs of the type's largest values and its odd ones."""
    shape, kind = (length, signal.n_channels), SAMPLE_TYPES[signal.sample_type]
    if not extreme:
        sizes = 10 ** (2 + 2 * np.sin(np.arange(length) * rng.uniform(1, 12) / max(length, 1) + rng.uniform(0, 7)))
        noise = rng.standard_normal(shape) + np.sin(np.arange(length)[:, None] * rng.uniform(0, 2, shape[1]))
        return signal.digitized(noise * sizes[:, None] / (1024 if kind is np.float32 else 1))
    limits = np.finfo(kind) if kind is np.float32 else np.iinfo(kind)
    values = [limits.min, limits.max, *([np.nan, np.inf, -np.inf, 1e-42, -0.0] if kind is np.float32 else [])]
    runs = rng.integers(len(values), size=shape)[np.arange(length) // rng.choice([1, 2, 64, length + 1])]
    return np.array(values, dtype=kind)[runs]


def random_fixed_filters(rng, signal, bits, count, levels):
    read = rng.permutation(signal.n_channels)[: rng.integers(1, signal.n_channels + 1)]
    octaves = np.sort(rng.integers(rng.integers(1, 8), size=count))
    ages = rng.integers(rng.integers(2, LONGEST_LINE // len(read) + 1), size=(count, 4))
    rows = np.column_stack([octaves, rng.choice(read, (count, 2)), ages, np.zeros_like(octaves)])
    fixed = FixedFilters(rows, int(rng.integers(3)), 0 if signal.window else int(rng.integers(1, 33)))
    thresholds = FilterBatch(fixed, signal, bits, levels).random_responses(rng).clip(-NARROW_LIMIT, NARROW_LIMIT)
    return replace(fixed, rows=np.column_stack([rows[:, :-1], thresholds]))


def random_bank(rng, timing=None, sample_type=None, width=None, only=None, n_fixed=0):
    window, hop = timing or BANK_TIMINGS[rng.integers(len(BANK_TIMINGS))]
    signal = SignalFormat(int(rng.choice([1, 3, 6])), window, hop, sample_type or rng.choice(list(SAMPLE_TYPES)).item())
    widest = min(SUM_BITS - (window - 1).bit_length(), WIDEST_BITS) if window else 20
    scale = random_scale(rng, signal, int(rng.choice([NARROW_BITS, NARROW_BITS, widest])))
    count, channels = int(rng.integers(4, 17)), signal.n_channels
    filters = Filters(
        rng.integers(-127, 128, (count, 8 * channels)),
        rng.integers(-100, 100, count),
        rng.integers(-1, 6, channels),
        rng.integers(-200, 200, channels),
    )
    offered = bank_catalogue(signal, window or 64, range(channels)) + [
        BankFeature(Statistic.FILTER, 0, i) for i in range(count)
    ]
    statistics = np.array([feature.statistic for feature in offered])
    wanted = (rng.random(len(Statistic)) < (1 if width else 0.65))[statistics]
    wanted = wanted if only is None else statistics == only
    chances = (wanted + 1e-9) / np.bincount(statistics)[statistics] ** 0.5
    size = min(width or int(rng.integers(4, 56)), max(wanted.sum(), 1))
    chosen = [offered[index] for index in rng.choice(len(offered), size, replace=False, p=chances / chances.sum())]
    levels = [
        scale.levels(random_recording(rng, signal, window + 3 * hop or int(rng.integers(9, 200)))) for _ in range(6)
    ]
    ends = [signal.window_ends(len(each)) for each in levels]
    batch = BankBatch(signal, levels, ends, most_samples(scale.bits))
    raw = batch.measure(chosen, filters)
    fixed = None
    if n_fixed:
        fixed = random_fixed_filters(rng, signal, scale.bits, n_fixed, levels)
        raw = np.hstack([raw, FilterBatch(fixed, signal, scale.bits, levels).shares(ends)])
    shared = pooling_fields(signal, np.arange(raw.shape[1]), raw.shape[1])
    bank = Bank(*shared, channels, scale.bits, np.array(chosen), *fit_rescaling(raw), filters, fixed)
    return StreamFrontEnd(SampleFrames(signal, scale), (), bank)


def random_spectrogram(rng, timing=None, sample_type=None, least_step=FRAME):
    window, hop = timing or SPECTROGRAM_TIMINGS[rng.integers(len(SPECTROGRAM_TIMINGS))]
    signal = SignalFormat(int(rng.choice([1, 1, 2])), window, hop, sample_type or rng.choice(list(SAMPLE_TYPES)).item())
    edges = np.sort(rng.choice(np.arange(1, FRAME // 2 + 1), rng.integers(6, 24), replace=False))
    decimation, spans = int(rng.choice([1, 1, 3])), int(rng.choice([1, 4, 8]))
    step = max(least_step, -(-(window // decimation - FRAME) // (MOST_SLOTS - 1)))
    bits = NARROW_BITS if signal.sample_type == "int16" or rng.random() < 0.3 else WIDEST_BITS
    framing = LogMel(signal, random_scale(rng, signal, bits), decimation, step, edges, 112)
    slots = int(framing.frames_within(np.array(window))) if window else MOST_SLOTS
    width = spans_width(framing.n_bands, spans)
    shared = pooling_fields(signal, np.arange(width), width)
    return StreamFrontEnd(framing, (), Spans(*shared, framing.n_bands, spans, slots, int(rng.integers(30, 120))))


def stream_case(rng, front_end, tuned=None, name="m", with_extra=False, with_unknown=False, more=()):
    """The front end, then a linear model or a network."""
    widths = [front_end.n_outputs, *[int(rng.integers(4, 40))] * int(rng.integers(2)), int(rng.integers(2, 24))]
    *hidden, last = (Layer(rng.normal(0, a**-0.5, (b, a)), rng.normal(0, 0.1, b)) for a, b in pairwise(widths))
    kernels = kernels_for(int(rng.choice([8, 8, 5])), tuned)
    rows = np.rint(rng.normal(0, FEATURE_ONE, (100, front_end.n_inputs))).astype(np.float32)
    model = Model((*front_end.stages, *map(Relu, hidden), Output(last)))
    kernel, signal = kernels[rng.integers(len(kernels))], front_end.format
    extras, kept = ["smoothing" if signal.window else "onsets"] * with_extra + ["unknown"] * with_unknown, None
    extras += more
    if extras:
        samples = tuple(random_recording(rng, signal, 130) for _ in range(3))
        kept = Recordings.of_clips(RecordingSchema(signal.n_channels), samples)
    return make_case(model, kernel=kernel, extras=extras, name=name, rows=rows, tuned=tuned, recordings=kept)


def random_stream_case(seed, tuned=None, with_extra=False, with_unknown=False):
    """Of the cases with extras, a third also have confidence, and a quarter the self-test."""
    rng = np.random.default_rng(seed)
    more = [name for name, period in (("confidence", 3), ("selftest", 4)) if seed % period == 1]
    least_step = FRAME if seed % 8 == 0 else (128, 80, 128, 203)[seed // 8 % 4]
    front_end = (
        random_spectrogram(rng, least_step=least_step)
        if seed % 4 == 0
        else random_bank(rng, n_fixed=FIXED_FILTERS[seed % 7])
    )
    return stream_case(
        rng,
        front_end,
        tuned,
        with_extra=with_extra,
        with_unknown=with_unknown,
        more=more if with_extra or with_unknown else (),
    )


def expected_calls(case, recording):
    """The answer and the digest of each call of push, and then of finish."""
    front_end = case.model.input
    signal, rows = front_end.format, front_end.rows_of_clips([recording])
    answers = np.full(len(recording) + (not signal.window), PENDING)
    digests = np.zeros(len(answers), dtype=np.int64)
    if len(rows.features):
        outcome, positions = run_integer(case.quantized, rows), signal.answer_positions(len(recording))
        is_computed = np.diff(signal.window_ends(len(recording)), prepend=-1) > 0
        answers[positions] = outcome.classes
        digests[positions] = (outcome.score_sums + case.quantized.input.vectors(rows).sum(axis=1)) * is_computed
    return answers, digests.astype(np.uint32)
