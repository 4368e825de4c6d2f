"""What hcc prints must be what the unbroken stream gives."""

import numpy as np
import pandas as pd
import pytest

from hcc import limits
from hcc.decisions.smoothing_fit import AnswerRuns, smoothed
from hcc.ir.recordings import Recordings, RecordingSchema, Span
from hcc.ir.signal_format import SignalFormat
from hcc.train.signals import bank_fit
from hcc.train.signals.transitions import with_transitions
from hcc_bindings.stream import CompiledStream
from tests.recordings.conftest import recording

pytestmark = pytest.mark.usefixtures("in_a_folder", "small_banks_on_the_host")


@pytest.fixture
def small_banks_on_the_host(monkeypatch):
    monkeypatch.setattr("hcc.check.targets.find_compiler", lambda target: None)
    monkeypatch.setattr(bank_fit.BankTrainer, "ridge_proposals", lambda *_: [])
    monkeypatch.setattr(bank_fit, "suits_fixed_filters", lambda *_: False)


def write_log(name, parts, **columns):
    """From pairs of a label and its samples."""
    labels = np.repeat([label for label, _ in parts], [len(samples) for _, samples in parts])
    samples = np.rint(np.vstack([samples for _, samples in parts])).astype(int)
    pd.DataFrame({"label": labels, "x": samples[:, 0], "y": samples[:, 1], **columns}).to_csv(name, index=False)
    return samples, labels


def trained_and_compiled(run_hcc, training_options, *options):
    assert (
        run_hcc("train", "train.csv", *training_options.split(), "--rate", 50, "--jobs", 1, "-o", "m.pkl").status == 0
    )
    facts = run_hcc("compile", "m.pkl", "--target", "cortex-m0plus", "--json", *options).json
    return facts, CompiledStream.from_file("m.c")


def rounds(seed, count):
    rng = np.random.default_rng(seed)
    lengths = {"slow": 200, "fast": 30, "still": 210}
    return [(label, recording(rng, label, length)) for _ in range(count) for label, length in lengths.items()]


def test_windows_are_scored_through_transitions_and_smoothing_keeps_a_brief_class(run_hcc):
    write_log("train.csv", rounds(0, 8))
    samples, labels = write_log("test.csv", rounds(1, 6))
    facts, c = trained_and_compiled(run_hcc, "--test test.csv --window 20 --hop 20", "--with", "smoothing,confidence")
    answers = c.predict(samples)
    truth = labels[np.arange(19, len(samples), 20) - 10]
    plain, steady = (np.array([c.label(index) for index in own]) for own in (answers, c.smooth(answers)))
    assert facts["accuracy"] == np.mean(plain == truth)
    assert facts["smoothed_accuracy"] == np.mean(steady == truth) > 0.9
    assert (steady.reshape(6, -1) == "fast").any(axis=1).all()
    assert facts["mean_confidence"] == pytest.approx(c.confidence(samples).mean() / 100)
    assert abs(facts["mean_confidence"] - facts["accuracy"]) < 0.1


