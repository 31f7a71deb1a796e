"""Reads conda environments and exports, and cog.yaml."""

import re
import shlex
from collections.abc import Iterator

import yaml

from gpuimg.project.init.conda_specs import add_conda_spec
from gpuimg.project.init.declarations import DependencyManifest
from gpuimg.project.init.install_commands import read_command
from gpuimg.project.tree import MAX_LIST_LINES, Place, Quote, Tree, UnreadableError

_PUBLIC_CHANNELS = (
    "anaconda",
    "bioconda",
    "conda-forge",
    "defaults",
    "free",
    "main",
    "nodefaults",
    "nvidia",
    "pytorch",
)


_HAS_DEPENDENCIES = re.compile(r"""(^|[{,]) *["']?dependencies["']? *:""", re.MULTILINE | re.I)
_CONDA_LIST = re.compile(
    r"^[\w.-]+=[\w.!]+=\w+$|^# (packages in environment|\$ conda create)", re.MULTILINE
)
# Its groups are the name, the version and the build.
_ARCHIVE_ADDRESS = re.compile(r".*/(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)")


def read_environment(tree: Tree, file: str) -> DependencyManifest | None:
    """Read a conda environment file. Return None for any other YAML."""
    if not _HAS_DEPENDENCIES.search(tree.read(file)):
        return None
    manifest = DependencyManifest(file, "conda")
    environment = _compose(tree, file)
    channels = _items(_child(environment, "channels"))
    manifest.has_own_channel = not all(_is_public(channel) for channel, _ in channels)
    dependencies = _child(environment, "dependencies")
    for spec, line in _items(dependencies):
        add_conda_spec(tree, manifest, spec, line)
    for item in _elements(dependencies):
        for requirement, line in _items(_child(item, "pip")):
            if requirement.startswith("-"):
                words = [word.strip("\"'") for word in requirement.split()]  # no shell reads these
                read_command(tree, manifest, f"pip install {shlex.join(words)}", line)
            else:
                manifest.require(tree, requirement, line)
    return manifest


def _is_public(channel: str) -> bool:
    return channel.rstrip("/").rpartition("/")[2] in _PUBLIC_CHANNELS


def is_conda_list(text: str) -> bool:
    """Tell whether the text is the output of `conda list`, with or without `--export`.

    People save that as requirements.txt.
    """
    return bool(_CONDA_LIST.search(text))


def read_conda_list(tree: Tree, file: str) -> DependencyManifest:
    """Read the output of `conda list`, whose lines are specs, columns or addresses of archives."""
    manifest = DependencyManifest(file, "conda")
    for number, line in enumerate(tree.read(file).split("\n"), 1):
        words = line.partition("#")[0].split()
        if not words or words[0] == "@EXPLICIT":
            continue
        archive = _ARCHIVE_ADDRESS.fullmatch(words[0])
        spec = "=".join(archive.groups() if archive else words[:3])
        add_conda_spec(tree, manifest, spec, number)
    return manifest


def read_cog(tree: Tree, file: str) -> DependencyManifest:
    """Read the `build` section of cog.yaml, which says what a Dockerfile would."""
    manifest = DependencyManifest(file, "dockerfile")
    build = _child(_compose(tree, file), "build")
    python = _child(build, "python_version")
    if isinstance(python, yaml.ScalarNode):
        line = python.start_mark.line + 1
        manifest.claim("python", f"=={python.value}", line, f"python_version: {python.value}")
    for requirement, line in _items(_child(build, "python_packages")):
        manifest.require(tree, requirement, line)
    for name, line in _items(_child(build, "system_packages")):
        manifest.debian.append(Quote(Place(file, line), name))
    for command, line in _items(_child(build, "run")):
        read_command(tree, manifest, command, line)
    return manifest


def _compose(tree: Tree, file: str) -> yaml.Node | None:
    """Parse YAML into nodes, which keep their lines, leave 2.10 as text and expand no alias."""
    text = tree.read(file, max_lines=MAX_LIST_LINES)
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    try:
        node: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or "it is not YAML"
        cause = f"{problem}. Correct the YAML, and indent with spaces."
        raise UnreadableError(Place(file, mark.line + 1 if mark else 1), cause) from error
    return node


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    """Return the value of a mapping's key, in any letter case, or None."""
    if not isinstance(node, yaml.MappingNode):
        return None
    return next((value for name, value in node.value if str(name.value).lower() == key), None)


def _elements(node: yaml.Node | None) -> list[yaml.Node]:
    """Return the nodes of a list, and none for anything else."""
    return node.value if isinstance(node, yaml.SequenceNode) else []


def _items(node: yaml.Node | None) -> Iterator[tuple[str, int]]:
    """Yield the text and the line of each item of a list."""
    for item in _elements(node):
        line = item.start_mark.line + 1
        if isinstance(item, yaml.ScalarNode):
            yield item.value, line
        elif isinstance(item, yaml.MappingNode):  # `- tensorflow: 2.10`
            for name, version in item.value:
                if isinstance(version, yaml.ScalarNode) and version.value[:1].isdigit():
                    yield f"{name.value}=={version.value}", line
