"""What `gpuimg run` settles before it needs an engine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpuimg.engine.relay import Relay
from gpuimg.engine.transcript import HEAD_BYTES, TAIL_BYTES, Transcript
from gpuimg.errors import InputError
from gpuimg.project.config import RunSettings
from gpuimg.project.run_settings import read_preferences
from gpuimg.run.mounts import Mount, parse_mount
from support import wait_for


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
    ports, env = ("6006", "1:80", "127.0.0.1:8080:80/tcp"), ("A=1", "A=b=c\nd", "EMPTY=", "MINE")
    preferences = read_preferences(None, RunSettings(ports=ports, env=env, gpus="device=0, GPU-3f"))
    assert preferences.ports == {6006: 6006, 80: 8080}
    assert preferences.environment == {"A": "b=c\nd", "EMPTY": "", "MINE": None}
    assert preferences.cards == ("0", "GPU-3f")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *(({"mounts": (text,)}, "is not a mount") for text in ("", ":/a", "a:b:c", "a\0", "a\n:b")),
        *(({"mounts": (text,)}, "would hide") for text in (".", "/tmp:/a/..")),
        ({"mounts": ("~no-such-user/a",)}, "does not exist"),
        *(
            ({"env": (text,)}, "not a variable's name")
            for text in ("AWS_*", "A = 1", "--privileged", "=1", "A=\0")
        ),
        *(
            ({"ports": (text,)}, "is not a port")
            for text in ("0", "65536", "0.0.0.0:80:80", "http", "1-9")
        ),
        ({"ports": ("80:1", "80:2")}, "the same port"),
        *(({"gpus": text}, "names no GPUs") for text in ("", "ampere", "0,,1", "-1")),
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
    assert (
        message
        in gpuimg.with_cards(30, 75)("run", *arguments.split(), cwd=tmp_path, exits=code).stderr
    )


def test_a_bad_setting_in_the_file_names_the_file(gpuimg, tmp_path):
    (tmp_path / "gpuimg.yaml").write_text(
        "version: 1\ntarget: tf2.6-turing\nrun:\n  ports: [web]\n"
    )
    assert (
        f"{tmp_path}/gpuimg.yaml: run: 'web' is not a port"
        in gpuimg("run", cwd=tmp_path, exits=2).stderr
    )


def test_a_relay_passes_every_byte_in_order_and_keeps_both_ends(tmp_path):
    script = "import os\nfor number in range(3000): os.write(1 + number % 2, b'%04d\\xff\\r\\n\\0' % number * 200)"
    with (
        (tmp_path / "log").open("w") as log,
        os.fdopen(os.dup(log.fileno()), "w") as same_log,
        Relay() as relay,
    ):
        subprocess.run(
            [sys.executable, "-c", script], stdout=relay.to(log), stderr=relay.to(same_log)
        )
    written = b"".join(b"%04d\xff\r\n\0" % number * 200 for number in range(3000))
    assert (tmp_path / "log").read_bytes() == written
    assert relay.transcript.startswith(written[: HEAD_BYTES // 2])
    assert relay.transcript.endswith(written[-TAIL_BYTES // 2 :] + b"\n")
    assert len(relay.transcript) < 1.1 * (HEAD_BYTES + TAIL_BYTES) < len(written)


def test_output_written_byte_by_byte_is_kept_as_fully_as_any():
    dots = b"." * 100_000
    written = dots + b"\nthe cause\n" + dots + b"\n"
    transcript = Transcript()
    for byte in written:
        transcript.add(1, bytes([byte]))
    assert transcript.in_order() == written


def test_streams_that_alternate_byte_by_byte_are_cut_early():
    transcript = Transcript()
    for number in range(100_000):
        transcript.add(1 + number % 2, b"\n")
    assert 10_000 < len(transcript.in_order()) < 50_000


def test_a_flood_on_one_stream_does_not_push_out_the_other(tmp_path):
    flood = b"x" * (HEAD_BYTES + TAIL_BYTES)
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err, Relay() as relay:
        stdout, stderr = relay.to(out), relay.to(err)
        os.write(stdout, flood)
        os.write(stderr, b"the cause\n")
        wait_for(lambda: (tmp_path / "err").read_text())
        os.write(stdout, flood + b"\nthe end\n")
    lines = relay.transcript.splitlines()
    assert b"the cause" in lines
    assert lines[-1] == b"the end"


@pytest.mark.parametrize("names", [("out", "err"), ("err", "out")])
def test_two_streams_are_kept_as_whole_lines_in_the_order_written(tmp_path, names):
    one, other = names
    writes = [(one, "first\n"), (other, "thi"), (one, "second\n"), (other, "rd\n"), (one, "last")]
    with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err, Relay() as relay:
        inlets = {"out": relay.to(out), "err": relay.to(err)}
        for name, text in writes:
            os.write(inlets[name], text.encode())
            wait_for(lambda name=name, text=text: (tmp_path / name).read_text().endswith(text))
    assert relay.transcript == b"first\nsecond\nthird\nlast\n"
