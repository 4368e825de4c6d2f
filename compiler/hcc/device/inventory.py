"""Which compilers, emulators and flashers this computer has."""

from dataclasses import dataclass, field

from hcc.device.boards import Board, listed_boards
from hcc.device.emulators import emulator_of
from hcc.device.emulators.whole_board import board_emulator, missing_emulator
from hcc.device.flashers import flasher_for
from hcc.device.toolchain import compiler_advice, find_compiler
from hcc.targets import TARGETS, Target
from hcc_bindings.compiler import BuildError, host_compiler

Row = dict[str, str | None]  # None for a tool that is missing


@dataclass
class Inventory:
    targets: list[Row] = field(default_factory=list)
    boards: list[Row] = field(default_factory=list)
    install: list[str] = field(default_factory=list)

    def lack(self, advice: str) -> None:
        if advice not in self.install:
            self.install.append(advice)


def take_inventory() -> Inventory:
    inventory = Inventory()
    for target in TARGETS.values():
        inventory.targets.append(_host(inventory) if target.architecture == "host" else _target(target, inventory))
    inventory.boards += [_board(board, inventory) for board in listed_boards()]
    return inventory


def _host(inventory: Inventory) -> Row:
    row: Row = {"name": "host", "compiler": None, "emulator": "not needed"}
    try:
        command = host_compiler()
        row["compiler"] = "zig" if "ziglang" in command else command[0]
    except BuildError:
        inventory.lack("a C compiler for this computer (Debian: gcc), or pip install 'hcc[zig]'")
    return row


def _target(target: Target, inventory: Inventory) -> Row:
    row: Row = {"name": target.name, "compiler": None, "emulator": None}
    compiler, emulator = find_compiler(target), emulator_of(target)
    if compiler is None:
        inventory.lack(compiler_advice(target))
    else:
        row["compiler"] = compiler.description
    if emulator.is_installed():
        row["emulator"] = emulator.name
    else:
        inventory.lack(emulator.advice)
    return row


def _board(board: Board, inventory: Inventory) -> Row:
    row: Row = {"name": board.name, "target": board.target.name, "flasher": None, "emulator": None}
    flasher = flasher_for(board)
    if flasher.is_installed:
        row["flasher"] = board.flasher
    else:
        inventory.lack(flasher.advice)
    if advice := missing_emulator(board):
        inventory.lack(advice)
    else:
        row["emulator"] = board_emulator(board).name
    return row | {"description": board.description}
