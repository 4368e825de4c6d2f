"""The extras' C against their references, behind random front ends of every sample type."""

import re

import numpy as np
import pytest

from hcc.decisions.onsets import with_pauses
from hcc.reference.integer import run_integer
from hcc_bindings.stream import PENDING, CompiledStream
from tests.random_front_ends import random_bank, random_recording, stream_case


@pytest.mark.parametrize("sample_type", ["int16", "int32", "float"])
def test_the_onset_detector_equals_its_reference(sample_type):
    rng = np.random.default_rng(5)
    case = stream_case(rng, random_bank(rng, (0, 0), sample_type), with_extra=True)
    c, front_end = CompiledStream(case.source.encode(), case.name), case.model.input
    events = [random_recording(rng, front_end.format, length, length % 3 == 0) for length in (20, 90, 130, 131, 700)]
    stream = front_end.format.typed(with_pauses(events))
    assert np.array_equal(c.observe_listening(stream), case.extras["onsets"].expected_calls(case.quantized, stream)[:2])
    assert (c.listen(stream) != PENDING).sum() >= 2


@pytest.mark.parametrize(("timing", "with_unknown"), [((0, 0), False), ((40, 2), True)])
def test_a_stream_gives_its_latest_confidence_and_tests_itself(timing, with_unknown):
    rng = np.random.default_rng(2)
    front_end = random_bank(rng, timing)
    case = stream_case(rng, front_end, with_extra=True, with_unknown=with_unknown, more=["confidence", "selftest"])
    rows = front_end.rows_of_clips([random_recording(rng, front_end.format, 130, each % 2) for each in range(6)])
    c, expected = CompiledStream(case.source.encode(), case.name), run_integer(case.quantized, rows)
    assert not case.extras["confidence"].mismatches(c, case.quantized, rows, expected).any()
    assert c.selftest() == 0
    damaged = re.sub(r"(m_selftest_inputs\[\d+\][^{]*\{\s*)", r"\g<1>1 + ", case.source)
    assert CompiledStream(damaged.encode(), case.name).selftest() == 1
