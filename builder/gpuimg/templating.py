"""Renders the files in templates/."""

import re
import shlex

import jinja2

from gpuimg.shipped import DATA


def _dockerfile_string(text: str) -> str:
    """Quote one line of text for LABEL or ENV, which would otherwise expand its variables."""
    escaped = re.sub(r'(["$\\])', r"\\\1", text)
    return f'"{escaped}"'


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(DATA / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["shell"] = shlex.quote
_ENVIRONMENT.filters["dockerfile_string"] = _dockerfile_string
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


def render_template(name: str, /, **values: object) -> str:
    """Return the text of the template of that name, filled in with the values."""
    return _ENVIRONMENT.get_template(name).render(values)
