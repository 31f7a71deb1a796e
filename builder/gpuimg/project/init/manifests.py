"""Finds the files that declare something, by their names, and gives each to its reader."""

import re
from collections.abc import Callable

from gpuimg.project.declared import UNREADABLE_ADDRESS
from gpuimg.project.init import conda_files, install_commands, project_files, project_indexes, prose
from gpuimg.project.init.declarations import Manifest, without_secret
from gpuimg.project.requirements import IndexOption, scan_requirements
from gpuimg.project.tree import MAX_LIST_LINES, Tree, UnreadableError

MAX_DEPTH = 3

_INDEX_LINE = re.compile(r"\s*(-[if]|--(extra-)?index-url|--find-links)")

Reader = Callable[[Tree, str], Manifest | None]


def read_manifests(tree: Tree) -> list[Manifest]:
    manifests = []
    for file in tree.files:
        if file.count("/") > MAX_DEPTH:
            break
        if reader := next((reader for pattern, reader in _READERS if pattern.search(file)), None):
            try:
                manifest = reader(tree, file)
            except UnreadableError as error:
                manifest = Manifest(file, "script", problems=[error])
            if manifest:
                manifest.claim_entries()
                manifests.append(manifest)
    return manifests


def _read_pip_file(tree: Tree, file: str) -> Manifest:
    if conda_files.is_conda_list(text := tree.read(file, max_lines=MAX_LIST_LINES)):
        return conda_files.read_conda_list(tree, file)
    found = scan_requirements(tree, file)
    entries = list(map(without_secret, found.entries))
    manifest = Manifest(
        file, "requirements", entries, indexes=found.indexes, problems=found.problems
    )
    manifest.included = found.files[1:]
    manifest.needs_install = next(
        (entry.place for entry in found.entries if entry.path == "."), None
    )
    lines = text.split("\n")
    for place in (problem.place for problem in found.problems if problem.place.file in found.files):
        if _INDEX_LINE.match(
            "".join(tree.read(place.file).split("\n")[place.line - 1 : place.line])
        ):
            manifest.indexes.append(IndexOption("--extra-index-url", UNREADABLE_ADDRESS, place))
    for place in [problem.place for problem in found.problems if problem.place.file == file]:
        # pip refuses `numpy 1.16`, `numpy=1.16` and `numpy: 1.16`, but their meaning is plain.
        if loose := re.fullmatch(
            r"\s*([\w.-]+)[\s=:(]+(\d[\w.]*)\)?\s*(#.*)?",
            "".join(lines[place.line - 1 : place.line]),
        ):
            manifest.require(tree, f"{loose[1]}=={loose[2]}", place.line)
    for entry in [entry for entry in manifest.entries if entry.name == "python"]:
        manifest.claim("python", str(entry.specifier), entry.place.line, str(entry))
    return manifest


def _read_python_version(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "project")
    if version := re.match(r"(?:python-)?(\d\.\d+)", tree.read(file)):
        manifest.claim("python", f"=={version[1]}", 1, version[0])
    return manifest


_READER_BY_NAME: dict[str, Reader] = {
    r"[^/]*(requi[a-z]*|reqs|pip.?(packages|list)|dependencies|freeze|spec-file)[^/]*\.(txt|in|pip)": _read_pip_file,
    r"requirements|deps\.txt|requirements/[^/]*\.(txt|in)": _read_pip_file,
    r"cog\.ya?ml": conda_files.read_cog,
    r"^[^/]*\.ya?ml|([^/]*(env|conda)[^/]*/)[^/]*\.ya?ml|[^/]*(env|conda)[^/]*\.ya?ml": conda_files.read_environment,
    r"setup\.py": project_files.read_setup_py,
    r"setup\.cfg": project_files.read_setup_cfg,
    r"pyproject\.toml": project_files.read_pyproject,
    r"uv\.toml": project_files.read_uv_settings,
    r"pip\.(conf|ini)": project_indexes.read_pip_settings,
    r"pipfile": project_files.read_pipfile,
    r"(pipfile|poetry|uv|pdm)\.lock": project_files.read_lock,
    r"(docker|container)file([._-][^/]*)?|[^/]*\.dockerfile": install_commands.read_dockerfile,
    r"readme|readme[\w.-]*\.(md|rst|txt|markdown)": prose.read_readme,
    r"(install(ation)?|setup|developers|getting.?started)\.(md|rst|txt)": prose.read_readme,
    r"[^/]*(install|setup|env)[^/]*\.sh": install_commands.read_script,
    r"(gnu)?makefile|justfile|tox\.ini": install_commands.read_task_file,
    r"\.python-version|runtime\.txt": _read_python_version,
}
_READERS = [
    (re.compile(rf"(^|/)({name})$", re.IGNORECASE), reader)
    for name, reader in _READER_BY_NAME.items()
]
