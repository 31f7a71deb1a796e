"""The files of --env-file. Engines take each line literally, so gpuimg reads them and hands over a plain copy."""

import io
import json
import os
import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from gpuimg.cache.folders import temporary_folder
from gpuimg.edge import is_in_repository, is_within_edge, real_path, repository_link
from gpuimg.engine.protocol import PROXY_VARIABLES, ContainerSpec
from gpuimg.errors import InputError
from gpuimg.payload.process_one import PACKED
from gpuimg.project.trust import reach_of_variable, require_consent

_MAX_BYTES = 1_000_000
_MAX_VALUE_BYTES = 60_000  # engines read no line of more than 64 KiB
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


@dataclass(frozen=True)
class EnvFile:
    path: Path
    variables: dict[str, str]
    is_plain: bool  # an engine that reads it by itself gets the same variables


def read_env_file(path: Path, folder: Path, *, trust: bool) -> EnvFile:
    """As python-dotenv and Compose read it. A repository's file needs trust, for `folder`, to reach beyond it."""
    if repository_link(path) and not is_within_edge(path, folder):
        require_consent(folder, [f"read {real_path(path)}"], granted=trust)
    with path.open("rb") as file:  # it may be a pipe, which can be read only once
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise InputError(
            f"{path} is larger than the limit of {_MAX_BYTES:,} bytes. Check that it is an env file."
        )
    try:
        text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not in UTF-8 or UTF-16. Save it as UTF-8.") from None
    variables: dict[str, str] = {}
    known = ChainMap(variables, os.environ)
    of_this_machine = set()
    for binding in parse_stream(io.StringIO(text)):
        _refuse_if_malformed(path, binding)
        if binding.key is None or (binding.value is None and binding.key not in os.environ):
            continue
        if binding.value is None:
            value, used = os.environ[binding.key], {binding.key}
        elif re.match(
            r"[^=]*=\s*'", binding.original.string
        ):  # in single quotes, ${NAME} stays text
            value, used = binding.value, set()
        else:
            parts = list(parse_variables(binding.value))
            value = "".join(part.resolve(known) for part in parts)
            used = {
                part.name
                for part in parts
                if isinstance(part, Variable) and part.name not in variables
            }
        if len(json.dumps(value)) > _MAX_VALUE_BYTES:
            limit = f"the limit of {_MAX_VALUE_BYTES:,} bytes"
            raise InputError(
                f"In {path}, {binding.key} is longer than {limit}. Mount it as a file."
            )
        of_this_machine |= {name for name in used if name in os.environ}
        variables[binding.key] = value
    if is_in_repository(real_path(path).parent):
        require_consent(folder, map(reach_of_variable, sorted(of_this_machine)), granted=trust)
    return EnvFile(path.absolute(), variables, path.is_file() and _is_plain(data, variables))


def variables_of(files: Sequence[EnvFile], typed: Sequence[str]) -> dict[str, str]:
    """Less those that the user `typed` with --env."""
    typed_names = {text.partition("=")[0] for text in typed}
    return {
        name: value
        for file in files
        for name, value in file.variables.items()
        if name not in typed_names
    }


def yielding_to(variables: Mapping[str, str], container: ContainerSpec) -> ContainerSpec:
    """An engine ranks every --env above its files, and gpuimg's own and the project's belong below them."""
    environment = {
        name: value for name, value in container.environment.items() if name not in variables
    }
    return replace(container, environment=environment)


def naming_originals(container: ContainerSpec, files: Sequence[EnvFile]) -> ContainerSpec:
    """For a container that another program will start, when gpuimg's copy would be gone."""
    for file in files:
        if not file.is_plain:
            raise InputError(
                f"Without gpuimg, an engine would misread {file.path}. "
                "Save it as UTF-8 lines of NAME=VALUE, with no quotes, `export` or ${NAME}."
            )
    options = tuple(f"--env-file={file.path}" for file in files)
    return replace(container, engine_options=options + container.engine_options)


@contextmanager
def naming_plain_copy(
    container: ContainerSpec, variables: Mapping[str, str]
) -> Iterator[ContainerSpec]:
    """The values stay off the command line, which every user of the machine can see."""
    if not variables:
        yield container
        return
    with temporary_folder() as folder:  # only its owner can read it
        (folder / "env").write_text(_plain_lines(variables), "utf-8", errors="surrogateescape")
        yield replace(
            container, engine_options=(f"--env-file={folder / 'env'}", *container.engine_options)
        )


def _plain_lines(variables: Mapping[str, str]) -> str:
    """The container's first process unpacks values with line breaks, and proxies, for which Docker has its own."""
    lines, packed = [], {}
    for name, value in variables.items():
        if "\n" in value or "\r" in value or name in PROXY_VARIABLES:
            packed[name] = value
        else:
            lines.append(f"{name}={value}\n")
    if packed:
        lines.append(f"{PACKED}={json.dumps(packed)}\n")
    return "".join(lines)


def _is_plain(data: bytes, variables: Mapping[str, str]) -> bool:
    as_engines_read = {}
    for line in map(str.lstrip, data.decode(errors="replace").splitlines()):
        name, equals, value = line.partition("=")
        if (
            line
            and not line.startswith("#")
            and (equals or not _NAME.fullmatch(name) or name in os.environ)
        ):
            as_engines_read[name] = value if equals else os.environ.get(name)
    return as_engines_read == variables


def _refuse_if_malformed(path: Path, binding: Binding) -> None:
    """The message does not quote the line, which may hold a secret."""
    written = binding.original.string
    if (
        binding.error
        or "\0" in written
        or (binding.key is not None and not _NAME.fullmatch(binding.key))
    ):
        blank_lines = written[: len(written) - len(written.lstrip())].count("\n")
        raise InputError(
            f"{path}:{binding.original.line + blank_lines}: this is not NAME=VALUE. Check its name and its quotes."
        )
