"""Link a new build for its targets, and run it in their emulators, wherever the tools are at hand.

Results are by the target's name. Each is built by the target's GNU compiler or, without that, by zig.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from hcc.check.api_check import PeakLoad
from hcc.check.apis import check_of
from hcc.check.emulated import Emulation
from hcc.check.listen import IN_A_COMPILE, ListenCheck
from hcc.check.own_calls import check_own_calls
from hcc.costs.model import Cost
from hcc.device.emulate import emulator_for
from hcc.device.image import Image
from hcc.device.link import link_alone
from hcc.device.toolchain import find_compiler
from hcc.ir.compiled import Peak
from hcc.ir.model import Model
from hcc.ir.program import Program
from hcc.options import Options
from hcc.saved.record import Expected, Record
from hcc.targets import Target

# Keeps a compile to seconds. `hcc verify --target` runs every row.
_TIME_TO_EMULATE = {"instructions": 400_000_000, "cycles": 30_000_000}
_LARGEST_TO_LINK = 16 << 20


def can_link(options: Options) -> bool:
    return all(map(find_compiler, options.promised_targets))


def link_for_targets(source: str, name: str, program: Program, options: Options, most: int | None) -> dict[str, Image]:
    """If the first link takes more than `most` bytes, the other targets are not tried."""
    targets = [target for target in options.promised_targets if find_compiler(target)]
    if not targets or program.table_bytes > _LARGEST_TO_LINK:
        return {}
    with _written(source, name) as path, ThreadPoolExecutor(4) as pool:

        def link(target: Target) -> Image:
            work = path.with_name(target.name)
            work.mkdir()
            return link_alone(path, target, [f"{name}_{function}" for function in program.functions], work)

        largest = max(targets, key=lambda target: Cost(program, (target,)).flash)
        first = link(largest)
        if most is not None and first.flash_bytes > most:
            return {largest.name: first}
        images = pool.map(lambda target: first if target is largest else link(target), targets)
        return {target.name: image for target, image in zip(targets, images, strict=True)}


def peaks_on_targets(
    source: str, name: str, links: dict[str, Image], model: Model, options: Options, load: PeakLoad
) -> dict[str, Peak]:
    """Only where RAM or time is limited, or the clock is given."""
    if options.ram is None and options.max_instructions is None and options.clock is None:
        return {}
    check = check_of(model)
    with _written(source, name) as path:
        return {
            target.name: check.peak(path, target, links[target.name], load)
            for target in options.promised_targets
            if target.name in links and emulator_for(target)
        }


def emulate_record(
    source: str,
    links: dict[str, Image],
    named: Target | None,
    record: Record,
    expected: Expected,
    listen: ListenCheck | None = None,
) -> Emulation | None:
    """Run the record's rows on the named target, against the integer reference."""
    check = check_of(record.model)
    target = named if named and named.architecture != "host" else check.portable_target
    if target is None or target.name not in links or not emulator_for(target):
        return None
    with _written(source, record.name) as path:
        check_own_calls(path, record, target, expected)
        if listen:
            listen.emulate(path, target, links[target.name], IN_A_COMPILE)
        return check.emulate(path, record, target, links[target.name], expected, _TIME_TO_EMULATE[target.time_unit])


@contextmanager
def _written(source: str, name: str) -> Iterator[Path]:
    with TemporaryDirectory(prefix="hcc-") as folder:
        path = Path(folder, f"{name}.c")
        path.write_text(source, encoding="utf-8")
        yield path
