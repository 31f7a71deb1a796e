"""Finds problems with the file that the loader takes for each CUDA library."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from gpuimg.checks.audit.facts import Binary, Library, Search, Survey
from gpuimg.checks.audit.verdicts import undetermined
from gpuimg.findings import Finding
from gpuimg.matrix.load import Matrix

_NOT_FOUND = re.compile(r"^(\S+): cannot open shared object file")
# The host supplies the driver, and TensorFlow does without TensorRT.
NEED_NOT_BE_IN_IMAGE = re.compile(r"libcuda\.so|libnvidia-|libnvinfer")
_DRIVERS_SYMBOL = re.compile("undefined symbol: cu[A-Z]")


def library_findings(survey: Survey, matrix: Matrix, way_out: str) -> Iterator[Finding]:
    """Yield a finding for each library that is missing, does not load, or hides another copy."""
    features = {row.name: row.only_for for row in matrix.tables.libraries}
    cudnn = survey.library("cudnn")
    # For each feature, or None for TensorFlow as a whole: the sonames that were not found, each
    # with the library whose loading failed for it.
    missing: dict[str | None, dict[str, Library]] = {}
    for library in survey.libraries:
        if library.is_part and cudnn and cudnn.error:
            continue  # its own finding says enough
        feature = features[library.name]
        absent = _NOT_FOUND.match(library.error or "")
        if absent and not NEED_NOT_BE_IN_IMAGE.match(absent[1]):
            missing.setdefault(feature, {}).setdefault(absent[1], library)
        elif fault := _fault(library, survey, way_out):
            yield _softened_for(fault, feature)
        elif library.is_part and cudnn:
            yield from _mixed_part(library, cudnn, way_out)
        elif library.copies:
            yield _shadowed(library, way_out)
    for bridge in survey.bridges:
        if bridge.copies:
            yield _shadowed(bridge, way_out)
    for feature, libraries in missing.items():
        yield _softened_for(_missing(libraries, survey, matrix, way_out), feature)
    # Through the loader's cache a stub does no harm: the real driver comes first there.
    if survey.driver_stub and "PATH" in (survey.driver_stub.setting or ""):
        yield Finding(
            id="library-shadowing",
            message="A stub of the driver hides the real one, so TensorFlow will find no GPU.",
            evidence=(f"libcuda.so.1 is {survey.driver_stub}",),
            fix=f"Take {_folder(str(survey.driver_stub.path))} off that path. {way_out}",
        )


def _fault(library: Library, survey: Survey, way_out: str) -> Finding | None:
    """Return a finding if a library that is there is damaged, does not load or cannot be read."""
    if library.code and library.code.damaged:
        return unreadable(library.code, way_out)
    if library.error and not _is_for_lack_of_driver(library.error):
        return _failed_to_load(library, survey, way_out)
    if library.code and library.code.problem:
        return unreadable(library.code, way_out)
    return None


def _is_for_lack_of_driver(error: str) -> bool:
    """Return whether a library failed to load only for want of what the host supplies."""
    return bool(NEED_NOT_BE_IN_IMAGE.match(error) or _DRIVERS_SYMBOL.search(error))


def _softened_for(finding: Finding, feature: str | None) -> Finding:
    """Make the finding a warning if only one feature needs the library: it decides no verdict."""
    if feature is None:
        return finding
    # `undetermined` would make the verdict unknown, even as a warning.
    known_id = finding.id if finding.severity == "error" else "corrupt-library"
    return replace(
        finding,
        id=known_id,
        severity="warning",
        message=f"{finding.message} Only {feature} is affected.",
    )


def unreadable(binary: Binary, way_out: str) -> Finding:
    """Return the finding for a file whose GPU code could not be read."""
    fix = f"Install the package that holds it again. {way_out}"
    if binary.damaged:
        return Finding(
            id="corrupt-library", message=f"{binary.path} is damaged: {binary.problem}.", fix=fix
        )
    return undetermined(f"The GPU code of {binary.path} is unknown: {binary.problem}.", fix=fix)


def _missing(
    needed_by: dict[str, Library], survey: Survey, matrix: Matrix, way_out: str
) -> Finding:
    """Return one finding for all these sonames, each given with the library that wanted it."""
    evidence: list[str] = []
    folders: list[str] = []
    for soname, wanted in needed_by.items():
        evidence.append(f"{soname}, which {_who_needs(soname, wanted, survey)} needs")
        search = wanted.needs.get(soname, wanted)
        evidence += [f"  {link} loops or leads nowhere" for link in search.dead_links]
        copies = next(
            (library.copies for library in survey.libraries if library.soname == soname), ()
        )
        evidence += [f"  {copy} exists, but the loader does not look there" for copy in copies]
        if copies:
            folders.append(_folder(copies[0]))
    has_copy_of_each = len(folders) == len(needed_by)
    advice = _put_first(*folders) if has_copy_of_each else _install_advice(survey, matrix)
    return Finding(
        id="missing-cuda-library",
        message=f"The loader does not find {', '.join(needed_by)}.",
        evidence=tuple(evidence),
        fix=f"{advice} {way_out}",
    )


def _who_needs(soname: str, wanted: Library, survey: Survey) -> str:
    if soname != wanted.soname:
        return str(wanted.path)
    if wanted.is_part:
        return "cuDNN"
    return "the bridge" if survey.bridge(wanted.name) else "TensorFlow"


def _install_advice(survey: Survey, matrix: Matrix) -> str:
    """Return the advice to install the CUDA packages of gpuimg's own image of this series."""
    if survey.bridges:
        return "Put back the libraries that gpuimg's image had in /usr/local/cuda/lib64."
    name = f"tf{survey.series}-scratch"
    recipe = next((stack.recipe for stack in matrix.stacks if stack.name == name), None)
    if recipe is None:
        return "Install the CUDA and cuDNN that this TensorFlow was built with."
    if not recipe.cuda_conda:
        command = shlex.join([survey.python, "-m", "pip", "install", *recipe.cuda_wheels])
        return f"Run `{command}`, and audit again for any path to set."
    packages = shlex.join(
        spec for spec in recipe.cuda_conda if spec.startswith(("cudatoolkit", "cudnn"))
    )
    prefix = f"$HOME/cuda-for-tf{survey.series}"
    export = _export(f"{prefix}/lib")
    return f"Run `conda create -y -p {prefix} -c conda-forge {packages} && {export}`."


