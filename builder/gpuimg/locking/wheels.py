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

from gpuimg.cache.folders import cache_folder, temporary_folder
from gpuimg.console import hosts_only
from gpuimg.errors import NothingFitsError
from gpuimg.locking.indexes import Indexes, in_parallel, index_failure
from gpuimg.locking.lock import Package, Packages
from gpuimg.locking.pages import IndexFile
from gpuimg.locking.sources import Declared, Source, is_pypi, settle
from gpuimg.matrix.stack import Recipe
from gpuimg.matrix.values import numbers
from gpuimg.network import TIMEOUT_SECONDS, cause_of
from gpuimg.programs import run_program

_LEGACY_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


class WheelSolver:
    def __init__(self, indexes: Indexes, recipe: Recipe, known_good: Packages = ()) -> None:
        """Where the index tells no dates, the versions that are known to be good take their place."""
        self._known_good = known_good
        self._indexes = indexes
        self._recipe = recipe
        self._chooser = FileChooser(indexes, recipe.python, recipe.glibc)

    def environment(self) -> Packages:
        """TensorFlow with its dependencies as of the stack's date, and current installers."""
        recipe = self._recipe
        installers = {Requirement(installer).name for installer in recipe.installers}
        dates = [f"--exclude-newer={_end_of(recipe.date)}"]
        dates += [
            f"--exclude-newer-package={name}={_end_of(recipe.system_date)}"
            for name in sorted(installers)
        ]
        requirements = [*recipe.wheels, *recipe.installers]
        if recipe.index:  # outside.py adds TensorFlow itself
            tensorflow = canonicalize_name(Requirement(recipe.wheels[0]).name)
            requirements = [
                line
                for line in requirements
                if canonicalize_name(Requirement(line).name) != tensorflow
            ]
        return self._files(self._compile(requirements, dates))

    def alone(self, requirements: Sequence[str]) -> Packages:
        """Only the packages named: their files are unpacked, not installed."""
        dates = [f"--exclude-newer={_end_of(self._recipe.system_date)}"]
        return self._files(self._compile(requirements, dates, "--no-deps")) if requirements else ()

    def _compile(
        self, requirements: Sequence[str], dates: Sequence[str], *options: str
    ) -> list[str]:
        """uv takes each package from the first source that has it, so it hears of the others only where they count."""
        if not self._needs_others(requirements):
            pins = self._run_uv(requirements, dates, options, ())
            if not self._needs_others(pins):
                return pins
        return self._run_uv(requirements, dates, options, self._indexes.settings.others)

    def _needs_others(self, requirements: Sequence[str]) -> bool:
        def is_elsewhere(requirement: str) -> bool:
            offers = settle(
                canonicalize_name(Requirement(requirement).name), Declared(), self._indexes
            )
            return bool(offers) and all(
                offer.source != self._indexes.settings.main for offer in offers
            )

        return any(in_parallel(is_elsewhere, requirements))

    def _run_uv(
        self,
        requirements: Sequence[str],
        dates: Sequence[str],
        options: Sequence[str],
        others: Sequence[Source],
    ) -> list[str]:
        command = [
            uv.find_uv_bin(),
            "pip",
            "compile",
            "-",
            "--no-config",
            "--no-header",
            "--no-annotate",
            *options,
        ]
        command += [
            f"--python={sys.executable}",
            f"--python-version={self._recipe.python}",
            "--no-python-downloads",
        ]
        command += [f"--python-platform=x86_64-manylinux_{self._recipe.glibc.replace('.', '_')}"]
        command += ["--system-certs", "--index-strategy=first-index"]
        with temporary_folder() as folder:
            if self._indexes.tells_dates():
                command += dates
            else:  # uv keeps the versions that its output file holds, where they fit
                (folder / "pins").write_text(
                    "".join(f"{it.name}=={it.version}\n" for it in self._known_good)
                )
                command.append(f"--output-file={folder}/pins")
            result = run_program(
                command, stdin="\n".join(requirements), env=self._environment_for_uv(others)
            )
        if "No solution found" in result.stderr:
            advice = "If gpuimg.yaml sets `python`, choose another or delete it. Else relax the matrix's pins or date."
            raise NothingFitsError(f"{hosts_only(result.stderr).strip()}\n{advice}")
        if result.returncode:
            raise index_failure(
                f"uv could not resolve {', '.join(requirements)}:\n{hosts_only(result.stderr.strip())}"
            )
        return [line for line in result.stdout.splitlines() if line and not line.startswith("#")]

    def _environment_for_uv(self, others: Sequence[Source]) -> dict[str, str]:
        """Settings such as UV_CONSTRAINT are for the user's own environments. Logins stay off the command line."""
        settings = self._indexes.settings
        indexes = [source.address for source in (*others, settings.main) if not source.is_flat]
        *first, last = sorted(indexes, key=is_pypi)
        ours = {
            "UV_CACHE_DIR": str(cache_folder("metadata", "uv")),
            "UV_DEFAULT_INDEX": last,
            "UV_INDEX": " ".join(first),
            "UV_FIND_LINKS": ",".join(source.address for source in others if source.is_flat),
            "UV_INSECURE_HOST": " ".join(settings.pip.unverified_hosts),
            "SSL_CERT_FILE": settings.pip.ca_bundle,
            **{
                f"{scheme.upper()}_PROXY": settings.pip.proxies.get(scheme)
                for scheme in ("http", "https")
            },
        }
        theirs = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
        return theirs | {name: value for name, value in ours.items() if value}

    def _files(self, pins: Sequence[str]) -> Packages:
        return tuple(in_parallel(self._file, pins))

    def _file(self, pin: str) -> Package:
        name, _, version = pin.partition("==")
        file = self._chooser.best(
            [
                file
                for file in self._indexes.project_files(canonicalize_name(name))
                if _is_version(file, version)
            ]
        )
        if file is None:
            raise index_failure(
                f"The source of {name} has no file of {pin} that Python {self._recipe.python} takes."
            )
        return self._chooser.package(name, version, file)


