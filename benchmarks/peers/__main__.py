"""hcc beside emlearn, m2cgen, micromlgen and an int8 network on Letter, with one compiler and one set of flags.

python -m benchmarks.peers [--auto MODEL] [--keep DIR]

It prints the tables, and renews them and the picture in docs/. It needs hcc[bench] and arm-none-eabi-gcc.
"""

import argparse
import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers.chart import draw
from benchmarks.peers.hcc_series import hcc_points
from benchmarks.peers.host_speed import host_timings
from benchmarks.peers.measure import M0PLUS, Point, measure
from benchmarks.peers.peer_series import PEERS
from benchmarks.peers.tables import markdown
from benchmarks.training_runs import LETTER, read_set
from hcc import AutoClassifier, BHCDClassifier, load_model
from hcc.device.toolchain import find_compiler
from hcc.targets import TARGETS

DOCS = Path(__file__).resolve().parents[2] / "docs"
_MEASURED = re.compile(r"(?<=<!-- measured -->\n).*(?=<!-- /measured -->)", re.DOTALL)


def peer_points(series, folder: Path) -> list[Point]:
    """Measure one series, unless the folder holds its points."""
    path = folder / f"{series.replace(' ', '-')}.json"
    if not path.exists():
        points = []
        for setting, program in PEERS[series]():
            points += measure(series, setting, program)
            print(f"{series}: {setting}: {points[-1].accuracy:.2%}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([vars(point) for point in points], indent=1))
    return [Point(**fields) for fields in json.loads(path.read_text())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--auto", type=Path, metavar="MODEL", help="an auto model of Letter, to use and not train one")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the peers' points here, and reuse them")
    options = parser.parse_args()
    if options.auto and not options.auto.is_file():
        parser.error(f"there is no file {options.auto}")
    compiler = find_compiler(TARGETS[M0PLUS])
    if compiler is None or not compiler.is_gnu:
        parser.error("the peers need arm-none-eabi-gcc and newlib")

    with TemporaryDirectory() as scratch:
        # Points from another compiler would not be comparable.
        folder = (options.keep or Path(scratch)) / compiler.description.replace(" ", "-")
        peers = [point for series in PEERS for point in peer_points(series, folder)]
    train, _ = read_set(LETTER)
    auto = load_model(options.auto) if options.auto else AutoClassifier(n_jobs=-1, verbose=True).fit(*train)
    bhcd = BHCDClassifier().fit(*train)
    points = hcc_points(auto, bhcd, peers) + peers

    print(tables := markdown(points, host_timings(bhcd), compiler.description))
    draw(points, DOCS / "peers.png")
    page = DOCS / "benchmarks.md"
    page.write_text(_MEASURED.sub(lambda _: f"\n{tables}\n\n", page.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
