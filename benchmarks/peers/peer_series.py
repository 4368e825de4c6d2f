"""The models that each peer is measured on."""

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.peers.converters import emlearn_network, emlearn_trees, m2cgen_model, micromlgen_model
from benchmarks.peers.int8_network import int8_program, quantize
from benchmarks.peers.letter import best_on_validation, letter
from benchmarks.peers.network import train_network, tuned_network
from benchmarks.peers.sizing import largest_within
from benchmarks.peers.trees import forest, forest_setting, tuned_tree

_BYTES_A_LEAF = 9  # a first guess
_TREE_COUNTS = 3, 5, 7, 10, 14


def int8_networks():
    return _networks((1, 2, 4, 8, 16, 32, 64), lambda network: int8_program(quantize(network)))


def emlearn_networks():
    return _networks((16, 32, 64), emlearn_network)  # its code alone takes most of 8 KB


def emlearn_single_trees():
    for size in (1, 2, 4, 8):
        leaves = largest_within(size << 10, (size << 10) // _BYTES_A_LEAF, lambda n: emlearn_trees(tuned_tree(n)))
        yield f"{size} KB: {leaves} leaves", emlearn_trees(tuned_tree(leaves))
    yield "full tree", emlearn_trees(tuned_tree())


def emlearn_forests():
    for size in (32, 64):
        yield _forest_within(size)
    for count in (9, 24):
        yield f"{count} full trees", emlearn_trees(_full_forest(count))


def m2cgen_models():
    yield "logistic regression", m2cgen_model(_logistic_regression())
    yield "full tree", m2cgen_model(tuned_tree())


def micromlgen_models():
    yield "logistic regression", micromlgen_model(_logistic_regression())
    yield "full tree", micromlgen_model(tuned_tree())
    yield "5 full trees", micromlgen_model(_full_forest(5))


# Each function yields (setting, program).
PEERS = {
    "int8 network": int8_networks,
    "emlearn network": emlearn_networks,
    "emlearn tree": emlearn_single_trees,
    "emlearn forest": emlearn_forests,
    "m2cgen": m2cgen_models,
    "micromlgen": micromlgen_models,
}


def _networks(sizes, convert):
    for size in sizes:
        # Flash does not depend on the weights' values, so one epoch is enough to size a network.
        width = largest_within(size << 10, 8 * size, lambda n: convert(train_network(*letter().validation, n, 0, 1)))
        yield f"{size} KB: {width} units", convert(tuned_network(width))


def _forest_within(size):
    guess = (size << 10) // _BYTES_A_LEAF
    setting = forest_setting(guess, _TREE_COUNTS)
    model = forest(setting, largest_within(size << 10, guess, lambda n: emlearn_trees(forest(setting, n))))
    return f"{size} KB: {len(model)} trees", emlearn_trees(model)


def _full_forest(count):
    return forest(forest_setting(None, (count,)), None)


def _logistic_regression():
    def fit(strength, X, y):
        return LogisticRegression(C=strength, solver="newton-cholesky").fit(X.astype(np.float64), y)

    return fit(best_on_validation((0.1, 1, 10), fit), *letter().train)
