"""How a project is meant to be started."""

import re

from gpuimg.console import without_secrets
from gpuimg.project.init.declarations import Item
from gpuimg.project.init.scope import Scope
from gpuimg.project.tree import Place, Tree


def proposed_check(tree: Tree, scope: Scope) -> Item | None:
    """The README's way to train, else the script that is named for it."""
    files = set(tree.files)
    shown = []
    for place, command in (
        command for manifest in scope.manifests for command in manifest.commands
    ):
        program = next(
            word for word in command.split()[1:] if not word.startswith("-")
        ).removeprefix("./")
        module = program.replace(".", "/")
        if (
            not files.isdisjoint([program, f"{module}.py", f"{module}/__main__.py"])
            and program != "setup.py"
        ):
            shown.append(Item(without_secrets(command), f"from {place}"))
    scripts = [Item(f"python {file}", "") for file in ("train.py", "main.py") if file in files]
    training = [item for item in (*shown, *scripts) if "train" in item.text]
    return next(iter([*training, *shown, *scripts]), None)


def reason_to_install(scope: Scope) -> Place | None:
    own = next((one for one in scope.manifests if one.installable and "/" not in one.file), None)
    if own is None:
        return None
    is_out_of_reach = any(
        re.fullmatch(r"src/\w+/__init__\.py", source.file) for source in scope.sources
    )
    reasons = (manifest.needs_install for manifest in scope.manifests)
    return next(filter(None, reasons), Place(own.file, 1) if is_out_of_reach else None)
