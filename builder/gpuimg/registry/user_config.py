"""Reads the user's settings for publishing and for CI."""

import os
from pathlib import Path
from typing import Annotated

import platformdirs
from msgspec import Meta

from gpuimg.documents import read_document
from gpuimg.errors import InputError
from gpuimg.matrix.values import Record
from gpuimg.registry.repository import Repository

CONFIG_VERSION = 1

# A label of a CI runner. It has no comma, since "a, b" is a list without its brackets.
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f,]+\Z", max_length=256)]


class Config(Record, frozen=True, kw_only=True):
    """Holds the user's config.yaml."""

    version: int
    registry: str | None = None
    runners: dict[str, Label | Annotated[tuple[Label, ...], Meta(min_length=1)]] = {}  # noqa: RUF012


def default_path() -> Path:
    """Return where the settings are unless --config names a file."""
    return platformdirs.user_config_path("gpuimg") / "config.yaml"


def read_config(path: Path | None) -> Config:
    """Return the settings in the file, or in the default one, which need not exist."""
    if path == Path(os.devnull) or (path is None and not default_path().exists()):
        return Config(version=CONFIG_VERSION)
    return read_document(path or default_path(), Config, version=CONFIG_VERSION)


def open_registry(given: str | None, path: Path | None, *, writing: bool = False) -> Repository:
    """Return the repository that was given, or else the one that the settings name."""
    registry = given or read_config(path).registry
    if not registry:
        raise InputError(
            "No registry is named, and gpuimg has no public one. "
            "Give --registry HOST/REPO, set GPUIMG_REGISTRY, "
            f"or put `registry: HOST/REPO` in {path or default_path()}."
        )
    return Repository(registry, writing=writing)
