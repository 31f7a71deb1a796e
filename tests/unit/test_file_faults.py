"""Checks that each kind of file that users keep is refused alike, by name, when it is faulty."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpuimg.errors import InputError
from gpuimg.locking.lock import read_lock
from gpuimg.matrix.load import load_matrix
from gpuimg.project.config import read_project
from support import ROOT, SMALL_MATRIX

LOCK = (ROOT / "locks/tf1.15-scratch.lock").read_text()
PROJECT = "version: 1\ntarget: tf2.6-ampere\ndate: 2021-01-01\nrun:\n  env: [A=1]\n  gpus: all\n"
# For each kind of file: a sound text, how it is read, and a command that reads it.
KINDS = {
    "matrix": (
        SMALL_MATRIX.read_text(),
        lambda path: load_matrix([path]),
        ["list", "--matrix", "gpuimg.yaml"],
    ),
    "lock": (LOCK, read_lock, ["resolve", "tf1.15-turing", "--lock", "gpuimg.yaml"]),
    "project": (PROJECT, lambda path: read_project(path.parent), ["run"]),
}
# Each message, with the edit that should bring it about.
FAULTS = {
    "Correct the YAML": lambda text: text + "a: [",
    "the key 'version' is repeated": lambda text: text + "version: 1\n",
    "Upgrade gpuimg": lambda text: text.replace("version: 1\n", "version: 99\nnovelty: 1\n", 1),
    "larger than the limit": lambda text: text + "#" * 2_000_000,
    "20 levels of nesting": lambda text: text + "a: " + "[" * 21 + "]" * 21,
    "does not state its format": lambda _: "- a list",
    "unknown field `colour`": lambda text: text + "colour: red\n",
    "another document": lambda text: f"{text}---\n{text}",
    "names no anchor": lambda text: text + "a: &a [*a]\n",
    "the anchor &a is repeated": lambda text: text + "a: &a [&a b]\n",
    "a key must be text": lambda text: text + "? [a]\n: b\n",
    "Save it as UTF-8": lambda text: text + "\0",
}


@pytest.mark.parametrize("message", FAULTS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_is_named_with_its_file(tmp_path, kind, message):
    text, read, _ = KINDS[kind]
    path = tmp_path / "gpuimg.yaml"
    path.write_text(FAULTS[message](text))
    with pytest.raises(InputError, match=f"(?s){re.escape(str(path))}.*{re.escape(message)}"):
        read(path)


@pytest.mark.parametrize("kind", KINDS)
def test_a_fault_exits_2_and_leaves_the_file_alone(gpuimg, tmp_path, kind):
    text, _, arguments = KINDS[kind]
    path = tmp_path / "gpuimg.yaml"
    path.write_text(f"{text}version: 1\n")
    message = gpuimg(*arguments, cwd=tmp_path, exits=2).stderr
    assert re.match(r"Error: \S*gpuimg.yaml:\d+: the key", message)
    assert path.read_text() == f"{text}version: 1\n"


@pytest.mark.parametrize("name", ["../../escaped.whl", "/tmp/escaped.whl", "..", "a/b.whl", "-rf"])
def test_a_locked_file_cannot_lie_outside_its_folder(tmp_path, name):
    (tmp_path / "my.lock").write_text(re.sub(r"file: [^,]+", f"file: {name}", LOCK, count=1))
    with pytest.raises(InputError, match=rf"\.file: '{name}' is not valid"):
        read_lock(tmp_path / "my.lock")


def test_anchors_are_expanded(tmp_path):
    (tmp_path / "gpuimg.yaml").write_text(
        PROJECT + "packages: &names [&name a, b]\nignore: *names\nsystem: [*name]\n"
    )
    project = read_project(tmp_path)
    assert (project.packages, project.ignore, project.system) == (("a", "b"), ("a", "b"), ("a",))


@given(
    edits=st.lists(
        st.tuples(
            st.floats(0, 1), st.integers(0, 9), st.text(" \n:-[]{},&*!?'\"#`$.a1\x1b", max_size=4)
        )
    )
)
def test_no_edit_gives_a_traceback_or_steers_the_terminal(tmp_path_factory, edits):
    text, read, _ = KINDS["project"]
    for share, length, insertion in edits[:2]:
        start = int(share * len(text))
        text = text[:start] + insertion + text[start + length :]
    path = tmp_path_factory.getbasetemp() / "gpuimg.yaml"
    path.write_text(text)
    message = ""
    try:
        read(path)
    except InputError as error:
        message = str(error)
    finally:
        path.unlink()
    assert "\x1b" not in message


@pytest.mark.parametrize(
    "line", ['"\\e[2J": 1', '"a` - at `$.b": 1', '"a\\nb": 1', 'run: {"x - at `$.y[9]": 1}']
)
def test_an_odd_key_is_quoted_safely(tmp_path, line):
    (tmp_path / "gpuimg.yaml").write_text(f"version: 1\ntarget: tf2.6\n{line}\n")
    with pytest.raises(InputError, match="unknown field") as refusal:
        read_project(tmp_path)
    assert "\x1b" not in str(refusal.value)
