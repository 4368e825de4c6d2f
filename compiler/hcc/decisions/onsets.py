"""`--with onsets`: find the events in an endless stream, and classify each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, cast

import numpy as np

from hcc.data.rows import read_rows
from hcc.data.schema import Schema
from hcc.decisions.onset_detector import OnsetDetector
from hcc.decisions.onset_fit import fit_onsets
from hcc.decisions.onset_streams import onset_streams
from hcc.errors import InputError
from hcc.extras.extra import ExtraInputs, OwnStream
from hcc.extras.listener import Calls, Listener
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.code import Call, Code, Constant, RuntimeFile
from hcc.ir.listening import Stream
from hcc.ir.model import Model, QuantizedModel
from hcc.ir.outcome import PENDING
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.rows import Rows
from hcc.ir.stage import Decision
from hcc.reference.floating import run_float
from hcc.reference.integer import run_integer
from hcc.stages.stream.front_end import QuantizedStreamFrontEnd, framing_of, stream_front_end

_DECLARATIONS = """
/* The state of hcc_listen. The caller owns it; its members are private. */
typedef struct {
    hcc_stream_t stream;
    int32_t least[HCC_N_CHANNELS], most[HCC_N_CHANNELS];
    uint32_t background;
    uint16_t filled, length, active_length;
    int16_t answer;
} hcc_listener_t;"""
_PROTOTYPES = """\
/* In place of reset, push and finish, where nothing marks the events. hcc_listen takes every sample. It returns a class
 * once an event is over and a pause has followed, and otherwise HCC_PENDING. */
void hcc_listen_reset(hcc_listener_t *listener);
int hcc_listen(hcc_listener_t *listener, const hcc_sample_t *sample);"""


def with_pauses(events: Sequence[Samples]) -> Samples:
    """One stream, in which each event's first and last samples are held before and after it."""
    pause = max(map(len, events)) // 2 + 16
    return np.concatenate([np.pad(samples, ((pause, pause), (0, 0)), mode="edge") for samples in events])


@dataclass(frozen=True, eq=False)
class Onsets(Listener, Decision):
    detector: OnsetDetector
    background: int = PENDING  # the class that means no event, which `listen` never returns

    name = "onsets"
    functions = ("listen_reset", "listen")
    serves = ("recordings",)

    def __str__(self) -> str:
        return f"onsets: activity in blocks of {self.detector.block} samples, ended by {self.detector.pause} quiet ones"

    @classmethod
    def eligible(cls, candidates: Candidates, members: list[Candidate]) -> tuple[list[Candidate], str]:
        if stream_front_end(members[0].model).format.window:
            raise InputError("--with onsets finds events, and this model takes windows. Train it with --events.")
        return members, ""

    @classmethod
    def code(cls, model: Model, candidates: Candidates) -> Code:
        def constant(field: str, literal: str, comment: str) -> Constant:
            return Constant(f"ONSET_{field.upper()}", literal, comment, lambda extra: getattr(extra.detector, field))

        framing = stream_front_end(model).framing
        channels = framing.signal.n_channels
        levels = framing.level_scale.function("hcc_all_levels", framing.signal, range(channels))
        return Code(
            "extras",
            constants=(
                constant("block", "{}u", "samples over which activity is measured"),
                constant("low", "UINT32_C({})", "activity this far above twice the background starts an event"),
                constant("high", "UINT32_C({})", "which must once be this far above four times the background"),
                constant("pause", "{}u", "quiet blocks that end an event"),
                constant("shortest", "{}u", "blocks; a shorter event is dropped"),
                constant("longest", "{}u", "blocks; a longer event is cut there"),
                Constant("ONSET_NO_EVENT", "({})", "the answer that is never returned", lambda extra: extra.background),
            ),
            entry_points=(levels, RuntimeFile("decisions/onsets.c")),
            functions=cls.functions,
            declarations=_DECLARATIONS,
            prototypes=_PROTOTYPES,
            array_bytes=4 * channels,
            state_bytes=8 * channels + 16,
            work=(Call("listen", 1, channels), *framing.level_scale.work(framing.signal, channels)),
        )

    @classmethod
    def fit(cls, inputs: ExtraInputs) -> Self:
        recordings = inputs.candidates.recordings
        assert recordings
        labels = inputs.candidates.labels
        fit = fit_onsets(recordings, framing_of(inputs.quantized))
        return cls(fit.detector, labels.index(fit.background) if fit.background in labels else PENDING)

    @classmethod
    def own_stream(cls, clips: Sequence[Samples]) -> OwnStream:
        return OwnStream("listener_t", "listen_reset", "listen", with_pauses(clips))

    def test_streams(self, model: QuantizedModel, labels: Sequence[str], rows: Rows) -> tuple[tuple[Stream, ...], str]:
        assert rows.recordings
        block = self.detector.block
        events = {label for index, label in enumerate(labels) if index != self.background}
        streams, note = onset_streams(rows.recordings, events, framing_of(model), block, self.detector.longest * block)
        if self.background >= 0:
            note += f"; {labels[self.background]!r} is the background, and is never answered"
        return streams, note

    def expected_calls(self, model: QuantizedModel, samples: Samples) -> Calls:
        calls = Calls(np.full(len(samples), PENDING, dtype=np.int32), np.zeros(len(samples), dtype=np.uint32))
        front_end = cast(QuantizedStreamFrontEnd, model.input)
        segments = self.detector.segments(framing_of(model).levels(samples))
        if not segments:
            return calls
        rows = front_end.rows_of_clips([samples[segment.start : segment.end] for segment in segments])
        outcome = run_integer(model, rows)
        sums = outcome.score_sums + model.input.vectors(rows).sum(axis=1)
        calls.digests[[segment.end - 1 for segment in segments]] = sums.astype(np.int64).astype(np.uint32)
        for segment, answer in zip(segments, outcome.classes.tolist(), strict=True):
            if segment.reported is not None and answer != self.background:
                calls.answers[segment.reported] = answer
        return calls


def hit_shares(candidates: Candidates) -> tuple[float, list[float]]:
    """The share of the kept events that `listen` answers in time, and of each member's accuracy that is left as hits.

    The second is less where the member does worse on what `listen` hears than on the whole spans.
    """
    recordings = candidates.recordings
    assert recordings and recordings.labels
    fit = fit_onsets(recordings, stream_front_end(candidates.best.model).framing)
    answers = [each for each in fit.heard(recordings) if each.is_answer]
    found = len(answers) / sum(span.label != fit.background for span in recordings.spans)
    if not answers:
        return found, [found] * len(candidates.members)
    clips = [*(each.samples for each in answers), *(recordings.clips[each.span] for each in answers)]
    labels = [recordings.labels[each.span] for each in answers] * 2
    table = read_rows(Recordings.of_clips(recordings.schema, clips, labels), Schema.of(candidates))
    truth = Sample(table.features, tuple(labels)).classes(candidates.labels)
    shares = []
    for member in candidates.members:
        heard, whole = (run_float(member.model, table).classes == truth).reshape(2, -1).sum(axis=1)
        shares.append(found * min(heard / max(whole, 1), 1))
    return found, shares
