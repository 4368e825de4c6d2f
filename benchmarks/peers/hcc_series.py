"""The hcc builds that are measured. Each is compiled for the core that it runs on."""

import sys

from benchmarks.peers.measure import CORES, Point, measure
from benchmarks.peers.program import NAME, Program
from hcc import NoFitError, compile_model

_FUNCTIONS = "predict", "quantize", "predict_q", "label"
_BY_BUDGET = {f"{size} KB": {"budget": size << 10} for size in (1, 2, 4, 8, 16, 32, 64)}
_BY_INSTRUCTIONS = {
    f"at most {most:,} instructions": {"budget": "32KB", "max_instructions": most}
    for most in (500, 800, 1_200, 1_500, 2_000, 3_000, 10_000)
}
_BHCD = {"2 KB": {"budget": "2KB"}, "4 KB": {"budget": "4KB"}, "λ = 0, 8 bits": {"lam": 0, "bits": 8}}


def hcc_points(auto, bhcd, peers) -> list[Point]:
    return [
        *_points("hcc auto", auto, _BY_BUDGET),
        *_points("hcc auto, 32 KB", auto, _BY_INSTRUCTIONS),
        *_beside_int8(auto, peers),
        *_points("hcc bhcd", bhcd, _BHCD),
    ]


def _beside_int8(auto, peers):
    """With a worst case no longer than that network's mean."""
    for peer in peers:
        size = peer.setting.partition(":")[0]
        if peer.series == "int8 network" and size in ("1 KB", "2 KB", "4 KB", "8 KB"):
            limits = _BY_BUDGET[size] | {"max_instructions": round(peer.instructions)}
            yield from _points("hcc auto, in the int8 network's time", auto, {size: limits}, [peer.core])


def _points(series, model, settings, cores=CORES):
    for setting, limits in settings.items():
        print(f"{series}: {setting}", file=sys.stderr)
        for core in cores:
            try:
                build = compile_model(model, target=core, name=NAME, **limits)
            except NoFitError:
                print(f"  nothing fits on {core}", file=sys.stderr)
                continue
            yield from measure(series, setting, Program(build.source, _FUNCTIONS), [core])
