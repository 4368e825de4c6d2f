"""`hcc flash` with the real flashers against emulators, then `hcc verify --port`."""

import json
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from intelhex import IntelHex

from hcc.device import flashers
from hcc.device.boards import find_board
from hcc.device.emulators.whole_board import avr_board, bare_qemu
from tests.device.rigs import case, halted_behind_gdb, needs_arm, needs_avr, plugged, run_hcc
from tests.models import build_of, random_rows
from tests.support import needs

BOOTLOADERS = Path("/usr/share/arduino/hardware/arduino/avr/bootloaders")
GDB_BOARDS = ("microbit", "stm32f405", "hifive1", "mps2-an386", "mps3-an547")


@pytest.fixture
def fake_program(tmp_path, monkeypatch):
    """Puts a program first on the path. It prints what it is told to, and logs its arguments."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def install(name, output=""):
        log = folder / "log"
        log.touch()
        script = f"import sys\nprint(*sys.argv[1:], file=open({str(log)!r}, 'a'))\nprint({output!r})"
        (folder / name).write_text(f"#!{sys.executable}\n{script}")
        (folder / name).chmod(0o755)
        return log

    return install


@needs_avr
@needs("avrdude", "arduino-builder")
@pytest.mark.parametrize(
    ("board", "file"), [("uno", "optiboot/optiboot_atmega328.hex"), ("mega", "stk500v2/stk500boot_v2_mega2560.hex")]
)
def test_avrdude_through_the_bootloader_then_parity(board, file, model, tmp_path, capsys):
    build_of(model, random_rows(model, 40), name="pet", target="avr").write(tmp_path)
    bootloader, chip = tmp_path / "bootloader.bin", find_board(board)
    subprocess.run(["avr-objcopy", "-I", "ihex", "-O", "binary", BOOTLOADERS / file, bootloader], check=True)
    with plugged([avr_board(), chip.emulator, bootloader, str(chip.flash.size)]) as cable:
        status, _, err = run_hcc(capsys, "flash", tmp_path / "pet.c", "--board", board, "--port", cable.port)
        assert status == 0, err
        assert f"Writing to {board} on {cable.port}" in err
        status, out, err = run_hcc(capsys, "verify", tmp_path / "pet.c", "--port", cable.port, "--json")
    assert status == 0, err
    assert json.loads(out)["checked_on"] == ["host", f"the board on {cable.port}"]


@needs("gdb-multiarch")
@pytest.mark.parametrize("board", [case(name, find_board(name).target) for name in GDB_BOARDS])
def test_gdb_load_then_parity(board, source, capsys):
    with halted_behind_gdb(bare_qemu(find_board(board))) as (server, port):
        status, _, err = run_hcc(capsys, "flash", source, "--board", board, "--port", server)
        assert status == 0, err
        status, _, err = run_hcc(capsys, "verify", source, "--port", port)
        assert status == 0, err


@needs("arm-none-eabi-gcc", "gdb-multiarch")
def test_a_gdb_server_that_does_not_listen_is_a_failure(source, capsys):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        server = f"127.0.0.1:{reserved.getsockname()[1]}"
        status, out, err = run_hcc(capsys, "flash", source, "--board", "mps2-an386", "--port", server)
    assert status == 2
    assert "refused" in err
    assert "Written" not in out


@needs_arm
def test_a_load_that_does_not_read_back_is_a_failure(source, fake_program, capsys):
    fake_program("arm-none-eabi-gdb", "Transfer rate: 1 KB/sec\nSection .text: matched.\nSection .data: MIS-MATCHED!")
    status, _, err = run_hcc(capsys, "flash", source, "--board", "mps2-an386", "--port", "localhost:1")
    assert status == 2
    assert "MIS-MATCHED" in err


@pytest.mark.parametrize(
    ("board", "objcopy"),
    [
        pytest.param("uno", "avr-objcopy", marks=needs_avr),
        pytest.param("stm32f405", "arm-none-eabi-objcopy", marks=needs_arm),
    ],
)
def test_a_dry_run_keeps_three_files_and_starts_no_flasher(board, objcopy, source, fake_program, tmp_path, capsys):
    program = find_board(board).flasher
    log, before = fake_program(program), set(source.parent.iterdir())
    status, out, _ = run_hcc(capsys, "flash", source, "--board", board, "--dry-run")
    elf, hexadecimal, binary = (source.with_name(f"pet-{board}.{suffix}") for suffix in ("elf", "hex", "bin"))
    assert (status, log.read_text()) == (0, "")
    assert set(source.parent.iterdir()) - before == {elf, hexadecimal, binary}
    command = shlex.split(out.splitlines()[-1])
    assert command[0] == program
    assert str(hexadecimal) in command[-1]
    subprocess.run([objcopy, "-O", "ihex", elf, tmp_path / "theirs.hex"], check=True)
    theirs, ours = IntelHex(str(tmp_path / "theirs.hex")), IntelHex(str(hexadecimal))
    assert (ours.minaddr(), ours.tobinstr(), binary.read_bytes()) == (theirs.minaddr(), *[theirs.tobinstr()] * 2)


@needs_avr
@pytest.mark.parametrize(("ports", "status", "said"), [(0, 2, "Found no"), (1, 0, "on fake0"), (2, 2, "fake1  Uno")])
def test_a_serial_port_is_taken_only_if_it_is_the_only_one(
    ports, status, said, source, fake_program, monkeypatch, capsys
):
    log = fake_program("avrdude")
    monkeypatch.setattr(flashers, "usb_ports", lambda: {f"fake{index}": "Uno" for index in range(ports)})
    result = run_hcc(capsys, "flash", source, "--board", "uno")
    assert (result[0], said in result[2]) == (status, True)
    assert ("-P fake0" in log.read_text()) == (ports == 1)


@needs_arm
@pytest.mark.parametrize(("probes", "status"), [(0, 2), (1, 0), (2, 2)])
def test_a_probe_is_taken_only_if_it_is_the_only_one(probes, status, source, fake_program, capsys):
    listing = {"boards": [{"unique_id": f"990{index}", "info": "micro:bit"} for index in range(probes)]}
    log = fake_program("pyocd", json.dumps(listing))
    assert run_hcc(capsys, "flash", source, "--board", "microbit")[0] == status
    assert ("flash --target nrf51822 --uid 9900" in log.read_text()) == (probes == 1)


@needs_arm
@pytest.mark.parametrize("port", [None, "", "-x", "| true", "localhost:1\nhelp"])
def test_gdb_gets_an_address_or_is_not_started(port, source, fake_program, capsys):
    log = fake_program("arm-none-eabi-gdb")
    status, _, err = run_hcc(
        capsys, "flash", source, "--board", "mps2-an386", *([] if port is None else ["--port", port])
    )
    assert (status, log.read_text()) == (2, "")
    assert "gdb server" in err
