"""Parses the files of --env-file, and hands their variables to an engine.

Engines take each line literally, with its quotes and `export`. So gpuimg reads the files itself, as
python-dotenv and Compose do, and gives the engine a plain copy.
"""

import io
import json
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gpuimg.cache.folders import temporary_folder
from gpuimg.engine.protocol import PROXY_VARIABLES, ContainerSpec
from gpuimg.errors import InputError
from gpuimg.payload.process_one import PACKED_VARIABLES
from gpuimg.run.dotenv_parser import DotenvEntry, expand_references, parse_entries, referenced_names

_MAX_BYTES = 1_000_000
_MAX_VALUE_BYTES = 60_000  # engines read no line of more than 64 KiB
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


@dataclass(frozen=True)
class EnvFile:
    """The variables of one file of --env-file."""

    path: Path
    variables: dict[str, str]
    taken_from_host: frozenset[str]  # this machine's variables that went into the values
    is_plain: bool  # an engine that reads it by itself gets the same variables


def parse_env_file(path: Path) -> EnvFile:
    """Return the file's variables, with every ${NAME} filled in.

    A repository's file needs the user's consent to `taken_from_host`, which the caller must get.
    """
    data = _read_limited(path)
    variables: dict[str, str] = {}
    visible = ChainMap(variables, os.environ)
    taken_from_host = set()
    for entry in parse_entries(_decode(path, data)):
        _refuse_if_malformed(path, entry)
        if entry.name is None:
            continue
        if entry.value is None:  # a bare name passes on this machine's value
            if entry.name not in os.environ:
                continue
            value = os.environ[entry.name]
            taken_from_host.add(entry.name)
        elif entry.is_single_quoted:  # so ${NAME} stays text
            value = entry.value
        else:
            value = expand_references(entry.value, visible)
            for name in referenced_names(entry.value):
                if name not in variables and name in os.environ:
                    taken_from_host.add(name)
        if len(json.dumps(value)) > _MAX_VALUE_BYTES:
            raise InputError(
                f"In {path}, {entry.name} is longer than the limit of {_MAX_VALUE_BYTES:,} bytes. "
                "Mount it as a file."
            )
        variables[entry.name] = value
    is_plain = path.is_file() and _as_engines_read(data) == variables
    return EnvFile(path.absolute(), variables, frozenset(taken_from_host), is_plain)


def merged_variables(files: Sequence[EnvFile], typed: Sequence[str]) -> dict[str, str]:
    """Return the variables of all the files, less those that the user `typed` with --env."""
    typed_names = {text.partition("=")[0] for text in typed}
    variables: dict[str, str] = {}
    for file in files:
        variables |= file.variables
    return {name: value for name, value in variables.items() if name not in typed_names}


def without_variables(variables: Mapping[str, str], container: ContainerSpec) -> ContainerSpec:
    """Return the container without its own values for these variables of env files.

    An engine ranks every --env above its files, but gpuimg's own variables and the project's belong
    below them.
    """
    environment = {
        name: value for name, value in container.environment.items() if name not in variables
    }
    return replace(container, environment=environment)


def with_original_env_files(container: ContainerSpec, files: Sequence[EnvFile]) -> ContainerSpec:
    """Return the container with the user's own files as its env files.

    This is for a container that another program will start, when gpuimg's copy would be gone.
    """
    for file in files:
        if not file.is_plain:
            raise InputError(
                f"Without gpuimg, an engine would misread {file.path}. "
                "Save it as UTF-8 lines of NAME=VALUE, with no quotes, `export` or ${NAME}."
            )
    options = tuple(f"--env-file={file.path}" for file in files)
    return replace(container, engine_options=options + container.engine_options)


@contextmanager
def with_env_file_copy(
    container: ContainerSpec, variables: Mapping[str, str]
) -> Iterator[ContainerSpec]:
    """Yield the container with a temporary env file that holds the variables.

    Their values so stay off the command line, which every user of the machine can see.
    """
    if not variables:
        yield container
        return
    with temporary_folder() as folder:  # only its owner can read it
        copy = folder / "env"
        copy.write_text(_format_for_engine(variables), "utf-8", errors="surrogateescape")
        yield replace(container, engine_options=(f"--env-file={copy}", *container.engine_options))


def _read_limited(path: Path) -> bytes:
    with path.open("rb") as file:  # it may be a pipe, which can be read only once
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {_MAX_BYTES:,} bytes. "
            "Check that it is an env file."
        )
    return data


def _decode(path: Path, data: bytes) -> str:
    """Return the text, with Windows' line endings turned into plain ones."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8 or UTF-16. Save it as UTF-8.") from None


def _refuse_if_malformed(path: Path, entry: DotenvEntry) -> None:
    """Refuse a malformed entry without quoting it, since it may hold a secret."""
    has_bad_name = entry.name is not None and not _NAME.fullmatch(entry.name)
    if entry.is_malformed or has_bad_name or "\0" in entry.written:
        raise InputError(
            f"{path}:{entry.line}: this is not NAME=VALUE. Check its name and its quotes."
        )


def _as_engines_read(data: bytes) -> dict[str, str | None]:
    """Return the variables that an engine would find in the file, with None for a bad line."""
    variables: dict[str, str | None] = {}
    for indented in data.decode(errors="replace").splitlines():
        line = indented.lstrip()
        if not line or line.startswith("#"):
            continue
        name, equals, value = line.partition("=")
        if equals:
            variables[name] = value
        elif name in os.environ:
            variables[name] = os.environ[name]
        elif not _NAME.fullmatch(name):
            variables[name] = None
    return variables


def _format_for_engine(variables: Mapping[str, str]) -> str:
    """Return the variables as lines of NAME=VALUE.

    Values with line breaks, and proxies, for which Docker has its own, travel in one variable as
    JSON. The container's first process unpacks it.
    """
    lines = []
    packed = {}
    for name, value in variables.items():
        if "\n" in value or "\r" in value or name in PROXY_VARIABLES:
            packed[name] = value
        else:
            lines.append(f"{name}={value}\n")
    if packed:
        lines.append(f"{PACKED_VARIABLES}={json.dumps(packed)}\n")
    return "".join(lines)
