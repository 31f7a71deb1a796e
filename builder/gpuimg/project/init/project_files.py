"""Reads setup.py, setup.cfg, pyproject.toml, Pipfile and the lock files of their tools."""

import configparser
import functools
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

import tomli
from packaging.utils import canonicalize_name
from tree_sitter import Node

from gpuimg.console import address_name
from gpuimg.locking.sources import ARCHIVE_SUFFIX, is_pypi
from gpuimg.project.code import Code, read_code, text_of
from gpuimg.project.init.declarations import Manifest, is_tensorflow, line_of
from gpuimg.project.init.project_indexes import (
    NamedIndexes,
    read_sources,
    read_uv_indexes,
    tie_to_index,
)
from gpuimg.project.requirements import IndexOption
from gpuimg.project.tree import Place, Tree, UnreadableError

# With these, code does not work from the checkout alone.
_INSTALL_KEYS = ("entry_points", "scripts", "ext_modules", "package_dir")
_LIST_KEYS = ("install_requires", "extras_require", "python_requires", "dependency_links")
_SETUP_KEY = re.compile(rf"\b({'|'.join((*_LIST_KEYS, *_INSTALL_KEYS))})\b".encode())
_GITHUB_ARCHIVE = re.compile(
    r"^(https?://github\.com/[^/]+/[^/]+)/(?:tar|zip)ball/"
)  # before a revision
_OTHER_SYSTEM = re.compile(r"""== *["'](darwin|win|arm64)""", re.IGNORECASE)
_CONTAINERS = {"list", "tuple", "set", "dictionary", "binary_operator", "parenthesized_expression"}


def read_setup_py(tree: Tree, file: str) -> Manifest:
    code = read_code(tree, file)
    manifest = Manifest(file, "project", installable=b"setup(" in code.source)
    links = []
    for key, token in code.find(_SETUP_KEY):
        holder = (
            token.parent.parent if token.type == "string_content" and token.parent else token.parent
        )
        if holder is None or holder.type not in ("keyword_argument", "pair"):
            continue
        if key[0].decode() in _INSTALL_KEYS:
            manifest.needs_install = code.place(token)
            continue
        for string in _strings(code, holder.child_by_field_name("value"), set()):
            text, line = "".join(map(text_of, string.children[1:-1])), code.place(string).line
            if key[0] == b"python_requires":
                manifest.claim("python", text, line, f"python_requires {text}")
            elif key[0] == b"dependency_links":
                links.append((text, line))
            elif "%" not in text and "{" not in text:
                for offset, written in enumerate(text.split("\n")):
                    if requirement := (
                        re.split(r"(?:^|\s)#", written)[0] if "\n" in text else written
                    ).strip():
                        manifest.require(
                            tree, requirement, line + offset, optional=key[0] == b"extras_require"
                        )
    for link, line in links:
        _read_dependency_link(tree, manifest, link, line)
    return manifest


def _read_dependency_link(tree: Tree, manifest: Manifest, link: str, line: int) -> None:
    """The address of one package, which ends in #egg=NAME-VERSION, or else a place to look for any."""
    address, _, fragment = link.partition("#")
    address = _GITHUB_ARCHIVE.sub(r"git+\1@", address)
    fields = dict(parse_qsl(fragment))
    name = re.split(r"-v?\d|-dev$|[^\w.-]", fields.get("egg", ""))[0]
    if not name and address.startswith("git+"):
        name = re.sub(r"(\.git)?(@.*)?$", "", address_name(address).split("/", 3)[-1]).rpartition(
            "/"
        )[2]
    if name and not is_tensorflow(canonicalize_name(name)):
        subdirectory = f"#subdirectory={fields['subdirectory']}" if "subdirectory" in fields else ""
        _read_package(
            tree,
            manifest,
            {},
            name,
            {"version": f" @ {address}{subdirectory}"},
            line,
            optional=True,
        )
    elif address and not name and not is_pypi(address):
        manifest.indexes.append(IndexOption("--find-links", address, Place(manifest.file, line)))


