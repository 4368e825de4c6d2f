"""PCEN's tables against its definition, and against the form that training uses."""

import numpy as np
import pytest

from hcc.stages.spectrogram.log_mel import OCTAVE
from hcc.stages.spectrogram.pcen import Pcen
from hcc.stages.stream.stage import Frames
from hcc.train.detection.batches import averaging


def run(pcen, *clips):
    return pcen.run(Frames(np.concatenate(clips), np.array([len(clip) for clip in clips]), [[]] * len(clips)))


def swelling(length):
    rng = np.random.default_rng(0)
    loudness = 100 + 40 * np.sin(np.arange(length) / 6)
    return np.column_stack([rng.integers(0, 30, (length, 3)) + np.array([130, 40, 40]), loudness]).astype(np.uint8)


@pytest.mark.parametrize("time_constant", [4, 10, 128])
def test_training_sees_what_the_c_computes(time_constant):
    pcen, frames = Pcen(3, 160, time_constant), swelling(300)
    exact = pcen.unrounded(frames.T[:, :, None].astype(np.float32), averaging(300, time_constant, False))[:, :, 0].T
    assert np.abs(run(pcen, frames) - exact).max() < 5
    assert exact.std() > 10


def test_gain_and_colour_cancel():
    pcen, frames = Pcen(3, 160, 10), swelling(300)
    other = frames + np.array([0, 0, OCTAVE, 3 * OCTAVE], dtype=np.uint8)
    assert np.abs(run(pcen, frames) - run(pcen, other))[100:].max() < 8


def test_each_clip_starts_at_a_reset():
    pcen, short, long = Pcen(3, 160, 10), swelling(20), swelling(50)
    assert np.array_equal(run(pcen, short, long), np.concatenate([run(pcen, short), run(pcen, long)]))


def test_a_tone_in_silence_stands_out_in_its_own_band_alone():
    silence, tone = [60, 60, 60, 5], [160, 10, 160, 220]
    outputs = run(Pcen(3, 160, 10), np.array([silence] * 100 + [tone], dtype=np.uint8))
    assert (outputs[-1] > 2 * outputs[-2]).tolist() == [False, True, False, True]
