"""Adds the receipts of a sweep to receipts.yaml, the summary that comes with gpuimg.

    gpuimg sweep --out FOLDER
    python scripts/update_receipts.py FOLDER
    python scripts/update_matrix_page.py

An entry stays unless the folder has a later receipt of that image on that kind of card.
"""

import argparse
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
import yaml

from gpuimg.checks.evidence.level import shows_something
from gpuimg.checks.evidence.receipt import Receipt, read_receipt
from gpuimg.checks.evidence.summary import (
    SUMMARY_VERSION,
    Summary,
    SummaryEntry,
    as_receipt,
    read_summary,
    summarise,
)
from gpuimg.checks.evidence.sweep_results import is_current, sweep_files
from gpuimg.documents import parse_document
from gpuimg.errors import InputError
from gpuimg.matrix.load import Matrix, load_matrix

SUMMARY = Path(__file__).parent.parent / "receipts.yaml"
HEADER = """\
# What `gpuimg sweep` found, for each image and each kind of card that it ran on. `gpuimg list` and
# docs/matrix.md take their evidence from here. An entry counts only while its lock and builder are
# those of today. scripts/update_receipts.py writes this file, and docs/formats.md describes it.
"""


class PlainDumper(yaml.SafeDumper):
    """Leaves text such as 8.6 unquoted, since gpuimg reads every value as text."""

    yaml_implicit_resolvers = {}  # noqa: RUF012 (PyYAML reads it from the class)


def update(summary: Path, folder: Path, prefix: str = "") -> None:
    """Add the folder's receipts whose names have the prefix to a summary, and say how each went."""
    paths = [path for path in sweep_files(folder) if path.name.startswith(prefix)]
    if not paths:
        raise InputError(f"{folder} holds no receipts. Give the folder of `gpuimg sweep --out`.")
    matrix = load_matrix()
    entries = read_summary(summary)
    for path in paths:
        receipt = read_receipt(path)
        if reason := reason_to_skip(receipt, entries.get(path.stem), matrix):
            print(f"{path.stem}: skipped, since {reason}")
        else:
            entries[path.stem] = summarise(receipt)
            print(f"{path.stem}: {'passed' if receipt.passed else 'FAILED'}")
    text = format_summary(entries)
    # Receipts come from other people. A summary that gpuimg refuses would break `gpuimg list`.
    parse_document(text.encode(), "The new summary", Summary, version=SUMMARY_VERSION)
    summary.write_text(text, encoding="utf-8")


def reason_to_skip(receipt: Receipt, entry: SummaryEntry | None, matrix: Matrix) -> str | None:
    """Return why a receipt must not take the place of this entry, if it must not."""
    if not is_of_shipped_image(receipt, matrix):
        return "its image is not one that this gpuimg would build"
    if not shows_something(receipt):
        return "nothing ran"
    if entry is None or entry.run.time <= receipt.time:
        return None
    if is_of_shipped_image(as_receipt(entry, receipt.stack), matrix):
        return "the summary has a later one"
    return None


def is_of_shipped_image(receipt: Receipt, matrix: Matrix) -> bool:
    """Return whether a receipt counts today for a stack of the matrix, on one of its own bases."""
    for stack in matrix.stacks:
        if stack.name == receipt.stack:
            bases = {stack.image, stack.devel_image or stack.image}
            return any(is_current(receipt, stack, base) for base in bases)
    return False


def format_summary(entries: Mapping[str, SummaryEntry]) -> str:
    """Return the text of the file. Each field has one line, so that a diff shows what changed."""
    in_order = {name: entries[name] for name in sorted(entries, key=by_version)}
    receipts = msgspec.json.decode(msgspec.json.encode(in_order))
    fields = {"version": str(SUMMARY_VERSION), "receipts": receipts}
    return HEADER + yaml.dump(
        fields, Dumper=PlainDumper, default_flow_style=None, sort_keys=False, width=1000
    )


def by_version(name: str) -> str:
    """Return a sort key that puts tf2.9 before tf2.10."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(4), name)


def main() -> None:
    """Update receipts.yaml from the folder on the command line."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder of `gpuimg sweep --out`")
    try:
        update(SUMMARY, parser.parse_args().folder)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
