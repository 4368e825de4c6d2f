"""Feed unbroken streams to a build's `listen`: compare every call with the integer reference, and score the answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hcc.check.api_check import BoardJob
from hcc.check.host import reporting_the_compiler
from hcc.device.emulate_stream import StreamFunctions, StreamRun, run_streams
from hcc.device.image import Image
from hcc.device.serial_stream import listening_blocks
from hcc.errors import ParityError
from hcc.extras.listener import Calls, listener_among
from hcc.ir.arrays import Ints
from hcc.ir.listening import Listening
from hcc.ir.outcome import PENDING
from hcc.ir.recordings import Samples
from hcc.ir.signal_format import SignalFormat
from hcc.saved.record import Record
from hcc.targets import Target

FUNCTIONS = StreamFunctions("listener_t", "listen_reset", "listen")
# Streams may last for hours. Only the host hears all of them; elsewhere, their first answers or values are enough.
IN_A_COMPILE = 3, 100_000
IN_AN_EMULATOR = 100, 2_000_000
_ON_A_BOARD = 25, 200_000


class ListenCheck:
    """Of a build that has a Listener. Each check raises ParityError unless every call is the reference's."""

    def __init__(self, record: Record) -> None:
        listener = listener_among(record.extras)
        recordings = record.sample.recordings
        signal = record.model.input.format
        assert listener and recordings and isinstance(signal, SignalFormat)
        self._record = record
        self._listener = listener
        self._rate = signal.rate
        self._is_labelled = recordings.labels is not None or bool(record.sample.streams)
        streams, self._note = listener.test_streams(record.quantized, record.labels, record.sample)
        self._streams = tuple(replace(stream, samples=signal.typed(stream.samples)) for stream in streams)

    @classmethod
    def of(cls, record: Record) -> "ListenCheck | None":
        return cls(record) if listener_among(record.extras) else None

    def on_host(self, loaded: Any) -> Listening | None:
        """There are no figures without labels."""
        for stream, expected in zip(self._streams, self._expected, strict=True):
            with reporting_the_compiler():
                self._require_equal("On the host", loaded.observe_listening(stream.samples), expected)
        if not self._is_labelled:
            return None
        streams = dict(zip(self._streams, self._expected, strict=True))
        return self._listener.listening(loaded, streams, self._note, self._record.labels, self._rate)

    def emulate(self, source: Path, target: Target, image: Image, most: tuple[int, int]) -> StreamRun:
        """`most` bounds the answers and the values."""
        fed, expected = self._starts(*most)
        run = run_streams(source, self._record.name, target, image, FUNCTIONS, fed)
        for answers, digests, wanted in zip(run.answers, run.digests, expected, strict=True):
            self._require_equal(f"On an emulated {target.name}", (answers, digests), wanted)
        return run

    def board_job(self) -> BoardJob:
        fed, expected = self._starts(*_ON_A_BOARD)
        answers = np.concatenate([calls.answers for calls in expected])
        digests = np.concatenate([calls.digests for calls in expected])
        blocks, lengths = listening_blocks(fed, [np.flatnonzero(calls.answers != PENDING) for calls in expected])
        ends = np.cumsum(lengths)
        sums = np.add.reduceat(digests, ends - lengths, dtype=np.uint32)
        return BoardJob(blocks, answers[ends - 1], sums, np.zeros(0, dtype=np.int64), is_one_call_each=False)

    def require_board_agrees(self, where: str, job: BoardJob, answers: Ints, digests: Ints) -> None:
        way_out = "If an earlier hcc wrote the board's firmware, write it again."
        self._require_equal(f"On {where}", (answers, digests), Calls(job.classes, job.digests), way_out)

    @cached_property
    def _expected(self) -> list[Calls]:
        return [self._listener.expected_calls(self._record.quantized, stream.samples) for stream in self._streams]

    def _starts(self, most_answers: int, most_values: int) -> tuple[list[Samples], list[Calls]]:
        """The streams in order, until either limit is reached; and their calls."""
        fed = []
        expected = []
        for stream, calls in zip(self._streams, self._expected, strict=True):
            length = most_values // stream.samples.shape[1]
            answered = np.flatnonzero(calls.answers[:length] != PENDING)
            if len(answered) >= most_answers:
                length = answered[most_answers - 1] + 1
            fed.append(stream.samples[:length])
            expected.append(Calls(calls.answers[:length], calls.digests[:length]))
            most_answers -= len(answered)
            most_values -= fed[-1].size
            if most_answers <= 0 or most_values < stream.samples.shape[1]:
                break
        return fed, expected

    def _require_equal(self, where: str, found: Sequence[Ints], expected: Calls, way_out: str = "") -> None:
        if all(
            np.array_equal(own, wanted) for own, wanted in zip(found, (expected.answers, expected.digests), strict=True)
        ):
            return
        name = self._record.name
        raise ParityError(
            f"{where}, {name}_listen differs from its integer reference. Do not ship it. "
            f"If {name}.c was edited, compile it again. {way_out}".strip()
        )
