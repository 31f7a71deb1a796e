"""Tells the project from the other projects that its repository holds."""

import posixpath
import re
from dataclasses import dataclass

from gpuimg.project.init.code_scan import Source
from gpuimg.project.init.declarations import Manifest, is_tensorflow

# Their files speak for the folder above.
_SUPPORT_FOLDERS = re.compile(
    r"((^|/)(docker\w*|containers?|requirements|\w*envs?|environments?|conda|install|setup|scripts|docs?|binder))+$",
    re.IGNORECASE,
)
_OTHER_MACHINE = re.compile(
    r"(?<![a-z])(cpu|mac(os)?|osx|apple|m1|metal|win(dows|32|64)?|rocm|arm(64)?)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Scope:
    folder: str  # "" but where the root holds nothing else than projects
    manifests: list[Manifest]
    sources: list[Source]
    others: list[str]  # the folders of the other projects
    passed_over: list[str]  # the lists for other kinds of machine


def find_scope(manifests: list[Manifest], sources: list[Source]) -> Scope:
    """A folder is a project of its own if it holds code and declares TensorFlow."""
    manifests, passed_over = _for_linux_with_gpu(manifests)
    users = [source.file for source in sources if source.tensorflow]
    declaring = {
        _owner(one)
        for one in manifests
        if one.kind not in ("readme", "script") and _names_tensorflow(one)
    }
    sizes = {
        folder: sum(_within(file, [folder]) for file in users)
        for folder in sorted(declaring - {""})
    }
    packages = {
        posixpath.dirname(source.file) for source in sources if source.file.endswith("/__init__.py")
    }
    is_installable = any(manifest.installable and not _owner(manifest) for manifest in manifests)
    # A package of the top project is part of it, whatever lists it holds.
    parts = {
        folder for folder in packages if posixpath.dirname(folder) in packages or is_installable
    }
    parts -= {_owner(manifest) for manifest in manifests if manifest.installable}
    others = [folder for folder, size in sizes.items() if size and folder not in parts]
    folder = ""
    if others and all(_within(file, others) for file in users):
        if "" in declaring:
            others = []
        else:
            folder = max(others, key=sizes.__getitem__)
            others = [other for other in others if not _within(f"{folder}/", [other])]
    sources = [source for source in sources if not _within(source.file, others)]
    manifests = [manifest for manifest in manifests if not _within(manifest.file, others)]
    own = [manifest for manifest in manifests if _owner(manifest) in ("", folder)]
    if not any(manifest.entries for manifest in own if manifest.kind != "readme"):
        own += [
            one for one in manifests if one.kind in ("requirements", "conda") and one not in own
        ][:1]
    if not any(manifest.claims for manifest in own):
        own += [one for one in manifests if one.kind == "readme" and one not in own]
    notebooks = [source.notebook for source in sources if source.notebook]
    return Scope(folder, own + notebooks, sources, others, passed_over)


def _for_linux_with_gpu(manifests: list[Manifest]) -> tuple[list[Manifest], list[str]]:
    """A list for Windows, macOS or the CPU counts only where the project has no other."""
    lists = [
        one
        for one in manifests
        if one.entries and one.kind in ("requirements", "conda", "dockerfile")
    ]
    included = {file for one in lists for file in one.included}
    others = [one for one in lists if _OTHER_MACHINE.search(one.file) and one.file not in included]
    if not any(
        _names_tensorflow(one) or not any(map(_names_tensorflow, others))
        for one in lists
        if one not in others
    ):
        return manifests, []
    return [one for one in manifests if one not in others], [one.file for one in others]


def _owner(manifest: Manifest) -> str:
    return _SUPPORT_FOLDERS.sub("", posixpath.dirname(manifest.file))


def _names_tensorflow(manifest: Manifest) -> bool:
    return any(is_tensorflow(entry.name) for entry in manifest.entries)


def _within(file: str, folders: list[str]) -> bool:
    return file.startswith(tuple(f"{folder}/" for folder in folders))
