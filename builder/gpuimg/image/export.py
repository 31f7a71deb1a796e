"""Writes an image as an OCI archive or as an Apptainer SIF."""

import hashlib
import json
import os
import posixpath
import shutil
import tarfile
from pathlib import Path
from typing import IO

import msgspec
from msgspec.structs import replace

from gpuimg.cache.folders import cache_folder, keep_from_pruning, temporary_folder
from gpuimg.clock import FILE_TIME
from gpuimg.console import human_size
from gpuimg.engine.protocol import Engine, Image
from gpuimg.engine.transfer import saved_image
from gpuimg.errors import ServiceError
from gpuimg.locking.store import tool_packages
from gpuimg.locking.tools import installed_once
from gpuimg.payload.selftest import IMAGE_ID_VARIABLE
from gpuimg.programs import run_program
from gpuimg.progress import stage
from gpuimg.registry import oci
from gpuimg.registry.oci import Descriptor
from gpuimg.untrusted_paths import refuse_untrusted_link

# Docker's containerd store saves layers compressed.
_COMPRESSIONS = {b"\x1f\x8b": "+gzip", b"\x28\xb5": "+zstd"}
# In multiples of the image's size. Both kinds need room for the OCI layout, and a SIF also for
# Apptainer's copy of it, the unpacked files and their archive.
_WORKING_SPACE = {"oci": 1, "sif": 3.5}


def export_image(engine: Engine, image: Image, name: str, destination: Path, kind: str) -> None:
    """Write the image to a file of the kind `oci` or `sif`, which appears whole or not at all."""
    apptainer = _find_apptainer() if kind == "sif" else None
    refuse_untrusted_link(destination)
    destination = destination.resolve()  # a link stays, and leads to the new file
    # One name, so that a second run replaces what a killed one left.
    draft = destination.with_name(f".{destination.name}.part")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)  # it may be a link, which writing would follow
    try:
        with temporary_folder() as work:
            _check_space(work, _WORKING_SPACE[kind] * image.size)
            with stage(f"Reading the image from {engine.name}"):
                # A SIF has no image id to keep, so it can tell the self-test which image it is of.
                variables = [f"{IMAGE_ID_VARIABLE}={image.id}"] if apptainer else []
                _write_layout(engine, image, name, work / "layout", variables)
            with stage(f"Writing {destination}"):
                if apptainer:
                    _build_sif(apptainer, work, draft)
                else:
                    _pack(work / "layout", draft)
        draft.replace(destination)
    finally:
        draft.unlink(missing_ok=True)


def _find_apptainer() -> str:
    """Return the machine's Apptainer or Singularity, or else install gpuimg's own."""
    if program := shutil.which("apptainer") or shutil.which("singularity"):
        return os.path.abspath(program)  # noqa: PTH100  # a link's own name matters to it
    packages = tool_packages("apptainer")
    advice = (
        "Export with --format oci, "
        "and run `apptainer build IMAGE.sif oci-archive:IMAGE.tar` on the cluster."
    )
    keep_from_pruning()
    prefix = installed_once(packages, cache_folder("apptainer"), name="Apptainer", way_out=advice)
    return str(prefix / "bin/apptainer")


