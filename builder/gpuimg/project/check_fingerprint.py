"""Hashes a project's check, so that a pass counts only for the check that passed."""

import itertools
import posixpath
import re
from contextlib import suppress

from gpuimg.locking.lock import fingerprint
from gpuimg.project.config import Project
from gpuimg.project.tree import Tree, UnreadableError
from gpuimg.run.mounts import WORKSPACE

_BARE_WORD = re.compile(r"""[^\s;&|()<>='"`]+""")
_QUOTED_WORD = re.compile(r"""(['"])(.*?)\1""")
_FOLDER_CHANGE = re.compile(r"""\bcd\s+(?:(['"])(.*?)\1|([^\s;&|)]+))""")
_SCRIPT_SUFFIXES = (".py", ".sh", ".bash")


def check_fingerprint(project: Project) -> str | None:
    """Return a hash of the command, its settings and the scripts that it names, if there is one."""
    settings = project.settings
    if not settings.check:
        return None
    conditions = [settings.check_seconds, settings.install, settings.run.env, settings.run.mounts]
    scripts = _named_scripts(Tree(project.folder), settings.check)
    return f"sha256:{fingerprint([settings.check.strip(), conditions, scripts])}"


def _named_scripts(tree: Tree, command: str) -> dict[str, str]:
    """Return the text of each script that the command names, by its path.

    Any word may be a path or a module, from any folder to which the command changes.
    """
    words = _BARE_WORD.findall(command) + [quoted for _, quoted in _QUOTED_WORD.findall(command)]
    changes = [quoted or bare for _, quoted, bare in _FOLDER_CHANGE.findall(command)]
    # Each `cd` starts from the project's folder or, outside a subshell, from the one before it.
    folders = {"", *changes, *itertools.accumulate(changes, posixpath.join)}
    scripts = {}
    for folder, word in itertools.product(sorted(folders), dict.fromkeys(words)):
        module = word.replace(".", "/")
        for name in (word, f"{module}.py", f"{module}/__main__.py"):
            path = posixpath.join(folder, name).removeprefix(f"{WORKSPACE}/")
            with suppress(UnreadableError):  # most words name no file of the project
                text = tree.read(path)
                if path.endswith(_SCRIPT_SUFFIXES) or text.startswith("#!"):
                    scripts[path] = text
    return scripts
