"""Boot a board's firmware, with its UART on the emulator's standard input and output."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hcc.device.boards import Board
from hcc.device.emulators.on_simavr import SIMAVR
from hcc.device.host_build import build_program
from hcc.device.programs import Command
from hcc.errors import InputError, ToolError

_QEMU = {"arm": ("qemu-system-arm", "qemu-system-arm"), "riscv": ("qemu-system-riscv32", "qemu-system-misc")}
_UART_ON_STDIO = ("-chardev", "stdio,id=uart,signal=off", "-serial", "chardev:uart")


@dataclass(frozen=True)
class BoardEmulator:
    name: str
    command: Callable[[Path], Command]  # given the firmware's path, less its suffix


def missing_emulator(board: Board) -> str | None:
    """What to install before the board can be emulated."""
    if board.target.architecture == "avr":
        return None if SIMAVR.is_installed() else SIMAVR.advice
    program, package = _QEMU[board.target.architecture]
    return None if shutil.which(program) else f"{program} (Debian: {package})"


def board_emulator(board: Board) -> BoardEmulator:
    machine = board.emulator
    if machine is None:
        raise InputError(f"The file of {board.name} names no emulator. Flash the board, and use --port.")
    if advice := missing_emulator(board):
        raise ToolError(f"There is no emulator for {board.name} here. Install {advice}.")
    if board.target.architecture == "avr":
        return BoardEmulator("simavr", lambda stem: [avr_board(), machine, f"{stem}.bin", "0"])
    return BoardEmulator("QEMU", lambda stem: [*bare_qemu(board), *_UART_ON_STDIO, "-kernel", f"{stem}.elf"])


def avr_board() -> Path:
    return build_program(Path(__file__).with_name("avr_board.c"), "-lsimavr")


def bare_qemu(board: Board) -> list[str]:
    program, _ = _QEMU[board.target.architecture]
    return [program, "-M", str(board.emulator), "-display", "none", "-monitor", "none", "-nic", "none"]