def _strings(code: Code, node: Node | None, followed: set[str]) -> Iterator[Node]:
    """The literal strings of a value, through variables and what is appended to them."""
    waiting = [node]
    while waiting:
        if (node := waiting.pop()) is None:
            continue
        if node.type == "string":
            yield node
        elif node.type == "pair":
            waiting.append(node.child_by_field_name("value"))
        elif node.type == "binary_operator" and any(
            child.type == "string" for child in node.children
        ):
            continue  # "tensorflow==" + version is computed, and its parts are no requirements
        elif node.type == "call" and (method := node.child_by_field_name("function")):
            if text_of(method.child_by_field_name("attribute")) in ("split", "splitlines", "strip"):
                waiting.append(method.child_by_field_name("object"))
        elif node.type in _CONTAINERS or node.type == "argument_list":
            waiting += reversed(node.named_children)
        elif node.type == "conditional_expression":
            waiting.append(node.named_children[0])
        elif node.type == "identifier" and (name := text_of(node)) not in followed:
            followed.add(name)
            waiting += reversed(list(_values_given_to(code, name)))


def _values_given_to(code: Code, name: str) -> Iterator[Node | None]:
    for use, token in code.find(
        re.compile(rf"\b{name}(\s*(?::[^=\n]{{1,100}}|\+)?=|\.(append|extend)\()".encode())
    ):
        if use[2] and token.parent and token.parent.parent:
            yield token.parent.parent.child_by_field_name("arguments")
        elif token.parent:
            yield token.parent.child_by_field_name("right")


def read_setup_cfg(tree: Tree, file: str) -> Manifest:
    text, parser = (
        tree.read(file),
        configparser.RawConfigParser(strict=False, inline_comment_prefixes=["#"]),
    )
    parser.optionxform = lambda optionstr: optionstr.lower().replace("-", "_")  # type: ignore[method-assign]
    try:
        parser.read_string(text, file)
    except configparser.Error as error:
        line = getattr(error, "lineno", None) or getattr(error, "errors", [[1]])[0][0]
        raise UnreadableError(
            Place(file, line), "this is no section and no `key = value`. Correct it."
        ) from error
    manifest = Manifest(file, "project", installable=parser.has_section("options"))
    extras = (
        parser.items("options.extras_require")
        if parser.has_section("options.extras_require")
        else []
    )
    for key, value in [
        ("install_requires", parser.get("options", "install_requires", fallback="")),
        *extras,
    ]:
        for requirement in filter(
            None, map(str.strip, value.split("\n" if "\n" in value or _has_marker(value) else ";"))
        ):
            if not requirement.startswith("file:"):
                manifest.require(
                    tree,
                    requirement,
                    line_of(text, requirement),
                    optional=key != "install_requires",
                )
    for link in parser.get("options", "dependency_links", fallback="").split():
        _read_dependency_link(tree, manifest, link, line_of(text, link))
    if python := parser.get("options", "python_requires", fallback="").strip("\"'"):
        manifest.claim(
            "python", python, line_of(text, "python_requires"), f"python_requires = {python}"
        )
    if key := next(
        (key for key in _INSTALL_KEYS if re.search(rf"^(\[options\.)?{key}\b", text, re.MULTILINE)),
        "",
    ):
        manifest.needs_install = Place(file, line_of(text, key))
    return manifest


def _has_marker(requirement: str) -> bool:
    return bool(re.search(r""";.*["']""", requirement))


