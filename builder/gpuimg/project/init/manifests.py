"""Finds the files that declare something, by their names, and gives each to its reader."""

import re
from collections.abc import Callable

from gpuimg.project.declared import UNREADABLE_ADDRESS
from gpuimg.project.init import (
    conda_files,
    install_commands,
    project_files,
    project_indexes,
    readme,
    setuptools_files,
)
from gpuimg.project.init.declarations import DependencyManifest, without_secret
from gpuimg.project.requirements import IndexOption, scan_requirements
from gpuimg.project.tree import MAX_LIST_LINES, Tree, UnreadableError

MAX_DEPTH = 3  # of folders

_INDEX_LINE = re.compile(r"\s*(-[if]|--(extra-)?index-url|--find-links)")
# pip refuses `numpy 1.16`, `numpy=1.16` and `numpy: 1.16`, but their meaning is plain.
_LOOSE_PIN = re.compile(r"\s*([\w.-]+)[\s=:(]+(\d[\w.]*)\)?\s*(#.*)?")

Reader = Callable[[Tree, str], DependencyManifest | None]


def read_manifests(tree: Tree) -> list[DependencyManifest]:
    """Read every file that declares something, shallowest first."""
    manifests = []
    for file in tree.files:
        if file.count("/") > MAX_DEPTH:
            break
        reader = _reader_for(file)
        if reader is None:
            continue
        try:
            manifest = reader(tree, file)
        except UnreadableError as error:
            manifest = DependencyManifest(file, "script", problems=[error])
        if manifest:
            manifest.claim_entries()
            manifests.append(manifest)
    return manifests


def _reader_for(file: str) -> Reader | None:
    for pattern, reader in _READERS:
        if pattern.search(file):
            return reader
    return None


def _read_pip_file(tree: Tree, file: str) -> DependencyManifest:
    """Read a requirements file, and make what sense can be made of its bad lines."""
    text = tree.read(file, max_lines=MAX_LIST_LINES)
    if conda_files.is_conda_list(text):
        return conda_files.read_conda_list(tree, file)
    found = scan_requirements(tree, file)
    manifest = DependencyManifest(
        file,
        "requirements",
        entries=[without_secret(entry) for entry in found.entries],
        indexes=found.indexes,
        problems=list(found.problems),
        included=found.files[1:],
        needs_install=next((entry.place for entry in found.entries if entry.path == "."), None),
    )
    lines = {name: tree.read(name).split("\n") for name in found.files} if found.problems else {}
    for problem in found.problems:
        place = problem.place
        if place.file not in lines:
            continue
        line = "".join(lines[place.file][place.line - 1 : place.line])
        if _INDEX_LINE.match(line):
            manifest.indexes.append(IndexOption("--extra-index-url", UNREADABLE_ADDRESS, place))
        loose = _LOOSE_PIN.fullmatch(line)
        if loose and place.file == file:
            manifest.require(tree, f"{loose[1]}=={loose[2]}", place.line)
    for entry in manifest.entries:
        if entry.name == "python":
            manifest.claim("python", str(entry.specifier), entry.place.line, str(entry))
    return manifest


def _read_python_version(tree: Tree, file: str) -> DependencyManifest:
    manifest = DependencyManifest(file, "project")
    if version := re.match(r"(?:python-)?(\d\.\d+)", tree.read(file)):
        manifest.claim("python", f"=={version[1]}", 1, version[0])
    return manifest


# Each pattern matches the end of a path, from a slash on, in any letter case. The first one counts.
_READER_BY_NAME: dict[str, Reader] = {
    r"[^/]*(requi[a-z]*|reqs|pip.?(packages|list))[^/]*\.(txt|in|pip)": _read_pip_file,
    r"[^/]*(dependencies|freeze|spec-file)[^/]*\.(txt|in|pip)": _read_pip_file,
    r"requirements|deps\.txt|requirements/[^/]*\.(txt|in)": _read_pip_file,
    r"cog\.ya?ml": conda_files.read_cog,
    r"^[^/]*\.ya?ml|[^/]*(env|conda)[^/]*\.ya?ml": conda_files.read_environment,
    r"[^/]*(env|conda)[^/]*/[^/]*\.ya?ml": conda_files.read_environment,
    r"setup\.py": setuptools_files.read_setup_py,
    r"setup\.cfg": setuptools_files.read_setup_cfg,
    r"pyproject\.toml": project_files.read_pyproject,
    r"uv\.toml": project_files.read_uv_settings,
    r"pip\.(conf|ini)": project_indexes.read_pip_settings,
    r"pipfile": project_files.read_pipfile,
    r"(pipfile|poetry|uv|pdm)\.lock": project_files.read_lock,
    r"(docker|container)file([._-][^/]*)?|[^/]*\.dockerfile": install_commands.read_dockerfile,
    r"readme|readme[\w.-]*\.(md|rst|txt|markdown)": readme.read_readme,
    r"(install(ation)?|setup|developers|getting.?started)\.(md|rst|txt)": readme.read_readme,
    r"[^/]*(install|setup|env)[^/]*\.sh": install_commands.read_script,
    r"(gnu)?makefile|justfile|tox\.ini": install_commands.read_task_file,
    r"\.python-version|runtime\.txt": _read_python_version,
}
_READERS = [
    (re.compile(rf"(^|/)({name})$", re.IGNORECASE), reader)
    for name, reader in _READER_BY_NAME.items()
]
