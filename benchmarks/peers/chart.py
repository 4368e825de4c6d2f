"""Accuracy against flash and against instructions."""

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from benchmarks.peers.measure import M0PLUS, M4

_SMALL = 32 << 10
_STYLES = {  # legend, colour, marker, line
    "hcc auto": ("hcc auto, by budget", "#0b4fa8", "o", "-"),
    "hcc auto, 32 KB": ("hcc auto, 32 KB, by instruction limit", "#1aa3e8", "D", "-"),
    "hcc auto, in the int8 network's time": ("hcc auto, in int8's size and time", "#0f9d9a", "h", "-"),
    "hcc bhcd": ("hcc bhcd", "#7a5cc7", "p", "-"),
    "int8 network": ("int8 network in plain C", "#d9541e", "s", "-"),
    "emlearn network": ("emlearn float network", "#e0a100", "s", "-"),
    "emlearn forest": ("emlearn forest", "#1d7a46", "^", "-"),
    "emlearn tree": ("emlearn tree", "#7cb85c", "v", "-"),
    "m2cgen": ("m2cgen", "#444444", "X", ""),
    "micromlgen": ("micromlgen", "#999999", "P", ""),
}
_UNJOINED = {("hcc auto", "instructions"), ("hcc auto, 32 KB", "flash")}  # their limits do not order these figures
_FLASH_TICKS = {1 << 10: "1 KB", 4 << 10: "4 KB", 16 << 10: "16 KB", 64 << 10: "64 KB", 256 << 10: "256 KB"}
_INSTRUCTION_TICKS = {10**2: "100", 10**3: "1k", 10**4: "10k", 10**5: "100k", 10**6: "1M"}
_PANELS = (
    ("Flash, Cortex-M0+", M0PLUS, "flash", _FLASH_TICKS),
    ("Instructions, Cortex-M0+", M0PLUS, "instructions", _INSTRUCTION_TICKS),
    ("Instructions, Cortex-M4", M4, "instructions", _INSTRUCTION_TICKS),
)


def draw(points, path) -> None:
    figure = Figure(figsize=(11, 5), dpi=130, layout="constrained")
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (title, core, field, ticks) in zip(panels, _PANELS, strict=True):
        axes.set_xscale("log")
        axes.set_xticks(list(ticks), list(ticks.values()))
        for series in reversed(_STYLES):
            _plot(axes, series, [p for p in points if (p.series, p.core) == (series, core)], field)
        axes.set_title(title, fontweight="bold")
        axes.xaxis.set_minor_locator(NullLocator())
        axes.grid(color="#e6e6e6")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="Test accuracy on Letter, %", xlabel="linked size at -Os", ylim=(None, 100))
    for axes in panels[1:]:
        axes.set_xlabel("mean for one prediction, emulated")
    keys = [Line2D([], [], label=label, color=c, marker=m, linestyle=line) for label, c, m, line in _STYLES.values()]
    keys.append(Line2D([], [], label="hollow: over 32 KB", color="black", marker="o", mfc="white", linestyle=""))
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, columnspacing=1.2)
    figure.savefig(path, pil_kwargs={"optimize": True})


def _plot(axes, series, points, field):
    _, colour, marker, line = _STYLES[series]
    if (series, field) in _UNJOINED:
        line = ""
    x, y = [getattr(point, field) for point in points], [100 * point.accuracy for point in points]
    axes.plot(x, y, color=colour, linestyle=line, linewidth=2.4 if series.startswith("hcc") else 1.2)
    fills = ["white" if point.flash > _SMALL else colour for point in points]
    axes.scatter(x, y, s=30, marker=marker, facecolors=fills, edgecolors=colour, zorder=2)
