"""Small repositories, written by the tests that read them."""

import json
import textwrap

from support import output_of


def write_files(root, files):
    """Write files under a folder, and return that. Text loses its common indentation."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return root


def notebook(*cells):
    """As Jupyter saves it: the first cell's source starts on line 6."""
    return json.dumps(
        {"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]},
        indent=1,
    )


def commit_files(folder, files):
    """Commit these files to the folder's repository, which may be new, and return the commit."""
    git = ("git", "-C", write_files(folder, files))
    output_of(*git, "init")
    output_of(*git, "add", ".")
    output_of(*git, "-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-mA")
    return output_of(*git, "rev-parse", "HEAD").strip()
