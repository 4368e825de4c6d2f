"""Render the files that surround a model in a firmware project."""

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("hcc.backends"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)


def render(template: str, name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.jinja").render(name=name, NAME=name.upper(), **values)
