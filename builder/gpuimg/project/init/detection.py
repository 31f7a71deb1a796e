"""Reads a repository from end to end: which TensorFlow and Python it was written for, why, and what it needs."""

import datetime
import re
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from gpuimg.project.code import ImportedName
from gpuimg.project.imports import third_party_uses
from gpuimg.project.init import api
from gpuimg.project.init.code_scan import Quote, read_sources
from gpuimg.project.init.date_written import dependency_date, find_era
from gpuimg.project.init.declarations import VERSIONS, Claim, is_tensorflow
from gpuimg.project.init.manifests import read_manifests
from gpuimg.project.init.native import NativeCode, find_native_code
from gpuimg.project.init.needs import Needs, find_needs
from gpuimg.project.init.scope import Scope, find_scope
from gpuimg.project.init.weigh import ApiUse, choose_python, choose_series
from gpuimg.project.tree import Place, Tree

_BUILT_ON_TENSORFLOW = re.compile(
    r"(tensorflow|keras).*|tf_(slim|agents|keras)|tflearn|tensor(layer|pack)|sonnet|gpflow"
)
_LOGGING = re.compile(r"tensorflow(\.compat\.v1)?(\.([sS]ummary|HistogramProto|(io\.)?gfile).*)?")
_MODEL_CODE = re.compile(
    r"\.(layers|Model|GradientTape|Session|Variable|get_variable|estimator|\w*[oO]ptimizers?)\b"
)
_MINORITY = 4  # times fewer files than the other framework
_OTHER_FRAMEWORKS = {
    "torch": "PyTorch",
    "jax": "JAX",
    "theano": "Theano",
    "mxnet": "MXNet",
    "caffe": "Caffe",
}


class Evidence(Struct, frozen=True):
    subject: str  # tensorflow, python or nvcc
    file: str
    line: int
    text: str
    means: str
    agrees: bool = True  # with the conclusion


@dataclass(frozen=True, kw_only=True)
class Detection:
    tree: Tree
    tensorflow: str | None
    doubts: list[Quote]  # what speaks against that series
    is_guess: bool  # nothing but dates speaks for it
    python: str | None
    other_framework: str | None
    date: datetime.date | None
    evidence: list[Evidence]
    scope: Scope
    api_use: ApiUse
    native: NativeCode
    needs: Needs


def detect(root: Path, *, series: str | None = None) -> Detection:
    """`series` overrules what the files say."""
    tree = Tree(root)
    scope = find_scope(read_manifests(tree), read_sources(tree))
    uses = third_party_uses(
        tree, (imported for source in scope.sources for imported in source.imports)
    )
    claims = list(dict.fromkeys(claim for manifest in scope.manifests for claim in manifest.claims))
    code = [source for source in scope.sources if source.imports]
    api_use, era = ApiUse(scope.sources), find_era(tree, [source.file for source in code])
    other = max(
        filter(uses.__contains__, _OTHER_FRAMEWORKS),
        key=lambda module: len(uses[module]),
        default=None,
    )
    sign = _sign_of_tensorflow(scope, uses, other)
    python, native = choose_python(claims, code), find_native_code(tree, scope)
    is_named = series is not None
    series = series or (choose_series(claims, api_use, era, python) if sign else None)
    if series:
        evidence = _evidence(claims, api_use, series, python)
        if sign and not any(one.subject == "tensorflow" for one in evidence):
            evidence.insert(0, Evidence("tensorflow", *sign[0], sign[1], "any"))
    else:
        evidence = (
            [Evidence("tensorflow", *uses[other][0].place, f"import {other}", "none")]
            if other
            else []
        )
    if series and native.nvcc:
        evidence.append(Evidence("nvcc", *native.nvcc, "builds or loads CUDA sources", "needed"))
    return Detection(
        tree=tree,
        tensorflow=series,
        doubts=_doubts(claims, api_use, series) if series and not is_named else [],
        is_guess=not is_named
        and all(one.means == "any" for one in evidence if one.subject == "tensorflow"),
        python=python,
        other_framework=_OTHER_FRAMEWORKS.get(other or ""),
        date=dependency_date(era, series) if series else None,
        evidence=evidence,
        scope=scope,
        api_use=api_use,
        native=native,
        needs=find_needs(tree, scope, uses),
    )


def _sign_of_tensorflow(
    scope: Scope, uses: dict[str, list[ImportedName]], other_framework: str | None
) -> tuple[Place, str] | None:
    """Beside another framework, Keras may have another backend, and TensorFlow may only write logs or read weights."""
    entries = (
        entry
        for manifest in scope.manifests
        if manifest.kind != "readme"
        for entry in manifest.entries
    )
    declared = next(
        ((entry.place, str(entry)) for entry in entries if is_tensorflow(entry.name)), None
    )
    names = {name for source in scope.sources for name in source.tensorflow}
    if other_framework == "jax" and not any(map(_MODEL_CODE.search, names)) and "keras" not in uses:
        return None  # nearly every JAX project reads its data with TensorFlow, and declares it
    for module, imports in uses.items():
        if _BUILT_ON_TENSORFLOW.fullmatch(module) and (
            not other_framework or (declared and module != "tensorflow")
        ):
            return imports[0].place, f"import {module}"
    if not other_framework:
        return declared
    only_logs = any(".summary" in name for name in names) and all(map(_LOGGING.fullmatch, names))
    needed = [one for one in uses.get("tensorflow", ()) if not one.optional]
    ours, theirs = (
        {one.place.file for one in imports} for imports in (needed, uses[other_framework])
    )
    is_converter = not declared and _MINORITY * len(ours) <= len(theirs)
    return (
        (needed[0].place, "import tensorflow")
        if needed and not (only_logs or is_converter)
        else None
    )


def _doubts(claims: list[Claim], api_use: ApiUse, series: str) -> list[Quote]:
    stated = [claim for claim in claims if claim.subject == "tensorflow" and claim.weight >= 1]
    doubts = [
        (claim.place, f"{claim.text} means {api.describe(claim.versions)}")
        for claim in stated
        if series not in claim.versions
    ]
    return doubts + [
        (use.places[0], f"{use.name} means {api.describe(use.series)}")
        for use in api_use.fatal_in(series)
    ]


def _evidence(
    claims: list[Claim], api_use: ApiUse, series: str, python: str | None
) -> list[Evidence]:
    """The weightiest first."""
    chosen = {"tensorflow": series, "python": python}
    stated = [
        Evidence(
            claim.subject,
            *claim.place,
            claim.text,
            api.describe(claim.versions, VERSIONS[claim.subject]),
            chosen[claim.subject] in (None, *claim.versions),
        )
        for claim in sorted(claims, key=lambda claim: -claim.weight)
    ]
    used = [
        Evidence(
            "tensorflow", *use.places[0], use.name, api.describe(use.series), series in use.series
        )
        for use in (*api_use.bounds(series), *api_use.missing_in(series)[:3])
    ]
    return sorted(dict.fromkeys([*used, *stated]), key=lambda one: one.subject != "tensorflow")
