"""What locking and building a project do inside an image. It is run as one script: the task on stdin, as JSON."""

import base64
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

_IMPORT_SECONDS = 300
_CALL_BACKEND = """
import functools, importlib, json, sys
backend, paths, hook, arguments, answer = json.loads(sys.argv[1])
sys.path[:1] = paths
module, _, member = backend.partition(":")
hooks = functools.reduce(getattr, filter(None, member.split(".")), importlib.import_module(module))
result = getattr(hooks, hook, list)(*arguments)
with open(answer, "w") as file:
    json.dump(result, file)
"""


def survey() -> Dict[str, Any]:
    installed = [
        {"name": name, "version": version, "requires": requires}
        for name, version, requires in _installed()
    ]
    return {
        "python": platform.python_version(),
        "glibc": os.confstr("CS_GNU_LIBC_VERSION"),
        "installed": installed,
    }


def _installed() -> Iterator[Tuple[str, str, List[str]]]:
    if sys.version_info >= (3, 8):
        from importlib.metadata import distributions

        for found in distributions():
            yield found.metadata["Name"] or "", found.version or "", found.requires or []
    else:
        from pip._vendor import pkg_resources

        for found in pkg_resources.working_set:
            yield (
                found.project_name,
                found.version,
                [str(requirement) for requirement in found.requires()],
            )


def build(
    files: Dict[str, str],
    source: str,
    subdirectory: Optional[str],
    backend: str,
    paths: List[str],
    known: List[str],
) -> Dict[str, Any]:
    """Builds a source archive with the given wheels alone, unless its backend first asks for more than is `known`."""
    home = Path(tempfile.mkdtemp())
    os.chdir(home)
    for name, content in files.items():
        Path(name).write_bytes(base64.b64decode(content))
    pip, *tools = (name for name in files if name != source)
    python, answer = str(home / "tools/bin/python"), home / "answer.json"
    os.environ["PATH"] = f"{home}/tools/bin:{os.environ['PATH']}"

    def call(hook: str, *arguments: str) -> Any:
        top = list(Path("source").iterdir())
        folder = (top[0] if len(top) == 1 and top[0].is_dir() else Path("source")) / (
            subdirectory or ""
        )
        _run(
            python,
            "-c",
            _CALL_BACKEND,
            json.dumps([backend, paths, hook, arguments, str(answer)]),
            cwd=folder,
        )
        return json.loads(answer.read_text())

    try:
        _run(sys.executable, "-m", "venv", "--without-pip", "tools")
        _run(python, f"{pip}/pip", "install", "--no-deps", "--no-compile", pip, *tools)
        shutil.unpack_archive(source, "source")
        requires = [text for text in call("get_requires_for_build_wheel") if text not in known]
        if requires:
            return {"requires": requires}
        Path("built").mkdir()
        built = home / "built" / call("build_wheel", str(home / "built"))
    except subprocess.CalledProcessError as error:
        return {
            "log": error.output.decode(errors="replace"),
            "has_compiler": bool(shutil.which("gcc")),
        }
    except OSError as error:
        return {"log": str(error)}
    with zipfile.ZipFile(built) as wheel:
        name = next(
            name for name in wheel.namelist() if name.split(".")[-1] == "dist-info/METADATA"
        )
        return {"metadata": wheel.read(name).decode(errors="replace")}


def _run(*command: str, cwd: Optional[Path] = None) -> None:
    subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)


def imports(modules: List[str], driver_stub: str) -> Dict[str, str]:
    """The output of each import that fails. Each has its own process, since one may crash or spoil the next."""
    if Path(driver_stub).exists():
        os.environ["LD_PRELOAD"] = driver_stub
    failures = {}
    for module in modules:
        command = [sys.executable, "-c", "import sys; __import__(sys.argv[1])", module]
        try:
            subprocess.run(
                command,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=True,
                timeout=_IMPORT_SECONDS,
            )
        except subprocess.CalledProcessError as error:
            failures[module] = error.output.decode(errors="replace") or str(error)
        except subprocess.TimeoutExpired:
            failures[module] = f"The import did not end in {_IMPORT_SECONDS} s."
    return failures


if __name__ == "__main__":
    request = json.load(sys.stdin)
    tasks: Dict[str, Any] = {"survey": survey, "build": build, "imports": imports}
    print("\n" + request["mark"] + json.dumps(tasks[request["task"]](**request["options"])))
