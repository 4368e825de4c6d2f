"""Models built directly in the IR, so that tests do not depend on training."""

from dataclasses import replace

import numpy as np

import hcc
from hcc.ir.candidates import Candidate, Candidates, Sample
from hcc.ir.model import Model
from hcc.ir.nodes import Argmax, Committee, Ddag, Network, Split, Vote, leaf
from hcc.ir.taxonomy import Taxonomy
from hcc.reference.floating import run_float, transform

KINDS = ("split", "ddag", "vote", "argmax", "shortlist", "committee", "network")


def plain_model(weights, biases, nodes, n_classes):
    """A model with no scaling and no projection."""
    weights = np.array(weights, dtype=float)
    width = weights.shape[1]
    return Model(n_classes, np.zeros(width), np.ones(width), None, weights, np.array(biases, dtype=float), tuple(nodes))


def random_model(seed=0, kinds=("split", "ddag"), n_features=8, n_classes=6, rank=None, scaling="mixed", hidden=None):
    """A tree with a node of each of the kinds, as far as the classes go round.

    `scaling` is "shared", "mixed" (features of unlike units) or "offset" (and far from zero).
    """
    rng = np.random.default_rng(seed)
    grower = _Grower(rng, [kinds] if isinstance(kinds, str) else list(kinds))
    if grower.kinds == ["network"]:
        hidden = hidden or int(rng.integers(2, 40))
        nodes = [Network(grower.take(hidden), rng.normal(size=(n_classes, hidden)), rng.normal(size=n_classes))]
    else:
        nodes = grower.grow(rng.permutation(n_classes).tolist())
    width = rank or n_features
    scale = np.ones(n_features) if scaling.startswith("shared") else 10 ** rng.uniform(-3, 3, n_features)
    offset = rng.normal(size=n_features) * (1000 if scaling.endswith("offset") else 0.5) / scale
    projection = None if rank is None else rng.normal(size=(rank, n_features)) / np.sqrt(n_features)
    weights = rng.normal(size=(grower.rows, width)) / np.sqrt(width)
    return Model(n_classes, offset, scale, projection, weights, 0.3 * rng.normal(size=grower.rows), tuple(nodes))


