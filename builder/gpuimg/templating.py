"""Renders the files in templates/."""

import shlex

import jinja2

from gpuimg.shipped import DATA

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(DATA / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["shell"] = shlex.quote
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


def render_template(name: str, /, **values: object) -> str:
    """Return the text of the template of that name, filled in with the values."""
    return _ENVIRONMENT.get_template(name).render(values)
