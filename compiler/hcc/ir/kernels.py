"""The dot-product kernels in hcc_runtime/kernels, and how each wants its weights stored."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.runtime import c_constant


@dataclass(frozen=True)
class Kernel:
    """`hcc_dot_<name>`. The name starts with the weights' type: signed or unsigned, and their bits."""

    name: str
    block: int = 1  # weights in one round of its loop
    tail: Literal["loop", "padded", "masked"] = "loop"  # how it handles the weights after the last whole block
    word_aligned: bool = False
    scratch: tuple[int, int] | None = None  # if it has a `hcc_prepare_<name>`: bytes for each input, and fixed words
    file: str | None = None
    order: tuple[int, ...] = (0,)  # in which each run of this many weights is stored
    short_step: int | None = None  # if it has a `hcc_add_short`: by how many weights that grows
    is_wide: bool = False  # it stores each weight in 16 bits, for speed

    @property
    def type(self) -> str:
        return self.name.partition("_")[0]

    @property
    def bits(self) -> int:
        return int(self.type[1:])

    @property
    def path(self) -> str:
        return f"kernels/dot_{self.file or self.name}.c"

    @property
    def ctype(self) -> str:
        return "int16_t" if self.is_wide else {"s16": "int16_t", "s8": "int8_t"}.get(self.type, "uint8_t")

    def options(self, count: int, is_short: bool) -> frozenset[str]:
        wanted = {
            self.name: self.file is not None,
            f"{self.name}_tail": self.has_tail(count) and (self.tail == "padded" or not is_short),
            f"{self.name}_long": self.short_step is not None and not is_short,
            f"{self.name}_short": is_short,
            "short_layers": is_short,
        }
        return frozenset(option.upper() for option, is_on in wanted.items() if is_on)

    def has_tail(self, count: int) -> bool:
        return self.tail != "masked" and count % self.block != 0

    def stride(self, count: int) -> int:
        """Table entries from one hyperplane of `count` weights to the next."""
        return _round_up(_round_up(count * min(self.bits, 8), 8) // 8, 4 if self.word_aligned else 1)

    def padded(self, count: int) -> int:
        """How many weights it may read for a hyperplane of `count`."""
        return count if self.tail == "loop" else _round_up(count, self.block)

    def scratch_words(self, count: int) -> int:
        return 0 if self.scratch is None else self.scratch[0] * self.padded(count) // 4 + self.scratch[1]

    def table_length(self, hyperplanes: int, count: int) -> int:
        return (hyperplanes - 1) * self.stride(count) + self.stride(self.padded(count))

    def pack(self, weights: Ints) -> Ints:
        hyperplanes, count = weights.shape
        stored: Ints = np.pad(weights.astype(np.int64), ((0, 0), (0, -count % len(self.order))))
        stored = stored.reshape(hyperplanes, -1, len(self.order))[..., self.order].reshape(hyperplanes, -1)
        if self.type.startswith("u"):
            stored += c_constant(self.path, f"{self.name.upper()}_ZERO_POINT")
        if self.bits < 8:
            bits = np.unpackbits(stored.astype(np.uint8)[..., None], axis=2)[..., -self.bits :]
            stored = np.packbits(bits.reshape(hyperplanes, -1), axis=1)
        table = np.pad(stored, ((0, 0), (0, self.stride(count) - stored.shape[1]))).ravel()
        return np.pad(table, (0, self.table_length(hyperplanes, count) - len(table)))


_PORTABLE = (  # for each width, the smallest first
    *(Kernel(f"s{bits}", file="packed") for bits in (2, 3, 5, 6, 7)),
    Kernel("u4", block=2),
    Kernel("u4_unrolled", block=16, tail="padded", scratch=(4, 1)),
    Kernel("s5_unrolled", block=8),
    Kernel("s8"),
    Kernel("s8_unrolled", block=16, short_step=1),
    Kernel("s16"),
)
_DSP = Kernel("s8_dsp", block=16, tail="padded", word_aligned=True)
_U4_DSP = replace(_DSP, name="u4_dsp", scratch=(2, 1), order=(2, 0, 6, 4, 3, 1, 7, 5), short_step=8)
_TUNED = {  # by `Target.kernel` and width; each replaces the unrolled kernel of that width
    ("dsp", 8): replace(_DSP, scratch=(2, 0), order=(0, 2, 1, 3), short_step=8),
    ("dsp", 4): _U4_DSP,
    ("thumb", 8): Kernel("u8_thumb", block=16, tail="padded", scratch=(4, 1), short_step=8),
    ("helium", 8): Kernel("s8_helium", block=8, tail="masked"),
    ("helium", 4): _U4_DSP,  # a core with Helium has the DSP extension too
    ("avr", 8): Kernel("u8_avr", block=8, scratch=(0, 2)),
    ("simd", 8): Kernel("s8_sse2", tail="masked"),
}
# For inputs that are often zero. Where the dense kernel does several products at once, skipping would gain nothing.
SPARSE = {"thumb": Kernel("s8_sparse", block=8, tail="masked", scratch=(8, 1))}
# For a limit on time that the tuned 8-bit kernel misses, where there is flash to spare.
WIDE = {"dsp": replace(_DSP, name="s8_wide_dsp", scratch=(2, 0), short_step=8, is_wide=True)}
KERNELS = {kernel.name: kernel for kernel in (*_PORTABLE, *_TUNED.values(), *SPARSE.values(), *WIDE.values())}


def kernels_for(bits: int, tuned: str | None) -> tuple[Kernel, ...]:
    """What a build may use, the smallest first."""
    portable = tuple(kernel for kernel in _PORTABLE if kernel.bits == bits)
    if tuned is None or (own := _TUNED.get((tuned, bits))) is None:
        return portable
    # On a microcontroller the host's kernel is the plain loop, so there is no smaller one to offer.
    return (own,) if tuned == "simd" else (portable[0], own)


def _round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
