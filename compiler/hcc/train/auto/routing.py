"""Grow a BHC-style tree over the rows that win: k-means in two, and a hyperplane between the halves."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hcc.ir.arrays import Floats, Ints
from hcc.train.auto.lessons import Lessons
from hcc.train.auto.student import Student, softmax

_MOST_DEPTH = 11
_FEWEST_SAMPLES = 120  # that a node needs to be split
_SAMPLES_A_PLANE = 1_500
_SMALLER_SIDE = 0.3
_PURE = 0.999
_REGROUPINGS = 3
_SECOND_ROW_WORTH = 0.35  # when a row is missing, another of its class often wins instead


@dataclass(frozen=True, eq=False)
class Router:
    """Nodes are numbered level by level. A node that is not split has the child 0; a second child follows the first."""

    planes: Floats  # with the bias last; a score of zero or more leads to the first child
    first_child: Ints
    depths: Ints
    worth: Floats  # for each node and row: about how many samples would go wrong without the row in the node's list
    ends: Ints  # the node at which each sample of the lessons ends, by batch


def grow_router(rows: Student, lessons: Lessons, most_leaves: int) -> Router:
    points = np.ascontiguousarray(lessons.inputs.transpose(0, 2, 1)).reshape(-1, lessons.width)
    winners = np.concatenate([rows.outputs(inputs).argmax(axis=0) for inputs in lessons.inputs])
    fewest = max(_FEWEST_SAMPLES, len(points) // most_leaves)
    members, depths, ends = [np.arange(len(points))], [0], np.zeros(len(points), dtype=np.int64)
    planes, first_child = [], []
    for node, samples in enumerate(members):  # the list grows as nodes are split
        ends[samples] = node
        plane, few = np.zeros(lessons.width + 1, np.float32), samples[:_SAMPLES_A_PLANE]
        mixed = np.bincount(rows.owners[winners[samples]]).max() < _PURE * len(samples)
        if mixed and len(samples) >= fewest and depths[node] < _MOST_DEPTH:
            plane = _plane(points[few], winners[few])
        first = points[samples] @ plane[:-1] + plane[-1] >= 0
        divides = first.any() and not first.all()
        planes.append(plane)
        first_child.append(len(members) if divides else 0)
        if divides:
            members += [samples[first], samples[~first]]
            depths += [depths[node] + 1] * 2
    children, by_batch = np.array(first_child), ends.reshape(len(lessons.inputs), -1)
    return Router(np.array(planes), children, np.array(depths), _worth(rows, lessons, by_batch, children), by_batch)


def _plane(points: Floats, winners: Ints) -> Floats:
    """Group the winning rows by where they win, then separate the groups' samples by linear discriminant analysis."""
    mean = points.mean(axis=0)
    centred = points - mean
    _, groups, counts = np.unique(winners, return_inverse=True, return_counts=True)
    centres = (groups == np.arange(len(counts))[:, None]).astype(np.float32) @ centred / counts[:, None]
    total = (centred.T @ centred).astype(np.float64)
    inverse = np.linalg.inv(total + (0.05 * total.diagonal().mean() + 1e-6) * np.eye(len(total)))
    normal = np.linalg.eigh((centres.T * counts) @ centres)[1][:, -1]
    threshold = 0.0
    for _ in range(_REGROUPINGS):
        places = centres @ normal
        first = places >= threshold
        if first.all() or not first.any():
            break
        sides = [np.average(centres[side], axis=0, weights=counts[side]) for side in (first, ~first)]
        normal = inverse @ (sides[0] - sides[1])
        threshold = normal @ (sides[0] + sides[1]) / 2
    threshold = np.clip(threshold, *np.quantile(centred @ normal, [_SMALLER_SIDE, 1 - _SMALLER_SIDE]))
    plane: Floats = np.append(normal, -threshold - normal @ mean) / (np.linalg.norm(normal) + 1e-30)
    return plane.astype(np.float32)


def _worth(rows: Student, lessons: Lessons, ends: Ints, first_child: Ints) -> Floats:
    """A class's best row in a node is worth all the class's samples there, and each other row a part of its own."""
    wins = np.zeros((len(first_child), len(rows.owners)), np.float32)
    for start in range(0, len(ends), 16):
        part = slice(start, start + 16)
        chances, nodes = softmax(rows.outputs(np.hstack(list(lessons.inputs[part])))), ends[part].ravel()
        arrivals = (np.ones(len(nodes), np.float32), (nodes, np.arange(len(nodes))))
        wins += csr_array(arrivals, shape=(len(wins), len(nodes))) @ chances.T
    for node in np.flatnonzero(first_child)[::-1]:
        wins[node] = wins[first_child[node]] + wins[first_child[node] + 1]
    firsts = np.flatnonzero(np.diff(rows.owners, prepend=-1))
    best = wins == np.maximum.reduceat(wins, firsts, axis=1)[:, rows.owners]
    others = np.add.reduceat(wins, firsts, axis=1)[:, rows.owners] - wins
    return np.where(best, wins + (1 - _SECOND_ROW_WORTH) * others, _SECOND_ROW_WORTH * wins)
