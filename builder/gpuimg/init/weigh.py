"""Weighs what the files claim against what the code uses."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gpuimg.init import api
from gpuimg.init.declarations import VERSIONS, Claim, Subject, series_for_python
from gpuimg.init.era import Era
from gpuimg.init.sources import Source
from gpuimg.project.tree import Place

# With nothing to go by, old code is likelier to run on the last series before Keras 3 than on the newest.
_LAST_WITH_KERAS_2 = "2.15"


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
        self._files = len(users)
        uses: dict[str, Use] = {}
        for source in users:
            for written, place in source.tensorflow.items():
                name, series = api.lookup(written)
                places = uses.setdefault(name, Use(name, [], series)).places
                if not places or places[-1].file != place.file:
                    places.append(place)
        self.uses = [use for use in uses.values() if 0 < len(use.series) < len(api.SERIES)]

    def missing_in(self, series: str) -> list[Use]:
        """A series newer than the table counts as its newest."""
        series = series if series in api.SERIES else api.SERIES[-1]
        return [use for use in self.uses if series not in use.series]

    @functools.cached_property
    def penalties(self) -> dict[str, float]:
        """A stray name costs less than a manifest's word. Names missing throughout the code outweigh any file."""
        costs = {}
        for series in api.SERIES:
            missing = self.missing_in(series)
            broken = len({place.file for use in missing for place in use.places})
            costs[series] = len(missing) ** 0.5 * 1.5 + 8 * broken / max(self._files, 4)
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


def choose_series(claims: list[Claim], api_use: ApiUse, era: Era | None, python: str | None) -> str:
    support = _support(claims, "tensorflow")
    best = _best({series: support[series] - api_use.penalties[series] for series in api.SERIES})
    if not any(claim.subject == "python" and claim.floor == python for claim in claims):  # "3.6+" sets no ceiling
        best = [series for series in best if series in series_for_python(python)] or best
    if era:
        return next((series for series in reversed(best) if api.RELEASED[series] <= era.settled), best[0])
    limit = api.SERIES.index(_LAST_WITH_KERAS_2)
    return next((series for series in reversed(best) if api.SERIES.index(series) <= limit), best[0])


def choose_python(claims: list[Claim], sources: Sequence[Source]) -> str | None:
    support = _support(claims, "python")
    support["2.7"] += 10 * sum(bool(source.python_2) for source in sources) // max(len(sources), 1)
    best = _best(support)
    return best[0] if len(best) == 1 else None


def _support(claims: Iterable[Claim], subject: Subject) -> dict[str, float]:
    """Each kind of file votes once, by its weightiest claim. Repeats and lower bounds only break ties."""
    claims = [claim for claim in claims if claim.subject == subject]
    support = {}
    for version in VERSIONS[subject]:
        agreeing = sorted((claim for claim in claims if version in claim.versions), key=lambda claim: claim.weight)
        votes = {claim.kind: claim.weight for claim in agreeing}
        repeats = sum(min(count, 4) for count in Counter(claim.kind for claim in agreeing).values())
        is_floor = any(claim.floor == version for claim in agreeing)
        support[version] = sum(votes.values()) + 0.05 * repeats + 0.02 * is_floor
    return support


def _best(scores: dict[str, float]) -> list[str]:
    return [version for version, score in scores.items() if score > max(scores.values()) - 1e-6]
