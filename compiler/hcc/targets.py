"""The processors that hcc compiles for."""

from dataclasses import dataclass
from typing import Literal

from hcc.errors import InputError

Architecture = Literal["host", "arm", "riscv", "avr"]


@dataclass(frozen=True)
class Target:
    name: str
    architecture: Architecture
    gcc_flags: tuple[str, ...]
    kernel: str | None  # the tuned kernel for 8-bit weights, named as in hcc.ir.kernels

    @property
    def time_unit(self) -> str:
        return "cycles" if self.architecture == "avr" else "instructions"


def _cortex(core: str, kernel: str, *flags: str) -> Target:
    return Target(f"cortex-{core}", "arm", ("-mthumb", f"-mcpu=cortex-{core}", *flags), kernel)


TARGETS = {
    target.name: target
    for target in (
        Target("host", "host", (), "simd"),
        _cortex("m0plus", "thumb"),
        _cortex("m3", "thumb"),
        _cortex("m4", "dsp", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"),
        _cortex("m7", "dsp", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"),
        _cortex("m33", "dsp", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"),
        _cortex("m55", "helium", "-mfloat-abi=hard"),
        Target("rv32imc", "riscv", ("-march=rv32imc", "-mabi=ilp32", "-ffreestanding"), None),
        Target("avr", "avr", ("-mmcu=atmega2560",), "avr"),
    )
}

# A file made for no target keeps its promises on all of these.
MICROCONTROLLERS_32 = tuple(target for target in TARGETS.values() if target.architecture in ("arm", "riscv"))

# avr-gcc allows no larger array, and LPM reaches only the first 64 KB, which the firmware's own tables share.
AVR_LARGEST_TABLE = 32_767
AVR_TABLE_SPACE = 60 * 1024
AVR_RAM = 7 * 1024  # of the 8 KB of an ATmega2560; smaller chips need --ram


def find_target(name: str) -> Target:
    try:
        return TARGETS[name.lower().replace("+", "plus")]
    except KeyError:
        raise InputError(
            f"There is no target {name!r}. A target is a processor: {', '.join(TARGETS)}. An Uno or a Mega is avr. "
            "For any other 32-bit chip, such as an ESP32, leave --target out."
        ) from None
