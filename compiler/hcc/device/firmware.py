"""Build the serial check around a model for one board, and see that it fits."""

import io
from dataclasses import dataclass
from pathlib import Path

from intelhex import IntelHex

from hcc.device import rp2040
from hcc.device.boards import BOARDS_FOLDER, Board
from hcc.device.image import read_flash, read_image
from hcc.device.observer import DIGEST, write_observed
from hcc.device.programs import Command
from hcc.device.toolchain import require_compiler
from hcc.errors import NoFitError
from hcc.saved.record import Record

_SOURCES = BOARDS_FOLDER / "firmware"
_STACK_AROUND_THE_MODEL = 128
# Newer AVR linkers would refuse an overflow before hcc can say how large it is.
_AVR_UNLIMITED = ("-Wl,--defsym=__TEXT_REGION_LENGTH__=0x400000", "-Wl,--defsym=__DATA_REGION_LENGTH__=0x100000")


@dataclass(frozen=True)
class Firmware:
    files: dict[str, bytes]  # by suffix: .elf, .hex, .bin and, for an RP2040, .uf2
    flash_bytes: int
    ram_bytes: int  # with the stack
    compiler: str

    def named(self, folder: Path, stem: str) -> dict[Path, bytes]:
        return {folder / f"{stem}{suffix}": content for suffix, content in self.files.items()}


def build_firmware(record: Record, source: Path, board: Board, work: Path) -> Firmware:
    compiler = require_compiler(board.target)
    elf = work / "firmware.elf"
    (work / "board.h").write_text(_board_functions(board), encoding="utf-8")
    sources = _write_check(record, source, board, work), _SOURCES / "main.c"
    arguments: Command = ["-I", work, "-I", _SOURCES, *sources, *_startup(board, work)]
    compiler.link(arguments, elf, f"{source.name} for {board.name}")
    flash = read_flash(elf, board.flash.origin)
    ram_bytes = read_image(elf, compiler.description).static_ram + record.stack_bytes + _STACK_AROUND_THE_MODEL
    _require_fit(source, board, len(flash), ram_bytes)
    files = {".elf": elf.read_bytes(), ".bin": flash}
    if board.boot == "rp2040":
        stage = flash[: rp2040.BOOT_STAGE_BYTES]
        files = {suffix: file.replace(stage, rp2040.with_boot_checksum(stage), 1) for suffix, file in files.items()}
        files[".uf2"] = rp2040.to_uf2(files[".bin"], board.flash.origin)
    files[".hex"] = _intel_hex(files[".bin"], board.flash.origin)
    return Firmware(files, len(flash), ram_bytes, compiler.description)


def _write_check(record: Record, source: Path, board: Board, work: Path) -> Path:
    name = record.name
    pushes, listens = (f"{name}_{function}" in record.public_symbols for function in ("push", "listen"))
    timer = f"#define SERIAL_CHECK_TIMER_HZ {board.timer.hz}UL\n" if board.timer else ""
    check = work / "serial-check.c"
    check.write_text(
        f'#include "{write_observed(source, name, work).name}"\n'
        f"#ifdef {name.upper()}_N_CHANNELS\n"
        f"#define SERIAL_STREAM_NAME(x) {name}_##x\n"
        f"#define SERIAL_STREAM_MACRO(x) {name.upper()}_##x\n"
        f"#define SERIAL_STREAM_PUSHES {pushes:d}\n"
        f"#define SERIAL_STREAM_LISTENS {listens:d}\n"
        '#include "serial_stream.h"\n'
        "#else\n"
        f"#define SERIAL_CHECK_FEATURES {name.upper()}_N_FEATURES\n"
        f"#define SERIAL_CHECK_RUN {name}_predict\n"
        "#endif\n"
        f"#define SERIAL_CHECK_HASH {name.upper()}_MODEL_HASH\n"
        f"#define SERIAL_CHECK_DIGEST {DIGEST}\n"
        f'{timer}#include "serial_check.h"\n'
    )
    return check


def _board_functions(board: Board) -> str:
    bodies = {
        "static void uart_setup(void)": board.uart.setup,
        "static void uart_send(uint8_t byte)": board.uart.send,
        "static uint8_t uart_receive(void)": board.uart.receive,
    }
    if board.timer:
        bodies["void serial_check_timer_start(void)"] = board.timer.start
        bodies["uint32_t serial_check_timer_read(void)"] = board.timer.read
    return "".join(f"{signature} {{\n{body}\n}}\n" for signature, body in bodies.items())


def _startup(board: Board, work: Path) -> Command:
    if board.target.architecture == "avr":
        return _AVR_UNLIMITED
    script = work / "firmware.ld"
    script.write_text(
        f"flash_origin = {board.flash.origin:#x};\n"
        f"ram_origin = {board.ram.origin:#x};\n"
        f"stack_top = {(board.ram.origin + board.ram.size) & ~15:#x};\n" + (_SOURCES / "firmware.ld").read_text()
    )
    boot = [_SOURCES / f"{board.boot}_boot.S"] if board.boot else []
    return ["-nostartfiles", "-T", script, "-Wl,-e,reset", _SOURCES / "startup.c", *boot]


def _require_fit(source: Path, board: Board, flash_bytes: int, ram_bytes: int) -> None:
    for what, needed, memory, way_out in (
        ("flash", flash_bytes, board.flash, "Compile the model again with a smaller --budget"),
        ("RAM", ram_bytes, board.ram, "Use a smaller --ram or, for a table, fewer features (each takes 4 bytes)"),
    ):
        if needed > memory.size:
            raise NoFitError(
                f"The firmware around {source.name} needs {needed:,} bytes of {what}, which is "
                f"{needed - memory.size:,} more than {board.name} has. {way_out}, or choose a larger board."
            )


def _intel_hex(flash: bytes, origin: int) -> bytes:
    records = IntelHex()
    text = io.StringIO()
    records.frombytes(flash, origin)
    records.write_hex_file(text)
    return text.getvalue().encode()
