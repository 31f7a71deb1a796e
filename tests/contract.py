"""Holds today's gpuimg to what a release answered. released/README.md describes the files."""

import json
import shlex
import shutil

from support import ROOT

RELEASE = ROOT / "tests" / "released" / "7559661"


# Command lines whose refusal has become an answer, each with one that is still refused.
NOW_SERVED = {"resolve --json tf1.14-ampere": "resolve --json tf1.14-ampere-cuda"}


def recorded(part):
    return json.loads((RELEASE / "contract.json").read_text())[part]


def key_paths(value, path=""):
    """Return each key at any depth with its value's type, such as `images[].size: int`.

    A key whose value is null has no type.
    """
    paths = set() if value is None or not path else {f"{path}: {type(value).__name__}"}
    if isinstance(value, dict):
        for key, inner in value.items():
            inner_path = f"{path}.{key}" if path else key
            paths |= {inner_path} if inner is None else key_paths(inner, inner_path)
    elif isinstance(value, list):
        for inner in value:
            paths |= key_paths(inner, f"{path}[]")
    return paths


def working_copy(folder):
    return shutil.copytree(RELEASE, folder / "release")


def replay(gpuimg, step, folder):
    """Run a recorded command line, which must end as it did and give at least the same keys."""
    gpuimg = gpuimg.with_environment(**step.get("environment", {}))
    command = NOW_SERVED.get(step["command"], step["command"])
    result = gpuimg(*shlex.split(command), exits=step["exits"], cwd=folder / step["folder"])
    paths = key_paths(json.loads(result.stdout))
    names = {path.partition(":")[0] for path in paths}
    assert set(step["keys"]) - paths - names == set(), step["command"]
