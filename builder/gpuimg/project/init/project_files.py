"""Reads pyproject.toml, Pipfile, uv.toml and the lock files of their tools."""

import json
from typing import Any

import tomli

from gpuimg.project.init.declarations import DependencyManifest, line_of
from gpuimg.project.init.dependency_tables import DependencyReader
from gpuimg.project.init.project_indexes import read_source_tables, read_uv_indexes
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree, UnreadableError


def read_pyproject(tree: Tree, file: str) -> DependencyManifest:
    """Read a pyproject.toml's standard table, and those of Poetry, PDM, Rye and uv."""
    text = tree.read(file)
    data = _parse(file, text)
    project = _table(data, "project")
    poetry = _table(data, "tool", "poetry")
    uv = _table(data, "tool", "uv")
    manifest = DependencyManifest(file, "project", installable=bool(project or poetry))

    def require_all(group: object, *, optional: bool) -> None:
        if isinstance(group, list):
            for requirement in map(str, group):
                line = line_of(text, requirement, after="dependencies")
                manifest.require(tree, requirement, line, optional=optional)

    require_all(project.get("dependencies"), optional=False)
    for extra in _table(project, "optional-dependencies").values():
        require_all(extra, optional=True)
    if python := project.get("requires-python"):
        line = line_of(text, "requires-python")
        manifest.claim("python", str(python), line, f"requires-python {python}")

    sources = [
        *_tables(poetry, "source"),
        *_tables(_table(data, "tool", "pdm"), "source"),
        *_tables(_table(data, "tool", "rye"), "sources"),
    ]
    indexes = read_source_tables(manifest, text, sources, replace_pypi=False)
    indexes |= read_uv_indexes(manifest, text, uv)
    reader = DependencyReader(tree, manifest, text, indexes)
    reader.read_table(_table(poetry, "dependencies"), "poetry.dependencies]")
    reader.read_table(_table(poetry, "dev-dependencies"), "dev-dependencies]", optional=True)
    for name in _table(poetry, "group"):
        group = _table(poetry, "group", name, "dependencies")
        reader.read_table(group, f"{name}.dependencies]", optional=True)
    reader.read_table(_table(uv, "sources"), "uv.sources]", optional=True)
    if "scripts" in project or "scripts" in poetry:
        manifest.needs_install = Place(file, line_of(text, "scripts"))
    return manifest


def read_pipfile(tree: Tree, file: str) -> DependencyManifest:
    """Read a Pipfile's sources, packages and Python."""
    text = tree.read(file)
    data = _parse(file, text)
    manifest = DependencyManifest(file, "project")
    indexes = read_source_tables(manifest, text, _tables(data, "source"), replace_pypi=True)
    reader = DependencyReader(tree, manifest, text, indexes)
    reader.read_table(_table(data, "packages"), "[packages]")
    reader.read_table(_table(data, "dev-packages"), "[dev-packages]", optional=True)
    for key, version in _table(data, "requires").items():
        manifest.claim("python", f"=={version}", line_of(text, key), f"{key} = {version}")
    return manifest


def read_lock(tree: Tree, file: str) -> DependencyManifest:
    """Read Pipfile.lock, or the lock of Poetry, uv or PDM."""
    text = tree.read(file)
    data = _parse(file, text)
    manifest = DependencyManifest(file, "lock")
    # Pipenv has `_meta` and `default`, and the others a list under `package`.
    sources = _tables(_table(data, "_meta"), "sources")
    indexes = read_source_tables(manifest, text, sources, replace_pypi=True)
    reader = DependencyReader(tree, manifest, text, indexes)
    for name, details in _table(data, "default").items():
        if isinstance(details, dict):
            reader.read_package(name, details, line_of(text, name, after=f'"{name}":'))
    for package in _tables(data, "package"):
        if "name" not in package or "version" not in package:
            continue
        name = str(package["name"])
        line = line_of(text, name, after=f'\nname = "{name}"')
        details = _locked_location(package) or {"version": f"=={package['version']}"}
        reader.read_package(name, details, line)
        if index := _locked_index(package):
            option = "--extra-index-url" if "://" in index else "--find-links"
            manifest.indexes.append(IndexOption(option, index, Place(file, line)))
    return manifest


def read_uv_settings(tree: Tree, file: str) -> DependencyManifest:
    """Read the indexes in a uv.toml."""
    text = tree.read(file)
    manifest = DependencyManifest(file, "project")
    read_uv_indexes(manifest, text, _parse(file, text))
    return manifest


def _locked_index(package: dict[str, Any]) -> str | None:
    """Return the index that uv or Poetry has locked for a package, if it states one."""
    source = _table(package, "source")
    if source.get("registry"):
        return str(source["registry"])
    if source.get("type") == "legacy" and source.get("url"):
        return str(source["url"])
    return None


def _locked_location(package: dict[str, Any]) -> dict[str, Any]:
    """Return where a locked package is, in a dependency table's keys; {} if it is on an index.

    Poetry states a `type` in the table `source`, uv a key in that table, and PDM a key beside it.
    """
    source = _table(package, "source") or package
    kind = source.get("type")
    address = source.get("url")
    if kind == "git":
        revision = source.get("resolved_reference") or source.get("reference") or "HEAD"
        return {"git": address, "rev": revision}
    if kind == "legacy":
        return {}
    if kind in ("directory", "file"):
        return {"path": address}
    if "git" in source:
        repository, _, commit = str(source["git"]).partition("#")
        revision = commit or source.get("revision") or "HEAD"
        return {"git": repository.partition("?")[0], "rev": revision}
    paths = [source[key] for key in ("path", "directory", "editable", "virtual") if key in source]
    if paths and paths[0]:
        return {"path": paths[0]}
    return {"url": address} if address else {}


def _parse(file: str, text: str) -> Any:
    """Parse TOML, or the JSON of Pipfile.lock."""
    try:
        if file.lower().endswith("pipfile.lock"):
            return json.loads(text)
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        place = Place(file, getattr(error, "lineno", 1))
        raise UnreadableError(place, f"{error}. Correct it.") from error


def _table(data: Any, *keys: str) -> dict[str, Any]:
    """Return the table under these keys, or an empty one if something else is there."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _tables(data: Any, key: str) -> list[dict[str, Any]]:
    """Return the tables in the list under a key, and pass over all else."""
    items = _table(data).get(key)
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict)]
