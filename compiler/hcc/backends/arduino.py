"""A library around a model, for Arduino and for PlatformIO."""

from importlib import resources
from pathlib import Path

from hcc.backends.projects import ISO_C_HEADERS, render
from hcc.ir.candidates import Candidates
from hcc.ir.detection import DetectorFormat
from hcc.ir.input_format import InputFormat
from hcc.saved.record import Record

_PDM_RATE = 16_000  # Hz; Arduino's PDM library has it on every board


def library_files(record: Record, source: str, header: str, candidates: Candidates) -> dict[str, str]:
    """The library's texts, by their paths."""
    name = record.name
    functions = _functions(record)
    may_be_avr = record.target in (None, "avr")
    example = "SensorLoop" if _takes_samples(functions) else "Classify"
    context = {"functions": functions, "recordings": candidates.recording_schema, "may_be_avr": may_be_avr}
    sketches = {example: render(f"arduino/{example}.ino", name, teaches=False, **context)}
    if "learn" in functions:
        sketches["Teach"] = render(f"arduino/{example}.ino", name, teaches=True, **context)
    if _suits_a_pdm_microphone(candidates.input_format):
        sketches["Microphone"] = render("arduino/Microphone.ino", name, microphone_rate=_PDM_RATE)
    check = _check_files(name, functions, "SerialCheck", in_library=True)
    files = {
        "library.properties": render("arduino/library.properties", name, inputs=candidates.input_format),
        "library.json": render("arduino/library.json", name),
        f"src/{name}.c": source,
        f"src/{name}.h": header,
        **{f"examples/{title}/{title}.ino": sketch for title, sketch in sketches.items()},
        **{f"examples/SerialCheck/{path}": text for path, text in check.items()},
    }
    return {f"{name}/{path}": text for path, text in files.items()}


def name_warnings(name: str) -> list[str]:
    """Not an error, since some cores lack some of these headers."""
    if name.lower() not in {*ISO_C_HEADERS, "arduino"}:
        return []
    return [f"Arduino may take {name}.h for its own header of that name, and miss the library. Choose another --name."]


def check_sketch(record: Record, source: bytes, folder: str) -> dict[Path, bytes]:
    """The serial check as a sketch that needs no library. The model is a header there, so that it is built once."""
    texts = _check_files(record.name, _functions(record), folder, in_library=False)
    files = {Path(folder, path): text.encode() for path, text in texts.items()}
    return files | {Path(folder, "model-source.h"): source}


def _functions(record: Record) -> list[str]:
    return [symbol.removeprefix(f"{record.name}_") for symbol in record.public_symbols]


def _suits_a_pdm_microphone(form: InputFormat) -> bool:
    if not isinstance(form, DetectorFormat):
        return False
    return form.is_sound and (form.n_channels, form.sample_type, _PDM_RATE % form.hertz) == (1, "int16", 0)


def _takes_samples(functions: list[str]) -> bool:
    return "push" in functions or "listen" in functions


def _check_files(name: str, functions: list[str], sketch: str, *, in_library: bool) -> dict[str, str]:
    firmware = resources.files("hcc_runtime") / "boards" / "firmware"
    files = {
        f"{sketch}.ino": render("arduino/SerialCheck.ino", name, in_library=in_library),
        "observed-model.c": render("arduino/observed-model.c", name, functions=functions, in_library=in_library),
        "serial-check.h": (firmware / "serial_check.h").read_text(encoding="utf-8"),
    }
    if _takes_samples(functions):
        files["serial-stream.h"] = (firmware / "serial_stream.h").read_text(encoding="utf-8")
    return files
