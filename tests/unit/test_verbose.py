"""Checks --verbose, and what a bug of gpuimg's own looks like."""

import json

import click
import pytest

from gpuimg import console
from gpuimg.cli.batch import Batch
from gpuimg.cli.main import gpuimg as command_line
from gpuimg.programs import run_program


def commands_of(group):
    """Yield every command under the group, at any depth."""
    for name in group.list_commands(click.Context(group)):
        command = group.get_command(click.Context(group), name)
        yield command
        if isinstance(command, click.Group):
            yield from commands_of(command)


def test_every_command_takes_it_once():
    # Each is loaded twice, which must not add the option twice.
    for command in [command_line, *commands_of(command_line), *commands_of(command_line)]:
        options = [parameter.opts for parameter in command.params]
        assert options.count(["--verbose"]) == 1, command.name


@pytest.mark.parametrize("arguments", [["--verbose", "audit"], ["audit", "--verbose"], ["audit"]])
def test_it_shows_the_commands_run_and_their_messages(gpuimg, tmp_path, arguments):
    python = tmp_path / "python"
    python.write_text('#!/bin/sh\necho "a word of its own" >&2\nexec python3 "$@"\n')
    python.chmod(0o755)
    result = gpuimg(*arguments, "--python", python, "--json", exits=1)
    assert json.loads(result.stdout)["findings"][0]["id"] == "tensorflow-missing"
    shown = [f"$ {python} -B - survey" in result.stderr, "a word of its own" in result.stderr]
    assert shown == ["--verbose" in arguments] * 2


def test_it_shows_no_secret_and_no_whole_script(monkeypatch, capsys):
    monkeypatch.setattr(console, "verbose", True)
    address = "https://me:hunter2@127.0.0.1/simple"
    script = 'echo "$0" >&2\nexit 3'
    run_program(["sh", "-c", script, address, "--env=WANDB_API_KEY=hunter2", "--env=USER=me"])
    assert capsys.readouterr().err.splitlines() == [
        """$ sh -c 'echo "$0" >&2 ...' https://127.0.0.1/... """
        "--env=WANDB_API_KEY=... --env=USER=me",
        "https://127.0.0.1/...",
        "It ended with exit code 3.",
    ]


@pytest.mark.parametrize("name", ["MYSQL_PWD", "AWS_CREDENTIALS", "HTTPS_PROXY", "db.password"])
def test_a_secret_is_hidden_whatever_its_variable_is_called(monkeypatch, capsys, name):
    monkeypatch.setattr(console, "verbose", True)
    run_program(["true", f"--env={name}=me:hunter2@127.0.0.1:9", "--env=CUDA_VISIBLE_DEVICES=1"])
    assert capsys.readouterr().err == f"$ true --env={name}=... --env=CUDA_VISIBLE_DEVICES=1\n"


@pytest.mark.parametrize("variable", ["GPUIMG_PYPI", "GPUIMG_CONDA_FORGE"])
def test_a_password_that_breaks_its_address_is_not_shown(gpuimg, variable):
    mirrored = gpuimg.with_environment(**{variable: "http://me:hunter/two2@127.0.0.1:9/mirror"})
    errors = mirrored("render", "tf2.6-ampere", "--verbose", exits=2).stderr
    assert "%2F" in errors
    assert "hunter" not in errors
    assert "two2" not in errors


@pytest.fixture
def buggy(gpuimg, tmp_path):
    """Return a gpuimg whose `list` raises an exception that it does not expect."""
    (tmp_path / "sitecustomize.py").write_text(
        "import gpuimg.matrix.grid\n"
        "def grid(*_, **__):\n"
        "    raise ValueError('a slip\\nof two lines')\n"
        "gpuimg.matrix.grid.cells = grid\n"
    )
    return gpuimg.with_environment(PYTHONPATH=tmp_path)


def test_a_bug_gives_one_line_and_the_way_to_report_it(buggy):
    [line] = buggy("list", exits=1, bug=True).stderr.splitlines()
    assert "(ValueError: a slip)" in line
    assert "--verbose, and report" in line
    answer = json.loads(buggy("list", "--json", exits=1, bug=True).stdout)
    assert answer["error"] == line.removeprefix("Error: ")
    details = buggy("list", "--verbose", exits=1, bug=True).stderr
    assert details.startswith("Traceback")
    assert details.endswith(f"of two lines\n{line}\n")


def test_a_bug_in_one_of_several_targets_leaves_the_others_to_be_built(capsys):
    batch = Batch(several=True, junit=None, as_json=True)
    with batch.attempt("tf2.6-ampere"):
        raise KeyError("a slip")
    with pytest.raises(SystemExit, match="1"):
        batch.finish()
    assert "KeyError" in json.loads(capsys.readouterr().out)["errors"][0]["error"]
