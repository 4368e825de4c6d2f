"""`hcc predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from hcc.cli.arguments import Trust


def command(
    model: Annotated[Path, Argument(help="A model file, or NAME.c for that build's float reference.")],
    data: Annotated[Path, Argument(help="Rows to classify. A label column is ignored.")],
    trust: Trust = False,
) -> None:
    """Print one label a line, from the model in floating point."""
    if model.suffix.lower() == ".c":
        from hcc.check.rows import schema_of
        from hcc.data.rows import read_rows
        from hcc.record import load_record
        from hcc.reference.floating import run_float

        record = load_record(model)
        classes = run_float(record.model, read_rows(data, schema_of(record), ignore_labels=True).features).classes
        labels = [record.labels[index] for index in classes]
    else:
        from hcc.importers.convert import predict_labels
        from hcc.model_file import load_model

        labels = predict_labels(load_model(model, trust=trust), data)
    for label in labels:
        print(label.replace("\r", "\\r").replace("\n", "\\n"))
