"""The extras' C against their references, behind random front ends of every sample type."""

import numpy as np
import pytest

from hcc.decisions.onsets import with_pauses
from hcc_bindings.stream import PENDING, CompiledStream
from tests.random_front_ends import random_bank, random_recording, stream_case


@pytest.mark.parametrize("sample_type", ["int16", "int32", "float"])
def test_the_onset_detector_equals_its_reference(sample_type):
    rng = np.random.default_rng(5)
    case = stream_case(rng, random_bank(rng, (0, 0), sample_type), with_extra=True)
    c, front_end = CompiledStream(case.source.encode(), case.name), case.model.input
    events = [random_recording(rng, front_end.format, length, length % 3 == 0) for length in (20, 90, 130, 131, 700)]
    stream = front_end.format.typed(with_pauses(events))
    assert np.array_equal(c.observe_listening(stream), case.extras["onsets"].expected_calls(case.quantized, stream))
    assert (c.listen(stream) != PENDING).sum() >= 2
