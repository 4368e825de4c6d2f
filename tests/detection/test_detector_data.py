"""What a detector is trained on, what is held out, and what is refused."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import hcc
from hcc.data.recordings.detector_rows import streams_within
from hcc.data.recordings.laying import laid_streams
from hcc.data.recordings.takes import Take
from hcc.decisions.false_alarms import HeldOutCurve
from hcc.ir.detection import Detector, DetectorFormat, Heard
from hcc.ir.listening import Event, Stream
from hcc.ir.peaks import HopScores, PeakPicker
from hcc.train.detection.batches import Batcher
from hcc.train.detection.corpus import Corpus
from hcc.train.detection.design import Design
from hcc.train.detection.stretches import Splicer
from hcc_bindings.stream import CompiledStream
from tests.detection.conftest import RATE, session, train_for, write_session
from tests.support import needs

SOUND = DetectorFormat(1, 1, 1, "int16", 8000.0, True, 24_000)


def beep(rng, pitch):
    """A second of faint noise, with a tone from 0.3 to 0.6 s."""
    samples = rng.normal(0, 10, (8000, 1))
    samples[2400:4800, 0] += 3000 * np.sin(np.arange(2400) * pitch)
    return samples.astype(np.int16)


def sound_corpus(rng):
    clips = [Take(Stream(f"{n}.wav", beep(rng, 1), (Event(0, 8000, "beep"),)), f"p{n % 5}") for n in range(20)]
    others = [Take(Stream(f"o{n}.wav", beep(rng, 2)), f"p{n % 5}", "others") for n in range(10)]
    noise = Take(Stream("noise.wav", rng.normal(0, 100, (160_000, 1)).astype(np.int16)), "noise", "noise")
    return Corpus.of([*clips, *others, noise])


def test_no_person_and_no_sample_is_on_both_sides():
    kept, held = sound_corpus(np.random.default_rng(0)).split(0)
    assert {take.group for take in kept.takes} & {take.group for take in held.takes} == {"noise"}
    assert len(held.events) == 4
    [head], [tail] = ([take for take in part.takes if take.kind == "noise"] for part in (kept, held))
    assert (len(head), tail.stream.place(0).sample, len(tail)) == (120_000, 120_000, 40_000)


def test_laid_clips_keep_their_places_and_names():
    corpus = sound_corpus(np.random.default_rng(0))
    noise, events, others = laid_streams(corpus.takes, SOUND, seed=0)
    assert (len(noise.samples), len(events.events), len(others.events), len(others.pieces)) == (160_000, 20, 0, 20)
    for event in events.events:
        name, sample = events.place(event.start + 2400)
        assert (name.removesuffix(".wav").isdigit(), sample) == (True, 2400)
        assert (
            events.samples[event.start + 2400 : event.start + 4800].std() > 3 * events.samples[event.end :][:4000].std()
        )
    kept = streams_within([noise, events, others], 400_000)
    assert 300_000 < sum(stream.samples.size for stream in kept) <= 400_000
    assert all(event.end <= len(kept[1].samples) for event in kept[1].events)


def test_a_class_is_required_only_after_most_of_its_event_and_hard_background_is_drawn_more():
    rng = np.random.default_rng(0)
    design = Design.of(sound_corpus(rng), ("beep",), SOUND)
    assert np.abs(design.events.lengths * design.framing.period - 2400).max() < 400
    splicer = Splicer(design, np.ones(1), rng)
    stretches = splicer.draw(40, 40)
    batch = Batcher(design, splicer, rng).batch(stretches, 1)
    assert np.isfinite(batch.taps).all()
    assert batch.required[0, :, :40].any(axis=0).mean() > 0.9
    assert batch.required[0, :, 40:].any(axis=0).mean() < 0.3  # only those with an event for a neighbour
    assert (batch.allowed >= batch.required).all()

    hard = stretches.pieces[-1]
    for _ in range(10):
        drawn = splicer.draw(0, 200)
        splicer.learn(drawn, np.where(drawn.pieces == hard, 2.0, 0.0))
    counts = np.bincount(splicer.draw(0, 2000).pieces)
    assert counts[hard] > 3 * np.median(counts[counts > 0])


@pytest.mark.parametrize("wanted", [0.5, 5, 50])
def test_the_tail_predicts_rates_that_the_held_out_hour_cannot_show(wanted):
    """400 alarms an hour, whose scores fall off by a factor of e in 8 points."""
    rates = []
    for seed in range(10):
        scores = np.minimum(np.random.default_rng(seed).exponential(8, 400) + 1, 100).astype(int)
        heard = Heard(np.arange(3600), HopScores(np.arange(400) * 9, np.zeros(400, dtype=int), scores))
        detector = Detector(None, PeakPicker(1, 0, 0), ("a",), (Stream("", np.zeros((3600, 0))),), np.ones(1))
        curve = HeldOutCurve(detector, [heard], 1)
        assert curve.threshold_for(0.99 * curve.least_rate) is None is not curve.threshold_for(1.01 * curve.least_rate)
        threshold = curve.threshold_for(wanted)
        rates.append(400 * np.exp(-(threshold - 1) / 8))
    aim = wanted if wanted >= 5 else wanted / 2
    assert aim / 3 < np.median(rates) <= aim
    assert max(rates) < 3 * aim


@needs("g++")
def test_one_word_from_folders_of_sound(monkeypatch, tmp_path, run_hcc):
    train_for(monkeypatch, 150)
    rng = np.random.default_rng(0)
    files = {f"clips/{kind}/p{n}_0.wav": beep(rng, pitch) for n in range(10) for kind, pitch in (("wake", 1), ("x", 2))}
    files |= {
        f"room/{name}.wav": rng.normal(0, 99, 48_000).astype(np.int16) for name in ("test/1", "wake/2", "train/3")
    }
    for name, samples in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / name, samples, 8000)
    model = tmp_path / "m.pkl"
    options = "--background", tmp_path / "room", "--background-label", "x", "--group-pattern", "^[^_]+", "-o", model
    trained = run_hcc("train", tmp_path / "clips", "--detect", *options, "--json").json
    assert (trained["classes"], trained["events"]) == (1, 2)
    assert str(tmp_path).encode() not in model.read_bytes()
    options = "--target", "host", "--test-background", tmp_path / "room", "--format", "arduino", "--json"
    compiled = run_hcc("compile", model, *options).json
    assert (compiled["bit_exact"], compiled["hours"]) == (True, pytest.approx(18 / 3600))
    beeps = np.concatenate([beep(rng, pitch) for pitch in (2, 2, 1, 2, 2, 1, 2)])
    answers = CompiledStream.from_file(tmp_path / "m/src/m.c").events(beeps, 1)
    assert [(at - 2400) // 8000 for at, _, _ in answers] == [2, 5]
    assert_the_microphone_sketch_listens(tmp_path / "m", beeps)


def assert_the_microphone_sketch_listens(library, samples):
    """With stand-ins for Arduino, a microphone at twice the rate, and a typed threshold of 1."""
    sketch = library / "examples/Microphone/Microphone.ino"
    includes = f"-I{Path(__file__).parent / 'arduino'}", f"-I{library / 'src'}"
    command = "g++", "-Wall", "-Wextra", "-Werror", *includes, "-x", "c++", sketch, library / "src/m.c", "-o", "sketch"
    subprocess.run(command, check=True)
    printed = subprocess.run("./sketch", input=np.repeat(samples, 2).tobytes(), capture_output=True, check=True).stdout
    expected = [f"{score} wake" for _, _, score in CompiledStream.from_file(library / "src/m.c").events(samples, 1)]
    assert printed.decode().splitlines() == expected != []


@pytest.mark.parametrize(
    ("names", "options", "classes"),
    [
        ([f"{person}_{n}" for person in ("anna", "bo") for n in range(6)], {"group_pattern": "^[^_]+"}, {"wake": 12}),
        ([f"{letter}{letter}" for letter in "abcdefghijkl"], {}, {"wake": 12}),
        ([f"{word}_{n}" for word in ("on", "off") for n in range(6)], {}, {"on": 6, "off": 6}),
    ],
)
def test_the_one_folder_of_a_wake_word_names_it(names, options, classes, tmp_path):
    (tmp_path / "wake").mkdir()
    for number, name in enumerate(names):
        soundfile.write(tmp_path / "wake" / f"{name}.wav", beep(np.random.default_rng(number), 1), 8000)
    assert hcc.check_data(tmp_path / "wake", detect=True, **options)["classes"] == classes


def test_blank_labels_empty_tracks_and_a_folder_within_the_data_are_background(tmp_path):
    samples, spans = session(0, 20)
    table = write_session(tmp_path / "day.csv", samples, spans)
    table.write_text(table.read_text().replace("idle", ""))
    idle = len(samples) - sum(end - start for start, end, _ in spans)
    assert hcc.check_data(table, detect=True, rate=RATE)["background_samples"] == idle

    (takes := tmp_path / "takes" / "room").mkdir(parents=True)
    soundfile.write(takes / "silent.wav", np.zeros(4000, dtype=np.int16), 8000)
    for name, track in ("one", "0.25\t0.75\tbeep\n"), ("two", "0.25\t0.75\tbeep\n"), ("none", ""):
        soundfile.write(takes.parent / f"{name}.wav", beep(np.random.default_rng(len(name)), 1), 8000)
        (takes.parent / f"{name}.txt").write_text(track)
    facts = hcc.check_data(takes.parent, detect=True, background=takes)
    assert (facts["classes"]["beep"], facts["background_samples"]) == (2, 4000 + 4000 + 8000 + 4000)
    assert "silent.wav' never changes" in " ".join(facts["warnings"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--detect", "--rate", RATE), "There is no background"),
        (("--detect", "--background-label", "idle"), "Add --rate"),
        (("--detect", "--rate", RATE, "--background-label", "rest"), "The labels are 'circle', 'idle'"),
        (("--detect", "--window", 20), "Leave --window out"),
        (("--detect", "--method", "bhcd"), "takes no --method"),
        (("--events", "--background-label", "idle"), "Add --detect"),
    ],
)
def test_what_cannot_train_a_detector_is_refused(options, words, tmp_path, run_hcc):
    data = write_session(tmp_path / "train.csv", *session(0, 20))
    result = run_hcc("train", data, *options, "-o", tmp_path / "m.pkl")
    assert (result.status, words in result.err, (tmp_path / "m.pkl").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("spans", "words"),
    [([(0, 9, "a"), (5, 20, "a")], "overlap"), ([(0, 10**6, "a")], "not within it"), ([(0.5, 1.5, "a")], "in samples")],
)
def test_bad_spans_are_refused_in_python(spans, words):
    with pytest.raises(hcc.InputError, match=words):
        hcc.EventDetector(RATE).fit([session(0, 20)[0]], [spans])
