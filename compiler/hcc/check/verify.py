"""Check a generated file again, later, on its own rows or on new ones."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hcc.check.api_check import BoardJob
from hcc.check.apis import check_of
from hcc.check.emulated import Emulation
from hcc.check.header import check_header
from hcc.check.listen import IN_AN_EMULATOR, ListenCheck
from hcc.check.own_calls import check_own_calls
from hcc.check.rows import parity_facts, parity_of, read_sample, schema_of
from hcc.check.verdict import parity_failure
from hcc.check.warnings import parity_warnings
from hcc.data.rows import read_rows, require_rows_for_labels
from hcc.device.link import link_alone
from hcc.errors import ParityError, listed
from hcc.ir.compiled import Parity
from hcc.ir.metrics import lost_classes
from hcc.options import check_fraction
from hcc.progress import Progress, silent
from hcc.saved.record import Record, load_record
from hcc.targets import Target, find_target


@dataclass(frozen=True)
class Verification:
    parity: Parity
    emulation: Emulation | None
    failure: ParityError | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    board_times: dict[str, float | None]  # empty unless a board timed its predictions; None where its timer overflowed

    @property
    def facts(self) -> dict[str, Any]:
        return parity_facts(self.parity) | (self.emulation.facts if self.emulation else {}) | self.board_times


def assert_parity(
    source: str | PathLike[str],
    test: Any = None,
    *,
    min_agreement: float | None = None,
    target: str | None = None,
    test_labels: str | PathLike[str] | None = None,
    test_background: Any = None,
) -> dict[str, Any]:
    """Build a generated `NAME.c`, run rows through it, and raise an AssertionError unless it answers as it should.

    Parameters
    ----------
    source : the path of `NAME.c`. `NAME.hcc` must be beside it.
    test : a data file, an `(X, y)` pair or `X`. By default, the rows that the compile checked.
    min_agreement : the share of rows on which the C must give the float model's class. By default, the compile's.
    target : also run the cross-compiled code in that target's emulator.
    test_labels : a file with the labels of `test`, or an index of its recordings.
    test_background : for a detector, recordings with no event: files, or a list of arrays.

    Returns
    -------
    What `hcc verify --json` prints.
    """
    processor = None if target is None else find_target(target)
    verification = verify(
        Path(source), test, min_agreement, target=processor, test_labels=test_labels, test_background=test_background
    )
    if verification.failure:
        raise verification.failure
    return verification.facts


def verify(
    source: Path,
    test: Any,
    min_agreement: float | None,
    *,
    target: Target | None = None,
    board: str | None = None,
    port: str | None = None,
    baud: int = 115_200,
    most_rows: int | None = None,
    test_labels: str | PathLike[str] | None = None,
    test_background: Any = None,
    drop_missing: bool = False,
    min_accuracy: float | None = None,
    progress: Progress = silent,
) -> Verification:
    check_fraction("--min-agreement", min_agreement)
    check_fraction("--min-accuracy", min_accuracy)
    require_rows_for_labels(test=test, test_labels=test_labels)
    record = load_record(source)
    notes: tuple[str, ...] = ()
    if test is not None or test_background is not None:
        schema = schema_of(record)
        test = read_rows(test, schema, labels=test_labels, drop_missing=drop_missing, background=test_background)
        notes = test.notes + test.warnings
    record = _with_rows(record, test, most_rows)
    check = check_of(record.model)
    expected = record.expect(record.sample)
    loaded = check.load(source.read_bytes(), record)
    classes, wrong = check.check_on_host(loaded, record, expected)
    check_header(source.with_suffix(".h"), record)
    listen = None if wrong.any() else ListenCheck.of(record)
    listening = listen.on_host(loaded) if listen else None
    checked_on = ["host"]
    emulation = None
    if target is not None and target.architecture != "host":
        progress(f"Running on an emulated {target.name}", 0, 1)
        with TemporaryDirectory(prefix="hcc-") as work:
            image = link_alone(source, target, record.public_symbols, Path(work))
            emulation = check.emulate(source, record, target, image, expected, None)
        wrong[emulation.wrong_rows] = True
        if not wrong.any():
            check_own_calls(source, record, target, expected)
            if listen:
                listen.emulate(source, target, image, IN_AN_EMULATOR)
        checked_on.append(target.name)
    board_times: dict[str, float | None] = {}
    if board is not None or port is not None:
        from hcc.device.serial_check import DeviceAnswers, check_board, check_port

        def ask(job: BoardJob) -> DeviceAnswers:
            if port is not None:
                return check_port(record, job.requests, port, progress, baud)
            return check_board(record, source, job.requests, str(board), progress)

        if job := check.board_job(record, expected):
            answers = ask(job)
            classes = answers.classes[job.answering]
            differing = np.flatnonzero((answers.classes != job.classes) | (answers.digests != job.digests))
            wrong[np.searchsorted(job.answering, differing)] = True
            board_times = answers.time_facts if job.is_one_call_each else {}
        if listen and not wrong.any():
            job = listen.board_job()
            answers = ask(job)
            listen.require_board_agrees(answers.where, job, answers.classes, answers.digests)
        checked_on.append(answers.where)
    parity = parity_of(record, expected, classes, int(wrong.sum()), tuple(checked_on), listening)
    min_agreement = record.min_agreement if min_agreement is None else min_agreement
    failure = parity_failure(parity, record, min_agreement, min_accuracy)
    warnings = [*parity_warnings(parity, min_agreement)]
    in_float = lost_classes(parity.labels, parity.truth, parity.float_classes)
    lost = [label for label in lost_classes(parity.labels, parity.truth, classes) if label in in_float]
    if lost:
        warnings.append(f"The model misses most of the rows of {listed(lost)}, in float too. Train on rows like them.")
    return Verification(parity, emulation, failure, notes, tuple(warnings), board_times)


def _with_rows(record: Record, test: Any, most_rows: int | None) -> Record:
    if test is not None:
        sample = read_sample(test, schema_of(record))
        answers = record.float_answers(sample)
        record = replace(record, sample=sample, origin="test", float_classes=answers)
    if most_rows is None or (most_rows >= len(record.float_classes) and not record.sample.streams):
        return record
    return check_of(record.model).with_fewer_rows(record, most_rows)
