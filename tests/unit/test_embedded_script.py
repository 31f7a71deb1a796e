"""The script that starts the embedded Podman, with a stand-in that prints its runtime folder."""

import os
import subprocess

import pytest

from gpuimg.templating import render_template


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
