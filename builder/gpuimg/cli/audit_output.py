"""Prints the result of `gpuimg audit`."""

import click

from gpuimg.checks.audit.facts import Binary, Survey, by_capability
from gpuimg.checks.audit.judge import Audit
from gpuimg.checks.simulator.describe import simulation_lines
from gpuimg.cli.output import print_json, print_table, show
from gpuimg.console import printable
from gpuimg.matrix.gpus import Gpu

_TITLES = {"tensorflow": "TensorFlow", "python": "Python", "cuda": "CUDA", "cudnn": "cuDNN"}


def print_audit_json(audit: Audit) -> None:
    libraries = []
    for name, binary in _binaries(audit.survey):
        entry: dict[str, object] = {"soname": name, "path": None, "sass": (), "ptx": ()}
        if binary:
            entry.update(path=binary.path, sass=binary.sass, ptx=binary.ptx)
        libraries.append(entry)
    print_json(
        verdict=audit.verdict,
        verdicts=audit.verdicts,
        findings=audit.findings,
        libraries=libraries,
        simulation=audit.simulation,
        **_versions(audit.survey),
    )


def print_audit(audit: Audit, gpu: Gpu | None, driver: str | None) -> None:
    """Print the versions, the libraries, the findings, and the verdict for one GPU or for all."""
    if binaries := _binaries(audit.survey):
        versions = _versions(audit.survey)
        known = [f"{_TITLES[name]} {version}" for name, version in versions.items() if version]
        click.echo(", ".join(known) + "\n")
        if gpu is None:
            _print_architectures(binaries)
        _print_paths(binaries)
    if audit.simulation:
        show("\n".join(simulation_lines(audit.simulation)) + "\n")
    for finding in audit.findings:
        show(f"{finding}\n")

    if gpu is None:
        print_table([list(audit.verdicts), list(audit.verdicts.values())])
        click.echo("\n--gpu FAMILY gives the reasons for a verdict.")
    elif driver:
        click.echo(f"Verdict on {gpu.name} with driver {driver}: {audit.verdict}")
    else:
        click.echo(f"Verdict on {gpu.name}: {audit.verdict}")


def _binaries(survey: Survey | None) -> list[tuple[str, Binary | None]]:
    """List TensorFlow's own binaries and the CUDA libraries by name. None is one not found."""
    if survey is None or survey.tensorflow is None:
        return []
    own = [(binary.path.rpartition("/")[2], binary) for binary in survey.tensorflow.binaries]
    libraries = [(library.soname, library.code) for library in survey.libraries]
    return [*own, *libraries]


def _versions(survey: Survey | None) -> dict[str, str | None]:
    if survey is None:
        return dict.fromkeys(_TITLES)
    return {
        "tensorflow": survey.tensorflow.version if survey.tensorflow else None,
        "python": survey.python_version,
        "cuda": survey.cuda,
        "cudnn": survey.loaded_version("cudnn"),
    }


def _print_paths(binaries: list[tuple[str, Binary | None]]) -> None:
    rows = []
    for name, binary in binaries:
        rows.append((printable(name), printable(binary.path) if binary else "not found"))
    print_table(rows)
    click.echo()


def _print_architectures(binaries: list[tuple[str, Binary | None]]) -> None:
    """Print a table of the capabilities that each binary has GPU code for."""
    with_code = {}
    capabilities: set[str] = set()
    for name, binary in binaries:
        if binary and (binary.sass or binary.ptx):
            with_code[name] = binary
            capabilities.update(binary.sass, binary.ptx)
    if not capabilities:
        return
    columns = by_capability(capabilities)
    rows = [["M: machine code, P: PTX", *columns]]
    for name, binary in with_code.items():
        rows.append([printable(name), *(_marks(binary, column) for column in columns)])
    print_table(rows)
    click.echo()


def _marks(binary: Binary, capability: str) -> str:
    marks = ""
    if capability in binary.sass:
        marks += "M"
    if capability in binary.ptx:
        marks += "P"
    return marks or "."
