"""Writes docs/findings.md from the catalogue of finding ids."""

from pathlib import Path

from gpuimg.findings import CATALOGUE

PAGE = Path(__file__).parent.parent / "docs" / "findings.md"
INTRODUCTION = """\
# Findings

<!-- Written by scripts/update_findings_page.py from builder/gpuimg/findings.py. -->

A *finding* is one problem that gpuimg reports, with its evidence and its fix. This page lists
every kind of finding by its id, which is the name in brackets. This output is abridged:

```console
$ gpuimg diagnose train.log
error [cudnn-version-mismatch] cuDNN 8.0.5 was loaded, but TensorFlow was compiled with 8.1.0 ...
    10:00:00 Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0. ...
  Fix: Install cuDNN 8.1 or a later minor, and take the other copy off LD_LIBRARY_PATH: ...
```

`audit`, `build`, `test`, `diagnose`, `doctor` and `init` all report findings, and the same cause
has the same id in each of them. With `--json`, a finding has the fields `id`, `severity` (`error`,
`warning` or `info`), `message`, `evidence` (a list of lines) and `fix`.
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