def read_pyproject(tree: Tree, file: str) -> Manifest:
    text, data = _load(tree, file)
    project, poetry = _table(data, "project"), _table(data, "tool", "poetry")
    manifest = Manifest(file, "project", installable=bool(project or poetry))
    groups = [project.get("dependencies"), *_table(project, "optional-dependencies").values()]
    for index, group in enumerate(groups):
        for requirement in map(str, group if isinstance(group, list) else ()):
            manifest.require(
                tree,
                requirement,
                line_of(text, requirement, after="dependencies"),
                optional=index > 0,
            )
    if python := project.get("requires-python"):
        manifest.claim(
            "python", str(python), line_of(text, "requires-python"), f"requires-python {python}"
        )
    uv, pdm = _table(data, "tool", "uv"), _table(data, "tool", "pdm")
    sources = [
        *_tables(poetry, "source"),
        *_tables(pdm, "source"),
        *_tables(_table(data, "tool", "rye"), "sources"),
    ]
    named = read_sources(manifest, text, sources, are_all=False)
    named |= read_uv_indexes(manifest, text, uv)
    read = functools.partial(_read_table, tree, manifest, text, named)
    read(_table(poetry, "dependencies"), "poetry.dependencies]")
    read(_table(poetry, "dev-dependencies"), "dev-dependencies]", optional=True)
    for name in _table(poetry, "group"):
        read(_table(poetry, "group", name, "dependencies"), f"{name}.dependencies]", optional=True)
    read(_table(uv, "sources"), "uv.sources]", optional=True)
    if "scripts" in project or "scripts" in poetry:
        manifest.needs_install = Place(file, line_of(text, "scripts"))
    return manifest


def read_pipfile(tree: Tree, file: str) -> Manifest:
    text, data = _load(tree, file)
    manifest = Manifest(file, "project")
    named = read_sources(manifest, text, _tables(data, "source"), are_all=True)
    _read_table(tree, manifest, text, named, _table(data, "packages"), "[packages]")
    _read_table(
        tree, manifest, text, named, _table(data, "dev-packages"), "[dev-packages]", optional=True
    )
    for key, version in _table(data, "requires").items():
        manifest.claim("python", f"=={version}", line_of(text, key), f"{key} = {version}")
    return manifest


def read_lock(tree: Tree, file: str) -> Manifest:
    """Pipfile.lock, or the TOML of Poetry, uv and PDM."""
    text, data = _load(tree, file)
    manifest = Manifest(file, "lock")
    named = read_sources(manifest, text, _tables(_table(data, "_meta"), "sources"), are_all=True)
    for name, details in _table(data, "default").items():
        if isinstance(details, dict):
            _read_package(
                tree, manifest, named, name, details, line_of(text, name, after=f'"{name}":')
            )
    for package in _tables(data, "package"):
        if "name" in package and "version" in package:
            name = str(package["name"])
            line = line_of(text, name, after=f'\nname = "{name}"')
            details = _locked_source(package) or {"version": f"=={package['version']}"}
            _read_package(tree, manifest, named, name, details, line)
            source = _table(package, "source")
            if index := source.get("registry") or (
                source.get("type") == "legacy" and source.get("url")
            ):
                option = "--extra-index-url" if "://" in str(index) else "--find-links"
                manifest.indexes.append(IndexOption(option, str(index), Place(file, line)))
    return manifest


def read_uv_settings(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "project")
    read_uv_indexes(manifest, *_load(tree, file))
    return manifest


def _locked_source(package: dict[str, Any]) -> dict[str, Any]:
    """Of one that comes from no index, in a manifest's keys. Poetry states a `type`, uv a key, and PDM no table."""
    source = _table(package, "source") or package
    kind, address = source.get("type"), source.get("url")
    if kind == "git":
        return {
            "git": address,
            "rev": source.get("resolved_reference") or source.get("reference") or "HEAD",
        }
    if kind == "legacy":
        return {}
    if kind in ("directory", "file"):
        return {"path": address}
    if "git" in source:
        repository, _, commit = str(source["git"]).partition("#")
        return {
            "git": repository.partition("?")[0],
            "rev": commit or source.get("revision") or "HEAD",
        }
    if folder := next(
        (source[key] for key in ("path", "directory", "editable", "virtual") if key in source), None
    ):
        return {"path": folder}
    return {"url": address} if address else {}


def _load(tree: Tree, file: str) -> tuple[str, Any]:
    text = tree.read(file)
    try:
        return text, json.loads(text) if file.lower().endswith("pipfile.lock") else tomli.loads(
            text
        )
    except (ValueError, RecursionError) as error:
        raise UnreadableError(
            Place(file, getattr(error, "lineno", 1)), f"{error}. Correct it."
        ) from error


