"""Writes an SBOM, a software bill of materials, in CycloneDX."""

import uuid

from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL

from gpuimg.addresses import address_name
from gpuimg.locking.lock import Layers, Lock, Package, Packages, fingerprint


def format_sbom(lock: Lock, basics: Packages = ()) -> str:
    """Return the SBOM of the lock's image as JSON. The same arguments always give the same text.

    `basics` are the packages that gpuimg has added beyond the lock.
    """
    tools = _build_tools(lock.layers)
    packages = {*lock.layers.packages, *basics}
    components = [_component(package, is_tool=package in tools) for package in packages]
    if lock.base_image:
        name = lock.base_image.partition("@")[0]
        base = Component(
            type=ComponentType.CONTAINER, bom_ref="base", name=name, version=lock.base_digest
        )
        components.append(base)
    image = _image_component(lock)
    serial_number = uuid.uuid5(uuid.NAMESPACE_OID, fingerprint(lock))
    bom = Bom(components=components, serial_number=serial_number)
    bom.metadata.component = image
    bom.metadata.timestamp = None  # type: ignore[assignment]
    bom.register_dependency(image, components)
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


def _image_component(lock: Lock) -> Component:
    """Describe the image itself, with its adaptations and what the SBOM cannot list."""
    unlisted = []
    if lock.base_image:
        unlisted.append("the contents of the base image")
    if lock.has_unlocked_steps:
        unlisted.append("what unlocked steps download")
    properties = [Property(name="gpuimg:not-listed", value=what) for what in unlisted]
    for name, notice in lock.stack.notices.items():
        properties.append(Property(name=f"gpuimg:{name}", value=notice))
    return Component(
        type=ComponentType.CONTAINER,
        bom_ref="image",
        name=lock.stack.name,
        version=lock.digest,
        description=lock.stack.summary,
        properties=properties,
    )


def _build_tools(layers: Layers) -> set[Package]:
    """Return the packages that only the build uses, and that stay out of the image."""
    # Of the bootstrap packages only glibc stays in the image.
    tools = {package for package in layers.bootstrap if not package.name.startswith("sysroot")}
    tools |= {*layers.build, *layers.recompiler, *layers.bridge}
    tools -= {*layers.tensorflow, *layers.of_project, *layers.shell, *layers.python}
    tools -= {*layers.devel, *layers.utilities, *layers.system}
    return tools


def _component(package: Package, *, is_tool: bool) -> Component:
    return Component(
        type=ComponentType.LIBRARY,
        bom_ref=f"{package.file}@sha256:{package.sha256}",
        name=package.name,
        version=package.version,
        scope=ComponentScope.EXCLUDED if is_tool else ComponentScope.REQUIRED,
        hashes=[HashType(alg=HashAlgorithm.SHA_256, content=package.sha256)],
        purl=_package_url(package),
    )


def _package_url(package: Package) -> PackageURL:
    channel, _, subdir = package.index.partition("/")
    if subdir:  # only conda's indexes have one, as in conda-forge/linux-64
        return PackageURL(
            "conda", None, package.name, package.version, {"channel": channel, "subdir": subdir}
        )
    qualifiers = {"file_name": package.file}
    # A local file's address means nothing on another machine.
    if package.origin and not package.origin.startswith("file:"):
        origin = address_name(package.origin)
        if package.index == "git":
            qualifiers["vcs_url"] = f"git+{origin}@{package.commit}"
        elif package.index == "url":
            qualifiers["download_url"] = origin
        else:
            qualifiers["repository_url"] = origin
    return PackageURL("pypi", None, package.name, package.version, qualifiers)
