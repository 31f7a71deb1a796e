"""Locks a project's programs and libraries from conda-forge.

They get a prefix of their own, the same on every base.
"""

import datetime
import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.version import Version

from gpuimg.cache.answers import cached_answer
from gpuimg.errors import NothingFitsError
from gpuimg.locking.lock import Change, Layers, Packages, fingerprint
from gpuimg.locking.settings import Settings
from gpuimg.matrix.tables import System
from gpuimg.project.config import PROJECT_FILE
from gpuimg.project.package_tables import read_table

if TYPE_CHECKING:
    from gpuimg.locking.conda import CondaSolver

# Later releases refuse much of the C that old packages hold.
COMPILERS = ("gcc=11", "gxx=11")
_MOST_TRIES = 12  # of one program's versions


@dataclass
class SystemPackages:
    """Solves the specs under `system` in gpuimg.yaml, as of the project's date."""

    specs: tuple[str, ...]
    table: System
    settings: Settings
    glibc: str
    date: datetime.date
    # The image's versions of CUDA and protobuf, which the packages in followers.csv must match.
    _leaders: dict[str, Version] = field(default_factory=dict)
    _changes: dict[str, Change] = field(default_factory=dict)

    def fit_to(self, leader: str, version: Version) -> None:
        """Set the version of "cuda" or "protobuf", for the packages that follow it."""
        self._leaders[leader] = version

    def solve(self, *, with_compiler: bool) -> Packages:
        """Return the packages for the specs, with all that they need.

        A spec with a version stands as written. The others are chosen here, each in the light of
        those before.
        """
        specs = [self._fitted(spec) for spec in self.specs]
        if with_compiler:
            specs += COMPILERS
        self._environment(specs)  # specs that no versions can meet fail here, as they are written
        for index, spec in enumerate(specs):
            if _is_bare(spec) and _leader_of(spec) is None:
                specs[index] = self._pinned_by_date(spec, specs[:index] + specs[index + 1 :])
        packages = self._environment(specs)
        if any(package.name.startswith("sysroot") for package in packages):
            # Older Pythons' Python.h includes crypt.h, which the compilers' C library has dropped.
            return self._environment([*specs, "libxcrypt"])
        return packages

    def changes(self) -> Iterator[Change]:
        """Yield a change for each package that had to be newer than the project's date."""
        return iter(self._changes.values())

    @property
    def has_compiler(self) -> bool:
        """Tell whether the project's own specs give it gcc."""
        return any(package.name == "gcc" for package in self.solve(with_compiler=False))

    def add_to(self, layers: Layers, packages: Packages) -> Layers:
        """Return the layers with these system packages. An NGC lock gets the installer too."""
        if packages and not layers.bootstrap:
            layers = replace(layers, bootstrap=self._solver.alone(self.table.tools))
        return replace(layers, system=packages)

    def _fitted(self, spec: str) -> str:
        """Bound a bare name by the version of CUDA or protobuf, if its package follows one."""
        leader = _leader_of(spec) if _is_bare(spec) else None
        if leader not in self._leaders:
            return spec
        version = self._leaders[leader]
        fitted = f"{spec}<{version.major}.{version.minor + 1}"
        advice = "Pin a later protobuf in `packages`"
        if leader == "cuda":
            fitted += f",>={version.major}"
            advice = "For nvcc, add -devel to `target`"
        try:
            self._environment([fitted])
        except NothingFitsError as error:
            raise NothingFitsError(
                f"conda-forge has no {spec} that goes with the image's "
                f"{leader} {version.major}.{version.minor}.\n"
                f"{advice}, or give {spec} a version under `system` in {PROJECT_FILE} to take it "
                "all the same."
            ) from error
        return fitted

    def _pinned_by_date(self, name: str, others: Sequence[str]) -> str:
        """Return a spec for the newest version on the project's date.

        If that can no longer be installed, take the first after it that can.
        """
        days = self._solver.first_published(name)
        versions = list(days)
        in_time = [index for index, version in enumerate(versions) if days[version] <= self.date]
        first = max(in_time, default=0)
        spec = name
        for version in versions[first : first + _MOST_TRIES]:
            with suppress(NothingFitsError):
                self._environment([*others, f"{name}=={version}"])
                spec = f"{name}=={version}"
                break
        packages = self._environment([*others, spec])
        [chosen] = [package.version for package in packages if package.name == name]
        if days.get(chosen, datetime.date.max) > self.date:
            reason = f"conda-forge has none of {self.date} that can be installed"
            self._changes[name] = Change(
                name=name, asked=name, locked=chosen, reason=reason, place=PROJECT_FILE
            )
        return spec

    def _environment(self, specs: Sequence[str]) -> Packages:
        """Return the packages that conda's solver chooses for the specs."""
        if not specs:
            return ()
        # The date bounds the channel, so the answer lasts.
        circumstances = [sorted(specs), self.glibc, self.table.date, self.settings.conda_forge]
        return cached_answer(
            f"solved-{fingerprint(circumstances)}",
            Packages,
            lambda: self._solver.environment(specs),
        )

    @functools.cached_property
    def _solver(self) -> "CondaSolver":
        from gpuimg.locking.conda import CondaSolver

        return CondaSolver(
            self.settings,
            glibc=self.glibc,
            date=self.table.date,
            origin=f"`system` in {PROJECT_FILE}",
        )


def _is_bare(spec: str) -> bool:
    """Tell whether a spec is a name alone."""
    return re.fullmatch(r"[a-z0-9_.-]+", spec) is not None


def _leader_of(name: str) -> str | None:
    """Return the part of the image whose version a package follows, if it follows one."""
    for row in read_table("followers"):
        if fnmatch(name, row["conda"]):
            return row["follows"]
    return None