def _failed_to_load(library: Library, survey: Survey, way_out: str) -> Finding:
    """Return the finding for a library that was found but did not load, by the loader's error."""
    error = str(library.error)
    loaded = f"{library.soname} is {library}"
    # payload/loader.py begins so where the process crashed or hung.
    if library.timed_out or error.startswith("loading it"):
        return undetermined(
            f"{library.soname}: {error}.", evidence=[loaded], fix=f"Try --stall-limit. {way_out}"
        )
    if re.search(r"version `(GLIBC|GLIBCXX|CXXABI)_", error):
        message = f"{library.soname} needs a newer glibc or libstdc++."
        return Finding(
            id="system-library-too-old", message=message, evidence=(error, loaded), fix=way_out
        )
    if not re.search("undefined symbol|version `.*' not found", error):
        message = f"{library.soname} does not load."
        return Finding(
            id="corrupt-library",
            message=message,
            evidence=(error,),
            fix=f"Install it again. {way_out}",
        )
    # What it needs was searched for now, or had been loaded for an earlier library.
    suspects: dict[str, Search] = {
        other.soname: other for other in survey.libraries if other.copies
    }
    for soname, search in library.needs.items():
        if search.path and soname.startswith(("libcu", "libnv")):
            suspects[soname] = search
    others = [
        f"{soname} is {search}" for soname, search in suspects.items() if soname != library.soname
    ]
    return Finding(
        id="library-shadowing",
        message=f"{library.soname} does not load, "
        "because a library that it needs comes from another CUDA release.",
        evidence=(error, loaded, *others),
        fix=f"{_put_first(_folder(str(library.real_path)))} {way_out}",
    )


def _shadowed(library: Library, way_out: str) -> Finding:
    fix = f"Remove the copy that you do not mean to use. {way_out}"
    if all("-packages/" in copy for copy in library.copies):
        fix = (
            "Another Python package brought the other copy. "
            "A process keeps whichever is loaded first, "
            "so run TensorFlow and that package in separate processes, "
            "or let TensorFlow use the GPU first."
        )
    return Finding(
        id="library-shadowing",
        severity="warning",
        message=f"There are different copies of {library.soname}, and one hides the rest.",
        evidence=(f"used: {library}", *(f"shadowed: {copy}" for copy in library.copies)),
        fix=fix,
    )


def _mixed_part(part: Library, cudnn: Library, way_out: str) -> Iterator[Finding]:
    """Yield a finding if a part of cuDNN comes from another release than cuDNN itself."""
    home = _folder(str(cudnn.real_path))
    version = part.version_in_file_name
    is_same_release = version is not None and version == cudnn.version_in_file_name
    if is_same_release or _folder(str(part.real_path)) == home:
        return
    if any(_folder(copy) == home for copy in part.copies):
        advice = _put_first(home)
    else:
        advice = f"Install the cuDNN in {home} again, whole."
    yield Finding(
        id="library-shadowing",
        message=f"{part.soname} comes from another cuDNN than {cudnn.soname}, "
        "and cuDNN refuses mixed parts.",
        evidence=(f"{part.soname} is {part}", f"{cudnn.soname} is {cudnn}"),
        fix=f"{advice} {way_out}",
    )


def _folder(path: str) -> str:
    return str(PurePosixPath(path).parent)


def _put_first(*folders: str) -> str:
    """Return the advice to put these folders first on the loader's path."""
    path = ":".join(dict.fromkeys(folders))
    return f"Run `{_export(shlex.quote(path))}`."


def _export(folders: str) -> str:
    return f"export LD_LIBRARY_PATH={folders}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"
