"""An Arduino library around a model, which PlatformIO reads too."""

import re
from importlib import resources

from hcc.backends.projects import render


def arduino_library(name: str, source: str, header: str, n_features: int) -> dict[str, str]:
    """The library's texts, by their paths."""
    functions = dict.fromkeys(re.findall(rf"^\w[\w *]*\b({name}_\w+)\(", header, re.MULTILINE))
    protocol = resources.files("hcc_runtime").joinpath("boards/firmware/serial_check.h").read_text(encoding="utf-8")
    files = {
        "library.properties": render("arduino/library.properties", name, n_features=n_features),
        f"src/{name}.c": source,
        f"src/{name}.h": header,
        "examples/Classify/Classify.ino": render("arduino/Classify.ino", name),
        "examples/SerialCheck/SerialCheck.ino": render("arduino/SerialCheck.ino", name),
        "examples/SerialCheck/observed-model.c": render("arduino/observed-model.c", name, functions=functions),
        "examples/SerialCheck/serial-check.h": protocol,
    }
    return {f"{name}/{path}": text for path, text in files.items()}
