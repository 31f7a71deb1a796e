"""How requirements files and a project's imports are read."""

import os

import pytest

from gpuimg.errors import InputError
from gpuimg.project.imports import third_party_imports
from gpuimg.project.requirements import read_requirements
from repositories import write_files

CLEAN = "# café\nTensorFlow_GPU == 1.12.0  # why\nrequests[socks]>=2 ; python_version < '3.8'\n"


def lines_of(root, file="requirements.txt"):
    return [(str(entry.place), str(entry)) for entry in read_requirements(root, file).entries]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, saved):
    assert lines_of(write_files(tmp_path, {"requirements.txt": saved})) == [
        ("requirements.txt:2", "tensorflow-gpu==1.12.0"),
        ("requirements.txt:3", 'requests[socks]>=2 ; python_version < "3.8"'),
    ]


def test_includes_constraints_and_indexes_keep_their_places(tmp_path):
    files = {
        "requirements.txt": (
            "-r more\\base.txt\n-c more/pins.txt\nsix==1.12 \\\n  --hash=sha256:00\n"
        ),
        "more/base.txt": (
            "-r ../requirements.txt\n--extra-index-url https://example.org/simple\n"
            "numpy\n-f wheels\n"
        ),
        "more/pins.txt": "numpy<1.17\n",
    }
    found = read_requirements(write_files(tmp_path, files), "requirements.txt")
    assert [(str(entry.place), entry.name, entry.constraint) for entry in found.entries] == [
        ("more/base.txt:3", "numpy", False),
        ("more/pins.txt:1", "numpy", True),
        ("requirements.txt:3", "six", False),
    ]
    assert [(index.option, index.url, str(index.place)) for index in found.indexes] == [
        ("--extra-index-url", "https://example.org/simple", "more/base.txt:2"),
        ("--find-links", "wheels", "more/base.txt:4"),
    ]


@pytest.mark.parametrize(
    ("line", "name", "url", "path", "editable"),
    [
        ("-e .", None, None, ".", True),
        ("./libs/ops", None, None, "libs/ops", False),
        (
            "-e git+https://example.org/a.git@v1#egg=My_Lib",
            "my-lib",
            "git+https://example.org/a.git@v1#egg=My_Lib",
            None,
            True,
        ),
        ("-e git+https://example.org/a.git", None, "git+https://example.org/a.git", None, True),
        ("lib @ https://example.org/a.zip", "lib", "https://example.org/a.zip", None, False),
        ("six @ file:///tmp/build/80754af9/six_1605205327372/work", "six", None, None, False),
    ],
)
def test_sources(tmp_path, line, name, url, path, editable):
    [entry] = read_requirements(write_files(tmp_path, {"r.txt": line}), "r.txt").entries
    assert (entry.name, entry.url, entry.path, entry.editable) == (name, url, path, editable)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("numpy=1.16", "is not a requirement"),
        ("--frobnicate", "is not an option"),
        ("--help", "is not an option"),
        ("-r ../secret.txt", "outside the project"),
        ("-r link.txt", "outside the project"),
        ("-r pipe.txt", "no such file"),
        ("-r https://example.org/r.txt", "not fetched"),
        ("-e ../other", "outside the project"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    files = {"secret.txt": "numpy\n", "project/requirements.txt": f"six\n{line}\n"}
    root = write_files(tmp_path, files) / "project"
    (root / "link.txt").symlink_to(tmp_path / "secret.txt")
    os.mkfifo(root / "pipe.txt")
    with pytest.raises(InputError, match=rf"^requirements.txt:2: .*{cause}"):
        lines_of(root)


def test_third_party_imports(tmp_path):
    files = {
        "train.py": '''
            """import fake"""
            import os, cPickle, numpy as np  # import other
            from google.protobuf import text_format
            from . import sibling
            import model, helpers, keras, yaml
            try:
                import ujson, scipy
            except ImportError:
                print "slow"
            ''',
        "model/__init__.py": "def load():\n    from scipy.io import loadmat\n",
        "model/keras.py": "",
        "tools/helpers.py": "",
        "yaml.py": "",
        "env/pyvenv.cfg": "",
        "env/lib/installed.py": "import torch\n",
    }
    found = third_party_imports(write_files(tmp_path, files))
    assert [(one.module, str(one.place), one.optional) for one in found] == [
        ("google.protobuf", "train.py:3", False),
        ("keras", "train.py:5", False),
        ("numpy", "train.py:2", False),
        ("scipy", "model/__init__.py:2", False),
        ("ujson", "train.py:7", True),
    ]