class _Grower:
    """Grows breadth first, so that a committee's advisers are the rows of the nodes below it."""

    def __init__(self, rng, kinds):
        self.rng, self.kinds, self.rows, self.shared = rng, kinds, 0, {}
        self.sums_break_ties = None
        self.inner = [kind for kind in kinds if kind in ("split", "argmax", "committee")]
        self.outer = [kind for kind in kinds if kind != "split"] or ["split"]

    def take(self, count):
        self.rows += count
        return np.arange(self.rows - count, self.rows)

    def grow(self, classes):
        queue, nodes = [(classes, self.plan(classes, 0), None)], []
        for number, (members, (kind, parts), rows) in enumerate(queue):
            children, below = [], []
            for part in parts:
                children.append(leaf(part[0]) if len(part) == 1 else len(queue) + len(below))
                if len(part) > 1:
                    below.append((part, self.plan(part, len(queue) + len(below))))
            if kind in ("argmax", "committee") and rows is None:
                rows = self.take(len(parts))
            advises = [kind == "committee" and plan[0] in ("argmax", "committee") for _, plan in below]
            advisers = [self.take(len(plan[1])) if ask else None for (_, plan), ask in zip(below, advises, strict=True)]
            queue += [(*entry, advice) for entry, advice in zip(below, advisers, strict=True)]
            nodes.append(self.node(kind, members, rows, [a for a in advisers if a is not None], tuple(children)))
            assert number == len(nodes) - 1
        return nodes

    def plan(self, classes, number):
        branches = self.inner and len(classes) > 3 and (number < len(self.kinds) - 1 or self.rng.random() < 0.6)
        if self.outer == ["split"] or branches:
            kind = self.inner[number % len(self.inner)]
            count = 2 if kind == "split" else int(self.rng.integers(2, min(len(classes), 6)))
            return kind, [part.tolist() for part in np.array_split(classes, count)]
        return self.outer[number % len(self.outer)], [[index] for index in classes]

    def node(self, kind, classes, rows, advisers, children):
        rng, count = self.rng, len(children)
        if kind == "split":
            return Split(int(self.take(1)[0]), children)
        if kind in ("ddag", "vote"):
            pairs = self.take(count * (count - 1) // 2)
            if kind == "vote" and self.sums_break_ties is None:
                self.sums_break_ties = bool(self.rows % 2)
            return Ddag(pairs, children) if kind == "ddag" else Vote(pairs, children, self.sums_break_ties)
        if kind == "argmax":
            return Argmax(rows, children)
        if kind == "shortlist":
            self.shared |= {int(row): leaf(index) for index in classes for row in self.take(int(rng.integers(1, 4)))}
            rows = rng.permutation(list(self.shared))[: 2 * count + 2]
            return Argmax(rows, tuple(self.shared[row] for row in rows))
        advisers = np.concatenate([np.zeros(0, dtype=int), *advisers])
        mix = rng.normal(size=(count, count + len(advisers)))
        exit_margin = rng.choice([None, 0.5, 1.5])
        return Committee(rows, advisers, mix, 0.3 * rng.normal(size=count), rng.choice([0, 1.5]), exit_margin, children)


def random_rows(model, count=200, seed=0):
    """Raw features like those that the model was made for."""
    return (np.random.default_rng(seed).normal(size=(count, model.n_features)) / model.scale + model.offset).astype(
        "f4"
    )


def extreme_rows(model, count=100, seed=0):
    """Ordinary rows with some features replaced by awkward floats, and rows of random bits."""
    rng = np.random.default_rng(seed)
    awkward = [0.0, -0.0, 1e-45, -1e-38, 1e30, -1e30, 3.4e38, np.inf, -np.inf, 0.5, -0.5, 1.5, -1.5]
    rows = random_rows(model, count, seed) * rng.choice([1, 1, 10, 1000], size=(count, 1)).astype("f4")
    rows = np.where(rng.random(rows.shape) < rng.random((count, 1)), rng.choice(awkward, rows.shape), rows).astype("f4")
    rows[::10] = rng.integers(0, 2**32, size=rows[::10].shape, dtype=np.uint32).view("f4")
    rows[1, -1] = np.nan
    return rows


def candidates_of(model, rows=None, labels=None):
    """The model as a fitted one. Its own answers are the labels of its rows, less every fifth."""
    rows = random_rows(model) if rows is None else np.asarray(rows, dtype="f4")
    labels = tuple(labels or (f"c{index}" for index in range(model.n_classes)))
    classes = run_float(model, rows).classes
    test = Sample(rows, tuple(labels[index] for index in classes))
    classes[4::5] = (classes[4::5] + 1) % model.n_classes
    halves = [model.n_classes + index % 2 for index in range(model.n_classes)]
    taxonomy = Taxonomy((*labels, "even", "odd", "root"), (*halves, *[model.n_classes + 2] * 2, -1))
    validation = Sample(rows, tuple(labels[index] for index in classes))
    members = (Candidate(model, "bhcd", 0.8),)
    return Candidates("bhcd", labels, members, len(rows), rows, validation, test, taxonomy)


def estimator_of(candidates):
    estimator = hcc.BHCDClassifier()
    estimator.candidates_, estimator.classes_ = candidates, np.array(candidates.labels)
    estimator.n_features_in_ = candidates.n_features
    return estimator


def build_of(model, rows=None, labels=None, **options):
    """`compile_model` for an IR model."""
    return hcc.compile_model(estimator_of(candidates_of(model, rows, labels)), **options)


def with_rising_scores(model):
    """The slowest case for an argmax: on ordinary rows, every row beats the one before."""
    spread = 4 * np.abs(transform(model, random_rows(model)) @ model.weights.T).max()
    biases, nodes = model.biases.copy(), []
    for node in model.nodes:
        if isinstance(node, Argmax):
            order = np.argsort(node.rows)
            node = Argmax(node.rows[order], tuple(node.children[position] for position in order))
        if isinstance(node, Argmax | Committee):
            biases[node.rows] = spread * node.rows / 4
        if isinstance(node, Committee | Network):
            node = replace(node, mix_biases=np.arange(len(node.mix)) * spread * np.sqrt(node.mix.shape[1]))
        nodes.append(node)
    return without_early_exit(replace(model, biases=biases, nodes=tuple(nodes)))


def without_early_exit(model):
    nodes = (replace(node, exit_margin=None) if isinstance(node, Committee) else node for node in model.nodes)
    return replace(model, nodes=tuple(nodes))
