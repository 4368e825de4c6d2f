"""The C of the front ends against their numpy references, feature for feature."""

import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from hcc.costs.model import Cost
from hcc.ir.model import Model
from hcc.stages.bank.features import Statistic
from hcc.stages.stream.fixed_point import FEATURE_ONE
from hcc.trees.as_code import coded_forms
from hcc.trees.lowering import on_whole_inputs, to_model
from tests.differential import LANGUAGES, SANITIZERS, WARNINGS
from tests.measured_builds import measure, run_stream_case
from tests.random_builds import make_case
from tests.random_forests import random_ensemble
from tests.random_front_ends import expected_calls, random_bank, random_recording, random_spectrogram, stream_case
from tests.random_networks import random_network_case
from tests.support import EMULATED_TARGETS

HARNESS = Path(__file__).with_name("stream_harness.c")
CASES = {
    "bank, events": (random_bank, (0, 0), "int16"),
    "bank, events of floats": (random_bank, (0, 0), "float"),
    "bank, a hop that does not divide the window": (random_bank, (50, 30), "int32"),
    "bank, a hop longer than the window": (random_bank, (24, 37), "float"),
    "bank, repeated answers": (random_bank, (45, 2), "int16"),
    "bank, no overlap": (random_bank, (4096, 4096), "int32"),
    "spectrogram, events": (random_spectrogram, (0, 0), "int16"),
    "spectrogram, windows": (random_spectrogram, (9000, 1111), "float"),
    "overlapping frames, events": (partial(random_spectrogram, least_step=128), (0, 0), "int16"),
    "overlapping frames, windows": (partial(random_spectrogram, least_step=77), (1600, 333), "int32"),
    "fixed filters, events": (partial(random_bank, n_fixed=40), (0, 0), "int16"),
    "fixed filters, events of floats": (partial(random_bank, n_fixed=40), (0, 0), "float"),
    "fixed filters, windows": (partial(random_bank, n_fixed=40), (50, 30), "int32"),
    "fixed filters, a hop longer than the window": (partial(random_bank, n_fixed=40), (24, 37), "float"),
}


