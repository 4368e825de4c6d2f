"""`hcc verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hcc.cli.arguments import AsJson, DropMissing, TestBackground
from hcc.cli.console import note, print_json, progress_bars, warn
from hcc.errors import InputError


def command(
    source: Annotated[Path, Argument(metavar="NAME.c", help="A file from `hcc compile`, with NAME.hcc beside it.")],
    test: Annotated[Path | None, Option(metavar="DATA", help="Rows to run. Default: those of the compile.")] = None,
    test_labels: Annotated[Path | None, Option(metavar="FILE", help="Its labels saved apart, or an index.")] = None,
    test_background: TestBackground = None,
    target: Annotated[str | None, Option(metavar="NAME", help="Also run it on this emulated processor.")] = None,
    board: Annotated[str | None, Option(metavar="NAME", help="Also boot this board's firmware in an emulator.")] = None,
    port: Annotated[str | None, Option(help="Also check the flashed board on this serial port.")] = None,
    baud: Annotated[int, Option(min=1, help="Of the serial port.")] = 115_200,
    rows: Annotated[int | None, Option(min=1, metavar="N", help="Run only this many rows, evenly spread.")] = None,
    min_agreement: Annotated[float | None, Option(metavar="X", help="Default: as in the compile.")] = None,
    min_accuracy: Annotated[float | None, Option(metavar="X", help="Least accuracy, or hit rate.")] = None,
    drop_missing: DropMissing = False,
    as_json: AsJson = False,
) -> None:
    """Check a generated C file against its model: here, on an emulated processor, or on a board."""
    if sum(place is not None for place in (target, board, port)) > 1:
        raise InputError("Give only one of --target, --board and --port.")

    from hcc.check.verify import verify
    from hcc.cli.summary import show_verify
    from hcc.targets import find_target

    with progress_bars() as progress:
        verification = verify(
            source,
            test,
            min_agreement,
            target=None if target is None else find_target(target),
            board=board,
            port=port,
            baud=baud,
            most_rows=rows,
            test_labels=test_labels,
            test_background=test_background or None,
            drop_missing=drop_missing,
            min_accuracy=min_accuracy,
            progress=progress,
        )
    for remark in verification.notes:
        note(remark)
    if as_json:
        print_json(verification.facts)
    else:
        show_verify(str(source), verification.parity, verification.emulation, verification.board_times)
    for warning in verification.warnings:
        warn(warning)
    if verification.failure:
        raise verification.failure
