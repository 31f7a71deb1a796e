"""A project's programs and libraries from conda-forge. They get a prefix of their own, the same on every base."""

import functools
from dataclasses import dataclass, field

from msgspec.structs import replace

from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.lock import Layers, Packages
from gpuimg.locking.settings import Settings
from gpuimg.matrix.tables import System

# Later releases refuse much of the C that old packages hold.
COMPILERS = ("gcc=11", "gxx=11")


@dataclass
class SystemPackages:
    specs: tuple[str, ...]
    table: System
    settings: Settings
    glibc: str
    _solved: dict[bool, Packages] = field(default_factory=dict)

    def solve(self, *, with_compiler: bool) -> Packages:
        if with_compiler not in self._solved:
            specs = (*self.specs, *COMPILERS) if with_compiler else self.specs
            packages = self._solver.environment(specs) if specs else ()
            if any(package.name.startswith("sysroot") for package in packages):
                # Older Pythons' Python.h includes crypt.h, which the compilers' C library has dropped.
                packages = self._solver.environment([*specs, "libxcrypt"])
            self._solved[with_compiler] = packages
        return self._solved[with_compiler]

    @property
    def has_compiler(self) -> bool:
        return any(package.name == "gcc" for package in self.solve(with_compiler=False))

    def add_to(self, layers: Layers, packages: Packages) -> Layers:
        """An NGC lock gets the installer too."""
        if packages and not layers.bootstrap:
            layers = replace(layers, bootstrap=self._solver.alone(self.table.tools))
        return replace(layers, system=packages)

    @functools.cached_property
    def _solver(self) -> CondaSolver:
        return CondaSolver(self.settings, glibc=self.glibc, date=self.table.date, origin="`system` in gpuimg.yaml")
