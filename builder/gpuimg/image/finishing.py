"""Gathers what the last step of a build reads. payload/finish.py is that step."""

import json

from packaging.utils import canonicalize_name
from packaging.version import Version

from gpuimg.clock import FILE_TIME
from gpuimg.image.adaptations.build_files import Sources, payload_sources
from gpuimg.locking.lock import Lock
from gpuimg.locking.package_facts import companions, packages_in_role, undeclared_requirements
from gpuimg.payload.pip_limits import PipRules

# TensorBoard imports pkg_resources, whose own warning names this bound. The matrix's is tighter,
# and would refuse the source packages that ask for a recent one to build with.
_SETUPTOOLS = "setuptools<81"


def finishing_sources(lock: Lock) -> Sources:
    """Return the step's code and its facts. The archive of basics.py goes beside them."""
    facts = {
        "file_time": FILE_TIME,
        "variables": [variable.partition("=")[0] for variable in lock.stack.variables],
        "pip": pip_rules(lock)._asdict(),
    }
    code = payload_sources(("__init__", "finish", "pip_limits"))
    return code | {"facts.json": json.dumps(facts, indent=2)}


def pip_rules(lock: Lock) -> PipRules:
    """Return the bounds that a project's lock keeps to, for a pip that works without gpuimg."""
    stack = lock.stack
    pins = [_SETUPTOOLS]
    pins += [f"{name}{releases}" for name, releases in companions(stack.series).items()]
    if stack.recipe:
        pins += stack.recipe.wheels
    for package in lock.layers.tensorflow:
        name, version = canonicalize_name(package.name), Version(package.version)
        pins += map(str, undeclared_requirements(name, version))
    # A newer TensorFlow takes the CUDA libraries of a wheel before the image's own.
    cuda_wheels = [package for package in lock.layers.cuda if package.index == "pypi"]
    pins += [f"{package.name}=={package.version}" for package in cuda_wheels]
    return PipRules(pins, list(packages_in_role("capped")), packages_in_role("twin"))
