"""What `gpuimg run` settles before it needs an engine."""

from pathlib import Path

import pytest

from gpuimg.errors import InputError
from gpuimg.project.config import RunSettings
from gpuimg.project.run_settings import read_preferences
from gpuimg.run.mounts import Mount, parse_mount


@pytest.mark.parametrize(
    ("text", "source", "inside", "read_only"),
    [
        ("/sets/a b:/data", "/sets/a b", "/data", False),
        (" /sets/a/ ", "/sets/a", "/sets/a", False),
        ("/sets/a:RO", "/sets/a", "/sets/a", True),
        ("~/a:data/:ro", "/users/me/a", "/workspace/data", True),
        ("../a://data:rw", "/code/a", "/data", False),
        ("data", "/code/mine/data", "/workspace/data", False),
    ],
)
def test_a_mount_is_read(monkeypatch, text, source, inside, read_only):
    monkeypatch.setenv("HOME", "/users/me")
    assert parse_mount(text, Path("/code/mine")) == Mount(Path(source), inside, read_only)


def test_ports_and_variables_are_read_and_the_last_counts():
    ports = ("6006", "1:80", "127.0.0.1:8080:80/tcp")
    env = ("A=1", "A=b=c\nd", "EMPTY=", "MINE")
    preferences = read_preferences(None, RunSettings(ports=ports, env=env, gpus="device=0, GPU-3f"))
    assert preferences.ports == {6006: 6006, 80: 8080}
    assert preferences.environment == {"A": "b=c\nd", "EMPTY": "", "MINE": None}
    assert preferences.cards == ("0", "GPU-3f")


@pytest.mark.parametrize(
    ("text", "size"), [("4096", 4096), ("2k", 2048), ("512M", 512 << 20), ("1.5 GiB", 3 << 29)]
)
def test_a_size_is_read(text, size):
    assert read_preferences(None, RunSettings(shm_size=text)).shared_memory == size


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mounts": ("",)}, "is not a mount"),
        ({"mounts": (":/a",)}, "is not a mount"),
        ({"mounts": ("a:b:c",)}, "is not a mount"),
        ({"mounts": ("a\0",)}, "is not a mount"),
        ({"mounts": ("a\n:b",)}, "is not a mount"),
        ({"mounts": (".",)}, "would hide"),
        ({"mounts": ("/tmp:/a/..",)}, "would hide"),
        ({"mounts": ("~no-such-user/a",)}, "does not exist"),
        ({"env": ("AWS_*",)}, "not a variable's name"),
        ({"env": ("A = 1",)}, "not a variable's name"),
        ({"env": ("--privileged",)}, "not a variable's name"),
        ({"env": ("=1",)}, "not a variable's name"),
        ({"env": ("A=\0",)}, "not a variable's name"),
        ({"ports": ("0",)}, "is not a port"),
        ({"ports": ("65536",)}, "is not a port"),
        ({"ports": ("0.0.0.0:80:80",)}, "is not a port"),
        ({"ports": ("http",)}, "is not a port"),
        ({"ports": ("1-9",)}, "is not a port"),
        ({"ports": ("80:1", "80:2")}, "the same port"),
        ({"gpus": ""}, "names no GPUs"),
        ({"gpus": "ampere"}, "names no GPUs"),
        ({"gpus": "0,,1"}, "names no GPUs"),
        ({"gpus": "-1"}, "names no GPUs"),
        ({"shm_size": "0g"}, "is not a size"),
        ({"shm_size": "half"}, "is not a size"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        read_preferences(None, RunSettings(**settings))


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--gpus 5 -- true", 2, "GPU 1 is Stand-in sm75"),
        ("--gpus 0 -- true", 3, "does not fit GPU 0"),
        ("python train.py --epochs 3", 2, "then -- and the command"),
        ("python train.py --gpus 1", 2, "then -- and the command"),
        ("tf2.6-amper -- true", 2, "Did you mean ampere"),
        ("--devcontainer -- true", 2, "only writes a file"),
    ],
)
def test_a_run_is_refused(gpuimg, tmp_path, arguments, code, message):
    (tmp_path / "gpuimg.yaml").write_text("version: 1\ntarget: tf2.6-turing\n")
    result = gpuimg.with_cards(30, 75)("run", *arguments.split(), cwd=tmp_path, exits=code)
    assert message in result.stderr


def test_a_bad_setting_in_the_file_names_the_file(gpuimg, tmp_path):
    (tmp_path / "gpuimg.yaml").write_text(
        "version: 1\ntarget: tf2.6-turing\nrun:\n  ports: [web]\n"
    )
    result = gpuimg("run", cwd=tmp_path, exits=2)
    assert f"{tmp_path}/gpuimg.yaml: run: 'web' is not a port" in result.stderr
