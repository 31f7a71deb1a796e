"""What the user's .condarc files say of conda-forge. Only conda itself reads them, and it is not on PyPI.

The places and keys are those of conda's base/constants.py and base/context.py.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
import platformdirs
import yaml

from gpuimg.errors import InputError

_NAME = "conda-forge"
_ON, _OFF = ("true", "yes", "on", "1", "truststore"), ("false", "no", "off", "0")


class Condarc(msgspec.Struct):
    channels: list[str | None] = []
    channel_alias: str = ""
    custom_channels: dict[str, str | None] = {}
    custom_multichannels: dict[str, list[str | None] | None] = {}
    mirrored_channels: dict[str, list[str | None] | None] = {}  # mamba's
    proxy_servers: dict[str, str | bool | None] = {}
    ssl_verify: bool | int | str = True

    @property
    def conda_forge(self) -> str:
        from rattler import Channel

        servers = filter(None, [self.custom_channels.get(_NAME), self.channel_alias])
        addresses = [
            *(f"{server.rstrip('/')}/{_NAME}" for server in servers),
            *(self.custom_multichannels.get(_NAME) or ()),
            *(
                channel
                for channel in self.channels
                if channel and channel.rstrip("/").endswith(f"/{_NAME}")
            ),
            *(self.mirrored_channels.get(_NAME) or ()),
        ]
        expanded = (os.path.expandvars(address or "") for address in addresses)
        return next(
            (it for it in expanded if it.startswith(("http://", "https://"))),
            Channel(_NAME).base_url,
        )

    @property
    def proxies(self) -> dict[str, str]:
        return {
            key: os.path.expandvars(it)
            for key, it in self.proxy_servers.items()
            if it and isinstance(it, str)
        }

    @property
    def verifies(self) -> bool:
        return str(self.ssl_verify).lower() not in _OFF

    @property
    def ca_bundle(self) -> str | None:
        setting = str(self.ssl_verify)
        return (
            None
            if setting.lower() in (*_ON, *_OFF)
            else str(Path(os.path.expandvars(setting)).expanduser())
        )


def read_condarc() -> Condarc:
    """Later files override earlier ones, and variables override them all."""
    merged = Condarc()
    for path in _files():
        try:
            given = {
                key: value
                for key, value in (yaml.safe_load(path.read_bytes()) or {}).items()
                if value is not None
            }
            read = msgspec.convert(given, Condarc)
        except (
            yaml.MarkedYAMLError
        ) as error:  # whose own text quotes the line, with any login in it
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"Cannot read {path}:{line}: {error.problem}\nCorrect it.") from None
        except (OSError, yaml.YAMLError, msgspec.ValidationError, AttributeError) as error:
            raise InputError(f"Cannot read {path}: {error}\nCorrect it.") from error
        for key in given.keys() & Condarc.__struct_fields__:
            earlier, later = getattr(merged, key), getattr(read, key)
            if isinstance(later, dict | list):
                later = earlier | later if isinstance(later, dict) else later + earlier
            setattr(merged, key, later)
    merged.channel_alias = os.environ.get("CONDA_CHANNEL_ALIAS") or merged.channel_alias
    merged.ssl_verify = os.environ.get("CONDA_SSL_VERIFY") or merged.ssl_verify
    return merged


def _files() -> Iterator[Path]:
    def in_folders(*folders: Path | str | None) -> list[Path]:
        return [
            path
            for folder in map(Path, filter(None, folders))
            for path in (
                folder / ".condarc",
                folder / "condarc",
                *sorted(folder.glob("condarc.d/*.y*ml")),
            )
        ]

    program, home = os.environ.get("CONDA_EXE"), Path.home()
    root = os.environ.get("CONDA_ROOT") or (program and Path(program).parent.parent)
    paths = in_folders(
        "/etc/conda",
        "/var/lib/conda",
        root,
        platformdirs.user_config_path("conda"),
        home / ".conda",
    )
    paths += [
        home / ".condarc",
        *in_folders(os.environ.get("CONDA_PREFIX")),
        Path(os.environ.get("CONDARC", "")),
    ]
    return filter(os.path.isfile, paths)
