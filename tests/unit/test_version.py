"""Checks that gpuimg has one version, wherever a user looks for it."""

import importlib.metadata
import re

from gpuimg import __version__
from support import ROOT


def test_the_option_prints_the_version(gpuimg):
    assert gpuimg("--version").stdout == f"gpuimg, version {__version__}\n"


def test_the_installed_package_has_the_version():
    assert importlib.metadata.version("gpuimg") == __version__, "install gpuimg again"


def test_the_changelog_begins_with_the_version():
    headings = re.findall(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert headings[0] == __version__
