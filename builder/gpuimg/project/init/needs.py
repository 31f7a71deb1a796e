"""Decides what to install: the project's own list, and what that list leaves out."""

import functools
import posixpath
import re
from dataclasses import dataclass, field, replace
from itertools import chain

from packaging.utils import canonicalize_name

from gpuimg.project.code import ImportedName
from gpuimg.project.imports import standard_modules
from gpuimg.project.init.code_scan import Quote
from gpuimg.project.init.declarations import Item, Manifest, is_tensorflow
from gpuimg.project.init.index_settings import KeptIndexes, kept_indexes
from gpuimg.project.init.preparation import empty_submodules, uncompiled_protos
from gpuimg.project.init.scope import Scope
from gpuimg.project.init.system_needs import system_packages, unknown_libraries
from gpuimg.project.init.usage import proposed_check, reason_to_install
from gpuimg.project.package_tables import known_modules, read_table
from gpuimg.project.requirements import Entry, is_exact, parse_entry
from gpuimg.project.tree import Place, Tree, is_notebook

_LISTS = ("requirements", "conda", "project", "lock", "dockerfile")  # in the order of preference
_SIDE_LIST = re.compile(
    r"(?<![a-z])(dev|tests?|docs?|lint|ci|optional|extras?|cpu|mac(os)?|osx|win(dows)?)(?![a-z])"
)
_NOT_PACKAGES = {"python", "pip", "setuptools", "wheel"}  # the stack brings them
_IMPORT_NAMES = ("cv2", "PIL", "skimage", "yaml", "mpl_toolkits")  # whose packages have other names
_INSTRUCTIONS = ("readme", "script")
_NAME = re.compile(r"[^\w.-]")
_CONDA_TOOLING = re.compile(r"pip|wheel|cuda.*|cudnn|cupti|nccl|mkl.*|_.*")


@dataclass
class Needs:
    requirements: list[str] = field(default_factory=list)
    packages: list[Item] = field(default_factory=list)
    ignore: list[Item] = field(default_factory=list)
    left_out: list[Item] = field(default_factory=list)  # for the user to switch on
    unknown: list[tuple[Place, str]] = field(
        default_factory=list
    )  # modules and conda packages that no table has
    unknown_libraries: list[tuple[Place, str]] = field(
        default_factory=list
    )  # by their Debian names
    not_installed: list[Quote] = field(
        default_factory=list
    )  # declared, and neither in `packages` nor `left_out`
    submodules: list[Quote] = field(default_factory=list)  # that are not checked out
    protos: list[str] = field(default_factory=list)  # that protoc has yet to compile
    check: Item | None = None
    sources: KeptIndexes = field(default_factory=KeptIndexes)
    system: list[Item] = field(default_factory=list)
    install: Place | None = None
    installed: dict[str, Place] = field(default_factory=dict)  # every package by name

    def add(self, entry: Entry, why: str) -> None:
        name = entry.name or str(entry)
        if not (
            name in self.installed
            or name in _NOT_PACKAGES
            or is_tensorflow(name)
            or entry.path == "."
        ):
            self.installed[name] = entry.place
            self.packages.append(Item(str(entry), why))


def find_needs(tree: Tree, scope: Scope, uses: dict[str, list[ImportedName]]) -> Needs:
    needs = Needs()
    lists = _main_lists(scope.manifests)
    for name, place in (own for manifest in scope.manifests for own in manifest.own_packages):
        if name not in needs.installed and not is_tensorflow(name):
            needs.installed[name] = place
            needs.ignore.append(Item(name, f"the project has its own: {place}"))
    for manifest in lists:
        _take_list(needs, manifest, scope.manifests)
    notebooks_matter = _notebooks_matter(scope)
    needs.submodules, needs.protos = empty_submodules(tree), uncompiled_protos(tree, scope.sources)
    in_submodules = {posixpath.basename(folder).replace("-", "_") for _, folder in needs.submodules}
    for module, imports in sorted(uses.items(), key=lambda use: use[0].lower()):
        if module not in in_submodules:
            _take_import(needs, module, imports, scope.manifests, notebooks_matter=notebooks_matter)
    if notebooks_matter and not any(
        name.startswith("jupyter") or name == "notebook" for name in needs.installed
    ):
        notebook = next(source.file for source in scope.sources if source.notebook)
        needs.add(
            Entry(place=Place(notebook, 1), name="jupyterlab"),
            "for the notebooks: `gpuimg run --jupyter`",
        )
    _take_the_rest(needs, scope, lists, notebooks_matter=notebooks_matter)
    _take_ceilings(needs, tree, scope, lists)
    needs.sources = kept_indexes(tree, scope.manifests, lists, needs.requirements, needs.installed)
    needs.system = system_packages(
        needs.installed, needs.protos, scope, lists, notebooks_matter=notebooks_matter
    )
    needs.check = proposed_check(tree, scope)
    needs.unknown_libraries = unknown_libraries(scope, needs.system)
    needs.install = reason_to_install(scope)
    return needs


