"""A detector's `listen`: rest while the signal is quiet, and answer at the peaks of the network's score."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hcc.data.recordings.laying import described
from hcc.decisions.false_alarms import ENOUGH_ALARMS, HeldOutCurve
from hcc.decisions.hearing import Hearing
from hcc.errors import ParityError
from hcc.extras.extra import ExtraInputs
from hcc.extras.listener import Calls, Listener
from hcc.ir.candidates import Candidate, Candidates
from hcc.ir.code import Call, Code, Constant, Field, RuntimeFile, counter, struct_size, struct_text
from hcc.ir.compiled import ExtraFindings, Parity
from hcc.ir.detection import LISTENER_SOURCE, DetectorFormat, Rest, detector_format
from hcc.ir.listening import Answer, Listening, Stream, length_text, tally
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import PENDING
from hcc.ir.peaks import TOP_SCORE, PeakPicker
from hcc.ir.recordings import Samples
from hcc.ir.rows import Rows
from hcc.ir.stage import Decision
from hcc.stages.event_scores import EventScores
from hcc.stages.stream.front_end import framing_of, stream_front_end
from hcc_bindings.stream import CompiledStream

_CURVE_STEP = 5  # between the thresholds that the report plots
_STREAMS_AT_ANOTHER_THRESHOLD = 2
_FEW_HITS = 0.5
_PROTOTYPES = """\
/* Call it once, before the first sample. A listener then runs for as long as you like. */
void hcc_listen_reset(hcc_listener_t *listener);

/* Takes one sample: HCC_N_CHANNELS values, in the recordings' units. Returns a class once for each
 * event, and otherwise HCC_PENDING. */
int hcc_listen(hcc_listener_t *listener, const hcc_sample_t *sample);

/* Of the latest answer, from 0 to 100. It ranks answers, and is no probability. */
int hcc_listen_score(const hcc_listener_t *listener);