class FileChooser:
    """Picks the file of a release that pip would take in the image."""

    def __init__(self, indexes: Indexes, python: str, glibc: str) -> None:
        self._indexes = indexes
        self._tag_ranks = {tag: rank for rank, tag in enumerate(supported_tags(python, glibc))}
        self._ranks_by_text: dict[str, int | None] = {}

    def best(self, files: Sequence[IndexFile]) -> IndexFile | None:
        ranked = [(rank, file) for file in files if (rank := self._rank(file)) is not None]
        return min(ranked, key=lambda pair: (pair[0], pair[1].filename))[1] if ranked else None

    def package(
        self, name: str, version: str, file: IndexFile, source: Source | None = None
    ) -> Package:
        fields = {
            "name": name,
            "version": version,
            "file": file.filename,
            "sha256": self._indexes.sha256(file),
        }
        fields |= {"index": "pypi"}
        if source and source.origin:
            fields |= {"index": "links" if source.is_flat else "other", "origin": source.origin}
        try:
            return msgspec.convert(fields | {"size": self._size(file)}, Package)
        except msgspec.ValidationError as error:
            raise index_failure(
                f"No lock can state the index's file {file.filename!r}: {error}"
            ) from error

    def _rank(self, file: IndexFile) -> int | None:
        """The order in which pip would prefer files; source archives come last."""
        if not file.is_wheel:
            return len(self._tag_ranks) if file.version else None
        tag_text = "-".join(file.filename.removesuffix(".whl").split("-")[-3:])
        if tag_text not in self._ranks_by_text:  # a few dozen serve thousands of files
            try:
                ranks = [
                    self._tag_ranks[tag]
                    for tag in tags.parse_tag(tag_text)
                    if tag in self._tag_ranks
                ]
            except ValueError:
                ranks = []
            self._ranks_by_text[tag_text] = min(ranks, default=None)
        return self._ranks_by_text[tag_text]

    def _size(self, file: IndexFile) -> int:
        if file.size is not None:
            return file.size
        if file.path:
            return file.path.stat().st_size
        try:
            response = self._indexes.session.head(
                file.url, allow_redirects=True, timeout=TIMEOUT_SECONDS
            )
            if not response.ok:  # Azure Artifacts refuses HEAD
                response = self._indexes.session.get(file.url, stream=True, timeout=TIMEOUT_SECONDS)
            with response:
                response.raise_for_status()
                return int(response.headers["Content-Length"])
        except (OSError, KeyError) as error:
            raise index_failure(
                f"The index does not tell the size of {file.filename}: {cause_of(error)}"
            ) from None


def supported_tags(python: str, glibc: str) -> list[tags.Tag]:
    version = numbers(python)[:2]
    interpreter = f"cp{version[0]}{version[1]}"
    platforms = [
        f"{name}_x86_64"
        for minor in range(numbers(glibc)[1], 4, -1)
        for name in filter(None, [f"manylinux_2_{minor}", _LEGACY_MANYLINUX.get(minor)])
    ]
    platforms.append("linux_x86_64")  # PyPI takes none, but other sources have them
    abi = f"{interpreter}m" if version < (3, 8) else interpreter
    return [
        *tags.cpython_tags(version, [abi], platforms),
        *tags.compatible_tags(version, interpreter, platforms),
    ]


def _is_version(file: IndexFile, version: str) -> bool:
    try:
        return Version(file.version or "") == Version(version)
    except InvalidVersion:
        return False


def _end_of(date: datetime.date) -> str:
    """A bare date would mean midnight in the user's time zone."""
    return f"{date.isoformat()}T23:59:59Z"
