"""The terms of the cost model: what a build's code size, stack and time are sums of.

benchmarks/calibrate.py fits a price to each term, against real links and emulated runs.
"""

from collections import Counter

from hcc.ir.shape import Shape
from hcc.ir.structure import EVENTS, KINDS

_INDEX_TABLES = ("split_children", "list_rows", "list_starts", "list_children", "shortlist_starts", "shortlist_rows")


def form_of(shape: Shape) -> str:
    """Each form has its own prices, so that the commonest builds get the tightest bounds."""
    if shape.extras or shape.structure.has("vote", "committee") or len(shape.structure.nodes) > 2:
        return "any"
    return "network" if shape.structure.has("network") else "tree"


def code_terms(shape: Shape) -> Counter[str]:
    """For the bytes of code, and for the stack beyond the arrays."""
    structure, kernel = shape.structure, kernel_variant(shape)
    facts = {
        "base": True,
        f"{kernel} code": True,
        f"{_kernel(shape)} third table": len(shape.row_lengths) == 3,
        "unlike rows": len(set(shape.row_lengths)) > 1,
        f"{_input_stage(shape)} code": True,
        "projection": shape.rank is not None,
        # The compiler does not inline a function whose frame is many times its caller's.
        "projection apart": bool(shape.kernel.operand_bytes and shape.rank and shape.n_features > 8 * shape.rank),
        "gains": shape.has_gains,
        "names": shape.names is not None,
        "uneven names": shape.names is not None and shape.names.stride is None,
        "several nodes": len(structure.kinds) > 1,
        "tie sums": structure.tie_sums,
        "wide frame": stack_arrays(shape) > 500,
        # The compiler removes a loop of one round, and unrolls a loop of two.
        "several features": shape.n_features > 1,
        "several in each row": min(shape.row_lengths) > 1,
        "two features": shape.n_features == 2,
        "two features with offsets": shape.n_features == 2 and shape.has_offsets,
        "two in a row": 2 in shape.row_lengths[1:],
        "long rows": max(shape.row_lengths) > 60,
        "many rows": structure.n_rows > 255,
        "many classes": shape.n_classes > 255,
        "margins": shape.has_margins,
        **dict.fromkeys(shape.extras, True),
        **{kind: structure.has(kind) for kind in KINDS},
        **{f"{kind} with margins": structure.has(kind) and shape.has_margins for kind in KINDS},
    }
    terms = Counter({term: 1 for term, holds in facts.items() if holds})
    terms["wide indices"] = sum(
        name in shape.tables and shape.tables[name].ctype != "uint8_t" for name in _INDEX_TABLES
    )
    terms["checked tables"] = len(shape.number_tables) * ("selftest" in shape.extras)
    return +terms


def stack_arrays(shape: Shape) -> int:
    """Bytes of the arrays that `predict` declares."""
    structure = shape.structure
    size = sum(2 * length + shape.kernel.operand_bytes * shape.padded(length) for length in shape.row_lengths)
    size += 4 * structure.most_children + 6 * structure.most_advisers
    return size + 4 * structure.most_voters * (1 + structure.tie_sums + shape.has_margins)


def fixed_time_terms(shape: Shape) -> Counter[str]:
    """What every prediction does before the nodes."""
    kernel = kernel_variant(shape)
    terms = Counter({"base": 1, "margins": int(shape.has_margins), _input_stage(shape): shape.n_features})
    terms[f"{kernel} arranging"] = len(shape.row_lengths)
    if shape.kernel.operand_bytes or shape.kernel.name == "avr":
        terms[f"{kernel} operand"] = sum(map(shape.padded, shape.row_lengths))
    if shape.rank is not None:
        terms.update({term: count * shape.rank for term, count in _dot_terms(shape, shape.n_features).items()})
        terms["projected"] = shape.rank
    return +terms


def event_time_terms(shape: Shape) -> list[Counter[str]]:
    """What each of `EVENTS` does."""
    crowded = len(shape.structure.nodes) > 2 or shape.structure.has("committee")
    variant = " with margins" if shape.has_margins else " among others" if crowded else ""
    terms = {event: Counter({event + variant: 1}) for event in EVENTS}
    terms["dot"] = _dot_terms(shape, shape.width) + Counter({"gain": int(shape.has_gains)})
    terms["vote row"] += Counter({"tie sum": int(shape.structure.tie_sums)})
    if shape.structure.has("network"):
        terms["voter"] = _dot_terms(shape, shape.structure.n_rows) + Counter({"total" + variant: 1})
    return list(terms.values())


def _dot_terms(shape: Shape, length: int) -> Counter[str]:
    kernel = kernel_variant(shape)
    blocks, remainder = divmod(shape.padded(length), 1 if shape.kernel.name == "simd" else shape.kernel.block)
    terms = Counter({f"{kernel} call": 1, f"{kernel} block": blocks, f"{kernel} remainder": remainder})
    if shape.kernel.name == "packed":
        terms[f"{kernel} byte"] = shape.stride(length)
    return +terms


def kernel_variant(shape: Shape) -> str:
    """The compiler inlines a kernel that has one caller, and drops the loops that are never needed."""
    name = _kernel(shape)
    is_shared, has_remainder = len(shape.row_lengths) > 1, shape.has_remainder and name not in ("loop", "helium")
    is_single = name in ("dsp", "unrolled") and not is_shared and shape.padded(shape.width) == shape.kernel.block
    return name + " (shared)" * is_shared + " (single)" * is_single + " (remainder)" * has_remainder


def _kernel(shape: Shape) -> str:
    """The host's kernel is the plain loop on a microcontroller."""
    return "loop" if shape.kernel.name == "simd" else shape.kernel.name


def _input_stage(shape: Shape) -> str:
    return "feature" + " (shifts)" * shape.has_input_shifts + " (offsets)" * shape.has_offsets
