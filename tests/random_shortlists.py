"""Random trees of thresholds with shortlists. All paths are as long, and all lists, so each row is a worst case."""

import numpy as np

from hcc.ir.kernels import WIDE, kernels_for
from hcc.ir.layer import Layer
from hcc.ir.model import Model
from hcc.stages.forest.trees import Trees
from hcc.stages.tree_shortlists import TreeShortlists
from tests.models import random_model
from tests.random_builds import make_case


def random_shortlists(seed, is_slowest=False):
    """Where it `is_slowest`, every hyperplane beats the one before. Otherwise lists differ in length."""
    rng = np.random.default_rng(seed)
    width = int(rng.choice([rng.integers(3, 17), 16, rng.integers(17, 33)]))
    count, n_classes = int(rng.choice([rng.integers(13, 256), 256])), int(rng.choice([5, 26, 300]))
    n_inner = 2 ** int(rng.integers(1, 11)) - 1
    features = np.append(rng.integers(width, size=n_inner), np.full(n_inner + 1, -1)).astype(np.int16)
    tree = Trees(1, features, np.where(features >= 0, rng.normal(size=len(features)), 0).astype(np.float32))
    longest = rng.integers(1, 13)
    lengths = rng.integers(longest if is_slowest else 1, longest + 1, n_inner + 1)
    entries = np.concatenate([np.sort(rng.choice(count, length, replace=False)) for length in lengths])
    layer = Layer(rng.normal(size=(count, width)), 100.0 * np.arange(count) if is_slowest else rng.normal(size=count))
    stage = TreeShortlists(layer, rng.integers(n_classes, size=count), tree, lengths, entries.astype("u1"), n_classes)
    first = random_model(seed, ("argmax",), width, 3, scaling=rng.choice(["shared", "mixed", "offset"])).first
    return Model((first, stage))


def shortlists_case(seed, tuned=None, is_slowest=False):
    rng = np.random.default_rng([seed, 1])
    kernels = [kernels_for(8, tuned)[-1]] * 4 + [kernels_for(4, tuned)[-1], WIDE.get(tuned, kernels_for(8, None)[-1])]
    kernels += [kernels_for(bits, None)[0] for bits in (8, 5)]
    kernel = kernels[rng.integers(len(kernels))]
    return make_case(random_shortlists(seed, is_slowest), kernel=kernel, extras=["confidence"] * (seed % 3 == 0))
