"""Reads what the user's .condarc files say of conda-forge.

No library does this but conda itself, which is not on PyPI. The places and keys are those of
conda's base/constants.py and base/context.py.
"""

import os
from pathlib import Path

import msgspec
import platformdirs
import yaml

from gpuimg.errors import InputError

_NAME = "conda-forge"
# What `ssl_verify` may say, other than the path of a bundle of certificates.
_VERIFY = ("true", "yes", "on", "1", "truststore")
_DO_NOT_VERIFY = ("false", "no", "off", "0")


class Condarc(msgspec.Struct):
    """Holds those of conda's settings that say where conda-forge is, and how to reach it."""

    channels: list[str | None] = []
    channel_alias: str = ""
    custom_channels: dict[str, str | None] = {}
    custom_multichannels: dict[str, list[str | None] | None] = {}
    mirrored_channels: dict[str, list[str | None] | None] = {}  # mamba's
    proxy_servers: dict[str, str | bool | None] = {}
    ssl_verify: bool | int | str = True

    @property
    def conda_forge(self) -> str:
        """Return the first web address that the settings give conda-forge, or else its own."""
        from rattler import Channel

        addresses: list[str | None] = []
        for server in (self.custom_channels.get(_NAME), self.channel_alias):
            if server:
                addresses.append(f"{server.rstrip('/')}/{_NAME}")
        addresses += self.custom_multichannels.get(_NAME) or []
        for channel in self.channels:
            if channel and channel.rstrip("/").endswith(f"/{_NAME}"):
                addresses.append(channel)
        addresses += self.mirrored_channels.get(_NAME) or []
        for address in addresses:
            expanded = os.path.expandvars(address or "")
            if expanded.startswith(("http://", "https://")):
                return expanded
        return Channel(_NAME).base_url

    @property
    def proxies(self) -> dict[str, str]:
        """Return the proxies that are set, with their variables filled in."""
        return {
            scheme: os.path.expandvars(proxy)
            for scheme, proxy in self.proxy_servers.items()
            if proxy and isinstance(proxy, str)
        }

    @property
    def verifies(self) -> bool:
        """Tell whether certificates are to be checked."""
        return str(self.ssl_verify).lower() not in _DO_NOT_VERIFY

    @property
    def ca_bundle(self) -> str | None:
        """Return the path of the certificates that `ssl_verify` names, if it names any."""
        setting = str(self.ssl_verify)
        if setting.lower() in (*_VERIFY, *_DO_NOT_VERIFY):
            return None
        return str(Path(os.path.expandvars(setting)).expanduser())


def read_condarc() -> Condarc:
    """Merge the user's files. Later files override earlier ones, and variables override all."""
    merged = Condarc()
    for path in _files():
        for key, value in _read_file(path).items():
            earlier = getattr(merged, key)
            if isinstance(value, dict):
                setattr(merged, key, earlier | value)
            elif isinstance(value, list):
                setattr(merged, key, value + earlier)
            else:
                setattr(merged, key, value)
    merged.channel_alias = os.environ.get("CONDA_CHANNEL_ALIAS") or merged.channel_alias
    merged.ssl_verify = os.environ.get("CONDA_SSL_VERIFY") or merged.ssl_verify
    return merged


def _read_file(path: Path) -> dict[str, object]:
    """Return the fields of `Condarc` that one file sets, once their types have been checked."""
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
        given = {key: value for key, value in content.items() if value is not None}
        checked = msgspec.convert(given, Condarc)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, with any login in it.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"Cannot read {path}:{line}: {error.problem}\nCorrect it.") from None
    except (OSError, yaml.YAMLError, msgspec.ValidationError, AttributeError) as error:
        raise InputError(f"Cannot read {path}: {error}\nCorrect it.") from error
    return {key: getattr(checked, key) for key in Condarc.__struct_fields__ if key in given}


def _files() -> list[Path]:
    """Return the files that conda would read, in its order."""
    home = Path.home()
    paths = [*_files_in(Path("/etc/conda")), *_files_in(Path("/var/lib/conda"))]
    if root := os.environ.get("CONDA_ROOT"):
        paths += _files_in(Path(root))
    elif program := os.environ.get("CONDA_EXE"):
        paths += _files_in(Path(program).parent.parent)
    paths += _files_in(platformdirs.user_config_path("conda"))
    paths += _files_in(home / ".conda")
    paths.append(home / ".condarc")
    if environment := os.environ.get("CONDA_PREFIX"):
        paths += _files_in(Path(environment))
    if named := os.environ.get("CONDARC"):
        paths.append(Path(named))
    return list(filter(os.path.isfile, paths))


def _files_in(folder: Path) -> list[Path]:
    return [folder / ".condarc", folder / "condarc", *sorted(folder.glob("condarc.d/*.y*ml"))]
