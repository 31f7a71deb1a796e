"""The date as of which a package is chosen: the project's own, unless the stack forces a later one."""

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
class Era:
    date: datetime.date
    floor: datetime.date = datetime.date.min  # what is older may not import on this Python or NumPy
    numpy_floor: datetime.date = (
        datetime.date.min
    )  # what is compiled against NumPy must have met this series

    def date_for(self, name: str, is_compiled_against_numpy: Callable[[], bool]) -> datetime.date:
        # Code is bound closest to Keras and its like, and their table already holds them to this TensorFlow.
        if is_companion(name):
            return self.date
        date = max(self.date, self.floor)
        return self.numpy_floor if self.numpy_floor > date and is_compiled_against_numpy() else date

    def on(self, python: str, numpy: Version | None, indexes: Indexes) -> "Era":
        """With the floors of this Python and NumPy. It says which of them move a package."""
        _, numpys = in_parallel(indexes.dated_files, ["pip", "numpy"])
        if not indexes.tells_dates():
            say(
                "The index tells no dates, so the newest releases that fit are chosen. GPUIMG_PYPI names another."
            )
        versions = {"Python": python, "NumPy": numpy.base_version if numpy else "0"}
        breaks = [
            row for row in read_table("breaks") if at_least(versions[row["name"]], row["series"])
        ]
        last = max(breaks, key=lambda row: row["settled"], default=None)
        floor = datetime.date.fromisoformat(last["settled"]) if last else datetime.date.min
        if last and floor > self.date:
            say(
                f"Choosing packages as of {floor}, since older ones break on {last['name']} {last['series']}"
            )
        if numpy is None:
            return Era(self.date, floor)
        series = f"{numpy.major}.{numpy.minor}"
        uploads = (file.upload_time for file in numpys if file.version == f"{series}.0")
        numpy_floor = min(
            (upload.date() for upload in uploads if upload), default=datetime.date.min
        )
        if numpy_floor > max(self.date, floor):
            say(
                f"Choosing what is compiled against NumPy as of {numpy_floor}, when NumPy {series} came out"
            )
        return Era(self.date, floor, numpy_floor)


def date_of(stack: Stack) -> datetime.date:
    if stack.recipe:
        return stack.recipe.date
    return datetime.datetime.strptime(f"20{stack.base_name.removeprefix('ngc')}", "%Y.%m").date()
