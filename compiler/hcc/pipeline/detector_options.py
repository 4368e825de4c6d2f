"""Refuse the options of a compile that mean nothing for a detector, before any pass misreads them."""

from hcc.errors import InputError
from hcc.options import Options
from hcc.pipeline.outputs import Outputs

_EXACT_BITS = 4, 8  # that hold the weights as they were trained


def require_suit_a_detector(options: Options, outputs: Outputs) -> None:
    given = {
        "--beam": options.beam is not None,
        "--lambda": options.lam is not None,
        f"--with {','.join(sorted(options.extras))}": bool(options.extras),
        "--format onnx": outputs.format == "onnx",
    }
    for flag in (flag for flag, is_given in given.items() if is_given):
        raise InputError(
            f"{flag} does not apply to a detector, which is one network with its own listen. Leave it out."
        )
    if options.bits is not None and options.bits not in _EXACT_BITS:
        raise InputError("A detector's threshold holds only for its weights as trained. Give --bits 4 or 8, or none.")
