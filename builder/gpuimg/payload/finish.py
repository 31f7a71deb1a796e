"""The last step of every build, after which the image behaves like any other.

docs/images.md lists what it promises. It runs on every rebuild of a project, so it keeps track of
what it writes, and does not search the whole image as other steps do.
"""

import configparser
import json
import os
import re
import shlex
import shutil
import site
import sys
import tarfile
from pathlib import Path
from typing import List

from .pip_limits import PipRules, constraints

_CONSTRAINTS = Path("/etc/pip-constraints.txt")
_PROFILE = Path("/etc/profile.d/gpuimg.sh")
# Root may write to the home as a further image is built, which must not lock other users out.
_OPEN_TO_ALL = ["/workspace", "/home/gpuimg"] + [
    f"/home/gpuimg/{name}" for name in (".cache", ".config", ".keras", ".local", ".nv")
]
# Only these, since an engine adds variables of its own, such as proxies with their passwords.
_IMAGES_VARIABLES = re.compile(
    r"LANG|CPATH|(LD_)?LIBRARY_PATH|LDFLAGS|PYTHONNOUSERSITE"
    r"|(CUBLAS|CUDA|CUDNN|GPUIMG|NCCL|NVIDIA|TF|XLA)_\w+"
)


def main() -> None:
    here = Path(__file__).parent
    facts = json.loads((here / "facts.json").read_text(encoding="utf-8"))
    os.umask(0o022)
    written = _add_missing_files(here / "basics.tar")
    written += _let_dpkg_keep(written)
    written += _link_python()
    written += _open_folders()
    written += _write_profile(facts["variables"])
    written += _hold_pip(PipRules(**facts["pip"]))
    folders = {folder for path in written for folder in path.parents}
    for path in [*written, *folders]:
        os.utime(path, (facts["file_time"], facts["file_time"]), follow_symlinks=False)


def _add_missing_files(archive: Path) -> List[Path]:
    """Unpack the files that the image lacks. What its base has stays as it is."""
    added = []
    with tarfile.open(archive) as files:
        for entry in files:
            path = Path("/", entry.name)
            if not os.path.lexists(path):
                files.extract(entry, "/")
                added.append(path)
    return added


def _let_dpkg_keep(added: List[Path]) -> List[Path]:
    """Keep dpkg from asking about our /etc/services, which stops a build that brings in netbase."""
    settings = Path("/etc/dpkg/dpkg.cfg.d/gpuimg")
    if Path("/etc/services") not in added or not settings.parent.is_dir():
        return []
    settings.write_text("force-confdef\nforce-confold\n", encoding="utf-8")
    return [settings]


def _link_python() -> List[Path]:
    """Make Python answer at the paths that scripts and job definitions spell out."""
    links = []
    for name in ("python", "python3", "pip", "pip3"):
        link = Path("/usr/bin", name)
        program = shutil.which(name)
        if program and not os.path.lexists(link):
            link.symlink_to(program)
            links.append(link)
    return links


def _open_folders() -> List[Path]:
    folders = [Path(name) for name in _OPEN_TO_ALL]
    for folder in folders:
        folder.mkdir(exist_ok=True, parents=True)
        folder.chmod(0o1777)
    return folders


def _write_profile(further_variables: List[str]) -> List[Path]:
    path = shlex.quote(os.environ["PATH"])
    lines = [
        "# Gives a login shell the image's variables, which sshd and su leave behind.",
        f'case ":$PATH:" in *:{path}:*) ;; *) export PATH={path}:"$PATH" ;; esac',
    ]
    for name, value in sorted(os.environ.items()):
        if _IMAGES_VARIABLES.fullmatch(name) or name in further_variables:
            lines.append(f'[ -n "${{{name}+set}}" ] || export {name}={shlex.quote(value)}')
    _PROFILE.parent.mkdir(exist_ok=True)
    _PROFILE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return [_PROFILE]


def _hold_pip(rules: PipRules) -> List[Path]:
    """Unlike PIP_CONSTRAINT, this setting outlasts a login, and leaves a venv's pip alone."""
    package_folders = site.getsitepackages()
    sys.path += package_folders  # Python runs with -S, so that no package's code starts with it
    lines = ["# What this image's TensorFlow can bear.", *constraints(rules, package_folders)]
    _CONSTRAINTS.write_text("\n".join(lines) + "\n", encoding="utf-8")

    path = Path(sys.prefix, "pip.conf")
    settings = configparser.RawConfigParser()
    settings.read(path, encoding="utf-8")  # NGC has settings there already
    settings.read_dict({"install": {"constraint": str(_CONSTRAINTS)}})
    with path.open("w", encoding="utf-8") as file:
        settings.write(file)
    return [_CONSTRAINTS, path]


if __name__ == "__main__":
    main()
