"""Tells the project from the other projects that its repository holds."""

import posixpath
import re
from dataclasses import dataclass
from itertools import chain

from gpuimg.project.init.code_scan import SourceFile
from gpuimg.project.init.declarations import DependencyManifest

# What is declared in these folders is about the folder above.
_SUPPORT_FOLDERS = re.compile(
    r"((^|/)(docker\w*|containers?|requirements|\w*envs?|environments?|conda|install|setup"
    r"|scripts|docs?|binder))+$",
    re.IGNORECASE,
)
_OTHER_MACHINE = re.compile(
    r"(?<![a-z])(cpu|mac(os)?|osx|apple|m1|metal|win(dows|32|64)?|rocm|arm(64)?)(?![a-z])", re.I
)


@dataclass(frozen=True)
class Scope:
    """Holds the files that count as the project."""

    folder: str  # the project's; "" for the root, unless that holds nothing but other projects
    manifests: list[DependencyManifest]
    sources: list[SourceFile]
    other_projects: list[str]  # their folders
    for_other_machines: list[str]  # lists of packages for Windows, macOS or the CPU


def find_scope(manifests: list[DependencyManifest], sources: list[SourceFile]) -> Scope:
    """Choose the project among those in the repository, and keep only its files."""
    for_other_machines = _lists_for_other_machines(manifests)
    manifests = [manifest for manifest in manifests if manifest not in for_other_machines]
    users = [source.file for source in sources if source.tensorflow]
    declaring = {
        _folder_described_by(manifest)
        for manifest in manifests
        if manifest.kind not in ("readme", "script") and manifest.names_tensorflow
    }

    # A folder is a project of its own if it declares TensorFlow and holds code that uses it.
    sizes = {}
    for candidate in sorted(declaring - {""} - _packages_of_top_project(manifests, sources)):
        if size := sum(is_in_folders(file, [candidate]) for file in users):
            sizes[candidate] = size
    others = list(sizes)
    folder = ""
    if others and all(is_in_folders(file, others) for file in users):
        # The root has no TensorFlow code of its own. Either it declares TensorFlow for all the
        # folders, or the largest of them is the project.
        if "" in declaring:
            others = []
        else:
            folder = max(others, key=lambda other: sizes[other])
            others = [other for other in others if not is_in_folders(f"{folder}/", [other])]

    sources = [source for source in sources if not is_in_folders(source.file, others)]
    manifests = [manifest for manifest in manifests if not is_in_folders(manifest.file, others)]
    notebooks = [source.notebook for source in sources if source.notebook]
    return Scope(
        folder=folder,
        manifests=_manifests_of(folder, manifests) + notebooks,
        sources=sources,
        other_projects=others,
        for_other_machines=[manifest.file for manifest in for_other_machines],
    )


def is_in_folders(file: str, folders: list[str]) -> bool:
    """Tell whether the file lies below one of the folders."""
    return file.startswith(tuple(f"{folder}/" for folder in folders))


def _lists_for_other_machines(manifests: list[DependencyManifest]) -> list[DependencyManifest]:
    """Return the lists for Windows, macOS or the CPU, unless the project has no other as good."""
    lists = [
        manifest
        for manifest in manifests
        if manifest.entries and manifest.kind in ("requirements", "conda", "dockerfile")
    ]
    included = set(chain.from_iterable(manifest.included for manifest in lists))
    others = [one for one in lists if _OTHER_MACHINE.search(one.file) and one.file not in included]
    replacements = [manifest for manifest in lists if manifest not in others]
    if any(manifest.names_tensorflow for manifest in others):
        replacements = [manifest for manifest in replacements if manifest.names_tensorflow]
    return others if replacements else []


def _packages_of_top_project(
    manifests: list[DependencyManifest], sources: list[SourceFile]
) -> set[str]:
    """Return the Python packages that are part of a larger project, whatever lists they hold."""
    packages = {
        posixpath.dirname(source.file) for source in sources if source.file.endswith("/__init__.py")
    }
    installable = {_folder_described_by(manifest) for manifest in manifests if manifest.installable}
    if "" not in installable:
        packages = {folder for folder in packages if posixpath.dirname(folder) in packages}
    return packages - installable


def _manifests_of(folder: str, manifests: list[DependencyManifest]) -> list[DependencyManifest]:
    """Return those of the folder and the root. Where they say too little, add some from below."""
    own = [manifest for manifest in manifests if _folder_described_by(manifest) in ("", folder)]
    below = [manifest for manifest in manifests if manifest not in own]
    if not any(manifest.entries for manifest in own if manifest.kind != "readme"):
        lists = [manifest for manifest in below if manifest.kind in ("requirements", "conda")]
        own += lists[:1]
    if not any(manifest.claims for manifest in own):
        own += [manifest for manifest in below if manifest.kind == "readme"]
    return own


def _folder_described_by(manifest: DependencyManifest) -> str:
    return _SUPPORT_FOLDERS.sub("", posixpath.dirname(manifest.file))
