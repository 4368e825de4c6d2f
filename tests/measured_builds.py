"""Link and emulate a build, and set what it took against the terms of the cost model."""

import re
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

from hcc.check.listen import FUNCTIONS as LISTEN
from hcc.costs.model import fixed_work, function_copies
from hcc.device.emulate import run_on_target
from hcc.device.emulate_stream import StreamFunctions, run_streams
from hcc.device.link import link_alone
from hcc.reference.integer import run_integer
from hcc.stages.forest.coded import CodedForest
from hcc.stages.stream.front_end import StreamFrontEnd
from hcc_bindings.stream import PENDING
from tests.models import random_rows
from tests.random_beams import random_beam_case
from tests.random_builds import forest_case, random_case
from tests.random_convolutions import random_convolutional_case
from tests.random_detectors import bursts, random_detector_case
from tests.random_front_ends import expected_calls, random_recording, random_stream_case
from tests.random_learning import lesson_rows, random_learning_case, run_lessons
from tests.random_networks import random_network_case
from tests.random_shortlists import shortlists_case
from tests.random_tree_code import rows_to_leaves, tree_code_case

FIRST_STREAM_SEED = 100_000
FIRST_FOREST_SEED = 50_000
FIRST_BEAM_SEED = 40_000
NETWORK_SEEDS = range(60_000, 60_150)  # of imported networks over time
CONVOLUTION_SEEDS = range(70_000, 70_100)
LEARNING_SEEDS = range(80_000, 80_040)
DETECTOR_SEEDS = range(90_000, 90_060)
SHORTLIST_SEEDS = range(56_000, 56_040)
TREE_CODE_SEEDS = range(55_000, 55_120)


class Observation(NamedTuple):
    counts: dict  # by function and field of its cost
    value: float
    weight: float  # of an overestimate


def costed_case(seed, target):
    if seed in DETECTOR_SEEDS:
        return random_detector_case(seed, target.kernel)
    if seed in LEARNING_SEEDS:
        return random_learning_case(seed, target.kernel)
    if seed in SHORTLIST_SEEDS:
        return shortlists_case(seed, target.kernel, is_slowest=True)
    if seed in TREE_CODE_SEEDS:
        return tree_code_case(seed, target, alike=True)
    if seed in CONVOLUTION_SEEDS:
        return random_convolutional_case(seed, target.kernel)
    if seed in NETWORK_SEEDS:
        return random_network_case(seed, target.kernel)
    if seed >= FIRST_STREAM_SEED:
        draw = seed - FIRST_STREAM_SEED
        return random_stream_case(seed, target.kernel, with_extra=400 <= draw < 460, with_unknown=draw >= 460)
    if seed >= FIRST_FOREST_SEED:
        return forest_case(seed, full=True)
    if seed >= FIRST_BEAM_SEED:
        return random_beam_case(seed, target.kernel)
    # A committee is charged in full, so an early exit would make its steps look cheap.
    return random_case(seed, target.kernel, rising=seed % 4 != 0, most_weights=6000, early_exit=False)


def measure(case, target):
    """Observations of "flash", "stack" and "time", and the "totals" of the three."""
    if "detection" in case.extra_names:
        return measure_detector(case, target)
    found = (measure_stream if isinstance(case.model.input, StreamFrontEnd) else measure_table)(case, target)
    return with_lessons(found, case, target) if "learning" in case.extra_names else found


def with_lessons(found, case, target):
    """The learning functions are calls of their own. For a table, each also does all that `predict` does."""
    program = case.program
    run, calls = run_lessons(case, target)
    time = run.instructions[0][list(calls.expected)].max()
    own_work = program.extras[case.extra_names.index("learning")].work
    flash, ram, other_time = found["totals"]
    if isinstance(case.model.input, StreamFrontEnd):
        embedding = [call for call in own_work if call.function.startswith("embed")]
        own_time = Observation(dict(_counted(call for call in own_work if call not in embedding)), time, 1 / time)
    else:
        predictions = link_and_run(case, target, lesson_rows(case).features)[1].instructions
        own_time = Observation(dict(_counted(own_work)), time - predictions.max(), 1 / time)
    stack = Observation({(f, "stack"): 1 for f in function_copies(program)}, run.stack_bytes - program.array_bytes, 1)
    return found | {
        "stack": [*found["stack"], stack],
        "time": [*found["time"], own_time],
        "totals": (flash, max(ram, run.stack_bytes + run.state_bytes), max(time, other_time)),
    }


