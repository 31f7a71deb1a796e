"""Small repositories, written by the tests that read them."""

import json
import textwrap


def write_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            content
            if isinstance(content, bytes)
            else textwrap.dedent(content).lstrip("\n").encode()
        )
    return root


def notebook(*cells):
    """As Jupyter saves it: the first cell's source starts on line 6."""
    return json.dumps(
        {"cells": [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]},
        indent=1,
    )
