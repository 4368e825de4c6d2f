"""Distil a classifier of windows into a model of recordings."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from hcc import InputError, SignalClassifier, load_model
from hcc.ir.signal_format import SignalFormat
from hcc.train.jobs import Runner
from hcc.train.signals.inputs import LabelledRecordings, recording_set
from hcc.train.signals.windows import WindowSet
from hcc.train.window_teacher import match_teacher
from tests.importers.test_networks_over_time import (
    KINDS,
    WINDOW,
    fitted,
    normalized,
    recording,
    windows_of,
    write_logs,
)
from tests.support import needs


@needs("cc")
def test_an_lstm_teaches_as_its_refusal_says(run_hcc, tmp_path):
    pytest.importorskip("onnxruntime")
    body = normalized().conv(12, 3, 7)("Transpose", perm=[2, 0, 1])("LSTM", (1, 256, 12), (1, 256, 64), hidden_size=64)
    path = fitted(body("Abs")("ReduceMean", axes=[0, 1], keepdims=0), tmp_path / "lstm.onnx")
    write_logs(tmp_path / "logs", 1)
    write_logs(tmp_path / "test", 2)
    refused = run_hcc("compile", path, "--data", tmp_path / "logs")
    assert (refused.status, "LSTM" in refused.err, "--window auto --teacher" in refused.err) == (2, True, True)

    options = "--window auto --time-limit 2 --jobs 1 -o student.pkl --json"
    trained = run_hcc("train", tmp_path / "logs", "--test", tmp_path / "test", "--teacher", path, *options.split())
    assert trained.json["window"] == WINDOW
    summary = run_hcc("compile", "student.pkl", "--target", "host", "--json").json
    windows = np.concatenate([windows_of(recording(kind, 400, 2), WINDOW // 2) for kind in KINDS])
    answers = load_model(path).predict(windows.reshape(len(windows), -1))
    assert summary["source_accuracy"] == pytest.approx(np.mean(answers == np.repeat([2, 1, 0], len(answers) // 3)))
    assert summary["source_agreement"] > 0.6


def neighbours(channels_first):
    windows = np.concatenate([windows_of(recording(kind, 600, 0), 2) for kind in KINDS])
    windows = windows if channels_first else windows.transpose(0, 2, 1)
    return KNeighborsClassifier(1).fit(windows.reshape(len(windows), -1), np.repeat(KINDS, len(windows) // 3))


@pytest.mark.parametrize("channels_first", [False, True])
def test_the_labels_show_the_order_of_a_window_and_the_teacher_corrects_a_wrong_one(channels_first):
    clips = [recording(kind, 200, 1) for kind in (*KINDS, *KINDS, "tap")]
    classes = np.array([0, 1, 2, 0, 1, 2, 0])
    signal = SignalFormat(3, WINDOW, WINDOW, "int32")
    template = SignalClassifier()._problem_without_rows(KINDS, Runner())
    teacher, _ = match_teacher(neighbours(channels_first), signal, clips, classes, None, template)
    assert teacher.classifier.channels_first == channels_first

    recordings, _ = recording_set(signal, LabelledRecordings(clips, classes), None, KINDS, 0)
    windows = WindowSet(recordings, np.ones(3), teacher=teacher)
    labelled, taught = np.split(windows.classes[windows.owners == windows.owners.max()], 2)
    assert (set(labelled), np.bincount(taught).argmax()) == ({0}, 2)


def test_another_window_than_the_teachers_is_refused():
    model = SignalClassifier(WINDOW + 1, teacher=neighbours(channels_first=False))
    with pytest.raises(InputError, match=f"--window {WINDOW}"):
        model.fit([recording(kind, 200, 1) for kind in KINDS], KINDS)


def test_a_graph_with_other_channels_is_refused_although_their_values_would_fill_it(tmp_path):
    teacher = load_model(normalized()("Flatten").linear(3 * WINDOW, 3).save(tmp_path / "m.onnx"))
    with pytest.raises(InputError, match=f"3 × {WINDOW} values.*2 channels"):
        SignalClassifier("auto", teacher=teacher).fit([recording(kind, 200, 1)[:, :2] for kind in KINDS], KINDS)