def _main_lists(manifests: list[Manifest]) -> list[Manifest]:
    """Lists are mostly alternatives, so one is taken, and with it the project's own metadata."""
    includers = [
        one for one in manifests if one.kind in ("requirements", "conda") and _is_main(one)
    ]
    included = {file for manifest in includers for file in manifest.included}
    lists = [one for one in manifests if one.kind in _LISTS and one.file not in included]
    lists = [one for one in lists if one.entries or (one in includers and one.included)]

    def preference(manifest: Manifest) -> tuple[object, ...]:
        tensorflow = [str(entry) for entry in manifest.entries if is_tensorflow(entry.name)]
        is_for_gpu = "gpu" in " ".join([manifest.file.lower(), *tensorflow])
        return (
            not _is_main(manifest),
            _LISTS.index(manifest.kind),
            not tensorflow,
            not is_for_gpu,
            len(manifest.file),
        )

    lists.sort(key=preference)
    return lists[:1] + [manifest for manifest in lists[1:] if manifest.installable]


def _is_main(manifest: Manifest) -> bool:
    return not _SIDE_LIST.search(manifest.file.lower())


def _take_list(needs: Needs, manifest: Manifest, manifests: list[Manifest]) -> None:
    if manifest.kind == "requirements" and not manifest.problems:
        needs.requirements.append(manifest.file)
        entries = [entry for entry in manifest.entries if not entry.constraint]
        mistaken = {_name_of(entry): entry.place for entry in entries if _is_no_package(entry)}
        needs.installed |= {
            _name_of(entry): entry.place for entry in entries if not _is_no_package(entry)
        }
        needs.ignore += [Item(name, f"not a package: {place}") for name, place in mistaken.items()]
        return
    locks = [one for one in manifests if one.kind == "lock" and manifest.kind == "project"]
    locked = {entry.name: entry for lock in locks for entry in lock.entries}
    for entry in manifest.entries:
        if (pin := locked.get(entry.name)) and not (entry.url or entry.path):
            entry = replace(entry, specifier=pin.specifier, place=pin.place)
        if not (entry.constraint or _is_no_package(entry)):
            needs.add(entry, str(entry.place))
    for included in manifests:
        if (
            manifest.kind == "conda"
            and included.kind == "requirements"
            and included.file in manifest.included
        ):
            _take_list(needs, included, manifests)


def _take_the_rest(
    needs: Needs, scope: Scope, lists: list[Manifest], *, notebooks_matter: bool
) -> None:
    """Nothing that a file declares is dropped without a word."""
    named = {_NAME.split(item.text)[0] for item in (*needs.left_out, *needs.ignore)} | _NOT_PACKAGES
    named |= {row["conda"] for row in read_table("system")}
    for manifest in scope.manifests:
        # Where there is no list, people install what the instructions say.
        is_followed = (
            notebooks_matter
            if manifest.kind == "notebook"
            else manifest.kind in _INSTRUCTIONS and not lists
        )
        for entry in (*manifest.entries, *manifest.native):
            name = canonicalize_name(_name_of(entry))
            is_settled = (
                name in named
                or name in needs.installed
                or is_tensorflow(name)
                or _is_no_package(entry)
            )
            if (
                is_settled
                or entry.constraint
                or entry.path
                or manifest.kind == "lock"
                or not entry.may_apply
            ):
                continue
            named.add(name)
            if entry in manifest.native:
                if not _CONDA_TOOLING.fullmatch(entry.name or ""):
                    # The other entries of an export are mostly dependencies of dependencies.
                    is_wanted = manifest in lists and not manifest.is_export
                    (needs.unknown if is_wanted else needs.not_installed).append(
                        (entry.place, f"conda package {name}")
                    )
            elif is_followed and name in _plain_packages() and not entry.url:
                needs.add(entry, str(entry.place))
            elif is_followed:
                own_index = ", and it may need that file's index" if manifest.indexes else ""
                needs.left_out.append(
                    Item(str(entry), f"named at {entry.place}; no code imports it{own_index}")
                )
            else:
                needs.not_installed.append((entry.place, str(entry)))


