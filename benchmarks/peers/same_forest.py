"""One random forest of Letter through hcc, emlearn and m2cgen, with one compiler and one set of flags.

python -m benchmarks.peers.same_forest [--trees N] [--without TOOL...]

Flash is linked at -Os. Instructions are the mean of one prediction from floats, on an emulated core.
"""

import argparse

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from benchmarks.peers.converters import emlearn_table, emlearn_trees, m2cgen_model
from benchmarks.peers.letter import letter
from benchmarks.peers.measure import CORES, answers_on_host, measure
from benchmarks.peers.program import NAME, Program
from hcc import compile_model


def hcc_build(forest, **limits):
    X, y = letter().train
    return compile_model(forest, data=(X, letter().labels[y]), target=CORES[0], name=NAME, **limits)


def hcc_program(forest, **limits) -> Program:
    return Program(hcc_build(forest, **limits).source, ("predict", "quantize", "predict_q", "label"))


def hcc_as_code(forest) -> Program:
    """Under a limit on time that the table just misses."""
    return hcc_program(forest, max_instructions=hcc_build(forest).chosen.worst_instructions - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trees", type=int, default=4, help="the C from m2cgen takes minutes to compile")
    parser.add_argument("--without", nargs="+", default=(), metavar="TOOL", help="such as m2cgen")
    options = parser.parse_args()
    forest = RandomForestClassifier(options.trees, random_state=0).fit(*letter().train)
    X, y = letter().test
    expected, nodes = forest.predict(X), sum(tree.get_n_leaves() - 1 for tree in forest.estimators_)
    print(f"{len(forest)} trees, {nodes:,} inner nodes, {np.mean(expected == y):.2%} accurate\n")
    print("| Tool | Agreement | M0+ flash | M0+ instructions | M4 flash | M4 instructions |\n|---|--:|--:|--:|--:|--:|")
    converters = {
        "hcc": hcc_program,
        "hcc, with a budget of 3.25 bytes a node": lambda forest: hcc_program(forest, budget=int(3.25 * nodes)),
        "hcc, where time binds": hcc_as_code,
        "emlearn, table of nodes": emlearn_table,
        "emlearn, inline": emlearn_trees,
        "m2cgen": m2cgen_model,
    }
    for tool, convert in converters.items():
        if tool.partition(",")[0] in options.without:
            continue
        program = convert(forest)
        figures = [f"{point.flash:,} | {point.instructions:,.0f}" for point in measure(tool, "", program)]
        print(
            f"| {tool} | {np.mean(answers_on_host(program, X) == expected):.2%} | {' | '.join(figures)} |", flush=True
        )


if __name__ == "__main__":
    main()