/* The least score that is answered, until the next reset. A higher one gives fewer false alarms, and fewer hits. */
void hcc_listen_threshold(hcc_listener_t *listener, int score);"""
_PEAK_FIELDS = (
    Field("uint16_t", "peak_class", 2),
    Field("uint16_t", "held_class", 2, comment="of the latest answer"),
    Field("uint8_t", "threshold", 1),
    Field("uint8_t", "score", 1, comment="of the latest answer"),
    Field("uint8_t", "peak_score", 1, comment="0 unless a peak awaits its answer"),
    Field("uint8_t", "patience", 1, comment="hops that are left, as in the next two"),
    Field("uint8_t", "pause", 1),
    Field("uint8_t", "hold", 1),
)


@dataclass(frozen=True, eq=False)
class Detection(Listener, Decision):
    rest: Rest | None
    picker: PeakPicker
    threshold: int

    name = "detection"
    functions = ("listen_reset", "listen", "listen_score", "listen_threshold")
    serves = (DetectorFormat.name,)
    is_optional = False

    def __str__(self) -> str:
        return f"detection: peaks from a score of {self.threshold}, {'resting' if self.rest else 'never resting'}"

    @classmethod
    def of(cls, model: Model, candidates: Candidates) -> Self:
        assert candidates.detector and isinstance(model.classifier, EventScores)
        return cls(candidates.detector.rest, candidates.detector.picker, model.classifier.threshold)

    @classmethod
    def fit(cls, inputs: ExtraInputs) -> Self:
        return cls.of(inputs.candidate.model, inputs.candidates)

    @classmethod
    def code(cls, model: Model, candidates: Candidates) -> Code:
        own = cls.of(model, candidates)
        framing = stream_front_end(model).framing
        channels = framing.signal.n_channels
        fields = list(_PEAK_FIELDS)
        constants = [
            Constant("PATIENCE", "{}", "hops that a peak must stand, to be answered", own.picker.patience),
            Constant("PAUSE", "{}", "hops after an answer in which no class counts", own.picker.pause),
            Constant("HOLD", "{}", "hops for which the answered class must stop leading", own.picker.hold),
        ]
        work = [Call("pick_peak")]
        if own.rest:
            fields[:0] = (
                counter("activity", "of this frame"),
                counter("floor", "the activity of the noise"),
                counter("awake", "frames until the network rests"),
                counter("oldest", "counts samples, and may wrap"),
                Field("int32_t", "earlier", 4, (own.rest.lag, channels), "levels, in a ring"),
            )
            constants += (
                Constant("REST_LAG", "{}u", "samples over which a change is taken", own.rest.lag),
                Constant("REST_LEAST", "UINT32_C({})", "less activity never wakes the network", own.rest.least),
                Constant("REST_HANGOVER", "UINT32_C({})", "frames for which it stays awake", own.rest.hangover),
            )
            work += Call("add_activity", 1, channels), *framing.level_scale.work(framing.signal, channels)
        stream = Field("hcc_stream_t", "stream", 4)
        declarations = (
            "",
            f"#define HCC_THRESHOLD {own.threshold} /* the least score that is answered, after a reset */",
            "",
            "/* All the state of hcc_listen. The caller owns it; its members are private. */",
            struct_text("hcc_listener_t", [*fields, stream]),
        )
        return Code(
            "extras",
            constants=tuple(constants),
            options=frozenset({"REST"} if own.rest else ()),
            entry_points=(RuntimeFile(LISTENER_SOURCE),),
            functions=cls.functions,
            declarations="\n".join(declarations),
            prototypes=_PROTOTYPES,
            array_bytes=4 * channels if own.rest else 0,
            state_bytes=struct_size([*fields, stream]) - stream.size,
            work=tuple(work),
        )

    def test_streams(self, model: QuantizedModel, labels: Sequence[str], rows: Rows) -> tuple[tuple[Stream, ...], str]:
        return rows.streams, described(rows.streams)

    def expected_calls(self, model: QuantizedModel, samples: Samples) -> Calls:
        hearing = Hearing(framing_of(model), self.rest, samples)
        outcome = hearing.outcome(model)
        heard = hearing.heard(outcome)
        answers = np.full(len(samples), PENDING, dtype=np.int16)
        for peak in self.picker.peaks(heard.leading, len(heard.positions), self.threshold):
            answers[heard.positions[peak.hop]] = peak.class_index
        digests = np.zeros(len(samples), dtype=np.uint32)
        digests[heard.positions] = outcome.score_sums.astype(np.int64).astype(np.uint32)
        return Calls(answers, digests, heard)

    def answers(self, model: Model | QuantizedModel, labels: Sequence[str], samples: Samples) -> list[Answer]:
        framing = stream_front_end(model).framing if isinstance(model, Model) else framing_of(model)
        hearing = Hearing(framing, self.rest, samples)
        return hearing.heard(hearing.outcome(model)).answers(self.picker, labels, self.threshold)

    def listening(
        self, c: CompiledStream, streams: Mapping[Stream, Calls], note: str, labels: Sequence[str], rate: float | None
    ) -> Listening:
        """The curve is the integer reference's, which the C has equalled at every hop."""

        def expected(stream: Stream, threshold: int) -> list[Answer]:
            heard = streams[stream].heard
            assert heard
            return heard.answers(self.picker, labels, threshold)

        def said(stream: Stream, threshold: int | None) -> list[Answer]:
            found = [Answer(at, labels[index], score) for at, index, score in c.events(stream.samples, threshold)]
            if found != expected(stream, self.threshold if threshold is None else threshold):
                raise ParityError("The C's listen_score or listen_threshold differs from its reference. Compile again.")
            return found

        own = tuple(streams)
        for stream in own[:_STREAMS_AT_ANOTHER_THRESHOLD]:
            said(stream, (self.threshold + TOP_SCORE // 3) % TOP_SCORE)
        thresholds = sorted({*range(_CURVE_STEP, TOP_SCORE, _CURVE_STEP), self.threshold})
        curve = [(each, tally(own, [expected(stream, each) for stream in own], rate)) for each in thresholds]
        score = tally(own, [said(stream, None) for stream in own], rate)
        return Listening(own, score, note, tuple(curve), self.threshold)

    def findings(self, inputs: ExtraInputs, parity: Parity) -> ExtraFindings:
        return threshold_findings(inputs.candidates, inputs.candidate)


def held_out_curve(candidates: Candidates, candidate: Candidate) -> HeldOutCurve:
    assert candidates.detector
    signal = detector_format(candidates.input_format)
    return HeldOutCurve(candidates.detector, candidate.heard, signal.hertz)


def threshold_findings(candidates: Candidates, candidate: Candidate) -> ExtraFindings:
    """What the threshold was set for, and on how much."""
    assert candidates.detector and candidates.detector.false_alarms
    wanted = candidates.detector.false_alarms
    threshold = Detection.of(candidate.model, candidates).threshold
    curve = held_out_curve(candidates, candidate)
    score = curve.score_at(threshold)
    expected = curve.rate_at(threshold)
    rounded = float(f"{expected:.3g}")
    text = (
        f"{threshold}, for at most {wanted:g} false alarms an hour. On {length_text(curve.hours)} of held-out streams "
        f"it hits {score.hit_rate:.1%} of {score.n_events:,} events, at an estimated {rounded:,g} an hour"
    )
    facts = {
        "threshold": threshold,
        "false_alarms_wanted": wanted,
        "held_out_hours": curve.hours,
        "held_out_hit_rate": score.hit_rate,
        "held_out_false_alarms_per_hour": expected,
    }
    return ExtraFindings("Threshold", text, facts, tuple(_warnings(wanted, curve.hours, score.hit_rate or 0)))


def _warnings(wanted: float, hours: float, hit_rate: float) -> Iterator[str]:
    if wanted * hours < ENOUGH_ALARMS:
        yield (
            f"{length_text(hours)} of held-out streams are too few to show {wanted:g} false alarms an hour, which "
            f"takes {length_text(ENOUGH_ALARMS / wanted)}. So the threshold aims at half of that, by the tail of the "
            "alarms that were seen, and the true rate may still be several times as high. Train with more background, "
            "or measure it with `hcc verify --test-background`."
        )
    if hit_rate < _FEW_HITS:
        yield (
            f"At {wanted:g} false alarms an hour, the detector hits only {hit_rate:.0%} of the held-out events. "
            "Allow more with --false-alarms, or train on more events and more background."
        )
