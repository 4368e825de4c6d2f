"""Trees as C functions of nested comparisons.

A test's smaller subtree stands inside its `if`, and the larger one follows. So n tests nest at most log2(n) deep,
whatever the tree's shape. Large trees are cut into several functions, which keeps branches short: gcc's code for
Cortex-M is then a fifth smaller.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hcc.ir.arrays import Bools, Ints
from hcc.stages.forest.trees import Trees

FUNCTION_TESTS = 128  # the most in one function
# avr-gcc 5.4 misjudges a branch at the very limit of its 64 words, and the link may then fail. These stay shorter.
AVR_FUNCTION_TESTS = 5

Condition = Callable[[int, bool], str]  # of a node: under which a row goes to its right child, or else to its left


@dataclass(frozen=True, eq=False)
class NestedTrees:
    trees: Trees
    starts_function: Bools  # by node
    sizes: Ints  # by node: the tests at and below it that stand in its function

    @classmethod
    def of(cls, trees: Trees, most_tests: int) -> "NestedTrees":
        sizes = trees.is_inner.astype(np.int64)
        starts_function = np.arange(len(trees)) < trees.n_trees
        for parents, children in reversed(trees.families):
            pairs = sizes[children].reshape(-1, 2)
            is_cut = (pairs.sum(axis=1, keepdims=True) >= most_tests) & (pairs > most_tests // 4)
            starts_function[children] = is_cut.ravel()
            sizes[parents] += np.where(is_cut, 0, pairs).sum(axis=1)
        return cls(trees, starts_function, sizes)

    def functions(self, condition: Condition, remark: Callable[[int], str], leaf_codes: Ints) -> str:
        """`hcc_tree_<t>(x)` gives the code of the leaf that `x` reaches. A function follows those that it calls."""
        owners = self.trees.tree_of_node()
        texts: list[str] = []
        for tree in range(self.trees.n_trees):
            starts = np.flatnonzero(self.starts_function & (owners == tree)).tolist()
            names = {node: f"hcc_tree_{tree}_part_{part}" for part, node in enumerate(starts)}
            names[tree] = f"hcc_tree_{tree}"
            writer = _Writer(self, names, condition, remark, leaf_codes)
            texts += map(writer.function, reversed(starts))
        return "\n\n".join(texts)


@dataclass(frozen=True)
class _Writer:
    nested: NestedTrees
    names: dict[int, str]  # of one tree's functions, by their first node
    condition: Condition
    remark: Callable[[int], str]
    leaf_codes: Ints

    def function(self, node: int) -> str:
        signature = f"static HCC_NOINLINE unsigned {self.names[node]}(const hcc_tested_t *x)"
        return "\n".join([signature, "{", *self._statements(node, "    "), "}"])

    def _statements(self, node: int, indent: str) -> Iterator[str]:
        while True:
            left = int(self.nested.trees.left[node])
            inside, after = sorted((left, left + 1), key=self._size)
            condition = self.condition(node, inside != left)
            if not self._size(after):
                yield f"{indent}return {condition} ? {self._value(inside)} : {self._value(after)};{self.remark(node)}"
                return
            yield f"{indent}if ({condition}) {{{self.remark(node)}"
            if self._size(inside):
                yield from self._statements(inside, indent + "    ")
            else:
                yield f"{indent}    return {self._value(inside)};"
            yield f"{indent}}}"
            node = after

    def _size(self, node: int) -> int:
        return 0 if node in self.names else int(self.nested.sizes[node])

    def _value(self, node: int) -> str:
        return f"{self.names[node]}(x)" if node in self.names else f"{self.leaf_codes[node]}u"