def measure_table(case, target):
    program, rows = case.program, slow_rows(case.model)
    sizes, run = link_and_run(case, target, rows)
    outcome = run_integer(case.quantized, rows)
    assert (run.classes == outcome.classes).all(), f"wrong answers on {target.name}"

    # Small builds without extras are those whose last bytes matter.
    weight = 1 if program.extras or len(program.stages) > 4 else 4
    copies, code = function_copies(program), run.flash_bytes - program.table_bytes
    by_symbol = {}
    for function, count in copies.items():
        symbol = "quantize" if function == "rank" else function.partition(" ")[0]
        stands_alone = symbol in sizes and symbol.startswith(STANDING_ALONE)
        by_symbol.setdefault(symbol if stands_alone else None, {})[function, "flash"] = count
    sizes[None] = code - sum(sizes[symbol] for symbol in by_symbol if symbol is not None)

    slowest = {}
    for work, time in zip(work_by_row(program, outcome), run.instructions.tolist(), strict=True):
        slowest[work] = max(time, slowest.get(work, 0))
    times = [Observation(dict(work), time, weight / time / len(slowest)) for work, time in slowest.items()]
    return {
        "flash": [Observation(counts, sizes[symbol], weight) for symbol, counts in by_symbol.items()],
        "stack": [Observation({(f, "stack"): 1 for f in copies}, run.stack_bytes - program.array_bytes, weight)],
        "time": times + times_by_stage(program, run),
        "totals": (run.flash_bytes, run.stack_bytes, max(slowest.values())),
    }


def times_by_stage(program, run):
    """For trees as code, whose slowest path is seldom on the row that is slowest to rank."""
    forest = program.model.classifier
    if not isinstance(forest, CodedForest) or forest.tested == "keys":
        return []
    times = (run.instructions - run.instructions_q).max(), run.instructions_q.max()
    works = program.stages[0].work, [call for call in fixed_work(program) if call not in program.stages[0].work]
    return [Observation(dict(_counted(work)), time, 1 / time) for work, time in zip(works, times, strict=True)]


def link_without_libc(source, target, case, folder):
    """A compiler can turn a loop into a call of memset. Only its own arithmetic helpers may be linked."""
    image = link_alone(source, target, case.symbols, Path(folder))
    assert [symbol for symbol in image.symbols if re.match("(__aeabi_)?mem", symbol)] == [], target.name
    return image


def run_stream_case(case, target, recordings):
    """Its flash and its run, whose every answer and digest must be the reference's."""
    functions = StreamFunctions(finish=None if case.model.input.format.window else "finish")
    with TemporaryDirectory() as folder:
        source = case.write(folder)
        image = link_without_libc(source, target, case, folder)
        run = run_streams(source, case.name, target, image, functions, recordings)
    for recording, *given in zip(recordings, run.answers, run.digests, strict=True):
        assert np.array_equal(given, expected_calls(case, recording)), f"wrong answers on {target.name}"
    return image.flash_bytes, run


def run_listener(case, target):
    *names, stream = case.extras["onsets"].own_stream(case.candidates.recordings.clips)
    with TemporaryDirectory() as folder:
        source = case.write(folder)
        image = link_without_libc(source, target, case, folder)
        return run_streams(source, case.name, target, image, StreamFunctions(*names), [stream], digests=False)


def measure_stream(case, target):
    """The slowest call is taken to be the slowest update and the slowest answer together, which may coincide."""
    program, signal, rng = case.program, case.model.input.format, np.random.default_rng(0)
    period = case.model.first.period
    length = max(signal.window + signal.hop, 130 if period == 1 or signal.window else 33 * period)
    recordings = [
        random_recording(rng, signal, length, extreme) for extreme in ((False, True) if period == 1 else (False,))
    ]
    flash, run = run_stream_case(case, target, recordings)
    answers, times = np.concatenate(run.answers), np.concatenate(run.instructions)
    time = max(times[answers == PENDING].max() + times[answers != PENDING].max(), run.reset_instructions)
    if "onsets" in case.extra_names:
        run = run_listener(case, target)
        time = max(time, run.instructions[0].max())
    return _stream_observations(program, flash, run, time, times.max())


