"""Find, for each row, the middle of the inputs that it decides between. Its bias is corrected there."""

import numpy as np

from hcc.ir.arrays import Floats, Ints
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Ddag, Split, Vote
from hcc.passes.rounding import Signal
from hcc.reference.floating import run_transformed


def row_anchors(model: Model, signal: Signal) -> tuple[Floats, Floats]:
    """Each row's anchor, in float and in integers. A row that no calibration input reaches gets the overall mean."""
    both = np.hstack([signal.floats, signal.integers])
    anchors = np.tile(both.mean(axis=0), (len(model.weights), 1))
    winning_rows, winning_samples = [], []
    for visit in run_transformed(model, signal.floats).visits:
        node, arrived = model.nodes[visit.node], both[visit.samples]
        match node:
            case Split():
                anchors[node.row] = group_means(arrived, visit.picks, 2).mean(axis=0)
            case Ddag() | Vote():
                means = group_means(arrived, visit.picks, len(node.children))
                first, second = np.triu_indices(len(means), 1)
                anchors[node.rows] = (means[first] + means[second]) / 2
            case Argmax():
                winning_rows.append(node.rows[visit.picks])
                winning_samples.append(visit.samples)
            case _:
                anchors[node.rows] = arrived.mean(axis=0)
    if winning_rows:
        rows, picks = np.unique(np.concatenate(winning_rows), return_inverse=True)
        anchors[rows] = group_means(both[np.concatenate(winning_samples)], picks, len(rows))
        _keep_ties(model, anchors)
    return anchors[:, : model.width], anchors[:, model.width :]


def group_means(values: Floats, groups: Ints, count: int) -> Floats:
    """The mean of each group; of all values, for a group that is empty."""
    order = np.argsort(groups, kind="stable")
    present, starts, sizes = np.unique(groups[order], return_index=True, return_counts=True)
    means = np.tile(values.mean(axis=0), (count, 1))
    means[present] = np.add.reduceat(values[order], starts) / sizes[:, None]
    return means


def _keep_ties(model: Model, anchors: Floats) -> None:
    """Equal rows must stay equal, so that the first still wins."""
    first_seen: dict[tuple[bytes, float], int] = {}
    for row, (weights, bias) in enumerate(zip(model.weights, model.biases, strict=True)):
        anchors[row] = anchors[first_seen.setdefault((weights.tobytes(), bias), row)]
