"""Finds each line that will need an edit on the TensorFlow that was chosen."""

import re
from collections.abc import Iterator

from gpuimg.locking.lock import Compat
from gpuimg.project.code import Code, read_code
from gpuimg.project.init import api
from gpuimg.project.init.api_use import NameUse
from gpuimg.project.init.detection import Detection
from gpuimg.project.init.tensorflow_names import tensorflow_uses
from gpuimg.project.package_tables import read_table
from gpuimg.project.tree import Quote


def lines_with_missing_names(detection: Detection, missing: list[NameUse]) -> list[Quote]:
    """Return every line that uses one of the missing names.

    The files are read again, since detection has kept only each name's first line in a file.
    """
    by_name = {use.name: use for use in missing}
    files: set[str] = set()
    for use in missing:
        files.update(place.file for place in use.places)
    lines = []
    for source in detection.scope.sources:
        if source.file not in files:
            continue
        code = read_code(detection.tree, source.file)
        for place, written in tensorflow_uses(code, source.imports, with_repeats=True):
            name = api.lookup(written).name
            if name in by_name:
                lines.append(
                    Quote(place, f"{name} (TensorFlow {api.describe(by_name[name].series)})")
                )
    return lines


def lines_that_compat_cannot_run(detection: Detection, compat: Compat) -> list[Quote]:
    """Return the lines that use what removals.csv lists.

    That is what the table of TensorFlow's names cannot show: arguments, standalone Keras and NumPy.
    """
    lines: list[Quote] = []
    for source in detection.scope.sources:
        if source.imports:
            lines += _removals_in(read_code(detection.tree, source.file), compat)
    return lines


def _removals_in(code: Code, compat: Compat) -> Iterator[Quote]:
    for row in read_table("removals"):
        if row["only_with"] not in ("", compat) or row["in_files_with"].encode() not in code.source:
            continue
        for match, _ in code.find(re.compile(row["pattern"].encode())):
            node = code.token_at(match.start(1))
            if node.type not in ("string_content", "comment"):
                yield Quote(code.place(node), f"{match[1].decode()}: {row['advice']}")
