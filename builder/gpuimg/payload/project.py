"""Does what locking and building a project need done inside an image."""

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
from typing import Any, Callable, Dict, List, Optional

_IMPORT = "import sys; __import__(sys.argv[1])"
_IMPORT_SECONDS = 300
# Calls one hook of a build backend (PEP 517). A hook that the backend lacks gives an empty list.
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
    """Return the versions of Python and glibc, and the installed packages in the path's order."""
    return {
        "python": platform.python_version(),
        "glibc": os.confstr("CS_GNU_LIBC_VERSION"),
        "installed": _installed_packages(),
    }


def _installed_packages() -> List[Dict[str, Any]]:
    packages = []
    if sys.version_info >= (3, 8):
        from importlib.metadata import distributions

        for found in distributions():
            name = found.metadata["Name"] or ""
            requires = found.requires or []
            packages.append({"name": name, "version": found.version or "", "requires": requires})
    else:
        # The one reader of metadata that such an old Python is sure to have.
        from pip._vendor import pkg_resources

        for found in pkg_resources.working_set:
            name = found.project_name
            requires = [str(requirement) for requirement in found.requires()]
            packages.append({"name": name, "version": found.version, "requires": requires})
    return packages


def build(
    files: Dict[str, str],
    source: str,
    subdirectory: Optional[str],
    backend: str,
    paths: List[str],
    known: List[str],
) -> Dict[str, Any]:
    """Build a source archive with the given wheels alone, and return the wheel's `metadata`.

    `files` has, by name and in base64, the archive `source` and the wheels, of which pip's is the
    first. If the backend asks for more than is `known`, return that as `requires` and build
    nothing. If the build fails, return its `log`.
    """
    home = Path(tempfile.mkdtemp())
    os.chdir(home)
    for name, content in files.items():
        Path(name).write_bytes(base64.b64decode(content))
    wheels = [name for name in files if name != source]
    python = str(home / "tools/bin/python")
    os.environ["PATH"] = f"{home}/tools/bin:{os.environ['PATH']}"

    def call(hook: str, *arguments: str) -> Any:
        answer = home / "answer.json"
        request = json.dumps([backend, paths, hook, arguments, str(answer)])
        folder = _top_folder(Path("source")) / (subdirectory or "")
        _run(python, "-c", _CALL_BACKEND, request, cwd=folder)
        return json.loads(answer.read_text())

    try:
        _run(sys.executable, "-m", "venv", "--without-pip", "tools")
        # pip runs from inside its own wheel.
        _run(python, f"{wheels[0]}/pip", "install", "--no-deps", "--no-compile", *wheels)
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
    return {"metadata": _metadata_of(built)}


def _top_folder(unpacked: Path) -> Path:
    """Return the one folder that an archive holds, or else the folder it was unpacked into."""
    entries = list(unpacked.iterdir())
    if len(entries) == 1 and entries[0].is_dir():
        return entries[0]
    return unpacked


def _metadata_of(wheel: Path) -> str:
    with zipfile.ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        return archive.read(name).decode(errors="replace")


def imports(modules: List[str], driver_stub: str) -> Dict[str, str]:
    """Try to import each module, and return the output of those that fail.

    Each has its own process, since one may crash or spoil the next. So it also has the sys.path
    that a user's program has, without the payload on it.
    """
    if Path(driver_stub).exists():
        os.environ["LD_PRELOAD"] = driver_stub
    failures = {}
    for module in modules:
        try:
            _run(sys.executable, "-c", _IMPORT, module, timeout=_IMPORT_SECONDS)
        except subprocess.CalledProcessError as error:
            failures[module] = error.output.decode(errors="replace") or str(error)
        except subprocess.TimeoutExpired:
            failures[module] = f"The import did not end in {_IMPORT_SECONDS} s."
    return failures


def _run(*command: str, cwd: Optional[Path] = None, timeout: Optional[float] = None) -> None:
    """Run a command. If it fails, raise CalledProcessError with all that it printed."""
    subprocess.run(
        list(command),
        cwd=cwd,
        timeout=timeout,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=True,
    )


TASKS: Dict[str, Callable[..., Any]] = {"survey": survey, "build": build, "imports": imports}
