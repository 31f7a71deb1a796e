"""Reads the install commands of Dockerfiles, shell scripts, READMEs and notebooks."""

import contextlib
import datetime
import io
import itertools
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from gpuimg.project.init.api import RELEASED
from gpuimg.project.init.conda_specs import add_conda_spec
from gpuimg.project.init.declarations import DependencyManifest
from gpuimg.project.requirements import IndexOption, RequirementEntry
from gpuimg.project.tree import Place, Quote, Tree, path_beside

MAX_COMMAND = 10_000  # characters
MAX_INSTALLS = 20  # in one command

_INSTALL = re.compile(
    r"\b(?:(?P<pip>pip[\d.]*)|(?P<conda>conda|mamba)|apt(?:-get)?)"
    r" (?:-\S+ +){0,5}(?:install|create) "
)
# Where a command stands in a sentence, one of these words ends it.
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
# The options of pip and uv that name a source, each with pip's long name for it.
_INDEX_OPTIONS = {
    "-i": "--index-url",
    "--index-url": "--index-url",
    "--default-index": "--index-url",
    "--extra-index-url": "--extra-index-url",
    "--extra-index": "--extra-index-url",
    "--index": "--extra-index-url",
    "-f": "--find-links",
    "--find-links": "--find-links",
}
# The same as a variable, such as PIP_INDEX_URL=..., or in `pip config set`.
_INDEX_SETTING = re.compile(
    r"""\b(?:(?:PIP|UV)_|config\ set\ \w+\.)((?:extra.|default.)?index(?:.url)?|find.links)
    # not an empty value, nor a list of variables
    (?:\ [:?]?=\ ?|[:?]?=|:?\ (?![:?]?=|(?-i:[A-Z_]+)\b))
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
    "-t",
    "--target",
    "-p",
    "--prefix",
    "--file",
    "--trusted-host",
    "--timeout",
    "--no-binary",
}


def read_command(tree: Tree, manifest: DependencyManifest, command: str, line: int) -> None:
    """Add to the manifest what a shell command installs, and the sources that it names."""
    command = " ".join(command[:MAX_COMMAND].split())
    place = Place(manifest.file, line)
    earlier_problems = len(manifest.problems)
    if re.search(r"setup\.py +(install|develop)|poetry install", command):
        manifest.needs_install = place
    for key, addresses in _INDEX_SETTING.findall(command):
        option = "--find-links" if key.lower().startswith("find") else "--extra-index-url"
        for address in addresses.strip("\"'").split():
            manifest.indexes.append(IndexOption(option, address, place))
    for install in itertools.islice(_INSTALL.finditer(command), MAX_INSTALLS):
        _read_install(tree, manifest, install, _words(command[install.end() :]), place)
    # Prose and placeholders stand among such commands, so a word that is no package is no problem.
    del manifest.problems[earlier_problems:]


def _read_install(
    tree: Tree, manifest: DependencyManifest, install: re.Match[str], words: list[str], place: Place
) -> None:
    """Read the words after one `pip install`, `conda install` or `apt install`."""
    earlier_entries = len(manifest.entries)
    for previous, word in itertools.pairwise(["", *words]):
        if previous in ("-r", "--requirement"):
            manifest.included.append(path_beside(manifest.file, word.removeprefix("file:")))
        elif previous in _OPTIONS_WITH_VALUE or word.startswith("-") or "$" in word:
            continue
        elif install["pip"] and re.fullmatch(r"\./?(\[.*\])?", word):
            manifest.needs_install = place
        elif install["pip"]:
            manifest.require(tree, word, place.line)
        elif install["conda"]:
            add_conda_spec(tree, manifest, word, place.line)
        else:
            manifest.debian.append(Quote(place, word.partition("=")[0]))
    if install["pip"]:
        _read_indexes(manifest, words, manifest.entries[earlier_entries:], place)


def _read_indexes(
    manifest: DependencyManifest, words: list[str], entries: list[RequirementEntry], place: Place
) -> None:
    """Add the sources in the words of one `pip install`, which names these entries."""
    options = [
        IndexOption(_INDEX_OPTIONS[option], value, place)
        for option, value in itertools.pairwise(words)
        if option in _INDEX_OPTIONS
    ]
    if manifest.kind == "conda":  # whose lines make one file for pip
        manifest.indexes += options
        if "--no-index" in words:
            manifest.indexes.append(IndexOption("--no-index", "", place))
        return
    if "-r" in words or "--requirement" in words:
        manifest.indexes += options
        return
    # In a command that names its packages, --index-url takes PyPI's place for those alone.
    names = [entry.name for entry in entries if entry.name]
    if len(options) == 1 and options[0].option == "--index-url":
        manifest.package_indexes |= dict.fromkeys(names, options[0])
    for option in options:
        if option.option == "--index-url":
            option = replace(option, option="--extra-index-url")
        manifest.indexes.append(option)
        if names and len(names) == len(entries):
            manifest.packages_by_option[option] = set(names)


def logical_lines(text: str) -> Iterator[tuple[str, int]]:
    """Yield each line with its number, joined to the next where it ends in a backslash."""
    number = 1
    for line in re.split(r"(?<!\\)\n", text):
        yield line.replace("\\\n", " "), number
        number += line.count("\n") + 1


def read_script(tree: Tree, file: str) -> DependencyManifest:
    """Read the commands of a shell script."""
    manifest = DependencyManifest(file, "script")
    for command, line in logical_lines(tree.read(file)):
        if not command.lstrip().startswith("#"):
            read_command(tree, manifest, command, line)
    return manifest


def read_task_file(tree: Tree, file: str) -> DependencyManifest | None:
    """Read the sources of packages in a Makefile or the like, or return None if it has none.

    Such a file also installs tools and tries releases, so its packages do not count.
    """
    script = read_script(tree, file)
    if not script.indexes:
        return None
    return DependencyManifest(
        file,
        "script",
        indexes=script.indexes,
        package_indexes=script.package_indexes,
        packages_by_option=script.packages_by_option,
    )


def read_notebook_lines(tree: Tree, file: str, lines: list[Quote]) -> DependencyManifest:
    """Read a notebook's `!` and `%` lines."""
    manifest = DependencyManifest(file, "notebook")
    for place, command in lines:
        if magic := re.match(r"tensorflow_version +([12])", command):
            manifest.claim("tensorflow", f"=={magic[1]}.*", place.line, f"%{command}")
        read_command(tree, manifest, command, place.line)
    return manifest


def read_dockerfile(tree: Tree, file: str) -> DependencyManifest:
    """Read a Dockerfile's base images and commands, with its variables filled in."""
    from dockerfile_parse import DockerfileParser

    manifest = DependencyManifest(file, "dockerfile")
    variables: dict[str, str] = {}

    def value_of(use: re.Match[str]) -> str:
        name, default = use.groups()
        return variables.get(name, default or use[0])

    for step in DockerfileParser(fileobj=io.BytesIO(tree.read(file).encode())).structure:
        value = _VARIABLE.sub(value_of, step["value"][:MAX_COMMAND])
        line = step["startline"] + 1
        if step["instruction"] in ("ARG", "ENV"):
            for name, text in _ASSIGNMENT.findall(value):
                variables[name] = text.strip("\"'")
            read_command(tree, manifest, value, line)
        elif step["instruction"] == "FROM":
            image = next((word for word in value.split() if not word.startswith("-")), "")
            _claim_image(manifest, image, line)
        elif step["instruction"] == "RUN":
            if value.startswith('["'):  # the exec form: take what is between the quotes
                value = " ".join(value.split('"')[1::2])
            read_command(tree, manifest, value, line)
    return manifest


def _claim_image(manifest: DependencyManifest, image: str, line: int) -> None:
    """Note the version of Python or TensorFlow that the name of a base image gives away."""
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
        series = stock[1] or stock[2].replace("-", ".")
        manifest.claim("tensorflow", f"=={series}", line, text)


def _words(arguments: str) -> list[str]:
    """Split the arguments into words, up to the end of the command.

    To a shell an unquoted `>=` is a redirection, but its writer meant a version.
    """
    lexer = shlex.shlex(re.split(r"`|</|<br", arguments)[0], posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    lexer.commenters = ""
    words = []
    with contextlib.suppress(ValueError):  # a quote that opened before the command
        for word in lexer:
            if not word or word[0] in ";&|()#>" or word in _PROSE:
                break
            option, _, value = word.partition("=")
            if option in _INDEX_OPTIONS and value:
                words += [option, value]
            else:
                words.append(word)
    return words
