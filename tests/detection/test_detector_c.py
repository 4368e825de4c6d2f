"""A detector's C against its integer reference, and the rules of that reference."""

import numpy as np
import pytest

from hcc.costs.model import Cost
from hcc.ir.detection import Rest
from hcc.ir.outcome import PENDING
from hcc.ir.peaks import HopScores, PeakPicker
from hcc_bindings.stream import CompiledStream
from tests.measured_builds import measure
from tests.random_detectors import bursts, random_detector_case
from tests.random_front_ends import random_recording
from tests.signals.test_front_end_c import host_calls
from tests.support import EMULATED_TARGETS


@pytest.mark.parametrize(("seed", "is_sound", "rests"), [(1, False, True), (2, False, False), (3, True, True)])
def test_the_c_matches_and_never_overflows(seed, is_sound, rests, tmp_path):
    case, rng = random_detector_case(seed, is_sound=is_sound, rests=rests), np.random.default_rng(0)
    signal = case.model.input.format
    streams = [bursts(rng, signal, 300), *(random_recording(rng, signal, n, True) for n in (0, 1, 20 * signal.hop))]
    calls = [case.extras["detection"].expected_calls(case.quantized, stream) for stream in streams]
    expected = np.hstack([np.array(own[:2]) for own in calls]).astype(np.uint32)
    assert np.array_equal(host_calls(case, tmp_path, streams, "gcc"), expected)
    assert (calls[0].answers != PENDING).sum() >= 3
    assert (len(calls[0].heard.positions) < 300) == rests


def test_firmware_sets_the_threshold_until_the_next_reset():
    case = random_detector_case(2, is_sound=False)
    stream, c = (
        bursts(np.random.default_rng(0), case.model.input.format, 600),
        CompiledStream(case.source.encode(), "m"),
    )
    detection = case.extras["detection"]
    heard = detection.expected_calls(case.quantized, stream).heard
    for threshold, meant in (None, detection.threshold), (-5, 0), (40, 40), (100, 100), (356, 101):
        expected = heard.answers(detection.picker, range(12), meant)
        assert c.events(stream, threshold) == [(answer.at, answer.label, answer.score) for answer in expected]
    assert len(c.events(stream, 0)) > len(c.events(stream, 40)) > len(c.events(stream, 356)) == 0


@pytest.mark.parametrize("target", [t for t in EMULATED_TARGETS if t.id in ("cortex-m0plus", "cortex-m4", "avr")])
def test_each_target_matches_within_its_estimated_costs(target):
    case = random_detector_case(7, target.kernel, is_sound=False)
    cost = Cost(case.program, (target,))
    flash, ram, time = measure(case, target)["totals"]
    assert flash <= cost.flash
    assert ram <= cost.ram
    assert time <= cost.time


def answered(text, scores, threshold=10):
    """A letter for each hop: its leading class, or a dot."""
    hops = np.flatnonzero([letter != "." for letter in text])
    leading = HopScores(hops, np.array([ord(text[hop]) for hop in hops]), np.array(scores))
    peaks = PeakPicker(patience=2, pause=1, hold=3).peaks(leading, len(text), threshold)
    return [(peak.hop, chr(peak.class_index), peak.score) for peak in peaks]


def test_an_event_is_answered_once_at_its_peak():
    assert answered(".aaaaaa..a.a.", [20, 50, 40, 30, 60, 70, 90, 90]) == [(4, "a", 50)]


def test_the_next_event_needs_no_pause():
    assert answered("aaaabbbb", [50, 40, 40, 40, 30, 30, 30, 30]) == [(2, "a", 50), (6, "b", 30)]


def test_a_class_can_answer_again_once_it_has_faded():
    assert answered("a.....a..", [50, 30]) == [(2, "a", 50), (8, "a", 30)]


def test_a_weak_peak_hides_no_event():
    assert answered("b..a..", [9, 30]) == [(5, "a", 30)]


def test_it_rests_in_steady_noise_of_any_level_and_wakes_for_a_burst():
    rest, rng = Rest(lag=4, least=10, hangover=20), np.random.default_rng(0)
    ends = np.arange(128, 60_000, 128)
    for size in 3, 3000:
        levels = rng.normal(0, size, (60_000, 1))
        levels[40_000:41_000, 0] += 4 * size * np.sin(np.arange(1000) * 0.25)  # a voice's pitch, at 8 kHz
        awake = ends[rest.awake(np.rint(levels).astype(np.int32), ends)]
        later = awake[awake > 4_000]
        assert 40_000 < later[0] <= 40_200
        assert 43_000 < later[-1] < 44_000
