"""Resolves Python packages with uv, as of a date, and picks one file for each."""

import datetime
import os
import sys
from collections.abc import Sequence

import msgspec
import uv
from packaging import tags
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from gpuimg.addresses import hosts_only
from gpuimg.cache.folders import cache_folder, temporary_folder
from gpuimg.errors import NothingFitsError
from gpuimg.locking.indexes import Indexes, in_parallel, index_failure
from gpuimg.locking.lock import Package, Packages
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.sources import DeclaredSources, Source, choose_offers, is_pypi
from gpuimg.matrix.stack import Recipe
from gpuimg.matrix.values import numbers
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.programs import run_program

# The older names of platforms, by glibc's minor version (PEP 600).
_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class WheelSolver:
    """Solves a recipe's Python packages.

    Where the index tells no dates, the versions in `known_good` take the dates' place.
    """

    def __init__(self, indexes: Indexes, recipe: Recipe, known_good: Packages = ()) -> None:
        self._known_good = known_good
        self._indexes = indexes
        self._recipe = recipe
        self._chooser = FileChooser(indexes, recipe.python, recipe.glibc)

    def environment(self) -> Packages:
        """Return TensorFlow and its dependencies as of the recipe's date, and newer installers."""
        recipe = self._recipe
        installers = {Requirement(installer).name for installer in recipe.installers}
        dates = [f"--exclude-newer={_end_of(recipe.date)}"]
        dates += [
            f"--exclude-newer-package={name}={_end_of(recipe.system_date)}"
            for name in sorted(installers)
        ]
        requirements = [*recipe.wheels, *recipe.installers]
        if recipe.index:  # external_wheel.py adds TensorFlow itself
            tensorflow = _name_in(recipe.wheels[0])
            requirements = [line for line in requirements if _name_in(line) != tensorflow]
        return self._lock_pins(self._compile(requirements, dates))

    def alone(self, requirements: Sequence[str]) -> Packages:
        """Return only the packages named, for files that are unpacked and not installed."""
        if not requirements:
            return ()
        dates = [f"--exclude-newer={_end_of(self._recipe.system_date)}"]
        return self._lock_pins(self._compile(requirements, dates, "--no-deps"))

    def _compile(
        self, requirements: Sequence[str], dates: Sequence[str], *options: str
    ) -> list[str]:
        """Resolve the requirements to lines of NAME==VERSION.

        uv takes each package from the first source that has it, so it is told of sources other than
        the main index only if a package belongs to one.
        """
        if not self._needs_others(requirements):
            pins = self._run_uv(requirements, dates, options, ())
            if not self._needs_others(pins):
                return pins
        return self._run_uv(requirements, dates, options, self._indexes.settings.others)

    def _needs_others(self, requirements: Sequence[str]) -> bool:
        """Tell whether any of the packages must come from another source than the main index."""

        def is_elsewhere(requirement: str) -> bool:
            offers = choose_offers(_name_in(requirement), DeclaredSources(), self._indexes)
            sources = [offer.source for offer in offers]
            return bool(sources) and self._indexes.settings.main not in sources

        return any(in_parallel(is_elsewhere, requirements))

    def _run_uv(
        self,
        requirements: Sequence[str],
        dates: Sequence[str],
        options: Sequence[str],
        others: Sequence[Source],
    ) -> list[str]:
        """Run `uv pip compile` on the main index and the `others`, and return its pins."""
        command = [uv.find_uv_bin(), "pip", "compile", "-"]
        command += [
            "--no-config",
            "--no-header",
            "--no-annotate",
            *options,
            f"--python={sys.executable}",
            f"--python-version={self._recipe.python}",
            "--no-python-downloads",
            f"--python-platform=x86_64-manylinux_{self._recipe.glibc.replace('.', '_')}",
            "--system-certs",
            "--index-strategy=first-index",
        ]
        with temporary_folder() as folder:
            if self._indexes.tells_dates():
                command += dates
            else:  # uv keeps the versions that its output file holds, where they fit
                pins = [f"{package.name}=={package.version}\n" for package in self._known_good]
                (folder / "pins").write_text("".join(pins))
                command.append(f"--output-file={folder}/pins")
            result = run_program(
                command, stdin="\n".join(requirements), env=self._environment_for_uv(others)
            )
        if "No solution found" in result.stderr:
            raise NothingFitsError(
                f"{hosts_only(result.stderr).strip()}\n"
                "If gpuimg.yaml sets `python`, choose another or delete it. "
                "Else relax the matrix's pins or date."
            )
        if result.returncode:
            cause = hosts_only(result.stderr.strip())
            raise index_failure(f"uv could not resolve {', '.join(requirements)}:\n{cause}")
        return [line for line in result.stdout.splitlines() if line and not line.startswith("#")]

    def _environment_for_uv(self, others: Sequence[Source]) -> dict[str, str]:
        """Return the variables that give uv the sources, proxies and certificates.

        Variables keep logins off the command line. The user's own, such as UV_CONSTRAINT, are for
        the user's own environments, and are left out.
        """
        settings = self._indexes.settings
        indexes = [source.address for source in (*others, settings.main) if not source.is_flat]
        indexes.sort(key=is_pypi)  # uv asks its default index last, and that is the place for PyPI
        ours = {
            "UV_CACHE_DIR": str(cache_folder("metadata", "uv")),
            "UV_DEFAULT_INDEX": indexes[-1],
            "UV_INDEX": " ".join(indexes[:-1]),
            "UV_FIND_LINKS": ",".join(source.address for source in others if source.is_flat),
            "UV_INSECURE_HOST": " ".join(settings.pip.unverified_hosts),
            "SSL_CERT_FILE": settings.pip.ca_bundle,
            "HTTP_PROXY": settings.pip.proxies.get("http"),
            "HTTPS_PROXY": settings.pip.proxies.get("https"),
        }
        theirs = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
        return theirs | {name: value for name, value in ours.items() if value}

    def _lock_pins(self, pins: Sequence[str]) -> Packages:
        return tuple(in_parallel(self._lock_pin, pins))

    def _lock_pin(self, pin: str) -> Package:
        """Return the package, with its file, for one line of NAME==VERSION."""
        name, _, version = pin.partition("==")
        offered = self._indexes.project_files(canonicalize_name(name))
        file = self._chooser.best([file for file in offered if _is_version(file, version)])
        if file is None:
            raise index_failure(
                f"The source of {name} has no file of {pin} that Python {self._recipe.python} "
                "takes."
            )
        return self._chooser.package(name, version, file)


