"""Reads conda environments and exports, and cog.yaml."""

import functools
import re
import shlex
from collections.abc import Iterator

import yaml

from gpuimg.project.init.conda_specs import add_conda_spec
from gpuimg.project.init.declarations import Manifest
from gpuimg.project.init.install_commands import read_command
from gpuimg.project.tree import MAX_LIST_LINES, Place, Tree, UnreadableError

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


def read_environment(tree: Tree, file: str) -> Manifest | None:
    if not re.search(
        r"""(^|[{,]) *["']?dependencies["']? *:""", tree.read(file), re.MULTILINE | re.IGNORECASE
    ):
        return None
    manifest = Manifest(file, "conda")
    environment = _compose(tree, file)
    dependencies = _child(environment, "dependencies")
    manifest.has_own_channel = any(
        not _is_public(channel) for channel, _ in _items(_child(environment, "channels"))
    )
    for spec, line in _items(dependencies):
        add_conda_spec(tree, manifest, spec, line)
    for item in dependencies.value if isinstance(dependencies, yaml.SequenceNode) else ():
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
    """What `conda list` or `conda list --export` prints, which people save as requirements.txt."""
    return bool(
        re.search(
            r"^[\w.-]+=[\w.!]+=\w+$|^# (packages in environment|\$ conda create)",
            text,
            re.MULTILINE,
        )
    )


def read_conda_list(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "conda")
    for number, line in enumerate(tree.read(file).split("\n"), 1):
        if words := line.partition("#")[0].split():
            archive = re.fullmatch(r".*/(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)", words[0])
            if words[0] != "@EXPLICIT":
                add_conda_spec(
                    tree, manifest, "=".join(archive.groups() if archive else words[:3]), number
                )
    return manifest


def read_cog(tree: Tree, file: str) -> Manifest:
    manifest = Manifest(file, "dockerfile")
    setting = functools.partial(_child, _child(_compose(tree, file), "build"))
    if isinstance(python := setting("python_version"), yaml.ScalarNode):
        manifest.claim(
            "python",
            f"=={python.value}",
            python.start_mark.line + 1,
            f"python_version: {python.value}",
        )
    for requirement, line in _items(setting("python_packages")):
        manifest.require(tree, requirement, line)
    manifest.debian += [
        (name, Place(file, line)) for name, line in _items(setting("system_packages"))
    ]
    for command, line in _items(setting("run")):
        read_command(tree, manifest, command, line)
    return manifest


def _compose(tree: Tree, file: str) -> yaml.Node | None:
    """Nodes keep their lines, leave 2.10 as text and expand no alias."""
    text = tree.read(file, max_lines=MAX_LIST_LINES)
    try:
        node: yaml.Node | None = yaml.compose(
            text.replace("\N{NO-BREAK SPACE}", " "), yaml.BaseLoader
        )
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"{getattr(error, 'problem', None) or 'it is not YAML'}. Correct the YAML, and indent with spaces."
        raise UnreadableError(Place(file, mark.line + 1 if mark else 1), cause) from error
    return node


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if str(name.value).lower() == key), None)


def _items(node: yaml.Node | None) -> Iterator[tuple[str, int]]:
    for item in node.value if isinstance(node, yaml.SequenceNode) else ():
        line = item.start_mark.line + 1
        if isinstance(item, yaml.ScalarNode):
            yield item.value, line
        elif isinstance(item, yaml.MappingNode):  # `- tensorflow: 2.10`
            pairs = (
                (key.value, value.value)
                for key, value in item.value
                if isinstance(value, yaml.ScalarNode)
            )
            yield from (
                (f"{name}=={version}", line) for name, version in pairs if version[:1].isdigit()
            )
