"""Adapted builds, with a small stand-in for TensorFlow from a file or an index on loopback."""

import json

import pytest
import yaml

from environments import compile_so
from package_index import serving_index, wheel_bytes
from real_code import ptx
from support import SMALL_MATRIX

pytestmark = pytest.mark.engine

PACKAGE = "/opt/conda/lib/python3.6/site-packages/tensorflow"


@pytest.fixture
def rows(make, tmp_path):
    code = make("sm_60", "sm_70", "sm_75", "sm_80", ptx("sm_80"))
    library = compile_so(tmp_path / "libtensorflow_cc.so.2", code=code).read_bytes()
    contents = {"tensorflow/__init__.py": "", "tensorflow/libtensorflow_cc.so.2": library}
    small = yaml.load(SMALL_MATRIX.read_text(), yaml.CBaseLoader)
    with serving_index() as index:
        index.wheel("tensorflow", "1.1.0", "nvidia-dali-cuda110", contents=contents)
        wheel = small["wheels"][0] | {"package": "tensorflow", "index": index.url, "ptx": ["8.0"]}
        platform = small["platforms"][0] | {
            "cublas_sass": ["8.0", "9.0"],
            "cudnn_sass": ["8.0", "9.0"],
        }
        refit = {
            "name": "hopper",
            "tensorflow": ["1.1"],
            "recompile_for": ["9.0"],
            "source": "a test",
        }
        tables = {
            "wheels": [wheel | {"without": ["nvidia-"], "platforms": [platform["name"]]}],
            "platforms": [platform],
            "refits": [
                refit | {"tools": ["cuda-nvcc-tools=12.9"], "aliases": ["libcupti.so.11.2"]}
            ],
        }
        (tmp_path / "matrix.yaml").write_text(json.dumps({"version": 2, **tables}))
        yield tmp_path / "matrix.yaml"


def test_the_image_has_the_new_code_and_none_of_the_tools(bench, rows):
    # It fails its test, since its TensorFlow is a stand-in.
    result = bench.gpuimg("build", "tf1.1-hopper", "--matrix", rows, "--json", "--verbose", exits=1)
    [image] = json.loads(result.stdout)["images"]
    assert "Compiled 100% of" in result.stderr
    [binary] = (
        library
        for library in bench.gpuimg.json("audit", image["id"], "--gpu=h100", exits=1)["libraries"]
        if "libtensorflow_cc" in library["path"]
    )
    assert (binary["sass"], binary["ptx"]) == (["9.0"], ["8.0"])
    assert "libtensorflow_cc.so.2" in bench.shell(image["id"], f"cat {PACKAGE}/RECOMPILED.txt")
    assert (
        bench.shell(
            image["id"], "find / -xdev -name fatbinary -o -name '*.cubin' -o -name recompile.py"
        )
        == ""
    )
    bench.shell(image["id"], "python -c \"import ctypes; ctypes.CDLL('libcupti.so.11.2')\"")
    bench.ask("rmi", image["id"])


def test_the_matrixs_flags_reach_xla_beside_the_users_own(bench, tmp_path):
    small = yaml.load(SMALL_MATRIX.read_text(), yaml.CBaseLoader)
    platform = small["platforms"][0] | {"name": "newer"}
    refit = {
        "name": "flags",
        "tensorflow": ["1.1"],
        "platform": "newer",
        "xla_flags": ["--xla_a=1", "--xla_b=2"],
    }
    tables = {"version": 3, "platforms": [platform], "refits": [refit | {"source": "a test"}]}
    (tmp_path / "matrix.yaml").write_text(json.dumps(tables))
    options = (
        "--matrix",
        SMALL_MATRIX,
        "--matrix",
        tmp_path / "matrix.yaml",
        "--base=scratch-stock11.8",
    )
    [image] = bench.gpuimg.json("build", "tf1.1-turing", *options, exits=1)["images"]
    show = "os.system('printenv XLA_FLAGS')"
    program = f"import os; {show}; os.environ['XLA_FLAGS'] = '--xla_d=4'; {show}"
    printed = bench.shell(image["id"], f'python -c "{program}"', "--env=XLA_FLAGS=--xla_c=3")
    assert printed.splitlines() == [
        "--xla_a=1 --xla_b=2 --xla_c=3",
        "--xla_a=1 --xla_b=2 --xla_d=4",
    ]
    bench.ask("rmi", image["id"])


@pytest.mark.slow
def test_the_layer_for_nvidias_wheel_has_what_its_source_opens(docker, tmp_path):
    """NVIDIA/tensorflow r1.15.5+nv23.03 opens these in its dso_loader.cc, or links them."""
    versions = {
        "cudart": 12,
        "cublas": 12,
        "cufft": 11,
        "curand": 10,
        "cusolver": 11,
        "cusparse": 12,
        "cupti": 12,
    }
    names = [
        f"lib{name}.so.{version}" for name, version in (versions | {"cudnn": 8, "nccl": 2}).items()
    ]
    wheel = tmp_path / "nvidia_tensorflow-1.15.5+nv23.03-cp38-cp38-linux_x86_64.whl"
    needs = [
        "nvidia-cublas-cu12~=12.1",
        "nvidia-dali-nvtf-plugin==1.23.0+nv23.03",
        "tensorrt~=8.5",
        "h5py==2.10.0",
    ]
    wheel.write_bytes(
        wheel_bytes("nvidia-tensorflow", "1.15.5+nv23.03", needs, tag="cp38-cp38-linux_x86_64")
    )
    [image] = docker.gpuimg.json("build", "tf1.15-ampere-scratch", "--wheel", wheel, exits=1)[
        "images"
    ]
    assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"]
    program = (
        f"import ctypes, h5py, tensorboard; print(len([ctypes.CDLL(name) for name in {names}]))"
    )
    assert docker.shell(image["id"], f'python -c "{program}"') == "9\n"
    docker.ask("rmi", image["id"])
