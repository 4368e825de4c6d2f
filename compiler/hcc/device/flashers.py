"""Write firmware with a board's usual tool, to one device that is named or is the only one."""

import json
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hcc.device.boards import Board
from hcc.device.lines import usb_ports
from hcc.device.programs import failure_of, run_program
from hcc.errors import InputError, ToolError

_GDB_SERVER = re.compile(r"[\w.-]*:\d{1,5}")
_GDBS = {"arm": ("arm-none-eabi-gdb", "gdb-multiarch"), "riscv": ("riscv64-unknown-elf-gdb", "gdb-multiarch")}


@dataclass(frozen=True)
class Flasher:
    program: str
    advice: str  # what to install
    device_kind: str
    find_devices: Callable[[], dict[str, str]]  # descriptions, by the value of --port
    arguments: Callable[[Board, str, Path], list[str]]  # given the port, and the firmware's path less its suffix
    is_written: Callable[[str], bool] = lambda output: True  # beyond its exit status

    @property
    def is_installed(self) -> bool:
        return shutil.which(self.program) is not None

    def choose_port(self, board: Board, port: str | None) -> str:
        if not self.is_installed:
            raise ToolError(f"Writing to {board.name} needs {self.advice}. Install it, or use --dry-run.")
        if port is not None:
            return port
        devices = self.find_devices()
        if len(devices) > 1:
            listed = "".join(f"\n  {name}  {description}" for name, description in devices.items())
            raise InputError(f"More than one {self.device_kind} is connected. Choose one with --port:{listed}")
        if not devices:
            raise InputError(f"Found no {self.device_kind} for {board.name}. Connect it, or name it with --port.")
        return next(iter(devices))

    def command(self, board: Board, port: str, stem: Path) -> list[str]:
        return [self.program, *self.arguments(board, port, stem)]

    def write(self, board: Board, port: str, stem: Path) -> None:
        task = f"write to {board.name} on {port}"
        done = run_program(self.command(board, port, stem), task)
        if not self.is_written(done.stdout):
            raise failure_of(done, task)


def flasher_for(board: Board, port: str | None = None) -> Flasher:
    """The board's own tool, or gdb wherever the port is a debug server's HOST:PORT."""
    if port is not None and (not port.strip() or port.startswith("-")):
        raise InputError(f"{port!r} is not a port. Give a serial port, a probe's ID or a gdb server's HOST:PORT.")
    if board.flasher == "avrdude":
        return Flasher("avrdude", "avrdude (Debian: avrdude)", "USB serial port", usb_ports, _avrdude_arguments)
    is_server = port is not None and _GDB_SERVER.fullmatch(port)
    if board.flasher == "pyocd" and not is_server:
        return Flasher("pyocd", "pyOCD (pip install pyocd)", "debug probe", _probes, _pyocd_arguments)
    if port is not None and not is_server:
        raise InputError(
            f"{board.name} is written through a gdb server. Give its address, as in --port localhost:3333."
        )
    names = _GDBS[board.target.architecture]
    program = next(filter(shutil.which, names), names[0])
    advice = f"{names[0]} (Debian: gdb-multiarch)"
    return Flasher(program, advice, "gdb server (HOST:PORT)", dict, _gdb_arguments, _gdb_has_written)


def _avrdude_arguments(board: Board, port: str, stem: Path) -> list[str]:
    return [*board.flasher_arguments, "-P", port, "-q", "-U", f"flash:w:{stem}.hex:i"]


def _pyocd_arguments(board: Board, port: str, stem: Path) -> list[str]:
    return ["flash", *board.flasher_arguments, "--uid", port, "--no-wait", f"{stem}.hex"]


def _probes() -> dict[str, str]:
    listing = run_program(["pyocd", "json", "--probes"], "list the debug probes").stdout
    return {probe["unique_id"]: probe["info"] for probe in json.loads(listing)["boards"]}


def _gdb_arguments(board: Board, port: str, stem: Path) -> list[str]:
    # OpenOCD and pyOCD obey the monitor commands. QEMU ignores them, and starts at the entry point on detach.
    steps = ["set tcp auto-retry off", f"target extended-remote {port}", "monitor reset halt", "load"]
    steps += ["compare-sections", "monitor reset", "detach"]
    own = board.flasher_arguments if board.flasher == "gdb" else ()
    return ["-nx", "-batch", *own, *(word for step in steps for word in ("-ex", step)), f"{stem}.elf"]


def _gdb_has_written(output: str) -> bool:
    """gdb goes on after a failed step, and exits with the status of its last."""
    return "Transfer rate" in output and "matched" in output and "MIS-MATCHED" not in output
