"""The geometry of the report's plots of recordings. The template draws it."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hcc.ir.arrays import Floats
from hcc.ir.compiled import Compiled, Parity
from hcc.ir.recordings import Recordings
from hcc.ir.signal_format import SignalFormat
from hcc.report.charts import WIDTH
from hcc.stages.stream.front_end import StreamFrontEnd

TILE_WIDTH = 210
TILE_HEIGHT = 80
LANE_HEIGHT = 16
LANE_LEFT = 150
_MOST_CLASSES = 40
_MOST_CHANNELS = 6
_MOST_ANSWERS = 400


@dataclass(frozen=True)
class Tile:
    label: str
    duration: str
    traces: list[str]  # SVG points, by channel


@dataclass(frozen=True)
class Run:
    x: float
    width: float
    lane: int
    is_wrong: bool = False


@dataclass(frozen=True)
class AnswerChart:
    """A lane for each class. The recordings follow each other from left to right."""

    lanes: list[str]
    truth: list[Run]
    answers: list[Run]
    boundaries: list[float]
    count: int


@dataclass(frozen=True)
class SignalSection:
    signal: SignalFormat
    channels: list[str]
    features: list[str]
    tiles: list[Tile]
    chart: AnswerChart


def signal_section(compiled: Compiled) -> SignalSection | None:
    front_end = compiled.model.input
    candidates = compiled.candidates
    parity = compiled.parity
    if not isinstance(front_end, StreamFrontEnd) or candidates.detector:  # it keeps no example of a class
        return None
    assert candidates.recordings
    signal = front_end.format
    names = candidates.feature_names
    channels = list(names or (f"channel {index + 1}" for index in range(signal.n_channels)))
    tiles = _tiles(candidates.recordings, candidates.labels, signal)
    return SignalSection(
        signal, channels[:_MOST_CHANNELS], front_end.output_names(names), tiles, _chart(parity, signal)
    )


def _tiles(recordings: Recordings, labels: tuple[str, ...], signal: SignalFormat) -> list[Tile]:
    """Each channel has one scale in all the tiles, so that they can be compared."""
    recordings = recordings.parted()
    examples = dict(zip(recordings.labels or ["a recording"], recordings.clips, strict=False))
    order = sorted(examples, key=lambda label: labels.index(label) if label in labels else len(labels))[:_MOST_CLASSES]
    shown = [examples[label][-signal.window :, :_MOST_CHANNELS].astype(np.float64) for label in order]
    low = np.vstack(shown).min(axis=0)
    high = np.vstack(shown).max(axis=0)
    tiles = []
    for label, samples in zip(order, shown, strict=True):
        heights = TILE_HEIGHT * (high - samples) / np.where(high > low, high - low, 1)
        duration = f"{len(samples) / signal.rate:.3g} s" if signal.rate else f"{len(samples):,} samples"
        tiles.append(Tile(label, duration, [points(trace) for trace in heights.T]))
    return tiles


def points(heights: Floats) -> str:
    """With more samples than pixels, each column's extremes are drawn, so that no peak is lost."""
    if len(heights) > TILE_WIDTH:
        columns = np.array_split(heights, TILE_WIDTH // 2)
        heights = np.concatenate([column[sorted((column.argmin(), column.argmax()))] for column in columns])
    across = np.linspace(0, TILE_WIDTH, len(heights))
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, heights, strict=True))


def _chart(parity: Parity, signal: SignalFormat) -> AnswerChart:
    recordings = parity.sample.recordings
    assert recordings
    counts = signal.answer_counts(recordings.clips)
    starts = np.cumsum(counts) - counts
    firsts = np.sort(np.unique(parity.truth[starts], return_index=True)[1])[:_MOST_CLASSES]
    picked = firsts if signal.window else np.unique(np.linspace(0, len(counts) - 1, _MOST_ANSWERS // 2).astype(int))
    parts = [starts[index] + np.arange(min(counts[index], _MOST_ANSWERS // len(picked))) for index in picked]
    rows = np.concatenate(parts)
    truth, answers = parity.truth[rows], parity.c_classes[rows]
    classes = [index for index in np.union1d(truth, answers).tolist() if index >= 0][: 2 * _MOST_CLASSES]
    step = (WIDTH - LANE_LEFT) / len(rows)

    def runs(values: list[tuple[int, bool]]) -> list[Run]:
        found = []
        position = 0
        for (index, is_wrong), same in groupby(values):
            length = len(list(same))
            if index in classes:
                found.append(
                    Run(round(LANE_LEFT + position * step, 1), round(length * step, 1), classes.index(index), is_wrong)
                )
            position += length
        return found

    is_wrong = (answers != truth) & parity.is_labelled
    ends = np.cumsum([len(part) for part in parts])[:-1].tolist() if signal.window else []
    return AnswerChart(
        lanes=[parity.labels[index] for index in classes],
        truth=runs([(index, False) for index in truth.tolist()]),
        answers=runs(list(zip(answers.tolist(), is_wrong.tolist(), strict=True))),
        boundaries=[round(LANE_LEFT + end * step, 1) for end in ends],
        count=len(rows),
    )