class FileChooser:
    """Picks the file of a release that pip would take in the image."""

    def __init__(self, indexes: Indexes, python: str, glibc: str) -> None:
        self._indexes = indexes
        self._tag_ranks = {tag: rank for rank, tag in enumerate(supported_tags(python, glibc))}
        self._ranks_by_text: dict[str, int | None] = {}

    def best(self, files: Sequence[IndexFile]) -> IndexFile | None:
        """Return the file that pip would prefer, or None if it could use none of them."""
        usable = [file for file in files if self._rank(file) is not None]
        return min(usable, key=lambda file: (self._rank(file), file.filename), default=None)

    def package(
        self, name: str, version: str, file: IndexFile, source: Source | None = None
    ) -> Package:
        """Return the file as a lock states it. `source` matters only if it is a project's own."""
        fields = {
            "name": name,
            "version": version,
            "file": file.filename,
            "sha256": self._indexes.sha256(file),
            "index": "pypi",
        }
        if source and source.origin:
            fields["index"] = "links" if source.is_flat else "other"
            fields["origin"] = source.origin
        try:
            return msgspec.convert(fields | {"size": self._size(file)}, Package)
        except msgspec.ValidationError as error:
            raise index_failure(
                f"No lock can state the index's file {file.filename!r}: {error}"
            ) from error

    def _rank(self, file: IndexFile) -> int | None:
        """Return the file's place in pip's order of preference, or None if pip cannot use it.

        Lower is better, and source archives come last.
        """
        if not file.is_wheel:
            return len(self._tag_ranks) if file.version else None
        tag_text = "-".join(file.filename.removesuffix(".whl").split("-")[-3:])
        if tag_text not in self._ranks_by_text:  # a few dozen serve thousands of files
            try:
                own_tags = tags.parse_tag(tag_text)
            except ValueError:
                own_tags = frozenset()
            ranks = [self._tag_ranks[tag] for tag in own_tags if tag in self._tag_ranks]
            self._ranks_by_text[tag_text] = min(ranks, default=None)
        return self._ranks_by_text[tag_text]

    def _size(self, file: IndexFile) -> int:
        """Return the file's size, and ask its server if the index does not state it."""
        if file.size is not None:
            return file.size
        if file.path:
            return file.path.stat().st_size
        session = self._indexes.session
        try:
            response = session.head(file.url, allow_redirects=True, timeout=TIMEOUT_SECONDS)
            if not response.ok:  # Azure Artifacts refuses HEAD
                response = session.get(file.url, stream=True, timeout=TIMEOUT_SECONDS)
            with response:
                response.raise_for_status()
                return int(response.headers["Content-Length"])
        except (OSError, KeyError) as error:
            raise index_failure(
                f"The index does not tell the size of {file.filename}: {cause_of(error)}"
            ) from None


def supported_tags(python: str, glibc: str) -> list[tags.Tag]:
    """Return the wheel tags that this Python takes with this glibc on x86-64, the best first."""
    version = numbers(python)[:2]
    interpreter = f"cp{version[0]}{version[1]}"
    platforms = []
    for minor in range(numbers(glibc)[1], 4, -1):  # down to 2.5, the oldest that has a tag
        platforms.append(f"manylinux_2_{minor}_x86_64")
        if minor in _LEGACY_MANYLINUX:
            platforms.append(f"{_LEGACY_MANYLINUX[minor]}_x86_64")
    platforms.append("linux_x86_64")  # PyPI takes none, but other sources have them
    abi = f"{interpreter}m" if version < (3, 8) else interpreter
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]


def _name_in(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def _is_version(file: IndexFile, version: str) -> bool:
    try:
        return Version(file.version or "") == Version(version)
    except InvalidVersion:
        return False


def _end_of(date: datetime.date) -> str:
    """Return the day's last second in UTC. A bare date would be in the user's time zone."""
    return f"{date.isoformat()}T23:59:59Z"