def host_calls(case, folder, recordings, compiler="gcc"):
    case.write(folder)
    sanitizers = SANITIZERS if compiler == "gcc" else []
    command = [compiler, *LANGUAGES[compiler], *WARNINGS, *sanitizers, f"-I{folder}", HARNESS, "-o", folder / "run"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    assert built.returncode == 0, built.stderr
    given = b"".join(np.int32(len(samples)).tobytes() + samples.tobytes() for samples in recordings)
    done = subprocess.run([folder / "run"], input=given, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return np.frombuffer(done.stdout, dtype=np.uint32).reshape(-1, 2).T


def assert_parity(case, folder, lengths, compiler="gcc"):
    rng, signal = np.random.default_rng(0), case.model.input.format
    recordings = [random_recording(rng, signal, n, extreme) for n in lengths for extreme in (False, True, True)]
    expected = np.hstack([np.array(expected_calls(case, samples)) for samples in recordings]).astype(np.uint32)
    assert np.array_equal(host_calls(case, folder, recordings, compiler), expected)


@pytest.mark.parametrize("name", CASES)
def test_the_c_matches_and_never_overflows(name, tmp_path):
    rng, (make, timing, sample_type) = np.random.default_rng(list(CASES).index(name)), CASES[name]
    front_end = make(rng, timing, sample_type, **({"width": 70} if make is random_bank else {}))
    for part in *front_end.stages, front_end:
        part.check()
    longest = 2 * timing[0] + 300 if timing[0] else 34_000  # past the most samples that an event counts
    assert_parity(stream_case(rng, front_end), tmp_path, (0, 1, 31, 32, 65, 700, longest))


@pytest.mark.parametrize("kind", ["single", "scores", "votes"])
def test_trees_can_follow_a_front_end(kind, tmp_path):
    rng = np.random.default_rng(5)
    front_end = random_bank(rng, (50, 30), "int16", only=Statistic.BAND)
    thresholds = rng.normal(0, FEATURE_ONE, 20)
    trees = on_whole_inputs(*to_model(random_ensemble(rng, kind, front_end.n_outputs, 5, 3, 4, thresholds)).stages)
    front_end = front_end.with_pooling(scale=np.ones(front_end.n_outputs))
    rows = np.rint(rng.normal(0, FEATURE_ONE, (100, front_end.n_inputs))).astype(np.float32)
    model = Model((*front_end.stages, trees))
    if kind == "votes":
        [model] = coded_forms(model, None)
    assert_parity(case := make_case(model, rows=rows), tmp_path, (300,))
    channels = {feature.series for feature in front_end.pooling.bank_features}
    assert case.quantized.used_features().tolist() == [c in channels for c in range(front_end.format.n_channels)]


def test_the_test_for_noise_matches_and_never_overflows(tmp_path):
    rng = np.random.default_rng(4)
    case = stream_case(rng, random_bank(rng, (50, 30), "int16", width=20), with_unknown=True)
    assert case.extras["unknown"].detector.noise.gain > 0
    assert_parity(case, tmp_path, (300,))


@pytest.mark.parametrize(
    "statistic", [Statistic.MAXIMUM, Statistic.BAND, Statistic.FILTER, Statistic.LENGTH, Statistic.TREND]
)
def test_a_bank_of_one_statistic_leaves_no_unused_code(statistic, tmp_path):
    rng = np.random.default_rng(1)
    front_end = random_bank(rng, (0, 0) if statistic == Statistic.LENGTH else (40, 20), "int16", only=statistic)
    assert_parity(stream_case(rng, front_end), tmp_path, (90,), "clang++" if shutil.which("clang++") else "g++")


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_each_target_matches_within_its_estimated_costs(target):
    rng = np.random.default_rng(2)
    case = stream_case(rng, random_bank(rng, (50, 30), "int32", width=30), target.kernel)
    cost = Cost(case.program, (target,))
    flash, ram, time = measure(case, target)["totals"]
    assert 0.8 * cost.flash <= flash <= cost.flash
    assert 0.8 * cost.ram <= ram <= cost.ram
    assert time <= cost.time


@pytest.mark.parametrize("target", [t for t in EMULATED_TARGETS if "avr" in str(t) or "m0plus" in str(t)])
def test_fixed_filters_match_where_int_has_16_bits(target):
    rng = np.random.default_rng(6)
    case = stream_case(rng, random_bank(rng, (0, 0), "int16", width=4, n_fixed=12), target.kernel)
    recordings = [random_recording(rng, case.model.input.format, 70, extreme) for extreme in (False, True)]
    _, run = run_stream_case(case, target, recordings)
    assert run.answers[0][-1] >= 0


@pytest.mark.parametrize("step", [256, 128])
@pytest.mark.parametrize("target", [t for t in EMULATED_TARGETS if "avr" in str(t) or "m0plus" in str(t)])
def test_a_spectrogram_matches_where_int_has_16_bits_and_in_thumb_assembly(target, step):
    rng = np.random.default_rng(3)
    case = stream_case(rng, random_spectrogram(rng, (1600, 333), "int16", step), target.kernel)
    recordings = [random_recording(rng, case.model.input.format, 1700, extreme) for extreme in (False, True)]
    _, run = run_stream_case(case, target, recordings)
    assert (run.answers[0] >= 0).sum() == 1


@pytest.mark.parametrize("seed", [0, 1, 17, 32])  # which between them draw every variant
def test_an_imported_network_matches_and_never_overflows(seed, tmp_path):
    case = random_network_case(seed, bits=16 if seed == 0 else None)
    assert_parity(case, tmp_path, (0, 130), "g++" if seed == 17 else "gcc")


@pytest.mark.parametrize("target", EMULATED_TARGETS)
def test_an_imported_network_matches_on_each_target_within_its_estimated_costs(target):
    case = random_network_case(32, target.kernel)
    cost = Cost(case.program, (target,))
    flash, ram, time = measure(case, target)["totals"]
    assert flash <= cost.flash
    assert ram <= cost.ram
    assert time <= cost.time