def _table(data: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def _tables(data: Any, key: str) -> list[dict[str, Any]]:
    items = _table(data).get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _read_table(
    tree: Tree,
    manifest: Manifest,
    text: str,
    named: NamedIndexes,
    table: dict[str, Any],
    heading: str,
    *,
    optional: bool = False,
) -> None:
    """The `name = version or table` of Poetry, Pipenv and uv's sources."""
    # Poetry and uv take a list of alternatives, of which the last for Linux is kept.
    for name, value in table.items():
        if isinstance(value, list) and value:
            value = next(
                (one for one in reversed(value) if not _OTHER_SYSTEM.search(_marker(_table(one)))),
                value[-1],
            )
        details = value if isinstance(value, dict) else {"version": value}
        line, specifier = (
            line_of(text, name, after=heading),
            _from_poetry(str(details.get("version", "*"))),
        )
        if name.lower() == "python":
            manifest.claim("python", specifier, line, f"python {specifier}")
        else:
            _read_package(
                tree,
                manifest,
                named,
                name,
                details | {"version": specifier},
                line,
                optional=optional,
            )


def _read_package(
    tree: Tree,
    manifest: Manifest,
    named: NamedIndexes,
    name: str,
    details: dict[str, Any],
    line: int,
    *,
    optional: bool = False,
) -> None:
    if index := details.get("index", details.get("source")):
        tie_to_index(manifest, name, index, named, line)
    specifier, path = details.get("version", ""), details.get("path")
    if "git" in details:
        revision = next(
            (f"@{details[key]}" for key in ("rev", "ref", "tag", "branch") if key in details), ""
        )
        subdirectory = (
            f"#subdirectory={details['subdirectory']}" if "subdirectory" in details else ""
        )
        specifier = f" @ git+{str(details['git']).removeprefix('git+')}{revision}{subdirectory}"
    elif url := details.get("url", details.get("file")):
        specifier, path = (f" @ {url}", None) if "://" in str(url) else ("", url)
    if (
        "@" in str(specifier) or path or details.get("workspace")
    ):  # it takes the place of the plain line for the name
        plain = [entry for entry in manifest.entries if entry.name == canonicalize_name(name)]
        manifest.entries = [entry for entry in manifest.entries if entry not in plain]
        optional &= not plain
    if (path and not ARCHIVE_SUFFIX.search(str(path))) or details.get("workspace"):
        manifest.own_packages.append((canonicalize_name(name), Place(manifest.file, line)))
        return
    extras = (
        f"[{','.join(map(str, details['extras']))}]"
        if isinstance(details.get("extras"), list)
        else ""
    )
    requirement = f"{name}{extras}{specifier}{_marker(details)}"
    if path:
        requirement = f"./{posixpath.join(posixpath.dirname(manifest.file), str(path))}"
    manifest.require(tree, requirement, line, optional=optional or bool(details.get("optional")))


def _marker(details: dict[str, Any]) -> str:
    """Pipenv also takes a marker's variable as a key, and Poetry `platform`."""
    parts = [
        f"{key} {details[key]}"
        for key in ("sys_platform", "platform_system", "os_name")
        if key in details
    ]
    parts += [f"sys_platform == '{details['platform']}'"] if "platform" in details else []
    parts += [f"({details[key]})" for key in ("markers", "marker") if details.get(key)]
    return f" ; {' and '.join(parts)}" if parts else ""


def _from_poetry(constraint: str) -> str:
    """^1.2 and ~1.2 are ranges, and a bare version is exact."""
    parts = []
    for operator, version in re.findall(
        r"([\^~<>=!]*)\s*(\d[\w.*+!-]*)", constraint.rpartition("|")[2]
    ):
        numbers = [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]
        if operator in ("^", "~"):
            first_not_zero = next(
                (index for index, number in enumerate(numbers) if number), len(numbers) - 1
            )
            held = first_not_zero if operator == "^" else min(1, len(numbers) - 1)
            parts += [
                f">={version}",
                "<" + ".".join(map(str, [*numbers[:held], numbers[held] + 1])),
            ]
        else:
            parts.append(f"{operator if operator not in ('', '=') else '=='}{version}")
    return ",".join(parts)
