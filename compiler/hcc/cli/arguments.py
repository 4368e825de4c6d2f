"""Options that several commands share."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from hcc.data.dataset import DataOptions

ModelFile = Annotated[Path, Argument(help="A model from `hcc train`, a pickle or joblib file, or an ONNX file.")]
TargetName = Annotated[
    str | None, Option("--target", metavar="NAME", help="A processor from `hcc targets`. Default: portable C.")
]
Data = Annotated[
    Path | None, Option("--data", metavar="DATA", help="Training rows, for a model that was saved without any.")
]
DropMissing = Annotated[bool, Option("--drop-missing", help="Leave out rows with a missing value, and bad lines.")]
Drop = Annotated[list[str] | None, Option("--drop", metavar="COLUMN", help="Leave a column out. May be repeated.")]
Fill = Annotated[
    float | None, Option("--fill", metavar="VALUE", help="What a blank cell means, and a NaN given to the C.")
]
Missing = Annotated[
    float | None,
    Option(metavar="VALUE", help="What XGBoost took as missing: 0 for a sparse matrix. Default: found in --data."),
]
ClassOrderFile = Annotated[
    Path | None, Option(metavar="FILE", help="Number the classes as in an earlier NAME.c, or a list of labels.")
]
Trust = Annotated[bool, Option("--trust", help="Load any pickle. That can run code: use it only on your own files.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def option(flag: str, metavar: str, help_text: str, panel: str | None = None, **more: Any) -> Any:
    """One whose default the help does not show."""
    return Option(flag, metavar=metavar, help=help_text, show_default=False, rich_help_panel=panel, **more)


# The options by which DATA is read. Each fills the field of `DataOptions` that has its name.
DataPaths = Annotated[
    list[Path], Argument(help="Tables or recordings: files, folders or archives.", show_default=False)
]
Label = Annotated[str | None, option("--label", "COLUMN", "The classes' column, if not named 'label'.")]
Labels = Annotated[Path | None, option("--labels", "FILE", "Labels saved apart, or an index of recordings.")]
LabelPattern = Annotated[str | None, option("--label-pattern", "REGEX", "Finds the label in a file's name.")]
TestData = Annotated[Path | None, option("--test", "DATA", "Test rows. Without it, a fifth is held out.")]
TestLabels = Annotated[Path | None, option("--test-labels", "FILE", "As --labels, for --test.")]
Validation = Annotated[Path | None, option("--validation", "DATA", "Your own rows to choose models on.")]
Group = Annotated[str | None, option("--group", "COLUMN", "Keep each group on one side of every split.")]
Keep = Annotated[list[str] | None, option("--keep", "COLUMN", "Use a column that hcc would leave out.")]
Window = Annotated[str | None, option("--window", "SPAN", "Samples behind an answer: 200, 2s or auto.", "Recordings")]
Hop = Annotated[str | None, option("--hop", "SPAN", "Between answers. Default: half a window.", "Recordings")]
Events = Annotated[bool, option("--events", "", "Each recording is one example, of any length.", "Recordings")]
Rate = Annotated[str | None, option("--rate", "HZ", "Samples a second, if the files do not say.", "Recordings")]
GroupPattern = Annotated[
    str | None, option("--group-pattern", "REGEX", "Finds the person or machine in a file's name.", "Recordings")
]
Channels = Annotated[
    int | None, option("--channels", "N", "Each row is a window or event, with N channels interleaved.", "Recordings")
]
Resample = Annotated[str | None, option("--resample", "HZ", "Bring every recording to this rate.", "Recordings")]
Detect = Annotated[bool, option("--detect", "", "Find events in an unbroken stream.", "Detection")]
Background = Annotated[
    list[Path] | None, option("--background", "DATA", "Recordings with no event. May be repeated.", "Detection")
]
BackgroundLabel = Annotated[
    list[str] | None,
    option("--background-label", "LABEL", "A label that means no event. May be repeated.", "Detection"),
]
TestBackground = Annotated[
    list[Path] | None, option("--test-background", "DATA", "Recordings with no event, to test on.", "Detection")
]


def data_options(parameters: Mapping[str, Any]) -> "DataOptions":
    """From the parameters of a command that has all of those options."""
    from hcc.data.dataset import DataOptions

    values = {field.name: parameters[field.name] for field in fields(DataOptions)}
    return DataOptions(**{name: value for name, value in values.items() if value is not None})
