"""The hierarchy as boxes, from the root at the left. Only as many are drawn as have room for their labels."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hcc.errors import counted
from hcc.report.charts import WIDTH
from hcc.report.node_errors import NodeRows
from hcc.report.outline import Entry

_MOST_COLUMNS = 6
_MOST_ROWS = 12
_MOST_SIBLINGS = 8
_ROW_HEIGHT = 52
_LETTER_WIDTH = 7
_PADDING = 10


@dataclass(frozen=True)
class Box:
    x: int
    y: int
    width: int
    height: int
    kind: str
    lines: tuple[str, ...]  # they fit its width
    title: str  # the same, whole
    shade: float  # its errors, as a share of the most in any box


@dataclass(frozen=True)
class TreeChart:
    boxes: list[Box]
    height: int
    n_hidden: int  # nodes without a box of their own


@dataclass(frozen=True, eq=False)
class _Part:
    """What one box stands for: a node, or some siblings. With no `parts`, also all that is below them."""

    nodes: list[int]
    depth: int
    parts: list["_Part"]

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts) or 1

    def placed(self, row: int = 0) -> Iterator[tuple["_Part", int]]:
        yield self, row
        for part in self.parts:
            yield from part.placed(row)
            row += part.rows


class _Tree:
    def __init__(self, entries: Sequence[Entry], found: Sequence[NodeRows], labels: tuple[str, ...]) -> None:
        self._entries = {entry.node: entry for entry in entries}
        self._found = found
        self._labels = labels
        self._children = defaultdict(list)
        self._sizes = dict.fromkeys(self._entries, 1)
        self._errors_below = {node: found[node].errors for node in self._entries}
        for entry in reversed(entries):
            if entry.parent is not None:
                self._children[entry.parent].append(entry.node)
                self._sizes[entry.parent] += self._sizes[entry.node]
                self._errors_below[entry.parent] += self._errors_below[entry.node]

    def opened(self) -> _Part:
        """The branches with the most errors open first."""
        root = _Part([0], 0, [])
        waiting = [(self._urgency(0), root)]
        while waiting:
            _, part = heapq.heappop(waiting)
            children = sorted(self._children[part.nodes[0]], key=self._urgency)
            room = min(_MOST_ROWS - root.rows + 1, _MOST_SIBLINGS)
            if not children or part.depth + 1 == _MOST_COLUMNS or room < min(len(children), 2):
                continue
            alone = children if len(children) <= room else children[: room - 1]
            for child in alone:
                part.parts.append(_Part([child], part.depth + 1, []))
                heapq.heappush(waiting, (self._urgency(child), part.parts[-1]))
            if rest := children[len(alone) :]:
                part.parts.append(_Part(rest, part.depth + 1, []))
        return root

    def errors(self, part: _Part) -> int:
        if part.parts:
            return self._found[part.nodes[0]].errors
        return sum(self._errors_below[node] for node in part.nodes)

    def kind(self, part: _Part) -> str:
        return self._entries[part.nodes[0]].kind

    def lines(self, part: _Part) -> list[str]:
        hidden = 0 if part.parts else sum(self._sizes[node] for node in part.nodes) - len(part.nodes)
        name = self.kind(part) if len(part.nodes) == 1 else f"{len(part.nodes):,} more nodes"
        lines = [f"{name}, {hidden:,} below" if hidden else name]
        if len(part.nodes) == 1:
            lines.append(self._entries[part.nodes[0]].subject(self._found[part.nodes[0]].classes, self._labels))
        if rows := sum(self._found[node].rows for node in part.nodes):
            lines.append(f"{counted(self.errors(part), 'error')} in {rows:,}")
        return lines

    def _urgency(self, node: int) -> tuple[int, int, int]:
        return -self._errors_below[node], -self._sizes[node], node


def tree_chart(entries: Sequence[Entry], found: Sequence[NodeRows], labels: tuple[str, ...]) -> TreeChart:
    tree = _Tree(entries, found, labels)
    root = tree.opened()
    placed = list(root.placed())
    column = WIDTH // (1 + max(part.depth for part, _ in placed))
    most_errors = max(1, *(tree.errors(part) for part, _ in placed))
    boxes = []
    for part, row in placed:
        x = part.depth * column
        width = column if part.parts else WIDTH - x
        lines = tree.lines(part)
        boxes.append(
            Box(
                x=x,
                y=row * _ROW_HEIGHT,
                width=width,
                height=part.rows * _ROW_HEIGHT,
                kind=tree.kind(part),
                lines=tuple(_shortened(line, (width - _PADDING) // _LETTER_WIDTH) for line in lines),
                title="; ".join(lines),
                shade=round(tree.errors(part) / most_errors, 2),
            )
        )
    return TreeChart(boxes, root.rows * _ROW_HEIGHT, len(entries) - sum(len(part.nodes) == 1 for part, _ in placed))


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
