"""The public C functions of a model that takes samples, its state, and the function that runs a frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hcc.ir.code import Call, Code, Constant, Field, RuntimeFile, counter, struct_size, struct_text
from hcc.ir.detection import DetectorFormat
from hcc.ir.outcome import PENDING
from hcc.ir.signal_format import SignalFormat
from hcc.ir.stage import Stage
from hcc.stages.stream.levels import NARROW_BITS
from hcc.stages.stream.stage import Step

_RESET = """\
/* Starts a stream afresh. Call it before the first sample{also}. */
void hcc_reset(hcc_stream_t *stream);
"""
_WINDOWS = """
/* Takes one sample: HCC_N_CHANNELS values, in the recordings' units. Returns a class when the first window is full and
 * then once a hop, and otherwise HCC_PENDING. */
int hcc_push(hcc_stream_t *stream, const hcc_sample_t *sample);"""
_EVENTS = """
/* Takes one sample: HCC_N_CHANNELS values, in the recordings' units. Returns HCC_PENDING. */
int hcc_push(hcc_stream_t *stream, const hcc_sample_t *sample);

/* The class of all the samples since the reset. It leaves the stream as it is. */
int hcc_finish(hcc_stream_t *stream);"""


def with_c_api(signal: SignalFormat, frame_bits: int, stages: Sequence[tuple[Stage, Code]]) -> Code:
    """The first stage's code, completed. `stages` are all those of the front end."""
    first = stages[0][1]
    n_features = stages[-1][0].n_outputs
    state = [field for _, code in stages for field in code.state]
    constants = [Constant("N_SIGNAL_FEATURES", "{}", "that the classifier is given", n_features)]
    arrays = first.array_bytes + sum(2 * stage.n_outputs for stage, _ in stages[1:-1])
    if isinstance(signal, DetectorFormat):  # its public functions are those of its decision
        return replace(
            first,
            constants=(*constants, *first.constants),
            entry_points=tuple(_frame_functions(frame_bits, stages)),
            array_bytes=arrays,
            work=(*first.work, Call("end_hop")),
            **_state(signal, stages, state),
        )
    options = set()
    work = [Call("push")]
    if signal.window:
        options.add("WINDOWS")
        state.insert(0, counter("elapsed", "samples of the window that ends next"))
    if signal.update_interval > signal.hop:
        hops = signal.update_interval // signal.hop
        options.add("REPEATED_ANSWERS")
        constants.append(Constant("HOPS_PER_UPDATE", "{}", "an answer is given this many times", hops))
        state += [counter("repeats", "hops left for which the answer stands"), Field("int", "answer", 4)]
        work.append(Call("push +repeats"))

    functions: tuple[str, ...]
    if signal.window:
        functions = ("push", "reset")
        prototypes = _RESET.format(also=", and after a gap") + _WINDOWS
    else:
        functions = ("push", "reset", "finish")
        prototypes = _RESET.format(also=" of each event") + _EVENTS
    return replace(
        first,
        constants=(*constants, *first.constants),
        options=first.options | options,
        entry_points=(*_frame_functions(frame_bits, stages), RuntimeFile("stages/stream.c")),
        functions=functions,
        prototypes=prototypes,
        array_bytes=arrays + 2 * n_features,
        work=(*first.work, *work),
        **_state(signal, stages, state),
    )


def _state(signal: SignalFormat, stages: Sequence[tuple[Stage, Code]], fields: Sequence[Field]) -> dict[str, Any]:
    """The members of a Code that declare the stream's struct."""
    state = sorted(
        fields, key=lambda field: field.size if field.shape else 0
    )  # short instructions reach only the first
    declarations = _declarations(signal, [code.state_types for _, code in stages], state)
    return {"declarations": declarations, "state_bytes": struct_size(state)}


def _declarations(signal: SignalFormat, state_types: Sequence[str], state: Sequence[Field]) -> str:
    window = "samples; 0 for events"
    if isinstance(signal, DetectorFormat):
        window = "samples until the network first runs. It then runs once a hop"
    lines = [
        f"#define HCC_N_CHANNELS {signal.n_channels}",
        f"#define HCC_WINDOW {signal.window} /* {window} */",
        f"#define HCC_HOP {signal.hop}",
    ]
    if signal.rate:
        lines.append(f"#define HCC_RATE {signal.rate:.10g} /* Hz, as in training */")
    lines += [f"#define HCC_PENDING ({PENDING})", f"typedef {signal.ctype} hcc_sample_t;", ""]
    lines += [f"{text}\n" for text in state_types if text]
    lines.append("/* All the state of one stream. The caller owns it; its members are private. */")
    return "\n".join([*lines, struct_text("hcc_stream_t", state)])


def _frame_functions(frame_bits: int, stages: Sequence[tuple[Stage, Code]]) -> list[str]:
    """`hcc_add_frame`, after any function that it needs."""
    framing, *steps = list(enumerate(stages[:-1]))
    ctype = "int32_t" if frame_bits > NARROW_BITS else "int16_t"
    comment = "One frame, through the stages in order."
    head = "hcc_add_frame(hcc_stream_t *stream, const hcc_sample_t *sample)"
    if not (steps and stages[0][1].framing_bytes):
        return [_function(comment, head, _calls([framing, *steps], ctype, "sample", "hcc_pool_frame"))]
    return [
        _function(
            "Apart, so that the steps' arrays and the framing's are never on the stack together.",
            f"hcc_run_steps(hcc_stream_t *stream, const {ctype} *frame)",
            _calls(steps, ctype, "frame", "hcc_pool_frame"),
        ),
        _function(comment, head, _calls([framing], ctype, "sample", "hcc_run_steps")),
    ]


def _calls(stages: Sequence[tuple[int, tuple[Stage, Code]]], ctype: str, parameter: str, last: str) -> list[str]:
    """A body that runs the numbered stages on a function's parameter, and gives their frame to the function `last`."""
    declarations = []
    calls = []
    inputs = parameter
    for position, (stage, code) in stages:
        if not code.call:  # a sample is a frame as it is
            continue
        outputs = f"frame{position}" if position else "frame"
        declarations.append(f"{ctype} {outputs}[{stage.n_outputs}];")
        call = code.call.format(inputs=inputs, outputs=outputs, context="&context")
        if isinstance(stage, Step) and stage.may_end_frame:
            calls += [f"if (!{call}) {{", "    return;", "}"]
        else:
            calls.append(f"{call};")
        inputs = outputs
    if any("&context" in call for call in calls):
        declarations.insert(0, "hcc_context_t context;")
    if not any(parameter in call for call in [*calls, inputs]):
        calls.insert(0, f"(void){parameter}; /* it is in the buffer */")
    return [*declarations, *calls, f"{last}(stream, {inputs});"]


def _function(comment: str, head: str, body: Sequence[str]) -> str:
    lines = [f"/* {comment} */", f"static HCC_NOINLINE void {head}", "{", *(f"    {line}" for line in body), "}"]
    return "\n".join(lines)
