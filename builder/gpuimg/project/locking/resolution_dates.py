"""Gives the date as of which a package is chosen: the project's, or a later one for the stack."""

import datetime
from dataclasses import dataclass

from packaging.version import Version

from gpuimg.console import say
from gpuimg.locking.indexes import Indexes
from gpuimg.locking.package_facts import is_companion
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import at_least
from gpuimg.project.package_tables import read_table


@dataclass(frozen=True)
class ResolutionDates:
    """Holds the project's date, and the later one that the stack forces on packages."""

    date: datetime.date
    floor: datetime.date = datetime.date.min  # what is older may not run on this Python or NumPy

    def date_for(self, name: str) -> datetime.date:
        """Return the date for one package."""
        # Code is bound closest to Keras and its like, and their table already holds them to this
        # TensorFlow.
        return self.date if is_companion(name) else max(self.date, self.floor)

    def with_floor(self, python: str, numpy: Version | None, indexes: Indexes) -> "ResolutionDates":
        """Add the floor of this Python and NumPy, and tell the user if it moves the date."""
        if not indexes.tells_dates():
            say(
                "The index tells no dates, so the newest releases that fit are chosen. "
                "GPUIMG_PYPI names another."
            )
        row = _latest_break(python, numpy)
        if row is None:
            return self
        floor = datetime.date.fromisoformat(row["settled"])
        if floor > self.date:
            say(
                f"Choosing packages as of {floor}, "
                f"since older ones break on {row['name']} {row['series']}"
            )
        return ResolutionDates(self.date, floor)


def _latest_break(python: str, numpy: Version | None) -> dict[str, str] | None:
    """Return the latest row of breaks.csv that this Python or NumPy has reached."""
    versions = {"Python": python, "NumPy": numpy.base_version if numpy else "0"}
    rows = [row for row in read_table("breaks") if at_least(versions[row["name"]], row["series"])]
    return max(rows, key=lambda row: row["settled"], default=None)


def stack_date(stack: Stack) -> datetime.date:
    """Return the date for a project that states none: the stack's own, or its NGC month."""
    if stack.recipe:
        return stack.recipe.date
    return datetime.datetime.strptime(f"20{stack.base_name.removeprefix('ngc')}", "%Y.%m").date()
