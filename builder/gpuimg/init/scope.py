"""Tells the project from the other projects that its repository holds."""

import posixpath
import re
from dataclasses import dataclass

from gpuimg.init.declarations import Manifest, is_tensorflow
from gpuimg.init.sources import Source

# Their files speak for the folder above.
_SUPPORT_FOLDERS = re.compile(
    r"((^|/)(docker\w*|containers?|requirements|\w*envs?|environments?|conda|install|setup|scripts|docs?|binder))+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Scope:
    folder: str  # "" but where the root holds nothing else than projects
    manifests: list[Manifest]
    sources: list[Source]
    others: list[str]  # the folders of the other projects


def find_scope(manifests: list[Manifest], sources: list[Source]) -> Scope:
    """A folder is a project of its own if it holds code and declares TensorFlow."""
    users = [source.file for source in sources if source.tensorflow]
    declaring = {_owner(one) for one in manifests if one.kind not in ("readme", "script") and _names_tensorflow(one)}
    sizes = {folder: sum(_within(file, [folder]) for file in users) for folder in sorted(declaring - {""})}
    others = [folder for folder, size in sizes.items() if size]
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
        own += [one for one in manifests if one.kind in ("requirements", "conda") and one not in own][:1]
    if not any(manifest.claims for manifest in own):
        own += [one for one in manifests if one.kind == "readme" and one not in own]
    return Scope(folder, own + [source.notebook for source in sources if source.notebook], sources, others)


def _owner(manifest: Manifest) -> str:
    return _SUPPORT_FOLDERS.sub("", posixpath.dirname(manifest.file))


def _names_tensorflow(manifest: Manifest) -> bool:
    return any(is_tensorflow(entry.name) for entry in manifest.entries)


def _within(file: str, folders: list[str]) -> bool:
    return file.startswith(tuple(f"{folder}/" for folder in folders))
