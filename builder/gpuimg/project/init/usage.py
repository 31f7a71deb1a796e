"""Finds out how a project is meant to be started."""

import re

from gpuimg.addresses import without_secrets
from gpuimg.project.init.declarations import DraftItem
from gpuimg.project.init.scope import Scope
from gpuimg.project.tree import Place, Tree


def proposed_check(tree: Tree, scope: Scope) -> DraftItem | None:
    """Return a command for `check`: the README's way to train, else the script named for it."""
    files = set(tree.files)
    commands = []
    for manifest in scope.manifests:
        for place, command in manifest.commands:
            if _runs_own_program(command, files):
                commands.append(DraftItem(without_secrets(command), f"from {place}"))
    for file in ("train.py", "main.py"):
        if file in files:
            commands.append(DraftItem(f"python {file}", ""))
    for item in commands:
        if "train" in item.text:
            return item
    return commands[0] if commands else None


def _runs_own_program(command: str, files: set[str]) -> bool:
    """Tell whether `python ...` starts a script or module of the project, other than setup.py."""
    arguments = [word for word in command.split()[1:] if not word.startswith("-")]
    program = arguments[0].removeprefix("./")
    module = program.replace(".", "/")
    paths = [program, f"{module}.py", f"{module}/__main__.py"]
    return program != "setup.py" and not files.isdisjoint(paths)


def reason_to_install(scope: Scope) -> Place | None:
    """Return what shows that the project must be installed, if it must be and can be."""
    setups = [one for one in scope.manifests if one.installable and "/" not in one.file]
    if not setups:
        return None
    for manifest in scope.manifests:
        if manifest.needs_install:
            return manifest.needs_install
    # Python does not find a package in src/ from the checkout alone.
    if any(re.fullmatch(r"src/\w+/__init__\.py", source.file) for source in scope.sources):
        return Place(setups[0].file, 1)
    return None
