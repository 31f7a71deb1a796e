"""The embedded Podman's script and settings, with a stand-in that prints its runtime folder."""

import os
import resource
import subprocess
from pathlib import Path

import pytest
import tomli

from gpuimg.engine import embedded
from gpuimg.templating import render_template

THIS_BOOT = Path("/proc/sys/kernel/random/boot_id").read_text()


@pytest.fixture
def own_folder(tmp_path):
    return tmp_path / "gpuimg's runtime"


@pytest.fixture
def runtime_folder_seen(tmp_path, own_folder):
    """Return a function that runs the script, and gives the folder that Podman then sees."""
    program = tmp_path / "bin" / "podman"
    program.parent.mkdir()
    program.write_text('#!/bin/sh\nprintf %s "$XDG_RUNTIME_DIR"\n')
    program.chmod(0o755)
    script = render_template(
        "embedded/podman.sh.j2",
        folder=str(tmp_path),
        programs=str(tmp_path),
        runtime_folder=str(own_folder),
    )

    def run(**variables):
        environment = {"PATH": os.defpath, **variables}
        return subprocess.check_output(["sh", "-c", script], env=environment, text=True)

    return run


@pytest.mark.parametrize(
    "variables", [{}, {"XDG_RUNTIME_DIR": ""}, {"XDG_RUNTIME_DIR": "/run/user/logged-out"}]
)
def test_with_no_runtime_folder_podman_gets_a_private_one(
    runtime_folder_seen, own_folder, variables
):
    assert runtime_folder_seen(**variables) == str(own_folder)
    assert own_folder.stat().st_mode & 0o777 == 0o700


def test_another_users_runtime_folder_is_replaced(runtime_folder_seen, own_folder, tmp_path):
    foreign = "/"
    if os.getuid() == 0:
        foreign = tmp_path / "foreign"
        foreign.mkdir()
        os.chown(foreign, 12345, 12345)
    assert runtime_folder_seen(XDG_RUNTIME_DIR=str(foreign)) == str(own_folder)


def test_the_users_own_runtime_folder_is_kept_with_the_logins_in_it(runtime_folder_seen, tmp_path):
    assert runtime_folder_seen(XDG_RUNTIME_DIR=str(tmp_path)) == str(tmp_path)


@pytest.mark.parametrize(
    ("boot", "stays"),
    [(THIS_BOOT, True), ("", True), ("another boot\n", False)],
    ids=["this", "not yet written", "earlier"],
)
def test_only_the_state_of_an_earlier_boot_is_cleared(runtime_folder_seen, own_folder, boot, stays):
    """The files are those of checkBootID in Podman's libpod/runtime_linux.go."""
    for name in ("libpod", "storage"):
        (own_folder / name).mkdir(parents=True)
    (own_folder / "libpod/alive").write_text(boot)
    runtime_folder_seen()
    remaining = sorted(path.name for path in own_folder.iterdir())
    assert remaining == (["libpod", "storage"] if stays else [])


@pytest.mark.parametrize("unlimited", [-1, 2**64 - 1], ids=["before Python 3.15", "from 3.15"])
def test_no_limit_is_written_as_podman_reads_it(unlimited, tmp_path, monkeypatch):
    """ParseUlimit in docker/go-units takes a signed 64-bit number, and -1 for no limit."""
    limits = {resource.RLIMIT_NOFILE: (1024, 4096), resource.RLIMIT_NPROC: (100, unlimited)}
    monkeypatch.setattr(resource, "RLIM_INFINITY", unlimited)
    monkeypatch.setattr(resource, "getrlimit", limits.get)
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    monkeypatch.setattr(embedded, "certain_denial", lambda *_: None)
    monkeypatch.setattr(embedded, "installed_once", lambda *_, **__: tmp_path)
    monkeypatch.setattr(embedded, "_runtime_folder", lambda _: tmp_path)
    monkeypatch.setattr(embedded, "Podman", lambda *_, **__: None)
    embedded.open_embedded(tmp_path)
    settings = tomli.loads((tmp_path / "engine/containers.conf").read_text())
    assert settings["containers"]["default_ulimits"] == ["nofile=4096:4096", "nproc=-1:-1"]
