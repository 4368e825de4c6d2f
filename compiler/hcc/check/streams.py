"""Feed raw recordings to a build's `reset`, `push` and `finish`, and compare every call with the integer reference."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hcc.check.api_check import ApiCheck, BoardJob, PeakLoad
from hcc.check.emulated import Emulation, spread
from hcc.check.host import check_labels, from_other_compiles, reporting_the_compiler
from hcc.device.emulate_stream import StreamFunctions, StreamRun, run_streams
from hcc.device.emulators import cycle_counter_of
from hcc.device.emulators.job import Emulator
from hcc.device.image import Image
from hcc.device.serial_stream import sample_blocks
from hcc.ir.arrays import Bools, Ints
from hcc.ir.compiled import Peak
from hcc.ir.model import Model
from hcc.ir.outcome import PENDING
from hcc.ir.recordings import Recordings, Samples
from hcc.ir.rows import Rows
from hcc.saved.record import Expected, Record
from hcc.stages.bank.stage import Bank
from hcc.stages.stream.front_end import stream_front_end
from hcc.targets import TARGETS, Target
from hcc_bindings.stream import CompiledStream

_RECORDINGS_FOR_PEAKS = 6
_HOPS_FOR_PEAKS = 4
_FEWEST_RECORDINGS = 3
_TIME_A_VALUE = {"instructions": 400, "cycles": 2_000}  # roughly; it only decides how much is emulated
_VALUES_A_FILTER = 0.5  # a fixed filter's run counts as so many, which keeps the check of hundreds quick


class StreamCheck(ApiCheck):
    """A row of the record is one answer. A mismatch in a call that gives none counts against the next answer."""

    portable_target = TARGETS["cortex-m0plus"]  # the mean time a sample comes only from a run, and this core is slowest

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._signal = stream_front_end(model).format
        self._values_a_sample = float(self._signal.n_channels)
        pooling = stream_front_end(model).pooling
        if isinstance(pooling, Bank) and pooling.fixed:
            self._values_a_sample += _VALUES_A_FILTER * pooling.fixed.runs_a_sample
        self._functions = StreamFunctions(finish=None if self._signal.window else "finish")

    def load(self, source: bytes, record: Record) -> CompiledStream:
        with reporting_the_compiler():
            model = CompiledStream(source, record.name)
        found = {"N_CHANNELS": model.n_channels, "WINDOW": model.window, "HOP": model.hop}
        if (model.model_hash, found) != (record.model_hash, self._signal.header_values):
            raise from_other_compiles(record)
        return model

    def predict(self, model: Any, rows: Rows) -> Ints:
        return np.concatenate([model.predict(samples) for samples in self._typed(rows.recordings)])

    def check_on_host(self, model: Any, record: Record, expected: Expected) -> tuple[Ints, Bools]:
        recordings = self._typed(record.sample.recordings)
        answers = [model.feed(samples) for samples in recordings]
        with reporting_the_compiler():
            digests = [model.observe(samples) for samples in recordings]
        rows = np.arange(len(expected.classes))
        classes, wrong = self._compare(record, expected, rows, recordings, answers, digests)
        check_labels(model, record)
        for extra in record.extras:
            if not wrong.any():
                wrong |= extra.mismatches(model, record.quantized, record.sample, expected.outcome)
        return classes, wrong

    def emulate(
        self, source: Path, record: Record, target: Target, image: Image, expected: Expected, most_time: int | None
    ) -> Emulation:
        recordings = self._typed(record.sample.recordings)
        signal = self._signal
        time_a_value = _TIME_A_VALUE[target.time_unit]
        if signal.window:  # an imported network does all its work at each answer
            time_a_value = max(time_a_value, record.worst_instructions // (signal.update_interval * signal.n_channels))
        most_values = None if most_time is None else most_time // (4 * time_a_value)
        rows, fed = self._subset(recordings, most_values)
        run = run_streams(source, record.name, target, image, self._functions, fed)
        _, wrong = self._compare(record, expected, rows, fed, run.answers, run.digests)
        steady, answers, samples = self._steady_state(run)
        return Emulation(
            target=target.name,
            emulator=run.emulator,
            compiler=run.compiler,
            rows=len(rows),
            wrong_rows=rows[wrong],
            flash_bytes=image.flash_bytes,
            stack_bytes=run.stack_bytes,
            mean_instructions=steady / answers,
            worst_instructions=longest_call(run),
            mean_instructions_q=None,
            state_bytes=run.state_bytes,
            instructions_per_sample=steady / max(samples, 1),
        )

    def peak(self, source: Path, target: Target, image: Image, load: PeakLoad) -> Peak:
        assert load.recordings is not None
        signal = self._signal
        kept = self._typed(load.recordings)
        length = signal.window + _HOPS_FOR_PEAKS * signal.update_interval if signal.window else None
        longest = int(np.argmax([len(samples) for samples in kept]))
        fed = [kept[index][:length] for index in {*spread(len(kept), _RECORDINGS_FOR_PEAKS - 1).tolist(), longest}]
        jobs = [(self._functions, fed)]
        for extra in load.extras:
            if own := extra.own_stream(fed):
                jobs.append((StreamFunctions(own.state, own.reset, own.push), [own.samples]))
        return peak_of(source, target, image, jobs, load.with_cycles)

    def board_job(self, record: Record, expected: Expected) -> BoardJob | None:
        recordings = self._typed(record.sample.recordings)
        blocks, answering = sample_blocks(recordings, [self._positions(samples) for samples in recordings])
        classes = np.full(len(blocks), PENDING)
        classes[answering] = expected.classes
        digests = np.zeros(len(blocks), np.uint32)
        digests[answering] = self._digests(record, expected)
        return BoardJob(blocks, classes, digests, np.flatnonzero(answering), is_one_call_each=False)

    def with_fewer_rows(self, record: Record, most: int) -> Record:
        recordings = record.sample.recordings
        assert recordings
        counts = self._signal.answer_counts(recordings.clips)
        picked = spread(len(counts), int(np.ceil(most / counts.mean())))
        rows = np.concatenate([np.arange(counts[index]) + counts[:index].sum() for index in picked])[:most]
        ends = np.cumsum(counts[picked])
        recordings = recordings.take(picked[ends - counts[picked] < len(rows)].tolist())
        surplus = ends[len(recordings) - 1] - len(rows)
        if surplus:
            last = recordings.clips[-1]
            last = last[: self._positions(last)[-surplus - 1] + 1]
            recordings = recordings.with_clips([*recordings.clips[:-1], last])
        sample = replace(record.sample.take(rows), recordings=recordings)
        return replace(record, sample=sample, float_classes=record.float_classes[rows])

    def _typed(self, recordings: Recordings | None) -> list[Samples]:
        assert recordings is not None
        return [self._signal.typed(samples) for samples in recordings.clips]

    def _positions(self, samples: Samples) -> Ints:
        return self._signal.answer_positions(len(samples))

    def _steady_state(self, run: StreamRun) -> tuple[float, int, int]:
        """The instructions, the answers and the samples. A first window has no answers in it, so it is left out."""
        window = self._signal.window
        has_later_answers = any((own[window:] != PENDING).any() for own in run.answers)
        start = window if has_later_answers else 0
        instructions = float(sum(own[start:].sum() for own in run.instructions))
        answers = sum(int((own[start:] != PENDING).sum()) for own in run.answers)
        calls = sum(len(own[start:]) for own in run.answers)
        return instructions, max(answers, 1), calls if window else calls - len(run.answers)

    def _subset(self, recordings: list[Samples], most_values: int | None) -> tuple[Ints, list[Samples]]:
        """The rows and samples of evenly spread recordings. Each stops at an answer, and long ones stop early."""
        signal = self._signal
        counts = signal.answer_counts(recordings)
        picked = spread(len(recordings), None)
        length = None
        if most_values is not None:
            most_samples = int(most_values / self._values_a_sample)
            least = signal.window + _HOPS_FOR_PEAKS * signal.update_interval
            each = least or np.mean([len(samples) for samples in recordings])
            picked = spread(len(recordings), max(int(most_samples // each), _FEWEST_RECORDINGS))
            length = max(least, most_samples // len(picked)) if signal.window else None
        fed = [recordings[index][:length] for index in picked]
        fed = [samples[: self._positions(samples)[-1] + 1] for samples in fed]
        starts = np.cumsum(counts) - counts
        rows = [
            starts[index] + np.arange(count) for index, count in zip(picked, signal.answer_counts(fed), strict=True)
        ]
        return np.concatenate(rows), fed

    def _digests(self, record: Record, expected: Expected) -> NDArray[np.uint32]:
        """The C also observes each feature. An answer that only repeats the last one computes nothing."""
        assert record.sample.recordings
        ends = [self._signal.window_ends(len(samples)) for samples in record.sample.recordings.clips]
        is_computed = np.concatenate([np.diff(own, prepend=-1) != 0 for own in ends])
        features = record.quantized.input.vectors(record.sample).sum(axis=1).astype(np.int64)
        return np.where(is_computed, features + expected.digests, 0).astype(np.uint32)

    def _compare(
        self,
        record: Record,
        expected: Expected,
        rows: Ints,
        recordings: Sequence[Samples],
        answers: Sequence[Ints],
        digests: Sequence[Ints],
    ) -> tuple[Ints, Bools]:
        """The C's classes on `rows`, and which of those are wrong. The last three hold an array a recording."""
        classes = []
        sums = []
        strays = []
        for samples, returned, observed in zip(recordings, answers, digests, strict=True):
            due = self._positions(samples)
            is_stray = (returned != PENDING) | (observed != 0)
            is_stray[due] = False
            classes.append(returned[due])
            sums.append(observed[due])
            strays.append(np.logical_or.reduceat(is_stray, np.concatenate([[0], due[:-1] + 1])))
        found = np.concatenate(classes).astype(np.int64)
        wrong = (found != expected.classes[rows]) | (np.concatenate(sums) != self._digests(record, expected)[rows])
        return found, wrong | np.concatenate(strays)


def peak_of(
    source: Path, target: Target, image: Image, jobs: Sequence[tuple[StreamFunctions, list[Samples]]], with_cycles: bool
) -> Peak:
    def run_all(emulator: Emulator | None) -> list[StreamRun]:
        return [run_streams(source, source.stem, target, image, *job, digests=False, emulator=emulator) for job in jobs]

    runs = run_all(None)
    counter = cycle_counter_of(target) if with_cycles else None
    return Peak(
        target=target.name,
        compiler=runs[0].compiler,
        stack_bytes=max(run.stack_bytes for run in runs),
        worst_instructions=max(map(longest_call, runs)),
        worst_cycles=max(map(longest_call, run_all(counter))) if counter else None,
        state_bytes=max(run.state_bytes for run in runs),
    )


def longest_call(run: StreamRun) -> int:
    return max(run.reset_instructions, *(int(costs.max()) for costs in run.instructions))
