"""`hcc targets`."""

from rich.table import Table

from hcc.cli.arguments import AsJson
from hcc.cli.console import out, print_json


def command(as_json: AsJson = False) -> None:
    """Show the targets and boards, what can be built and run here, and what to install for the rest."""
    from hcc.device.inventory import take_inventory

    inventory = take_inventory()
    if as_json:
        print_json(vars(inventory))
        return
    _show("Targets (--target)", inventory.targets)
    _show("Boards (--board)", inventory.boards)
    out.print("For the rest, install:" if inventory.install else "Nothing is missing.", style="bold")
    for advice in inventory.install:
        out.print(f"  {advice}", soft_wrap=True)


def _show(title: str, rows: list[dict[str, str | None]]) -> None:
    table = Table(box=None, header_style="dim", padding=(0, 0, 0, 2))
    for column in rows[0]:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(value or "missing" for value in row.values()))
    out.print(title, style="bold")
    out.print(table)
    out.print()
