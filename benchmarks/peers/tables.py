"""The figures as Markdown."""

import platform
from importlib.metadata import version

from benchmarks.peers.measure import CORES

_PACKAGES = "emlearn", "m2cgen", "micromlgen", "scikit-learn", "unicorn"


def markdown(points, timings, compiler) -> str:
    versions = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return "\n\n".join([_on_cores(points), _on_host(*timings), f"Measured with {compiler}, {versions}."])


def _on_cores(points):
    rows = {}
    for point in points:
        rows.setdefault((point.series, point.setting), {})[point.core] = point
    titles = [f"{core} {figure}" for core in ("M0+", "M4") for figure in ("accuracy", "flash", "instructions")]
    cells = [[*names, *(cell for core in CORES for cell in _cells(row.get(core)))] for names, row in rows.items()]
    return _table(["Tool", "Setting"], titles, cells)


def _cells(point):
    if point is None:
        return "no fit", "", ""
    from_integers = "" if point.instructions_q is None else f" ({point.instructions_q:,.0f})"
    return f"{point.accuracy:.2%}", f"{point.flash:,}", f"{point.instructions:,.0f}{from_integers}"


def _on_host(ours, theirs):
    cells = [
        [t.name, f"{t.accuracy:.2%}", f"{t.microseconds:.2f}", f"{theirs.microseconds / t.microseconds:.0f}×"]
        for t in (ours, theirs)
    ]
    return _table([f"On the host ({platform.machine()}, one core)"], ["Accuracy", "µs a row", "Speed"], cells)


def _table(names, figures, rows):
    rule = ["---"] * len(names) + ["--:"] * len(figures)
    return "\n".join(f"| {' | '.join(row)} |" for row in (names + figures, rule, *rows))