@pytest.mark.parametrize("most_rows", [limits.MAX_TEST_ROWS, 30])
def test_held_out_recordings_stay_unbroken(run_hcc, monkeypatch, most_rows):
    monkeypatch.setattr(limits, "MAX_TEST_ROWS", most_rows)
    write_log("train.csv", rounds(0, 10))
    facts, _ = trained_and_compiled(run_hcc, "--window 20 --hop 20")
    assert facts["rows_checked"] == min(2 * 440 // 20, most_rows)


def test_a_vote_is_long_where_that_helps_and_short_for_a_brief_class():
    truth = np.tile(np.repeat([0, 1, 2], [60, 1, 60]), 10)
    flickering = np.where((np.arange(len(truth)) % 7 == 3) & (truth != 1), 2 - truth, truth)
    runs = AnswerRuns(truth, np.array([len(truth)]))
    votes = runs.best_votes(flickering, 3).tolist()
    assert votes == [5, 1, 5]
    steady = np.array(smoothed(flickering.tolist(), votes))
    assert runs.found_spans(steady, 1) == (10, 10)
    assert np.mean(steady == truth) > 0.97 > np.mean(flickering == truth)
    # Separate clips show a duration only by being much shorter than the others.
    for counts, expected in ([9, 1, 9], [5, 1, 5]), ([1, 1, 1], [5, 5, 5]):
        assert AnswerRuns(np.repeat([0, 1, 2], counts), np.array(counts)).longest_votes(3).tolist() == expected


def test_training_sees_each_window_of_the_stream_under_the_label_at_its_middle():
    spans = Span(0, 0, 33, "a"), Span(0, 33, 41, "b"), Span(0, 41, 100, "c")
    recordings = Recordings(RecordingSchema(1), (np.arange(100)[:, None],), spans)
    signal = SignalFormat(1, 12, 4, "int16")
    clips = with_transitions(recordings, signal)
    seen = [(clip[at, 0], label) for clip, label in zip(clips, "abc", strict=True) for at in range(11, len(clip), 4)]
    assert seen == list(zip(range(11, 100, 4), recordings.joined().answer_labels(signal), strict=True))


def gesture(rng, index):
    shapes = np.random.default_rng(index).normal(size=(4, 2))
    waves = np.sin(np.pi * np.linspace(0, 1, rng.integers(60, 75))[:, None] * np.arange(2, 6))
    return waves @ (shapes + 0.2 * rng.normal(size=(4, 2))) * 400


def gestures(seed, count, rests):
    """Each event, after its rest."""
    rng = np.random.default_rng(seed)
    for index in rng.permutation(3 * count) % 3:
        yield np.zeros((rng.integers(*rests), 2)), f"g{index}", gesture(rng, index)


def noisy(samples):
    return samples + np.random.default_rng(len(samples)).normal(0, 8, samples.shape)


def hits_and_answers(c, samples, events):
    """`events` are each one's start, end and label."""
    answers = c.listen(samples)
    hits = sum(label in map(c.label, answers[start : end + 50].tolist()) for start, end, label in events)
    return hits, int((answers >= 0).sum())


def test_onsets_are_trained_on_what_listen_hears_of_padded_clips(run_hcc):
    for seed, name in enumerate(["train.csv", "test.csv"]):
        padded = (
            (label, np.vstack([rest, own, np.zeros((250, 2))])[:250])
            for rest, label, own in gestures(seed, 8, (60, 90))
        )
        clips = [(label, noisy(samples)) for label, samples in padded]
        samples, _ = write_log(name, clips, recording=np.arange(24).repeat(250))
    facts, c = trained_and_compiled(run_hcc, "--test test.csv --events", "--with", "onsets", "--min-accuracy", 0.9)
    hits, answers = hits_and_answers(
        c, samples, [(250 * i, 250 * i + 200, label) for i, (label, _) in enumerate(clips)]
    )
    assert facts["hit_rate"] == hits / 24 > 0.9
    assert (answers, facts["false_alarms_per_hour"]) == (24, 0)
    assert "clips that hcc laid in a row" in facts["streams"]
    assert facts["accuracy"] > 0.9


def test_onsets_take_their_pause_from_the_gaps_between_events(run_hcc):
    for seed, name in enumerate(["train.csv", "test.csv"]):
        parts = [part for rest, *own in gestures(seed, 8, (16, 28)) for part in (("idle", rest), own)]
        parts = [(label, noisy(samples)) for label, samples in (*parts, ("idle", np.zeros((60, 2))))]
        samples, _ = write_log(name, parts)
    facts, c = trained_and_compiled(run_hcc, "--test test.csv --events", "--with", "onsets")
    ends = np.cumsum([len(own) for _, own in parts])
    hits, answers = hits_and_answers(
        c, samples, [(ends[i - 1] + 30, ends[i] - 20, parts[i][0]) for i in range(1, 48, 2)]
    )
    assert facts["hit_rate"] == hits / 24 > 0.9
    assert (answers, facts["false_alarms_per_hour"]) == (24, 0)
    assert facts["hours"] == pytest.approx(len(samples) / 50 / 3600)
