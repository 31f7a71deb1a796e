"""Odd machines, streams and users get a result or a message, and the right exit code."""

import errno
import fcntl
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from gpuimg.cli.batch import Batch
from gpuimg.cli.outcome import print_outcome
from gpuimg.engine.protocol import Image
from receipts import receipt, target_named
from support import as_foreground_job, read_until

LOG = (
    "Ошибка: Could not load dynamic library 'libcudnn.so.8'; "
    "dlerror: libcudnn.so.8: cannot open shared object file\n"
)


def through_shell(gpuimg, script):
    """Return a gpuimg that this shell script starts, as "$@"."""
    return replace(gpuimg, launcher=("sh", "-c", script, "sh"))


@pytest.mark.skipif(os.getuid() != 0, reason="needs root to become a user with no name")
def test_a_user_with_no_home_and_no_name(gpuimg, tmp_path):
    # The capability only lets it read this checkout, wherever that is.
    nameless = "setpriv --reuid=54321 --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
    unset = "env -u HOME -u USER -u LOGNAME -u XDG_CACHE_HOME -u XDG_CONFIG_HOME -u GPUIMG_CONFIG"
    homeless = through_shell(gpuimg, f'exec {nameless} {unset} -u GPUIMG_CACHE "$@"')
    assert homeless("list").stdout == gpuimg("list").stdout
    assert "no public one" in homeless("pull", "tf1.15-turing", exits=2).stderr
    refusal = homeless("cache", "prune", "--engine=embedded", exits=2)
    assert "Set GPUIMG_CACHE or HOME" in refusal.stderr
    tmp_path.chmod(0o777)
    with_cache = through_shell(gpuimg, f'exec {nameless} {unset} "$@"').with_environment(
        GPUIMG_CACHE=tmp_path
    )
    assert "FROM nvcr.io" in with_cache("render", "tf1.15-ampere").stdout
    with_cache("doctor", "--engine=embedded", exits=1)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_project_in_a_folder_whose_name_is_latin_1(gpuimg, tmp_path, options):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    (folder / "gpuimg.yaml").write_text("version: 1\ntarget: tf1.15-turing\n")
    assert "caf\\xe9 is not UTF-8" in gpuimg("build", *options, cwd=folder, exits=2).stderr


def test_a_terminal_that_has_only_latin_1(gpuimg, tmp_path):
    log = tmp_path / "log"
    log.write_text(LOG)
    latin = gpuimg.with_environment(PYTHONIOENCODING="latin-1")
    assert "\\u041e" in latin("diagnose", log, exits=None).stdout
    assert latin.json("diagnose", log, exits=None) == gpuimg.json("diagnose", log, exits=None)


def test_closed_streams(gpuimg):
    empty = gpuimg("diagnose", "-", exits=None)
    closed = through_shell(gpuimg, 'exec "$@" <&-')("diagnose", "-", exits=empty.returncode)
    assert (closed.stdout, closed.stderr) == (empty.stdout, empty.stderr)
    through_shell(gpuimg, 'exec "$@" >&-')("list")
    assert through_shell(gpuimg, 'exec "$@" 2>&-')("resolve", "tf2.4-hopper", exits=3).stdout == ""


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["list", "--json"]], ids=" ".join)
def test_output_on_a_full_disk(gpuimg, arguments):
    [line] = through_shell(gpuimg, 'exec "$@" >/dev/full')(*arguments, exits=4).stderr.splitlines()
    assert line.startswith("Error: No space left on device. Free some space where the output goes")


SLOW_TO_CLEAN_UP = """
import signal, sys
import gpuimg.matrix.grid
from gpuimg.cli.process import main

def grid(*_):
    try:
        print("working", flush=True)
        signal.pause()
    finally:
        print("cleaning", flush=True)
        input()
        print("clean", flush=True)

gpuimg.matrix.grid.cells, sys.argv = grid, ["gpuimg", "list"]
main()
"""


@pytest.mark.parametrize(("presses", "ending"), [(2, "clean\n"), (3, "")])
def test_a_second_ctrl_c_lets_it_clean_up_and_a_third_does_not(presses, ending):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    process = subprocess.Popen(
        [sys.executable, "-c", SLOW_TO_CLEAN_UP], text=True, **pipes, **as_foreground_job()
    )
    read_until(process.stdout, "working")
    process.send_signal(signal.SIGINT)
    read_until(process.stdout, "cleaning")
    process.send_signal(signal.SIGINT)
    read_until(process.stderr, "once more")
    if presses == 3:
        process.send_signal(signal.SIGINT)
        process.wait(60)
    stdout, stderr = process.communicate("\n")
    assert process.returncode == 130
    assert stdout == ending
    assert "Traceback" not in stderr


# NFS with no lockd, and Lustre without `flock`.
@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_a_cache_with_no_file_locks(gpuimg, tmp_path, monkeypatch, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    elsewhere = gpuimg.with_environment(GPUIMG_CACHE=tmp_path)
    message = elsewhere("render", "tf1.15-ampere", "--out", tmp_path / "out", exits=4).stderr
    assert f"{tmp_path} has no file locks" in message
    assert "Set GPUIMG_CACHE" in message


@pytest.mark.parametrize("as_json", [False, True])
def test_ctrl_c_among_several_targets_still_gives_the_summary(capsys, tmp_path, as_json):
    batch = Batch(several=True, junit=tmp_path / "junit.xml", as_json=as_json)
    batch.record(target_named("tf2.6-turing"), Image("sha256:0", 10**9, (), {}), receipt())
    with pytest.raises(KeyboardInterrupt), batch.attempt("tf2.6-ada"):
        raise KeyboardInterrupt
    output = capsys.readouterr().out
    if as_json:
        answer = json.loads(output)
        assert len(answer["images"]) == 1
        assert answer["errors"][0]["exit_code"] == 130
    else:
        assert [line.split()[:2] for line in output.splitlines()[-2:]] == [
            ["tf2.6-turing", "cpu-tested"],
            ["tf2.6-ada", "interrupted"],
        ]
    assert "tf2.6-ada" in (tmp_path / "junit.xml").read_text()


def test_a_test_of_a_shared_image_does_not_give_its_outcome_to_the_other_target(capsys):
    tested = receipt(capability="7.5")
    print_outcome(
        target_named("tf1.15-t4"), "gpuimg:tf1.15-volta", Image("sha256:0", 1, (), {}), tested
    )
    heading, *details = capsys.readouterr().out.splitlines()
    assert heading == f"tf1.15-sm75: {tested.evidence}"
    assert "  It shares the image gpuimg:tf1.15-volta." in details
