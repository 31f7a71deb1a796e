"""Checks what people see: help, stages, and an engine's log."""

import io
import os
import re
import shlex
import subprocess
import sys
import threading

import click
import pytest

from gpuimg import progress
from gpuimg.cli.main import TASKS
from gpuimg.cli.main import gpuimg as command_line
from gpuimg.console import wrap_for_terminal
from gpuimg.engine.build_log import new_build_log
from support import wait_for

COMMANDS = [name for names in TASKS.values() for name in names]
# As Docker 26 and Podman 5 print a step that fails.
DOCKERS_FAILURE = """\
#8 [stage-1 2/6] RUN --mount=from=cuda-71ef0a45,target=/packages     export FILE_TIME=1
#8 0.210 Unpacking cudnn.conda
#8 DONE 21.0s
#9 [stage-1 3/6] RUN --network=none --mount=from=python-d34ba238,target=/packages \
    export FILE_TIME=1
#9 0.512 \x1b[31mCannot reach https://me:secret@mirror.example/\x1b[0m
#9 ERROR: process "/bin/sh -c export FILE_TIME=1" did not complete successfully: exit code: 1
------
Dockerfile:31
--------------------
  31 | >>> RUN --mount=from=python-d34ba238,target=/packages
"""
PODMANS_FAILURE = """\
[2/2] STEP 4/9: RUN --mount=from=cuda-71ef0a45,target=/packages     export FILE_TIME=1
Unpacking cudnn.conda
[2/2] STEP 5/9: RUN --mount=from=python-d34ba238,target=/packages     export FILE_TIME=1
Cannot reach https://me:secret@mirror.example/
Error: building at STEP "RUN export FILE_TIME=1": while running runtime: exit status 1"""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_help_lists_every_command_once_with_a_whole_sentence(gpuimg):
    text = gpuimg.with_environment(COLUMNS=80)("--help").stdout
    assert sorted(COMMANDS) == command_line.list_commands(None)
    assert re.findall(r"^  (\w+)  +[A-Z].*[^.]\.$", text, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("name", sorted(set(COMMANDS) - {"completion"}))
def test_each_command_has_examples_that_it_accepts(gpuimg, name):
    examples = re.findall(
        rf"^ +gpuimg ({name}\b[^|\n]*)$", gpuimg(name, "--help").stdout, re.MULTILINE
    )
    assert examples
    for example in examples:
        _, *words = shlex.split(example)
        command = command_line.get_command(None, name)
        if isinstance(command, click.Group) and words:
            command = command.commands[words.pop(0)]
        command.make_parser(click.Context(command)).parse_args(words)


def test_a_terminal_gets_whole_words_and_whole_commands(monkeypatch):
    monkeypatch.setenv("COLUMNS", "30")
    text = "  Install the well-known toolkit, then run `sudo systemctl restart docker`.\nShort."
    assert wrap_for_terminal(text, io.StringIO()) == text
    assert wrap_for_terminal(text, Terminal()).splitlines() == [
        "  Install the well-known",
        "    toolkit, then run",
        "    `sudo systemctl restart docker`.",
        "Short.",
    ]


def test_a_terminal_with_no_size_counts_as_80_columns(monkeypatch):
    # pytest calls it too, with keywords.
    monkeypatch.setattr("shutil.get_terminal_size", lambda **_: os.terminal_size((0, 0)))
    assert [len(line) for line in wrap_for_terminal("word " * 17, Terminal()).splitlines()] == [
        79,
        6,
    ]


def test_without_a_terminal_a_stage_is_one_line(capsys):
    with progress.stage("Locking"), progress.stage("Downloading"):
        progress.report("3 MB", 0.5)
    with progress.stage("Building"):
        pass
    assert re.fullmatch(r"\[\d+:\d\d\] Locking\n\[\d+:\d\d\] Building\n", capsys.readouterr().err)


def test_without_a_terminal_a_long_stage_keeps_saying_what_it_does(monkeypatch):
    lines = []
    monkeypatch.setattr(progress, "say", lines.append)
    monkeypatch.setattr(progress, "_REMINDER_SECONDS", 0.01)
    threads = set(threading.enumerate())
    with progress.stage("Building"):
        wait_for(lambda: lines[-1].endswith("]   Building"))
        progress.report("Python", 0.5)
        wait_for(lambda: sum(line.endswith("]   Building: Python (50%)") for line in lines) > 1)
    assert set(threading.enumerate()) <= threads


def test_on_a_terminal_a_stage_shows_its_progress_and_leaves_one_line():
    script = """if True:
        import sys
        from gpuimg import progress
        with progress.stage("Building"):
            progress.report("[CUDA]", 0.5)
            sys.stdin.readline()
    """
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "PYTHONUTF8": "1"}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=terminal, env=environment
    ) as child:
        os.close(terminal)
        seen = b""
        while b"[CUDA]" not in seen:
            seen += os.read(screen, 4096)
        child.communicate(b"\n")
    while not re.search(rb"\x1b\[2K  Building +\d:\d\d\r\n$", seen):
        seen += os.read(screen, 4096)  # raises at the end of the output
    os.close(screen)
    assert "━".encode() in seen


@pytest.mark.parametrize("output", [DOCKERS_FAILURE, PODMANS_FAILURE], ids=["Docker", "Podman"])
def test_a_build_log_gives_the_progress_and_the_failed_steps_own_words(output, monkeypatch):
    reports = []
    stages = ["cuda-71ef0a45", "python-d34ba238"]
    monkeypatch.setattr("gpuimg.engine.build_log.report", lambda *state: reports.append(state))
    with new_build_log(str(len(output)), stages) as log, log.path.open("a") as engine:
        for start in range(0, len(output), 7):
            print(output[start : start + 7], end="", file=engine, flush=True)
            log.follow()
        log.follow(to_the_end=True)
    assert reports == [("CUDA and cuDNN", 0), ("Python", 0.5)]
    step, words, error = log.tail.splitlines()
    assert "python-d34ba238" in step
    assert words == "Cannot reach https://mirror.example/"
    assert "exit" in error
    assert log.path.read_text() == output


@pytest.mark.parametrize("start", ["#9 [stage-1  7/11]", "[2/2] STEP 7/11:"])
@pytest.mark.parametrize(
    ("command", "title"),
    [
        ("apt-get update  && apt-get install git", "apt's packages"),
        ('["bash", "-e", "-c", "make"]', "the project's hook"),
        ("--mount=from=bridge-d34ba238,target=/packages", "the bridge"),
        ("--network=none --mount=source=tools,target=/tools", "step 7/11"),
    ],
)
def test_every_step_of_a_build_has_a_name(start, command, title, monkeypatch, tmp_path):
    titles = []
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path))
    monkeypatch.setattr("gpuimg.engine.build_log.report", lambda title, _: titles.append(title))
    with new_build_log("job", []) as log:
        log.path.write_text(f"{start} RUN {command}\n")
        log.follow()
    assert titles == [title]
