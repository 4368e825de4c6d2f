"""The check of a detector, whose C has only `listen`. `ListenCheck` compares that with the reference at every hop."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hcc.check.api_check import BoardJob, PeakLoad
from hcc.check.emulated import Emulation
from hcc.check.host import check_labels
from hcc.check.listen import FUNCTIONS, ListenCheck
from hcc.check.streams import StreamCheck, longest_call, peak_of
from hcc.data.recordings.takes import part_of
from hcc.decisions.detection import Detection
from hcc.decisions.hearing import Hearing
from hcc.device.emulate_stream import run_streams
from hcc.device.image import Image
from hcc.ir.arrays import Bools, Ints
from hcc.ir.compiled import Peak
from hcc.ir.detection import Rest
from hcc.ir.outcome import PENDING
from hcc.ir.rows import Rows
from hcc.saved.record import Expected, Record
from hcc.stages.stream.front_end import framing_of
from hcc.targets import Target

_HOPS_FOR_PEAKS = 60
_HOPS_IN_A_COMPILE = {"instructions": 250, "cycles": 20}
_HOPS_IN_A_VERIFY = {"instructions": 4_000, "cycles": 200}
_RESTING_SAMPLES = 512


class DetectorCheck(StreamCheck):
    """A row of the record is one hop of an excerpt of its streams."""

    def predict(self, model: Any, rows: Rows) -> Ints:
        answers = np.concatenate([model.listen(self._signal.typed(stream.samples)) for stream in rows.streams])
        return np.asarray(answers[answers != PENDING])

    def check_on_host(self, model: Any, record: Record, expected: Expected) -> tuple[Ints, Bools]:
        check_labels(model, record)
        return expected.classes, np.zeros(len(expected.classes), dtype=bool)

    def emulate(
        self, source: Path, record: Record, target: Target, image: Image, expected: Expected, most_time: int | None
    ) -> Emulation:
        """On the start of a stream with events, and then on one value, held until the network rests.

        The means are over the samples for which it is awake, since the clock must suffice for those.
        """
        signal = self._signal
        hops = (_HOPS_IN_A_VERIFY if most_time is None else _HOPS_IN_A_COMPILE)[target.time_unit]
        stream = max(record.sample.streams, key=lambda each: bool(each.events))
        start = max(stream.events[0].start - hops * signal.hop // 4, 0) if stream.events else 0
        busy = part_of(stream, start, start + hops * signal.hop)
        check = ListenCheck(replace(record, sample=replace(record.sample, streams=(busy,))))
        run = check.emulate(source, target, image, (hops, busy.samples.size))
        [costs] = run.instructions
        hearing = Hearing(framing_of(record.quantized), _rest_of(record), busy.samples)
        is_awake = np.repeat(hearing.awake, np.diff(hearing.frame_ends, prepend=0))
        awake = costs[: len(is_awake)][is_awake]
        n_hops = max(int(np.count_nonzero(run.digests[0])), 1)
        return Emulation(
            target=target.name,
            emulator=run.emulator,
            compiler=run.compiler,
            rows=n_hops,
            wrong_rows=np.zeros(0, dtype=np.int64),
            flash_bytes=image.flash_bytes,
            stack_bytes=run.stack_bytes,
            mean_instructions=float(awake.sum()) / n_hops,
            worst_instructions=longest_call(run),
            mean_instructions_q=None,
            state_bytes=run.state_bytes,
            instructions_per_sample=float(awake.mean()),
            resting_instructions_per_sample=self._resting(source, record, target, image),
        )

    def peak(self, source: Path, target: Target, image: Image, load: PeakLoad) -> Peak:
        assert load.recordings is not None
        length = self._signal.window + _HOPS_FOR_PEAKS * self._signal.hop
        fed = np.concatenate(self._typed(load.recordings))[:length]
        return peak_of(source, target, image, [(FUNCTIONS, [fed])], load.with_cycles)

    def board_job(self, record: Record, expected: Expected) -> BoardJob | None:
        return None

    def with_fewer_rows(self, record: Record, most: int) -> Record:
        """The streams' first events."""
        streams = []
        for stream in record.sample.streams:
            later = stream.events[most:]
            streams.append(part_of(stream, 0, later[0].start) if later else stream)
            most -= len(stream.events)
            if most <= 0:
                break
        return replace(record, sample=replace(record.sample, streams=tuple(streams)))

    def _resting(self, source: Path, record: Record, target: Target, image: Image) -> float | None:
        rest = _rest_of(record)
        if rest is None:
            return None
        period = framing_of(record.quantized).period
        measured = max(_RESTING_SAMPLES // period, 1) * period
        held = self._signal.typed(record.sample.streams[0].samples[:1])
        fed = np.repeat(held, self._signal.window + (rest.hangover + 2) * period + measured, axis=0)
        run = run_streams(source, record.name, target, image, FUNCTIONS, [fed], digests=False)
        return float(run.instructions[0][-measured:].mean())


def _rest_of(record: Record) -> Rest | None:
    [rest] = (extra.rest for extra in record.extras if isinstance(extra, Detection))
    return rest
