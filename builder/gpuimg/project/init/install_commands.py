"""Reads the install commands of Dockerfiles, shell scripts, READMEs and notebooks."""

import contextlib
import datetime
import io
import itertools
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from gpuimg.project.init.api import RELEASED
from gpuimg.project.init.conda_specs import add_conda_spec
from gpuimg.project.init.declarations import Manifest
from gpuimg.project.requirements import Entry, IndexOption
from gpuimg.project.tree import Place, Tree

MAX_COMMAND = 10_000
MAX_INSTALLS = 20  # in one command

_INSTALL = re.compile(
    r"\b(?:(?P<pip>pip[\d.]*)|(?P<conda>conda|mamba)|apt(?:-get)?) (?:-\S+ +){0,5}(?:install|create) "
)
_PROSE = {
    "and",
    "or",
    "then",
    "to",
    "for",
    "if",
    "in",
    "with",
    "will",
    "is",
    "from",
    "as",
    "on",
    "before",
    "first",
}
_VARIABLE = re.compile(r"\$\{?(\w+)(?::-([\w.-]+))?\}?")
_ASSIGNMENT = re.compile(r"""\b(\w+)(?:=| +)("[^"]{1,100}"|'[^']{1,100}'|[\w.:/-]{1,100})""")
_INDEX_OPTIONS = {"-i": "--index-url", "-f": "--find-links", "--index": "--extra-index-url"}
_INDEX_OPTIONS |= {"--default-index": "--index-url", "--extra-index": "--extra-index-url"}
_INDEX_OPTIONS |= {
    option: option for option in ("--index-url", "--extra-index-url", "--find-links")
}
_INDEX_SETTING = re.compile(
    r"""\b(?:(?:PIP|UV)_|config\ set\ \w+\.)((?:extra.|default.)?index(?:.url)?|find.links)
    (?:\ [:?]?=\ ?|[:?]?=|:?\ (?![:?]?=|(?-i:[A-Z_]+)\b))  # not an empty value, nor a list of variables
    ("[^"]*"|'[^']*'|\S+)""",
    re.IGNORECASE | re.VERBOSE,
)
_OPTIONS_WITH_VALUE = {
    *_INDEX_OPTIONS,
    "-r",
    "--requirement",
    "-c",
    "--constraint",
    "--channel",
    "-n",
    "--name",
}
_OPTIONS_WITH_VALUE |= {
    "-t",
    "--target",
    "-p",
    "--prefix",
    "--file",
    "--trusted-host",
    "--timeout",
    "--no-binary",
}


def read_command(tree: Tree, manifest: Manifest, command: str, line: int) -> None:
    """Prose and placeholders stand among such commands, so a word that is no package is passed over."""
    command = " ".join(command[:MAX_COMMAND].split())
    problems = len(manifest.problems)
    if re.search(r"setup\.py +(install|develop)|poetry install", command):
        manifest.needs_install = Place(manifest.file, line)
    for key, addresses in _INDEX_SETTING.findall(command):
        option = "--find-links" if key.lower().startswith("find") else "--extra-index-url"
        place = Place(manifest.file, line)
        manifest.indexes += [
            IndexOption(option, address, place) for address in addresses.strip("\"'").split()
        ]
    for install in itertools.islice(_INSTALL.finditer(command), MAX_INSTALLS):
        words, first_entry = _words(command[install.end() :]), len(manifest.entries)
        for previous, word in itertools.pairwise(["", *words]):
            if previous in ("-r", "--requirement"):
                path = posixpath.join(posixpath.dirname(manifest.file), word.removeprefix("file:"))
                manifest.included.append(posixpath.normpath(path))
            elif previous in _OPTIONS_WITH_VALUE or word.startswith("-") or "$" in word:
                continue
            elif install["pip"] and re.fullmatch(r"\./?(\[.*\])?", word):
                manifest.needs_install = Place(manifest.file, line)
            elif install["pip"]:
                manifest.require(tree, word, line)
            elif install["conda"]:
                add_conda_spec(tree, manifest, word, line)
            else:
                manifest.debian.append((word.partition("=")[0], Place(manifest.file, line)))
        if install["pip"]:
            _read_indexes(
                manifest, words, manifest.entries[first_entry:], Place(manifest.file, line)
            )
    del manifest.problems[problems:]


