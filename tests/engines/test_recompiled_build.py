"""A build that recompiles a small stand-in for TensorFlow, which comes from an index on loopback."""

import json

import pytest
import yaml

from environments import compile_so
from package_index import serving_index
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
        platform = small["platforms"][0] | {"cublas_sass": ["8.0", "9.0"], "cudnn_sass": ["8.0", "9.0"]}
        refit = {"name": "hopper", "tensorflow": ["1.1"], "recompile_for": ["9.0"], "source": "a test"}
        tables = {
            "wheels": [wheel | {"without": ["nvidia-"], "platforms": [platform["name"]]}],
            "platforms": [platform],
            "refits": [refit | {"tools": ["cuda-nvcc-tools=12.9"], "aliases": ["libcupti.so.11.2"]}],
        }
        (tmp_path / "matrix.yaml").write_text(json.dumps({"version": 2, **tables}))
        yield tmp_path / "matrix.yaml"


def test_the_image_has_the_new_code_and_none_of_the_tools(bench, rows):
    result = bench.gpuimg("build", "tf1.1-hopper", "--matrix", rows, "--json", exits=1)  # it is no real TensorFlow
    [image] = json.loads(result.stdout)["images"]
    assert "Compiled 100% of" in result.stderr
    [binary] = (
        library
        for library in bench.gpuimg.json("audit", image["id"], "--gpu=h100", exits=1)["libraries"]
        if "libtensorflow_cc" in library["path"]
    )
    assert (binary["sass"], binary["ptx"]) == (["9.0"], ["8.0"])
    assert "libtensorflow_cc.so.2" in bench.shell(image["id"], f"cat {PACKAGE}/RECOMPILED.txt")
    assert bench.shell(image["id"], "find / -xdev -name fatbinary -o -name '*.cubin' -o -name recompile.py") == ""
    bench.shell(image["id"], "python -c \"import ctypes; ctypes.CDLL('libcupti.so.11.2')\"")
    bench.ask("rmi", image["id"])
