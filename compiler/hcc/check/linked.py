"""Link a new build for its targets, and run it in the emulator, wherever the tools are at hand."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from hcc.check.emulated import Emulation, check_in_emulator, spread
from hcc.device.emulate import emulator_for
from hcc.device.image import Image
from hcc.device.link import link_alone
from hcc.device.toolchain import find_compiler
from hcc.options import Options
from hcc.record import Expected, Record
from hcc.targets import Target

# Keeps a compile to seconds. `hcc verify --target` runs every row.
_TIME_TO_EMULATE = {"instructions": 400_000_000, "cycles": 30_000_000}
_FEWEST_ROWS = 50
_LARGEST_TO_LINK = 16 << 20


@dataclass(frozen=True)
class OnTargets:
    links: dict[str, Image]  # by target, with the GNU compilers for which the limits are promised
    emulation: Emulation | None


def check_on_targets(source: str, record: Record, options: Options, expected: Expected, table_bytes: int) -> OnTargets:
    if table_bytes > _LARGEST_TO_LINK:
        return OnTargets({}, None)
    with TemporaryDirectory(prefix="hcc-") as folder:
        path = Path(folder, f"{record.name}.c")
        path.write_text(source, encoding="utf-8")

        def link(target: Target) -> Image:
            (work := Path(folder, target.name)).mkdir()
            return link_alone(path, target, record.public_symbols, work)

        targets = [target for target in options.promised_targets if (found := find_compiler(target)) and found.is_gnu]
        with ThreadPoolExecutor(4) as pool:
            links = {target.name: image for target, image in zip(targets, pool.map(link, targets), strict=True)}

        target, emulation = options.target, None
        if target is not None and target.architecture != "host" and emulator_for(target):
            features = record.sample.features
            rows = spread(
                len(features), max(_FEWEST_ROWS, _TIME_TO_EMULATE[target.time_unit] // record.worst_instructions)
            )
            emulation = check_in_emulator(path, record, target, features, expected, rows, links.get(target.name))
    return OnTargets(links, emulation)
