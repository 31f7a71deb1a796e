"""The user's settings for publishing and for CI."""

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

Label = Annotated[
    str, Meta(pattern=r"^[^\x00-\x1f,]+\Z", max_length=256)
]  # "a, b" is a list without its brackets


class Config(Record, frozen=True, kw_only=True):
    version: int
    registry: str | None = None
    runners: dict[str, Label | Annotated[tuple[Label, ...], Meta(min_length=1)]] = {}  # noqa: RUF012


def default_path() -> Path:
    return platformdirs.user_config_path("gpuimg") / "config.yaml"


def read_config(path: Path | None) -> Config:
    if path == Path(os.devnull) or (path is None and not default_path().exists()):
        return Config(version=CONFIG_VERSION)
    return read_document(path or default_path(), Config, version=CONFIG_VERSION)


def open_registry(given: str | None, path: Path | None, *, writing: bool = False) -> Repository:
    registry = given or read_config(path).registry
    if not registry:
        raise InputError(
            "No registry is named, and gpuimg has no public one. Give --registry HOST/REPO, set GPUIMG_REGISTRY, "
            f"or put `registry: HOST/REPO` in {path or default_path()}."
        )
    return Repository(registry, writing=writing)