def run_detector(case, target, streams):
    """Its flash and its run, whose every answer and digest must be the reference's."""
    with TemporaryDirectory() as folder:
        source = case.write(folder)
        image = link_without_libc(source, target, case, folder)
        run = run_streams(source, case.name, target, image, LISTEN, streams)
    for stream, *given in zip(streams, run.answers, run.digests, strict=True):
        expected = case.extras["detection"].expected_calls(case.quantized, stream)
        assert np.array_equal(given, expected[:2]), f"wrong answers on {target.name}"
    return image.flash_bytes, run


def measure_detector(case, target):
    signal, rng = case.model.input.format, np.random.default_rng(0)
    streams = [bursts(rng, signal, 5 if signal.hop > 100 else 40)]
    if signal.hop <= 100:
        streams.append(random_recording(rng, signal, 4 * signal.window, extreme=True))
    flash, run = run_detector(case, target, streams)
    time = max(np.concatenate(run.instructions).max(), run.reset_instructions)
    return _stream_observations(case.program, flash, run, time, time)


def _stream_observations(program, flash, run, time, longest_call):
    copies = function_copies(program)
    return {
        "flash": [Observation({(f, "flash"): count for f, count in copies.items()}, flash - program.table_bytes, 1)],
        "stack": [Observation({(f, "stack"): 1 for f in copies}, run.stack_bytes - program.array_bytes, 1)],
        "time": [Observation(dict(_counted(fixed_work(program))), time, 1 / time)],
        "totals": (flash, run.stack_bytes + run.state_bytes, longest_call),
    }


# Functions that nothing is inlined into, so that their symbols' sizes are their own. The rest are measured together.
STANDING_ALONE = "dot_", "prepare_", "quantize", "crc32", "parent", "predict_int", "predict_confidence", "predict_sure"


def link_and_run(case, target, rows):
    with TemporaryDirectory() as folder:
        source = case.write(folder)
        image = link_without_libc(source, target, case, folder)
        assert image.static_ram == 0
        sizes = function_sizes(next(Path(folder).glob("*.elf")))
        return sizes, run_on_target(source, case.name, target, rows, counted_rows=len(rows), digests=False, image=image)


def function_sizes(path):
    """By name, less the model's prefix and the compiler's suffixes."""
    sizes = Counter()
    with path.open("rb") as stream:
        for symbol in ELFFile(stream).get_section_by_name(".symtab").iter_symbols():
            if symbol["st_info"]["type"] == "STT_FUNC":
                sizes[symbol.name.removeprefix("m_").partition(".")[0]] += symbol["st_size"]
    return sizes


def slow_rows(model):
    """Ordinary rows, and rows that take each branch of the input stage."""
    ordinary = random_rows(model, 6, seed=1)
    if isinstance(model.classifier, CodedForest):  # the compiler gives each of its paths other instructions
        ordinary = np.vstack([ordinary, rows_to_leaves(model, 250)])
    takes_nan = model.input.fill is not None or getattr(model.input, "missing_branches", False)
    extremes = np.full((3, model.n_features), [[-1e30], [1e30], [np.nan if takes_nan else 0]])
    return np.vstack([ordinary, -np.abs(ordinary[:2]), -np.abs(ordinary[:2]) * [[1e-3], [8]], extremes]).astype("f4")


def work_by_row(program, outcome):
    work = [_counted(fixed_work(program)) for _ in outcome.classes]
    for paths in filter(None, (code.paths for code in program.codes)):
        for own, counts in zip(work, paths.taken(outcome).tolist(), strict=True):
            own.update(_counted(call.times(n) for step, n in zip(paths.steps, counts, strict=True) for call in step))
    return [frozenset(own.items()) for own in work]


def _counted(calls):
    counts = Counter()
    for call in calls:
        counts.update({(call.function, "per_call"): call.calls, (call.function, "per_item"): call.items})
    return +counts
