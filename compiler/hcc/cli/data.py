"""`hcc data`: show what training would read, and what is wrong in it."""

from pathlib import Path
from typing import Annotated

from typer import Option

from hcc.cli import arguments
from hcc.cli.console import note, one_line, out, print_json, progress_bars, show_facts, warn

_MOST_SHOWN = 20


def command(
    data: arguments.DataPaths,
    report: Annotated[
        Path | None, Option(metavar="FILE.html", help="Write a page with plots of each class and each suspect.")
    ] = None,
    json: arguments.AsJson = False,
    label: arguments.Label = None,
    labels: arguments.Labels = None,
    label_pattern: arguments.LabelPattern = None,
    test: arguments.TestData = None,
    test_labels: arguments.TestLabels = None,
    validation: arguments.Validation = None,
    group: arguments.Group = None,
    drop: arguments.Drop = None,
    keep: arguments.Keep = None,
    drop_missing: arguments.DropMissing = False,
    fill: arguments.Fill = None,
    window: arguments.Window = None,
    hop: arguments.Hop = None,
    events: arguments.Events = False,
    rate: arguments.Rate = None,
    group_pattern: arguments.GroupPattern = None,
    channels: arguments.Channels = None,
    resample: arguments.Resample = None,
    detect: arguments.Detect = False,
    background: arguments.Background = None,
    background_label: arguments.BackgroundLabel = None,
    test_background: arguments.TestBackground = None,
) -> None:
    """Read data as train would, and show its classes, its groups and what seems wrong in it."""
    from hcc.pipeline.check_data import survey_files

    options = arguments.data_options(locals())
    with progress_bars() as progress:
        survey = survey_files(data, options, report, progress)
    for text in survey.all_notes:
        note(text)
    for text in survey.all_warnings:
        warn(text)
    if json:
        print_json(survey.facts)
        return
    suspects = survey.suspects
    lines = survey.lines
    if report:
        lines.append(("report", str(report)))
    show_facts(f"Read {data[0]}" + (f" and {len(data) - 1:,} more" if data[1:] else ""), lines)
    if suspects:
        out.print("Suspects, worst first", style="bold")
    for suspect in suspects[:_MOST_SHOWN]:
        out.print(f"  {one_line(survey.examples.title(suspect.example))}: {suspect.reason}", soft_wrap=True)
    if suspects[_MOST_SHOWN:]:
        out.print(f"  and {len(suspects) - _MOST_SHOWN:,} more, which --report and --json list")
