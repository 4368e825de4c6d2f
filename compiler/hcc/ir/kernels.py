"""The dot-product kernels in hcc_runtime/kernels, and how each wants its weights laid out."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kernel:
    name: str
    block: int = 1  # weights in one round of its loop
    remainder: Literal["singly", "padded"] = "singly"  # a padded kernel reads past a row's end, against zeros
    unsigned: bool = False  # weights are stored plus half their range
    row_alignment: int = 1
    operand_bytes: int = 0  # RAM for each input, if it arranges a copy


KERNELS = {
    kernel.name: kernel
    for kernel in (
        Kernel("loop"),
        Kernel("unrolled", block=16),
        Kernel("nibble", block=2, unsigned=True),
        Kernel("packed"),
        Kernel("fives", block=8),
        Kernel("wide"),
        Kernel("dsp", block=16, remainder="padded", row_alignment=4, operand_bytes=2),
        Kernel("thumb", block=16, remainder="padded", unsigned=True, operand_bytes=4),
        Kernel("helium", block=8, remainder="padded"),
        Kernel("avr", block=8, unsigned=True),
        Kernel("simd", block=8),
    )
}


def kernels_for(bits: int, tuned: str | None) -> tuple[Kernel, ...]:
    """What a build may use, the smallest first."""
    if bits == 8:
        return (KERNELS["simd"],) if tuned == "simd" else (KERNELS["loop"], KERNELS[tuned or "unrolled"])
    if bits == 5:  # the width that `auto` trains for
        return KERNELS["packed"], KERNELS["fives"]
    return (KERNELS[{4: "nibble", 16: "wide"}.get(bits, "packed")],)