def _read_indexes(manifest: Manifest, words: list[str], entries: list[Entry], place: Place) -> None:
    """In a command that names its packages, --index-url takes PyPI's place for those alone."""
    pairs = itertools.pairwise(words)
    options = [
        IndexOption(_INDEX_OPTIONS[option], value, place)
        for option, value in pairs
        if option in _INDEX_OPTIONS
    ]
    if manifest.kind == "conda":  # whose lines make one file for pip
        options += [IndexOption("--no-index", "", place)] if "--no-index" in words else []
    elif {"-r", "--requirement"}.isdisjoint(words):
        if [option.option for option in options] == ["--index-url"]:
            manifest.package_indexes |= {entry.name: options[0] for entry in entries if entry.name}
        options = [
            replace(it, option="--extra-index-url") if it.option == "--index-url" else it
            for it in options
        ]
        if entries and all(entry.name for entry in entries):
            manifest.served |= {
                option: {str(entry.name) for entry in entries} for option in options
            }
    manifest.indexes += options


def logical_lines(text: str) -> Iterator[tuple[str, int]]:
    """Joins the lines that end in a backslash."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield line.replace("\\\n", " "), number
        number += line.count("\n") + 1


def read_script(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "script")
    for command, line in logical_lines(tree.read(file)):
        if not command.lstrip().startswith("#"):
            read_command(tree, manifest, command, line)
    return manifest


def read_task_file(tree: Tree, file: str) -> Manifest | None:
    """A Makefile or the like. It also installs tools and tries releases, so only its sources count."""
    script = read_script(tree, file)
    if not script.indexes:
        return None
    return Manifest(
        file,
        "script",
        indexes=script.indexes,
        package_indexes=script.package_indexes,
        served=script.served,
    )


def read_notebook_lines(tree: Tree, file: str, lines: list[tuple[Place, str]]) -> Manifest:
    manifest = Manifest(file, "notebook")
    for place, command in lines:
        if magic := re.match(r"tensorflow_version +([12])", command):
            manifest.claim("tensorflow", f"=={magic[1]}.*", place.line, f"%{command}")
        read_command(tree, manifest, command, place.line)
    return manifest


def read_dockerfile(tree: Tree, file: str) -> Manifest:
    from dockerfile_parse import DockerfileParser

    manifest = Manifest(file, "dockerfile")
    variables: dict[str, str] = {}
    for step in DockerfileParser(fileobj=io.BytesIO(tree.read(file).encode())).structure:
        value = _VARIABLE.sub(
            lambda use: variables.get(use[1], use[2] or use[0]), step["value"][:MAX_COMMAND]
        )
        line = step["startline"] + 1
        if step["instruction"] in ("ARG", "ENV"):
            variables.update((name, text.strip("\"'")) for name, text in _ASSIGNMENT.findall(value))
            read_command(tree, manifest, value, line)
        elif step["instruction"] == "FROM":
            _claim_image(
                manifest, next((word for word in value.split() if word[0] != "-"), ""), line
            )
        elif step["instruction"] == "RUN":
            is_exec_form = value.startswith('["')
            read_command(
                tree, manifest, " ".join(value.split('"')[1::2]) if is_exec_form else value, line
            )
    return manifest


def _claim_image(manifest: Manifest, image: str, line: int) -> None:
    text = f"FROM {image}"
    if python := re.search(r"(?:^|/)python:(\d\.\d+)", image):
        manifest.claim("python", f"=={python[1]}", line, text)
    elif ngc := re.search(r"nvidia/tensorflow:(\d\d)\.(0[1-9]|1[0-2])(-tf2)?", image):
        # NVIDIA's monthly builds trail a release by up to a few months.
        month = datetime.date(2000 + int(ngc[1]), int(ngc[2]), 1)
        major = "2" if ngc[3] else "1"
        released = [
            series for series, day in RELEASED.items() if day < month and series[0] == major
        ]
        if released:
            manifest.claim("tensorflow", f"=={released[-1]}", line, text)
    elif stock := re.search(r"tensorflow[\w-]*:v?(\d\.\d+)|/tf2?-[cg]pu\.(\d-\d+)", image):
        manifest.claim("tensorflow", f"=={stock[1] or stock[2].replace('-', '.')}", line, text)


def _words(arguments: str) -> list[str]:
    """Up to the end of the command. Unquoted, `>=` is a redirection, but its writer meant a version."""
    lexer = shlex.shlex(re.split(r"`|</|<br", arguments)[0], posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split, lexer.commenters = True, ""
    words = []
    with contextlib.suppress(ValueError):  # a quote that opened before the command
        for word in lexer:
            if not word or word[0] in ";&|()#>" or word in _PROSE:
                break
            option, _, value = word.partition("=")
            words += [option, value] if option in _INDEX_OPTIONS and value else [word]
    return words
