"""A project on a small stand-in for the stack of TensorFlow 1.15, with a made-up main index."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from gpuimg.cli.main import gpuimg
from gpuimg.locking.lock import read_lock
from gpuimg.locking.store import cache_stack_lock
from gpuimg.shipped import DATA
from package_index import serving_index, without_other_sources
from repositories import write_files

LINUX = "cp37-cp37m-manylinux1_x86_64"
OLDER_LINUX = "cp36-cp36m-manylinux1_x86_64"
STACK = read_lock(DATA / "locks" / "tf1.15-scratch.lock")


@pytest.fixture(name="index")
def main_index(monkeypatch, tmp_path):
    """Also serves the packages of the stack, which is TensorFlow 1.15 on Python 3.7."""
    with serving_index() as index:
        monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("GPUIMG_PYPI", index.url)
        without_other_sources(monkeypatch)
        installed = (
            index.wheel(
                "tensorflow-gpu", "1.15.5", "numpy>=1.16,<1.19", "protobuf>=3.6.1", "gast==0.2.2"
            ),
            index.wheel("numpy", "1.18.5", date="2020-06-03", tag=LINUX),
            index.wheel("protobuf", "3.14.0"),
            index.wheel("gast", "0.2.2"),
            index.wheel("pip", "24.0"),
        )
        cache_stack_lock(
            replace(STACK, layers=replace(STACK.layers, cuda=(), tensorflow=installed))
        )
        index.wheel("tensorflow", "1.15.0", date="2019-10-16")
        for version in ("1.14.5", "1.16.0", "1.16.6", "1.17.0", "1.21.0"):
            index.wheel("numpy", version, tag=LINUX)
        yield index


@dataclass
class Project:
    folder: Path

    def write(self, *requirements, settings="", date="2020-06-01", files=None):
        text = (
            f"version: 1\ntarget: tf1.15-turing\ndate: {date}\n"
            f"requirements: [requirements.txt]\n{settings}"
        )
        write_files(
            self.folder,
            {"gpuimg.yaml": text, "requirements.txt": "\n".join(requirements), **(files or {})},
        )

    def __call__(self, *arguments, exits=0):
        result = CliRunner().invoke(gpuimg, arguments, catch_exceptions=False)
        assert exits in (result.exit_code, None), result.output
        return result

    def lock(self, *requirements, options=(), **settings):
        """Lock these. Return the project's layer, and the changes by what was asked."""
        self.write(*requirements, **settings)
        changes = json.loads(self("lock", "--json", *options).stdout)["changes"]
        layer = {package.name: package.version for package in self.locked.layers.project}
        return layer, {change["asked"]: (change["locked"], change["reason"]) for change in changes}

    def refusal(self, *requirements, exits=2, **settings):
        self.write(*requirements, **settings)
        return self("lock", exits=exits).stderr

    @property
    def locked(self):
        return read_lock(self.folder / "gpuimg.lock")


@pytest.fixture(name="project")
def empty_project(index, tmp_path, monkeypatch):
    folder = tmp_path / "My Project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Project(folder)
