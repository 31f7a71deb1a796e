"""A user's matrix file extends the shipped one, and each fault in it is named."""

import codecs
import re

import pytest

from gpuimg.errors import InputError
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.values import numbers

ROW = """\
version: 1
wheels:
  - name: tf2.10
    version: 2.10.0
    python: 3.10
    date: 2022-10-01
    cuda: 11.2
    cudnn: 8.1
    sass: [7.0, 8.0]
    platforms: [scratch-11.2.2]
    source: my notes
"""


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "mine.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_matrix([path])

    return load


def test_every_series_from_1_13_has_a_stack_on_scratch(matrix):
    expected = ["1.13", "1.14", "1.15", *(f"2.{minor}" for minor in range(23))]
    assert [stack.series for stack in matrix.stacks if stack.base_name == "scratch"] == expected


def test_stacks_with_a_borrowed_ptxas_need_driver_450(matrix):
    branches = [numbers(stack.min_driver)[0] for stack in matrix.stacks if stack.base != "ngc"]
    assert min(branches) == 450


@pytest.mark.parametrize(
    "content",
    [
        ROW,
        ROW.replace("\n", "\r\n"),
        codecs.BOM_UTF8 + ROW.encode(),
        ROW.encode("utf-16"),
        "---\n" + ROW.replace("3.10", '"3.10"') + "    pins:\nngc:\n",
    ],
    ids=["plain", "crlf", "bom", "utf-16", "quoted with empty keys"],
)
def test_a_row_replaces_the_one_of_its_name(load, content):
    stacks = [
        stack for stack in load(content).stacks if stack.series == "2.10" and stack.base != "ngc"
    ]
    assert [stack.name for stack in stacks if not stack.is_further_build] == ["tf2.10-scratch"]
    assert {(stack.tensorflow, stack.python) for stack in stacks} == {("2.10.0", "3.10")}


def test_a_row_with_a_new_name_is_added(load, matrix):
    assert load(ROW.replace("2.10", "2.99")).series == [*matrix.series, "2.99"]


# Each anchor doubles the one before, as in the "billion laughs" attack.
LAUGHS = "version: 1\na0: &a0 [x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
FAULTS = {
    "mine.yaml:3: wheels[0]: Object missing required field `source`": ROW.replace(
        "    source: my notes\n", ""
    ),
    "mine.yaml:5: wheels[0]: Object contains unknown field `pyton`": ROW.replace("python", "pyton"),
    "mine.yaml:9: wheels[0].sass[1]: 'sm_80' is not valid": ROW.replace("8.0]", "sm_80]"),
    "mine.yaml:12: the key 'python' is repeated": ROW + "    python: 3.9\n",
    "mine.yaml:12: wheels[0].pins[0]: '--index-url x' is not valid": ROW
    + "    pins: [--index-url x]\n",
    "write a date as YYYY-MM-DD": ROW.replace("2022-10-01", "01/10/2022"),
    r"'version:\xa01'": ROW.replace(" ", "\N{NO-BREAK SPACE}", 1),
    r"'\tpython: 3.10'": ROW.replace("    python", "\tpython"),
    "has 2 rows named tf2.10": ROW + ROW.partition("wheels:\n")[2],
    "names the platform scratch-9": ROW.replace("scratch-11.2.2", "scratch-9"),
    "two platforms on one base": ROW.replace("scratch-11.2.2", "scratch-11.2.2, scratch-11.8.0"),
    "no driver is known for CUDA 14.0": ROW.replace("cuda: 11.2", "cuda: 14.0"),
    "must be named tf2.10": ROW.replace("name: tf2.10", "name: mine"),
    "`recalled` names `colour`": ROW + "    recalled: [colour]\n",
    "say where the pairing fails": "version: 2\nknown_bad: [{name: a, reason: b, source: c}]",
    "write 2.21 for 2.21.0": (
        "version: 2\nknown_bad: [{name: a, tensorflow: [2.21.0], reason: b, source: c}]"
    ),
    "Upgrade gpuimg": ROW.replace("version: 1\n", "version: 4\nnovelty: 1\n"),
    "Start it with the line `version: 3`": "",
    "Save it as UTF-8": ROW.replace("my notes", "José").encode("cp1252"),
    "larger than the limit": ROW + "#" * 2_000_000,
    "20 levels of nesting": "[" * 21 + "]" * 21,
    "nesting": "[" * 100_000,
    "200,000 values": LAUGHS,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(load, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(FAULTS[message])
