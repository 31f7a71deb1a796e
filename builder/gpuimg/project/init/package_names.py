"""Tells the names of packages from the names of modules, which people often confuse."""

import functools
import posixpath
import re

from packaging.utils import canonicalize_name

from gpuimg.locking.csv_table import read_rows
from gpuimg.locking.package_facts import ROLES
from gpuimg.project.imports import standard_modules
from gpuimg.project.requirements import RequirementEntry

# The packages of these modules have other names.
_IMPORT_NAMES = ("cv2", "PIL", "skimage", "yaml", "mpl_toolkits")


def package_name(entry: RequirementEntry) -> str:
    """Return the entry's name, or else its repository's, which is mostly that of the package."""
    if entry.name:
        return entry.name
    last_part = posixpath.basename(str(entry))
    return canonicalize_name(re.sub(r"(\.git)?([@#].*)?$", "", last_part))


def names_a_module(entry: RequirementEntry) -> bool:
    """Tell whether the entry names a module and no package.

    People list what they import, and an index has nothing or something else under that name.
    """
    return not entry.url and entry.name in _module_names()


@functools.cache
def _module_names() -> frozenset[str]:
    """Return the modules that are no packages, less those that locking handles, like backports."""
    standard = standard_modules("2.7") & standard_modules("3.6")
    names = map(canonicalize_name, {"python", "cPickle", "tkinter", *standard, *_IMPORT_NAMES})
    return frozenset(names) - {row["package"] for row in read_rows(ROLES)}
