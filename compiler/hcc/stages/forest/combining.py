"""`hcc_forest`, which calls the trees that are code and combines their leaves."""

import numpy as np

from hcc.ir.arrays import Ints
from hcc.ir.code import Call, Code, Constant, RuntimeFile, index_type
from hcc.stages.forest.leaves import LeafEncoding, biases_table


def combining_code(encoding: LeafEncoding, biases: Ints, with_margins: bool) -> Code:
    if encoding.kind == "single":
        return Code("leaves", sources=(_function("HCC_INLINE", ["(void)context;", "return hcc_tree_0(x);"]),))
    if encoding.kind == "votes" and not with_margins:
        return _poll(len(encoding.tree_order), len(biases))
    return _tally(encoding, biases, with_margins)


def _poll(n_trees: int, n_classes: int) -> Code:
    lines = ["hcc_poll_t poll;", "uint32_t lead = 0;", "(void)context;", "hcc_start_poll(&poll);"]
    for tree in range(n_trees):
        if tree > n_trees // 2:
            lines += ["if (HCC_IS_MAJORITY(lead)) {", "    return HCC_LEADER(lead);", "}"]
        lines.append(f"lead = hcc_add_vote(&poll, lead, hcc_tree_{tree}(x));")
    lines.append("return HCC_LEADER(lead);")
    count_type = index_type(n_trees)
    words = -(-n_classes * np.dtype(count_type.removesuffix("_t")).itemsize // 4)
    return Code(
        "leaves",
        constants=(Constant("N_TREES", "{}u", "in the forest", n_trees),),
        sources=(f"typedef {count_type} hcc_votes_t;", RuntimeFile("trees/poll.c"), _function("HCC_NOINLINE", lines)),
        array_bytes=4 * words,
        work=(Call("start_poll", 1, words), Call("add_vote", n_trees, copies=n_trees)),
    )


def _tally(encoding: LeafEncoding, biases: Ints, with_margins: bool) -> Code:
    count = len(encoding.tree_order)
    leaves = [f"hcc_tree_{tree}(x)" for tree in range(count)]
    tables = [biases_table(biases)]
    options = {"RUNNER_UP"} if with_margins else set()
    work = [Call("tally_winner", 1, len(biases))]
    if encoding.tree_classes is not None:
        owned = zip(encoding.tree_classes, leaves, strict=True)
        additions = [f"hcc_add_score(&tally, {index}, {leaf});" for index, leaf in owned]
        work.append(Call("add_score", count, copies=count))
    elif encoding.kind == "votes":
        additions = [f"hcc_add_score(&tally, {leaf}, 1);" for leaf in leaves]
        work.append(Call("add_score +vote", count, copies=count))
    else:
        additions = [f"hcc_add_pairs(&tally, {leaf});" for leaf in leaves]
        tables = list(encoding.tables)
        options.add("LEAF_PAIRS")
        work += [Call("add_pairs", 0, count * encoding.longest_list), Call("add_pairs +tree", count, copies=count)]
    if with_margins:
        work.append(Call("tally_winner +margins", 1, len(biases)))
    lines = ["hcc_tally_t tally;", "hcc_start_tally(&tally);", *additions, "return hcc_tally_winner(&tally, context);"]
    return Code(
        "leaves",
        tables=tuple(tables),
        options=frozenset(options),
        sources=(RuntimeFile("trees/tally.c"), _function("HCC_NOINLINE", lines)),
        array_bytes=4 * len(biases),
        work=tuple(work),
    )


def _function(inlining: str, lines: list[str]) -> str:
    signature = f"static {inlining} unsigned hcc_forest(const hcc_tested_t *x, hcc_context_t *context)"
    return "\n".join([signature, "{", *(f"    {line}" for line in lines), "}"])
