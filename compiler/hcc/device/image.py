"""What a linked program holds."""

from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile


@dataclass(frozen=True)
class Image:
    contents: dict[int, bytes]  # by the address at which the program expects them
    symbols: dict[str, int]  # the global ones
    static_ram: int
    compiler: str

    @property
    def flash_bytes(self) -> int:
        return sum(map(len, self.contents.values()))


def read_image(path: Path, compiler: str) -> Image:
    with path.open("rb") as stream:
        elf = ELFFile(stream)
        placed = [s for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s["sh_size"]]
        table = elf.get_section_by_name(".symtab")
        exported = map(table.get_symbol, range(table["sh_info"], table.num_symbols()))
        return Image(
            contents={s["sh_addr"]: s.data() for s in placed if s["sh_type"] != "SHT_NOBITS"},
            symbols={symbol.name: symbol["st_value"] for symbol in exported if symbol["st_shndx"] != "SHN_UNDEF"},
            static_ram=sum(s["sh_size"] for s in placed if s["sh_flags"] & SH_FLAGS.SHF_WRITE),
            compiler=compiler,
        )
