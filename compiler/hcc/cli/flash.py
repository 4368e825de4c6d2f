"""`hcc flash`."""

import shlex
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from hcc.cli.console import note, out, show_facts, warn


def command(
    source: Annotated[Path, typer.Argument(metavar="NAME.c", help="The C file that hcc compile wrote.")],
    board: Annotated[
        str, typer.Option(metavar="NAME", help="A board that hcc targets lists, or a board's .toml file.")
    ],
    port: Annotated[
        str | None,
        typer.Option("--port", metavar="PORT", help="A serial port, a debug probe's ID, or a gdb server's HOST:PORT."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the command, and keep the ELF, HEX and BIN beside NAME.c.")
    ] = False,
) -> None:
    """Build a small firmware around a model and write it to a board, ready for hcc verify --port."""
    from hcc.device.boards import find_board
    from hcc.device.firmware import build_firmware
    from hcc.device.flashers import flasher_for
    from hcc.files import write_files
    from hcc.record import load_record

    chosen, record = find_board(board), load_record(source)
    flasher, stem = flasher_for(chosen, port), f"{source.stem}-{chosen.name}"
    if record.target not in (None, chosen.target.name):
        warn(f"{source.name} was made for {record.target}. On {chosen.target.name} its size and speed will differ.")
    with tempfile.TemporaryDirectory(prefix="hcc-") as folder:
        work = Path(folder)
        firmware = build_firmware(record, source, chosen, work)
        facts = [
            ("model", f"{source}, hash {record.model_hash:#010x}"),
            ("flash", f"{firmware.flash_bytes:,} of {chosen.flash.size:,} bytes, by {firmware.compiler}"),
            ("RAM", f"{firmware.ram_bytes:,} of {chosen.ram.size:,} bytes, with the stack"),
        ]
        title = f"Firmware for {chosen.name} ({chosen.description})"
        if dry_run:
            files = firmware.named(source.parent, stem)
            write_files(files)
            show_facts(title, [*facts, ("kept", ", ".join(map(str, files)))])
            note("Nothing was written to a board. This would do it:")
            out.print(
                shlex.join(flasher.command(chosen, port or "PORT", source.parent.absolute() / stem)), soft_wrap=True
            )
            return
        port = flasher.choose_port(chosen, port)
        show_facts(title, facts)
        note(f"Writing to {chosen.name} on {port} with {flasher.program} ...")
        write_files(firmware.named(work, stem))
        flasher.write(chosen, port, work / stem)
    serial_port = port if chosen.flasher == "avrdude" else "SERIAL_PORT"
    out.print(
        f"Written. Check it with: {shlex.join(['hcc', 'verify', str(source), '--port', serial_port])}", soft_wrap=True
    )
