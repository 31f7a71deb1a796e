"""The date as of which a project's packages are chosen."""

import datetime

from gpuimg.console import say
from gpuimg.locking.indexes import Indexes
from gpuimg.matrix.stack import Stack
from gpuimg.project.locking.environment import Environment
from gpuimg.project.locking.facts import TENSORFLOW


def choose_date(
    wanted: datetime.date | None, stack: Stack, environment: Environment, indexes: Indexes
) -> datetime.date:
    """No earlier than the stack's series of TensorFlow and NumPy came out: older packages have met neither."""
    starts = [_start_of_series(name, environment, indexes) for name in (TENSORFLOW, "numpy")]
    date = max(filter(None, [wanted or _date_of(stack), *starts]))
    if wanted and date > wanted:
        say(f"Choosing packages as of {date}: on {wanted} the stack's TensorFlow or NumPy was not out")
    if not any(file.upload_time for file in indexes.project_files("pip")):
        say("The index tells no dates, so the newest releases that fit are chosen. GPUIMG_PYPI names another index.")
    return date


def _date_of(stack: Stack) -> datetime.date:
    if stack.recipe:
        return stack.recipe.date
    return datetime.datetime.strptime(f"20{stack.base_name.removeprefix('ngc')}", "%Y.%m").date()


def _start_of_series(name: str, environment: Environment, indexes: Indexes) -> datetime.date | None:
    if name not in environment.installed:
        return None
    version = environment.installed[name].version
    first = f"{version.major}.{version.minor}.0"
    uploads = (file.upload_time for file in indexes.project_files(name) if file.version == first)
    return min((upload.date() for upload in uploads if upload), default=None)
