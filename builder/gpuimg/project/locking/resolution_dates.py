"""Gives the date as of which a package is chosen: the project's, or a later one for the stack."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass

from packaging.version import Version

from gpuimg.console import say
from gpuimg.locking.indexes import Indexes, in_parallel
from gpuimg.matrix.stack import Stack
from gpuimg.matrix.values import at_least
from gpuimg.project.locking.package_facts import is_companion
from gpuimg.project.package_tables import read_table


@dataclass(frozen=True)
class ResolutionDates:
    """Holds the project's date, and the later ones that the stack forces on some packages."""

    date: datetime.date
    floor: datetime.date = datetime.date.min  # what is older may not import on this Python or NumPy
    # What is compiled against NumPy must be no older than this NumPy's series.
    numpy_floor: datetime.date = datetime.date.min

    def date_for(self, name: str, is_compiled_against_numpy: Callable[[], bool]) -> datetime.date:
        """Return the date for one package. The costly question is asked only if it matters."""
        # Code is bound closest to Keras and its like, and their table already holds them to this
        # TensorFlow.
        if is_companion(name):
            return self.date
        date = max(self.date, self.floor)
        if self.numpy_floor > date and is_compiled_against_numpy():
            return self.numpy_floor
        return date

    def with_floors(
        self, python: str, numpy: Version | None, indexes: Indexes
    ) -> "ResolutionDates":
        """Add the floors of this Python and NumPy, and tell the user of those that move a date."""
        # pip's page is needed later anyway, so the two are fetched together.
        _, numpy_files = in_parallel(indexes.dated_files, ["pip", "numpy"])
        if not indexes.tells_dates():
            say(
                "The index tells no dates, so the newest releases that fit are chosen. "
                "GPUIMG_PYPI names another."
            )
        floor = datetime.date.min
        if row := _latest_break(python, numpy):
            floor = datetime.date.fromisoformat(row["settled"])
            if floor > self.date:
                say(
                    f"Choosing packages as of {floor}, "
                    f"since older ones break on {row['name']} {row['series']}"
                )
        if numpy is None:
            return ResolutionDates(self.date, floor)
        series = f"{numpy.major}.{numpy.minor}"
        uploads = [file.upload_time for file in numpy_files if file.version == f"{series}.0"]
        days = [upload.date() for upload in uploads if upload]
        numpy_floor = min(days, default=datetime.date.min)
        if numpy_floor > max(self.date, floor):
            say(
                f"Choosing what is compiled against NumPy as of {numpy_floor}, "
                f"when NumPy {series} came out"
            )
        return ResolutionDates(self.date, floor, numpy_floor)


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
