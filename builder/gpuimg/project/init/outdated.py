"""Finds each line that will need an edit on the TensorFlow that was chosen."""

import re
from collections.abc import Iterator

from gpuimg.locking.lock import Compat
from gpuimg.project.code import Code, read_code
from gpuimg.project.init import api
from gpuimg.project.init.code_scan import Quote, tensorflow_uses
from gpuimg.project.init.detection import Detection
from gpuimg.project.init.weigh import Use
from gpuimg.project.package_tables import read_table


def lines_with(detection: Detection, missing: list[Use]) -> list[Quote]:
    """Detection has kept only each name's first line in a file."""
    by_name = {use.name: use for use in missing}
    files = {place.file for use in missing for place in use.places}
    lines = []
    for source in detection.scope.sources:
        if source.file in files:
            for written, place in tensorflow_uses(
                read_code(detection.tree, source.file), source.imports, repeats=True
            ):
                if use := by_name.get(api.lookup(written)[0]):
                    lines.append((place, f"{use.name} (TensorFlow {api.describe(use.series)})"))
    return lines


def outdated_lines(detection: Detection, compat: Compat) -> list[Quote]:
    """What the table of TensorFlow's names cannot show: arguments, standalone Keras and NumPy."""
    sources = (source for source in detection.scope.sources if source.imports)
    return [
        quote
        for source in sources
        for quote in _outdated(read_code(detection.tree, source.file), compat)
    ]


def _outdated(code: Code, compat: Compat) -> Iterator[Quote]:
    for row in read_table("removals"):
        if row["only_with"] in ("", compat) and row["in_files_with"].encode() in code.source:
            for match, _ in code.find(re.compile(row["pattern"].encode())):
                node = code.token_at(match.start(1))
                if node.type not in ("string_content", "comment"):
                    yield code.place(node), f"{match[1].decode()}: {row['advice']}"
