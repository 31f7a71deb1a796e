"""Weighs what the files claim against what the code uses."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gpuimg.locking.lock import Compat
from gpuimg.project.init import api
from gpuimg.project.init.code_scan import Source, core_files
from gpuimg.project.init.date_written import Era
from gpuimg.project.init.declarations import VERSIONS, Claim, Subject, series_for_python
from gpuimg.project.tree import Place

_ASIDE = re.compile(
    r"(?<![a-z])(old|legacy|deprecated|archive|backup|tf1|tools?|scripts?|misc|convert)(?![a-z])",
    re.I,
)


@dataclass(frozen=True)
class Use:
    name: str
    places: list[Place]  # one a file
    series: frozenset[str]


class ApiUse:
    """The names that the code uses and that some series lacks."""

    def __init__(self, sources: list[Source]) -> None:
        # Notebooks are demonstrations, often for another version, unless they are all there is.
        users = [source for source in sources if source.tensorflow]
        users = [source for source in users if not source.notebook] or users
        core = core_files(sources)
        self._core = {source.file for source in users} & core
        self._weights = {source.file: _weight(source.file, core) for source in users}
        uses: dict[str, Use] = {}
        for source in users:
            for written, place in source.tensorflow.items():
                name, series = api.lookup(written)
                places = uses.setdefault(name, Use(name, [], series)).places
                if not places or places[-1].file != place.file:
                    places.append(place)
        self.uses = [use for use in uses.values() if 0 < len(use.series) < len(api.SERIES)]

    def missing_in(self, series: str, compat: Compat | None = None) -> list[Use]:
        return [use for use in self.uses if not api.exists(use.name, series, compat)]

    def fatal_in(self, series: str) -> list[Use]:
        """The missing names that training would meet."""
        return [
            use
            for use in self.missing_in(series)
            if any(place.file in self._core for place in use.places)
        ]

    @functools.cached_property
    def penalties(self) -> dict[str, float]:
        """A stray name costs less than a manifest's word, and so do any number in a few scripts on the side.

        Names that are missing throughout the code, or several on the way to training, outweigh any file.
        """
        costs = {}
        for series in api.SERIES:
            missing = self.missing_in(series)
            broken = [
                self._weights[file]
                for file in {place.file for use in missing for place in use.places}
            ]
            share = sum(broken) / max(sum(self._weights.values()), 4)
            names = min(len(missing) ** 0.5, 3) * max(broken, default=0) * min(1, 0.5 + 2 * share)
            costs[series] = (
                1.5 * names + 8 * share + 3 * min(max(len(self.fatal_in(series)) - 1, 0), 2)
            )
        return {series: cost - min(costs.values()) for series, cost in costs.items()}

    def bounds(self, series: str) -> list[Use]:
        """The names that rule out the nearest earlier and the nearest later series."""
        index = api.SERIES.index(series)
        found = []
        for others in (reversed(api.SERIES[:index]), api.SERIES[index + 1 :]):
            for other in others:
                if uses := [use for use in self.missing_in(other) if series in use.series]:
                    found.append(max(uses, key=lambda use: len(use.places)))
                    break
        return found


def _weight(file: str, core: set[str]) -> float:
    return 0.2 if file not in core and _ASIDE.search(file) else 1


def choose_series(claims: list[Claim], api_use: ApiUse, era: Era | None, python: str | None) -> str:
    support = _support(claims, "tensorflow")
    pythons: Sequence[str | None] = [python]
    if python and any(
        claim.subject == "python" and claim.floor == python for claim in claims
    ):  # as in "3.6+"
        pythons = VERSIONS["python"][VERSIONS["python"].index(python) :]
    with_wheels = frozenset().union(*map(series_for_python, pythons))
    # Less than a version in a notebook, since the Python is often only that of the last person who ran the code.
    scores = {
        one: support[one] - api_use.penalties[one] + 0.9 * (one in with_wheels)
        for one in api.SERIES
    }
    best = _best(scores)
    if era:
        return next(
            (series for series in reversed(best) if api.RELEASED[series] <= era.settled), best[0]
        )
    # With nothing to go by, old code is likelier to run on the last series before Keras 3 than on the newest.
    limit = api.SERIES.index(api.LAST_WITH_KERAS_2)
    return next((series for series in reversed(best) if api.SERIES.index(series) <= limit), best[0])


def choose_python(claims: list[Claim], sources: Sequence[Source]) -> str | None:
    support = _support(claims, "python")
    support["2.7"] += 10 * sum(bool(source.python_2) for source in sources) // max(len(sources), 1)
    best = _best(support)
    return best[0] if len(best) == 1 else None


def _support(claims: Iterable[Claim], subject: Subject) -> dict[str, float]:
    """Each kind of file votes once, by its weightiest claim. Exact versions, repeats and lower bounds break ties."""
    claims = [claim for claim in claims if claim.subject == subject]
    support = {}
    for version in VERSIONS[subject]:
        agreeing = sorted(
            (claim for claim in claims if version in claim.versions), key=lambda claim: claim.weight
        )
        votes = {claim.kind: claim.weight for claim in agreeing}
        repeats = sum(min(count, 4) for count in Counter(claim.kind for claim in agreeing).values())
        is_floor = any(claim.floor == version for claim in agreeing)
        exact = max((claim.weight for claim in agreeing if len(claim.versions) == 1), default=0)
        support[version] = sum(votes.values()) + 0.1 * exact + 0.05 * repeats + 0.02 * is_floor
    return support


def _best(scores: dict[str, float]) -> list[str]:
    return [version for version, score in scores.items() if score > max(scores.values()) - 1e-6]
