"""Warns of what will need an edit before the project runs, and of what could not be read."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from gpuimg.findings import Finding
from gpuimg.locking.lock import Compat
from gpuimg.project.init.code_scan import Quote
from gpuimg.project.init.detection import Detection
from gpuimg.project.init.outdated import lines_with, outdated_lines

MAX_PLACES = 500

_PRIVATE = re.compile(r"^tensorflow\.(.*\.)?python\.|\._(?!_)")


def find_edits(
    detection: Detection, series: str | None, compat: Compat | None = None
) -> list[Finding]:
    """`series` is the one that will run the code."""
    findings = [*_of_reading(detection)]
    if series:
        findings += [
            *_of_certainty(detection),
            *_of_code(detection, series, compat),
            *_of_needs(detection),
        ]
    return [finding for finding in findings if finding.evidence]


def _of_reading(detection: Detection) -> Iterator[Finding]:
    scope = detection.scope
    problems = [problem for manifest in scope.manifests for problem in manifest.problems]
    problems += [source.problem for source in scope.sources if source.problem]
    yield _warning(
        "unreadable-file",
        "Some files or lines could not be read as they stand.",
        ((problem.place, problem.cause) for problem in problems),
        "Correct them and run `gpuimg init --force`, or complete gpuimg.yaml by hand.",
    )
    yield Finding(
        id="other-project",
        severity="warning" if scope.folder else "info",
        message=f"Only {scope.folder or 'the top folder'} was read as the project. These declare their own TensorFlow.",
        evidence=tuple(f"{folder}/" for folder in scope.others[:MAX_PLACES]),
        fix="To use one, run `gpuimg init FOLDER`.",
    )


def _of_certainty(detection: Detection) -> Iterator[Finding]:
    fix = "If you know the series, give it with `gpuimg init --force --tensorflow SERIES`."
    message = f"The evidence is split. TensorFlow {detection.tensorflow} fits best, but these speak against it."
    yield _warning("uncertain-version", message, detection.doubts, fix)
    if detection.is_guess:
        message = f"TensorFlow {detection.tensorflow} is a guess: no file states a version, and the code shows none."
        signs = (
            (f"{one.file}:{one.line}", one.text)
            for one in detection.evidence
            if one.subject == "tensorflow"
        )
        yield _warning("uncertain-version", message, signs, fix)


def _of_code(detection: Detection, series: str, compat: Compat | None) -> Iterator[Finding]:
    sources = detection.scope.sources
    stated = [
        one
        for one in detection.evidence
        if one.subject == "python" and one.means == detection.python == "2.7"
    ]
    yield _warning(
        "python-2",
        "The project has Python 2 code, and every image has Python 3.",
        [(f"{one.file}:{one.line}", one.text) for one in stated]
        + [one.python_2 for one in sources if one.python_2],
        "Convert the files that you run, as with `2to3 -w`, then check division, and text against bytes.",
    )
    missing = detection.api_use.missing_in(series, compat)
    lines = lines_with(detection, missing) + (outdated_lines(detection, compat) if compat else [])
    setting = f"TensorFlow {series}" + (f" with `compat: {compat}`" if compat else "")
    yield _warning(
        "tf-api-mismatch",
        f"These lines use what {setting} does not have.",
        sorted(dict(reversed(lines)).items()),  # each line once
        "Edit them in the files that you run.",
    )
    gone = {place for use in missing for place in use.places}
    private = []
    for source in sources:
        uses = [(place, name) for name, place in source.tensorflow.items() if _PRIVATE.search(name)]
        private += [use for use in uses if use[0] not in gone][:1]  # the first in each file
    yield _warning(
        "tf-private-api",
        "The code uses private parts of TensorFlow, which change between series without notice.",
        private,
        "If one fails, use its public counterpart.",
        severity="info" if series == detection.tensorflow else "warning",
    )
    yield _warning(
        "fixed-cuda-visible-devices",
        "The project sets CUDA_VISIBLE_DEVICES itself. If that names no GPU of yours, it silently runs on the CPU.",
        (quote for source in sources for quote in source.fixed_devices),
        "Delete the setting, and choose GPUs with `gpuimg run --gpus`.",
    )
    yield _warning(
        "fixed-compiler-flags",
        "Custom ops are compiled for a fixed C++ ABI or GPU, which may not be the image's or yours.",
        detection.native.fixed_flags,
        "Take the flags from tf.sysconfig.get_compile_flags(), and name your GPU's capability.",
    )


def _of_needs(detection: Detection) -> Iterator[Finding]:
    needs = detection.needs
    yield _warning(
        "missing-submodule",
        "These git submodules are empty.",
        needs.submodules,
        "Run `git submodule update --init --recursive`, and then `gpuimg init --force`, which reads them too.",
    )
    yield _warning(
        "missing-generated-code",
        "The code imports modules that protoc makes from these files. The image will have a protoc that suits it.",
        ((file, f"{Path(file).stem}_pb2.py is not there") for file in needs.protos),
        "After the build, run the project's own step for that, or `gpuimg run -- protoc --python_out=. FILE...`.",
    )
    passed_over = [
        (file, "it is for another kind of machine") for file in detection.scope.passed_over
    ]
    yield _warning(
        "left-out",
        "The project names these too, and they are left out.",
        [*passed_over, *needs.not_installed],
        "If you need a package, run `gpuimg add PACKAGE`.",
        severity="info",
    )
    yield _warning(
        "unknown-package",
        "gpuimg knows no PyPI package for these, and guesses none.",
        needs.unknown,
        "If you need one, add its package to `packages` in gpuimg.yaml.",
    )
    yield _warning(
        "unknown-library",
        "These Debian packages are left out. Wheels often bring their own libraries.",
        needs.unknown_libraries,
        "If the build reports one missing, add its conda-forge package to `system` in gpuimg.yaml.",
        severity="info",
    )


def _warning(
    id: str,
    message: str,
    quotes: Iterable[Quote | tuple[str, str]],
    fix: str,
    *,
    severity: Literal["warning", "info"] = "warning",
) -> Finding:
    lines = list(dict.fromkeys(f"{place}: {text}" for place, text in quotes))
    return Finding(
        id=id, severity=severity, message=message, evidence=_shortened(lines, MAX_PLACES), fix=fix
    )


def _shortened(lines: list[str], limit: int) -> tuple[str, ...]:
    return tuple(
        lines if len(lines) <= limit + 1 else [*lines[:limit], f"and {len(lines) - limit} more"]
    )
