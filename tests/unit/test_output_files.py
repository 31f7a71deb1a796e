"""Files that the user names are written through, and what the user edited is never overwritten."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

# Its lock has no package, so nothing is solved or downloaded.
NGC = ("tf1.15-ampere", "--driver=any")
WRITERS = {
    "lock": (("lock", *NGC, "--out"), 0, "tf1.15-ngc23.03"),
    "junit": (
        ("build", "tf0.1-ampere", "tf0.2-ampere", "--engine=docker", "--junit"),
        3,
        "tf0.2-ampere",
    ),
}


@pytest.fixture(params=WRITERS)
def write(request, gpuimg, docker_daemon):
    """Has a command write to the path, and returns a word that it must have written."""
    arguments, exits, word = WRITERS[request.param]

    def write(path):
        gpuimg(*arguments, path, exits=exits)
        return word

    return write


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_stays(write, tmp_path, exists):
    if exists:
        (tmp_path / "file").write_text("old")
    (tmp_path / "link").symlink_to("file")
    assert write(tmp_path / "link") in (tmp_path / "file").read_text()
    assert (tmp_path / "link").is_symlink()


def test_a_pipe_gets_the_whole_text_once(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        read = pool.submit((tmp_path / "pipe").read_text)
        assert write(tmp_path / "pipe") in read.result(60)
    assert (tmp_path / "pipe").is_fifo()


def test_a_device_stays(write, tmp_path):
    try:
        os.mknod(tmp_path / "null", stat.S_IFCHR | 0o666, os.stat(os.devnull).st_rdev)  # noqa: PTH116
    except PermissionError:
        pytest.skip("needs root")
    write(tmp_path / "null")
    assert (tmp_path / "null").is_char_device()


def test_a_file_keeps_its_permissions(write, tmp_path):
    (tmp_path / "file").touch(0o600)
    assert write(tmp_path / "file") in (tmp_path / "file").read_text()
    assert stat.S_IMODE((tmp_path / "file").stat().st_mode) == 0o600


@pytest.mark.parametrize("name", ["Dockerfile", "tools/layer.sh"])
def test_render_replaces_its_own_files_but_no_edited_one(gpuimg, tmp_path, name):
    gpuimg("render", *NGC, "--out", tmp_path)
    gpuimg("render", *NGC, "--base=ngc22.12", "--out", tmp_path)
    dockerfile = (tmp_path / "Dockerfile").read_text()
    assert "22.12" in dockerfile
    edited = (tmp_path / name).read_text() + "# mine\n"
    (tmp_path / name).write_text(edited)
    assert (
        f"{tmp_path / name} was edited" in gpuimg("render", *NGC, "--out", tmp_path, exits=2).stderr
    )
    assert (tmp_path / name).read_text() == edited
    assert (tmp_path / "Dockerfile").read_text().startswith(dockerfile)


def test_a_folder_of_the_first_release_is_renewed_with_its_files_kept(gpuimg, tmp_path):
    gpuimg("render", *NGC, "--out", tmp_path)
    fresh = (tmp_path / "Dockerfile").read_text()
    (tmp_path / ".gpuimg.sha256").unlink()
    (tmp_path / "Dockerfile").write_text(fresh + "RUN mine\n")
    message = gpuimg("render", *NGC, "--out", tmp_path).stderr
    [kept] = tmp_path.glob("earlier-*/*")
    assert (kept.read_text(), (tmp_path / "Dockerfile").read_text()) == (
        fresh + "RUN mine\n",
        fresh,
    )
    assert str(kept.parent) in message
