"""The generated file's constants and tables, as text."""

from collections.abc import Iterator

import numpy as np

from hcc.backends.c_text import character_literal, comment, string_literal
from hcc.ir.arrays import Ints
from hcc.ir.shape import Names
from hcc.passes.layout import Layout

_LINE = 112
_STRIDES = {"weights": "ROW_STRIDE", "projection": "PROJECTION_STRIDE", "mix": "MIX_STRIDE"}

# The C type of each constant, as the format of its literal, and what it means.
_CONSTANTS = {
    "ROW_LENGTH": ("{}u", "weights in a row"),
    "N_ROWS": ("{}u", "hyperplanes"),
    "SHARED_SHIFT": ("{}", "see HCC_INPUT_SHIFT"),
    "LEAST_SHIFT": ("{}", "a feature that needs less is out of range"),
    "BITS": ("{}", "of a weight"),
    "WEIGHT_OFFSET": ("{}", "added to each weight, to store it unsigned"),
    "PROJECTION_STRIDE": ("(size_t){}", "table entries from row to row"),
    "PROJECTION_BIAS_UNIT": ("INT32_C({})", "what a stored bias of 1 adds"),
    "ROW_STRIDE": ("(size_t){}", "table entries from row to row"),
    "ROW_BIAS_UNIT": ("INT32_C({})", "what a stored bias of 1 adds"),
    "MIX_STRIDE": ("(size_t){}", "table entries from row to row"),
    "MIX_BIAS_UNIT": ("INT32_C({})", "what a stored bias of 1 adds"),
    "GAIN_SHIFT": ("{}", "fraction bits of a score times its gain"),
    "RESPONSE_SHIFT": ("{}", "brings scores into 16 bits"),
    "ROOT": ("{}u", "the place where the walk starts"),
    "FIRST_SHARED_ROW": ("{}u", "shortlists count rows from here"),
    "MOST_VOTERS": ("{}u", "classes in the largest vote"),
    "FIRST_COMMITTEE_LIST": ("{}u", "committees are the last of the lists"),
    "FIRST_COMMITTEE_ENTRY": ("{}u", "and their children the last of the lists' children"),
    "MOST_CHILDREN": ("{}u", "of a committee"),
    "MOST_ADVISERS": ("{}u", "of a committee"),
    "N_THRESHOLDS": ("{}u", "of confidence"),
    "SURE_MARGIN": ("UINT32_C({})", "calibrated on validation rows"),
    "N_SELFTESTS": ("{}u", "stored inputs"),
    "CHECKSUM": ("UINT32_C({})", "see hcc_checksum"),
}

_TABLES = {
    "input_shifts": "By feature: see HCC_INPUT_SHIFT",
    "offsets": "By feature: the scaled value that becomes an input of zero",
    "projection": "The projection: one row for each of its outputs",
    "projection_biases": "By output",
    "projection_shifts": "By output: brings its sum into 16 bits",
    "weights": "The hyperplanes, row after row",
    "biases": "By row",
    "gains": "By row: makes scores comparable",
    "mix": "For each class, the weight of each row's response",
    "mix_biases": "By class",
    "split_children": "By split: the place to go to if its score is zero or more, and if it is less",
    "list_rows": "By list (a node with a run of rows): its first row",
    "list_starts": "By list: where its children start",
    "list_children": "The places that lists lead to",
    "shortlist_starts": "By shortlist: where its rows start",
    "shortlist_rows": "The rows on each shortlist",
    "row_children": "By shared row: the place that it leads to",
    "curve": "sigmoid(2 * score), for scores from -4 to 4",
    "exit_margins": "By committee: the lead at which a child wins without advice",
    "adviser_rows": "By committee: its first adviser's row",
    "adviser_counts": "By committee",
    "mix_starts": "By committee: where its mix starts",
    "committee_mix": "For each child of each committee, the weight of each response",
    "committee_biases": "By child of a committee",
    "margin_weights": "By committee: the weight of a child's own score",
    "margin_shifts": "By committee: turns a lead in totals into one in scores",
    "confidence_thresholds": "Margins at which confidence steps up",
    "confidence_levels": "In percent",
    "parents": "By concept",
    "node_concepts": "By node: the deepest concept above all its classes",
    "selftest_inputs": "Mean inputs of a few classes",
    "selftest_classes": "What they must give",
}


def constants(layout: Layout) -> str:
    lines = [
        (f"#define HCC_{name} {_CONSTANTS[name][0].format(value)}", _CONSTANTS[name][1])
        for name, value in layout.constants.items()
    ]
    width = max(len(definition) for definition, _ in lines)
    return "\n".join(f"{definition:{width}} /* {meaning} */" for definition, meaning in lines)


def number_tables(layout: Layout) -> Iterator[str]:
    for name, spec in layout.shape.number_tables.items():
        aligned = " HCC_WORD_ALIGNED" if name in _STRIDES and layout.shape.kernel.row_alignment > 1 else ""
        body = _numbers(layout.tables[name], layout.constants[_STRIDES[name]] if name in _STRIDES else None)
        ctype = "hcc_weight_t" if name in _STRIDES else spec.ctype
        yield f"/* {_TABLES[name]} */\nHCC_TABLE {ctype} hcc_{name}[{spec.count}]{aligned} = {{\n{body}\n}};"


def names_table(names: Names) -> tuple[str, str]:
    """The table's dimensions and its body. The body is users' text, which no later step may rewrite."""
    if names.stride is not None:
        literals = [string_literal(text) + "," for text in names.texts]
        per_line = max(1, _LINE // (max(map(len, literals)) + 1))
        lines = [" ".join(literals[start : start + per_line]) for start in range(0, len(literals), per_line)]
        return f"[{len(names.texts)}][{names.stride}]", "\n".join(f"    {line}" for line in lines)
    # Characters, since C99 compilers may refuse a string of more than 4,095.
    lines = [
        "    " + "".join(character_literal(byte) + "," for byte in text) + f"0, /* {comment(text.decode()[:60])} */"
        for text in names.texts
    ]
    return f"[{names.size}]", "\n".join(lines)


def _numbers(values: Ints, stride: int | None) -> str:
    """In columns. Each row of weights starts on a new line."""
    distinct, positions = np.unique(values, return_inverse=True)
    texts = [f"{value}{'u' * (value >= 2**31)}," for value in distinct.tolist()]
    width = max(map(len, texts)) + 1
    cells = np.array([text.rjust(width) for text in texts], dtype=object)[positions].tolist()
    most = _LINE // width
    per_line = stride if stride is not None and stride <= most else 1 << most.bit_length() - 1
    row = stride or len(cells)
    return "\n".join(
        "   " + "".join(cells[start : min(start + per_line, row_start + row)])
        for row_start in range(0, len(cells), row)
        for start in range(row_start, min(row_start + row, len(cells)), per_line)
    )