def _take_ceilings(needs: Needs, tree: Tree, scope: Scope, lists: list[Manifest]) -> None:
    """A package's date may move up with the stack, past the release that dropped what the code uses."""
    listed = {entry.name: entry for manifest in lists for entry in manifest.entries}
    for place, text in (ceiling for source in scope.sources for ceiling in source.ceilings):
        ceiling = parse_entry(tree, text, place)
        entry = listed.get(ceiling.name) or Entry(place=place, name=ceiling.name)
        # A project that asks for a later release has other code for it.
        floors = [
            clause.version.removesuffix(".*")
            for clause in entry.specifier
            if clause.operator[0] in "=>~"
        ]
        if entry.url or not all(
            ceiling.specifier.contains(floor, prereleases=True) for floor in floors
        ):
            continue
        specifier = (
            entry.specifier if is_exact(entry.specifier) else entry.specifier & ceiling.specifier
        )
        held = replace(
            entry, specifier=specifier, extras=tuple(sorted({*entry.extras, *ceiling.extras}))
        )
        if held != entry or entry.name not in needs.installed:
            listed[entry.name] = held
            needs.packages = [
                item for item in needs.packages if _NAME.split(item.text)[0] != entry.name
            ]
            needs.installed.pop(str(entry.name), None)
            needs.add(held, f"for what {place} uses")


@functools.cache
def _plain_packages() -> frozenset[str]:
    """Those that the table knows, and has nothing against."""
    rows = (row for row in read_table("modules") if not row["left_out_because"])
    return frozenset(package for row in rows for package in row["packages"].split())


def _is_no_package(entry: Entry) -> bool:
    """People list what they import, and an index has nothing or something else under that name."""
    return not entry.url and entry.name in _module_names()


@functools.cache
def _module_names() -> frozenset[str]:
    """Less those that locking knows, such as backports."""
    standard = standard_modules("2.7") & standard_modules("3.6")
    names = map(canonicalize_name, {"python", "cPickle", "tkinter", *standard, *_IMPORT_NAMES})
    return frozenset(names) - {row["package"] for row in read_table("locking")}


def _take_import(
    needs: Needs,
    module: str,
    imports: list[ImportedName],
    manifests: list[Manifest],
    *,
    notebooks_matter: bool,
) -> None:
    row = known_modules().get(module)
    names = row["packages"].split() if row else _usual_names(module)
    if (
        module == "tensorflow"
        or not _NOT_PACKAGES.isdisjoint(names)
        or not needs.installed.keys().isdisjoint(names)
    ):
        return
    needed = [
        one
        for one in imports
        if not one.optional and (notebooks_matter or not is_notebook(one.place.file))
    ]
    is_extra = any(
        entry.name in names for one in manifests if one.installable for entry in one.optional
    )
    if is_extra and any(one.optional for one in imports):
        needed = []
    place = (needed or imports)[0].place
    mentions = (
        entry for manifest in manifests for entry in (*manifest.entries, *manifest.optional)
    )
    from_conda = (
        replace(entry, name=canonicalize_name(entry.name or ""))
        for one in manifests
        for entry in one.native
    )
    mention = next(
        (entry for entry in chain(mentions, from_conda) if _name_of(entry) in names), None
    )
    if mention is None and not (row and names):
        if needed and not (row and imports[0].conditional):
            needs.unknown.append(
                (place, f"import {module}" + (f" ({row['left_out_because']})" if row else ""))
            )
        return
    entry = mention or Entry(place=place, name=names[0])
    why = f"imported at {place}" + (f", named at {mention.place}" if mention else "")
    if (
        any(
            one.has_own_channel and entry.place in (it.place for it in one.native)
            for one in manifests
        )
        and not row
    ):
        needs.left_out.append(
            Item(str(entry), f"{why}; it may be of the project's own channel, and not PyPI's")
        )
    elif reason := (row and row["left_out_because"]) or _why_not_needed(entry, imports, needed):
        needs.left_out.append(Item(str(entry), f"{why}; {reason}"))
    else:
        needs.add(entry, why)


def _why_not_needed(
    entry: Entry, imports: list[ImportedName], needed: list[ImportedName]
) -> str | None:
    if not needed:
        return "optional" if any(one.optional for one in imports) else "only notebooks use it"
    return "check this address" if entry.url else None


def _usual_names(module: str) -> list[str]:
    """Only to recognise a package that the project names itself; none is ever added from here."""
    name = canonicalize_name(module)
    return [
        name,
        f"py{name}",
        f"py-{name}",
        f"python-{name}",
        f"{name}-python",
        f"{name}-py",
        f"{name}-tensorflow",
    ]


def _name_of(entry: Entry) -> str:
    """A repository is mostly named after its package."""
    return entry.name or canonicalize_name(
        re.sub(r"(\.git)?([@#].*)?$", "", posixpath.basename(str(entry)))
    )


def _notebooks_matter(scope: Scope) -> bool:
    """They are most of the code, or training happens in one."""
    notebooks = [source.file for source in scope.sources if source.notebook]
    is_most = bool(notebooks) and 2 * len(notebooks) >= len(scope.sources)
    return is_most or any(file.lower().startswith("train") for file in notebooks)