def _check_space(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise ServiceError(
            f"This export needs about {human_size(needed)} on the disk of {folder.parent}, "
            f"which has {human_size(free)} free. "
            "Free some space, or move the cache and set GPUIMG_CACHE."
        )


def _write_layout(
    engine: Engine, image: Image, name: str, layout: Path, variables: list[str]
) -> None:
    """Write the image as an OCI layout, with these variables added to its environment.

    Every engine saves in Docker's format. Converting from that leaves the configuration, and so the
    image's id, as they are.
    """
    blobs = _Blobs(layout / "blobs" / "sha256")
    files = _save_as_blobs(engine, image, blobs)
    docker_manifest = json.loads(blobs.path(files["manifest.json"]).read_bytes())[0]
    configuration = blobs.path(files[docker_manifest["Config"]]).read_bytes()
    if variables:
        configuration = _with_variables(configuration, variables)
    manifest = oci.Manifest(
        schema_version=2,
        media_type=oci.MANIFEST,
        config=blobs.add(configuration, oci.CONFIGURATION),
        layers=tuple(files[path] for path in docker_manifest["Layers"]),
    )
    stored = blobs.add(msgspec.json.encode(manifest), oci.MANIFEST)
    blobs.keep_only([stored, manifest.config, *manifest.layers])
    names = {
        "io.containerd.image.name": f"docker.io/library/{name}",
        "org.opencontainers.image.ref.name": name,
    }
    index = oci.Index(manifests=(replace(stored, annotations=names),))
    (layout / "index.json").write_bytes(msgspec.json.encode(index))
    (layout / "oci-layout").write_text('{"imageLayoutVersion":"1.0.0"}')


def _save_as_blobs(engine: Engine, image: Image, blobs: "_Blobs") -> dict[str, Descriptor]:
    """Store each file of the engine's archive as a blob, and return the blobs by their paths."""
    files = {}
    links = {}
    with saved_image(engine, image.id) as archive:
        for entry in archive:
            if entry.issym():
                folder = posixpath.dirname(entry.name)
                links[entry.name] = posixpath.normpath(posixpath.join(folder, entry.linkname))
            elif entry.isfile():
                content = archive.extractfile(entry)
                assert content is not None, "a plain file has one"
                files[entry.name] = blobs.add_stream(content)
    linked = {link: files[path] for link, path in links.items() if path in files}
    return files | linked


def _with_variables(configuration: bytes, variables: list[str]) -> bytes:
    settings = json.loads(configuration)
    earlier = settings["config"].get("Env") or []
    settings["config"]["Env"] = earlier + variables
    return json.dumps(settings).encode()


class _Blobs:
    """Stores files under their SHA-256, as an OCI layout does."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder

    def path(self, blob: Descriptor) -> Path:
        """Return where the blob is stored."""
        return self.folder / blob.digest.removeprefix("sha256:")

    def add(self, content: bytes, media_type: str) -> Descriptor:
        """Store the bytes, and return their descriptor."""
        blob = Descriptor.of(content, media_type)
        self.path(blob).write_bytes(content)
        return blob

    def add_stream(self, content: IO[bytes]) -> Descriptor:
        """Store a file of any size, and return its descriptor as a layer."""
        digest = hashlib.sha256()
        draft = self.folder / "draft"
        with draft.open("w+b") as file:
            while chunk := content.read(1 << 20):
                digest.update(chunk)
                file.write(chunk)
            size = file.tell()
            file.seek(0)
            media_type = oci.LAYER + _COMPRESSIONS.get(file.read(2), "")
        blob = Descriptor(media_type=media_type, digest=f"sha256:{digest.hexdigest()}", size=size)
        draft.replace(self.path(blob))
        return blob

    def keep_only(self, blobs: list[Descriptor]) -> None:
        """Delete every other file of the folder."""
        wanted = {self.path(blob) for blob in blobs}
        for path in set(self.folder.iterdir()) - wanted:
            path.unlink()


def _pack(layout: Path, destination: Path) -> None:
    """Move the layout's files into a tar that holds nothing of this machine or its clock."""
    with tarfile.open(destination, "w") as archive:
        for path in sorted(layout.rglob("*")):
            entry = tarfile.TarInfo(str(path.relative_to(layout)))
            entry.mtime = FILE_TIME
            if path.is_dir():
                entry.type = tarfile.DIRTYPE
                entry.mode = 0o755
                archive.addfile(entry)
                continue
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)
            path.unlink()  # the disk never holds the image twice


def _build_sif(apptainer: str, work: Path, destination: Path) -> None:
    temporary = {f"{prefix}_TMPDIR": str(work) for prefix in ("APPTAINER", "SINGULARITY")}
    command = [apptainer, "build", "--force", "--disable-cache", str(destination), "oci:layout"]
    # mksquashfs may lie beside Apptainer.
    path = os.pathsep.join([str(Path(apptainer).parent), *os.get_exec_path()])
    result = run_program(command, cwd=work, env=os.environ | temporary | {"PATH": path})
    if result.returncode:
        raise ServiceError(
            f"Apptainer could not write the SIF: {result.stderr.strip()}\nTry --format oci."
        )
