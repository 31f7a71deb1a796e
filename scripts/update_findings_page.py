"""Writes docs/findings.md from the catalogue of finding ids."""

from pathlib import Path

from gpuimg.findings import CATALOGUE

PAGE = Path(__file__).parent.parent / "docs" / "findings.md"
INTRODUCTION = """\
# Findings

<!-- Written by scripts/update_findings_page.py from builder/gpuimg/findings.py. -->

A finding is one problem. `audit`, `build`, `test`, `diagnose`, `doctor` and `init` all report them
in one form, and a cause has the same `id` whichever command meets it. A finding also has a
`severity` (`error`, `warning` or `info`), a `message`, lines of `evidence`, and a `fix`.
"""


def section(subject: str, causes: dict[str, str]) -> str:
    """Return the heading and the table of one subject."""
    rows = "".join(f"| `{id}` | {cause} |\n" for id, cause in causes.items())
    return f"## {subject}\n\n| Id | Cause |\n| --- | --- |\n{rows}"


def page() -> str:
    """Return the page's text."""
    sections = [section(subject, causes) for subject, causes in CATALOGUE.items()]
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
