"""A CycloneDX bill of materials, from the lock alone."""

import uuid

from cyclonedx.model import HashAlgorithm, HashType, Property
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentScope, ComponentType
from cyclonedx.output.json import JsonV1Dot6
from packageurl import PackageURL

from gpuimg.console import address_name
from gpuimg.locking.lock import Lock, Package, fingerprint


def format_sbom(lock: Lock) -> str:
    """The same lock always gives the same text."""
    lock_hash, layers = fingerprint(lock), lock.layers
    gaps = {
        "the contents of the base image": lock.base_image,
        "what unlocked steps download": lock.has_unlocked_steps,
    }
    image = Component(
        type=ComponentType.CONTAINER,
        bom_ref="image",
        name=lock.stack.name,
        version=f"sha256:{lock_hash}",
        description=lock.stack.summary,
        properties=[
            Property(name="gpuimg:not-listed", value=gap)
            for gap, applies in gaps.items()
            if applies
        ],
    )
    for name, notice in lock.stack.notices.items():
        image.properties.add(Property(name=f"gpuimg:{name}", value=notice))
    # Of the bootstrap packages only glibc stays in the image.
    tools = {package for package in layers.bootstrap if not package.name.startswith("sysroot")}
    tools |= {*layers.build, *layers.recompiler, *layers.bridge}
    tools -= {*layers.tensorflow, *layers.of_project, *layers.shell, *layers.python}
    tools -= {*layers.devel, *layers.utilities, *layers.system}
    components = [_component(package, is_tool=package in tools) for package in set(layers.packages)]
    if lock.base_image:
        name = lock.base_image.partition("@")[0]
        components.append(
            Component(
                type=ComponentType.CONTAINER, bom_ref="base", name=name, version=lock.base_digest
            )
        )
    bom = Bom(components=components, serial_number=uuid.uuid5(uuid.NAMESPACE_OID, lock_hash))
    bom.metadata.component = image
    bom.metadata.timestamp = None  # type: ignore[assignment]
    bom.register_dependency(image, components)
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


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
    if subdir:
        return PackageURL(
            "conda", None, package.name, package.version, {"channel": channel, "subdir": subdir}
        )
    qualifiers = {"file_name": package.file}
    if package.origin and not package.origin.startswith(
        "file:"
    ):  # which means nothing on another machine
        origin = address_name(package.origin)
        qualifiers |= {
            "other": {"repository_url": origin},
            "links": {"repository_url": origin},
            "url": {"download_url": origin},
            "git": {"vcs_url": f"git+{origin}@{package.commit}"},
        }[package.index]
    return PackageURL("pypi", None, package.name, package.version, qualifiers)
