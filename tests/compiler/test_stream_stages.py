"""The design's rules for recordings: a step with state, or a decision, is one module and one C file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import hcc
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.ir.recordings import Recordings, RecordingSchema
from hcc.ir.signal_format import SignalFormat
from hcc.reference.floating import run_float
from hcc.stages.bank.features import BankBatch, BankFeature, Statistic
from hcc.stages.bank.stage import Bank
from hcc.stages.output import Output
from hcc.stages.stream.fixed_point import FEATURE_ONE, fit_rescaling
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc.stages.stream.levels import NARROW_BITS, LevelScale, most_samples
from hcc.stages.stream.sample_frames import SampleFrames
from hcc_bindings.stream import CompiledStream
from tests.compiler.toy_decision import Doubt
from tests.compiler.toy_step import TwoTaps
from tests.support import needs

SIGNAL = SignalFormat(2, 32, 16, "int16", 50.0)
PACES = {"slow": 0.2, "brisk": 1.2, "fast": 2.8}
TOOLS = needs("gcc", "arm-none-eabi-gcc")


def tones(seed):
    """Of one size, so only a filter tells them apart."""
    rng = np.random.default_rng(seed)
    labels = list(PACES) * 6
    waves = [np.sin(PACES[label] * np.arange(96)[:, None] + rng.uniform(0, 7, 2)) for label in labels]
    clips = [np.rint(900 * wave + rng.normal(0, 60, wave.shape)).astype(np.int16) for wave in waves]
    return Recordings.of_clips(RecordingSchema(2, rate=50.0), clips, labels)


def sample_of(front_end, recordings):
    labels = np.repeat(recordings.labels, SIGNAL.answer_counts(recordings.clips))
    return Sample(front_end.rows(recordings).features, tuple(labels.tolist()), recordings=recordings)


def filtering_front_end(training):
    zeros = np.zeros(2, dtype=np.int64)
    framing = SampleFrames(SIGNAL, LevelScale(NARROW_BITS, zeros, zeros, zeros))
    weights = np.array([[0.47, 0, 0.47, 0], [0.47, 0, -0.47, 0], [0, 0.61, 0, -0.33]])
    step = TwoTaps(Layer(weights, np.zeros(3)))
    chosen = [BankFeature(Statistic.DEVIATION, series) for series in range(3)]
    frames = framing.frames(training.clips)
    filtered = frames.with_values(np.rint(step.run(frames)))
    raw = BankBatch(SIGNAL, filtered.by_clip(), frames.ends, most_samples(NARROW_BITS)).measure(chosen)
    no_columns = np.zeros(0, dtype=np.int64)
    scale = np.full(3, 1 / FEATURE_ONE)
    bank = Bank(SIGNAL, no_columns, 1, np.zeros(3), scale, 3, NARROW_BITS, np.array(chosen), *fit_rescaling(raw))
    return StreamFrontEnd(framing, (step,), bank)


@pytest.fixture(scope="module")
def toy_model(tmp_path_factory):
    """The toy step, three deviations, and the nearest class mean."""
    training = tones(0)
    front_end = filtering_front_end(training)
    validation = sample_of(front_end, training)
    vectors = front_end.vectors(validation)
    means = np.array([vectors[np.array(validation.labels) == label].mean(axis=0) for label in PACES])
    model = Model((*front_end.stages, Output(Layer(means, -0.5 * np.square(means).sum(axis=1)))))
    accuracy = float(np.mean(run_float(model, validation).classes == validation.classes(tuple(PACES))))
    estimator = hcc.SignalClassifier(32, 16, rate=50)
    estimator.classes_ = np.array(list(PACES))
    candidates = Candidates("auto", tuple(PACES), (Candidate(model, "linear", accuracy),), len(vectors))
    estimator.candidates_ = replace(
        candidates,
        calibration=validation.features,
        validation=validation,
        test=sample_of(front_end, tones(1)),
        recordings=training,
    )
    path = tmp_path_factory.mktemp("toy") / "toy.pkl"
    hcc.save_model(estimator, path)
    return path


@TOOLS
@pytest.mark.parametrize("bits", [8, 4])
def test_a_step_with_state_is_quantized_priced_and_checked_from_raw_samples(toy_model, run_hcc, bits):
    options = "--budget", "3KB", "--ram", "1KB", "--target", "cortex-m0plus", "--bits", bits
    compiled = run_hcc("compile", toy_model, *options, "--report", "toy.html", "--dump-ir", "--json")
    summary = compiled.json
    assert (summary["bit_exact"], summary["checked_on"]) == (True, ["host", "cortex-m0plus"])
    assert summary["accuracy"] > 0.95
    assert f"taps: 3 x 4 weights of {bits} bits" in compiled.err
    assert "    int16_t taps[4];\n" in Path("toy.h").read_text("utf-8")
    emulated = summary["emulated"]
    assert emulated["state_bytes"] == CompiledStream.from_file("toy.c").stream_bytes
    assert emulated["flash_bytes"] == summary["flash_bytes"]
    assert run_hcc("verify", "toy.c", "--json").json["bit_exact"]
    assert "3 filters of two taps" in Path("toy.html").read_text("utf-8")


@TOOLS
def test_the_estimates_cover_a_step_and_the_search_narrows_its_weights(toy_model):
    build = hcc.compile_model(toy_model, target="cortex-m0plus")
    cost = build.trial.plan.cost
    emulated = build.summary["emulated"]
    assert cost.flash >= emulated["flash_bytes"]
    assert cost.ram >= emulated["state_bytes"] + emulated["stack_bytes"]
    assert cost.time >= emulated["worst_instructions"]
    choices = build.search.planner.choices(build.trial.plan.candidate)
    assert {widths[1] for widths in choices} == set(range(3, 9))


@TOOLS
def test_a_fault_in_a_step_fails_the_check(toy_model, run_hcc):
    assert run_hcc("compile", toy_model).status == 0
    source = Path("toy.c")
    source.write_text(source.read_text("utf-8").replace("taps[width + i] = taps[i];", "taps[width + i] = inputs[i];"))
    assert run_hcc("verify", "toy.c").status == 1


@TOOLS
def test_a_decision_is_priced_and_checked_from_raw_samples(toy_model):
    test = tones(1)
    plain = hcc.compile_model(toy_model, target="cortex-m0plus")
    build = hcc.compile_model(toy_model, target="cortex-m0plus", extras=Doubt.name)
    assert (build.summary["bit_exact"], build.summary["checked_on"]) == (True, ["host", "cortex-m0plus"])
    assert build.summary["worst_instructions"] > plain.summary["worst_instructions"]
    assert build.trial.plan.cost.flash >= build.summary["flash_bytes"] > plain.summary["flash_bytes"]
    before, after = plain.predict(test.clips), build.predict(test.clips)
    assert set(after[before != after]) == {"slow"}
