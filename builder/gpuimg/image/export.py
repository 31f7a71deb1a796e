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
from gpuimg.edge import refuse_repository_link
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

# Docker's containerd store saves layers compressed.
_COMPRESSIONS = {b"\x1f\x8b": "+gzip", b"\x28\xb5": "+zstd"}
# In sizes of the image: the layout; for a SIF also Apptainer's copy of it, the unpacked files and their archive.
_WORKING_SPACE = {"oci": 1, "sif": 3.5}


def export_image(engine: Engine, image: Image, name: str, destination: Path, kind: str) -> None:
    """The destination appears whole or not at all."""
    apptainer = _find_apptainer() if kind == "sif" else None
    refuse_repository_link(destination)
    destination = destination.resolve()  # a link stays, and leads to the new file
    # One name, so that a second run replaces what a killed one left.
    draft = destination.with_name(f".{destination.name}.part")
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)  # it may be a link, which writing would follow
    try:
        with temporary_folder() as work:
            _check_space(work, _WORKING_SPACE[kind] * image.size)
            with stage(f"Reading the image from {engine.name}"):
                # A SIF is another thing than the image, so it can tell the self-test which image it came from.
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
    if program := shutil.which("apptainer") or shutil.which("singularity"):
        return os.path.abspath(program)  # noqa: PTH100  # a link's own name matters to it
    packages = tool_packages("apptainer")
    way_out = "Export with --format oci, and run `apptainer build IMAGE.sif oci-archive:IMAGE.tar` on the cluster."
    keep_from_pruning()
    return str(
        installed_once(packages, cache_folder("apptainer"), name="Apptainer", way_out=way_out)
        / "bin/apptainer"
    )


def _check_space(folder: Path, needed: float) -> None:
    if (free := shutil.disk_usage(folder).free) < needed:
        raise ServiceError(
            f"This export needs about {human_size(needed)} on the disk of {folder.parent}, which has "
            f"{human_size(free)} free. Free some space, or move the cache and set GPUIMG_CACHE."
        )


def _write_layout(
    engine: Engine, image: Image, name: str, layout: Path, variables: list[str]
) -> None:
    """Every engine saves in Docker's format. From that, the configuration and so the image's id stay as they are."""
    blobs = _Blobs(layout / "blobs" / "sha256")
    files: dict[str, Descriptor] = {}
    links = {}
    with saved_image(engine, image.id) as archive:
        for entry in archive:
            if entry.issym():
                links[entry.name] = posixpath.normpath(
                    posixpath.join(posixpath.dirname(entry.name), entry.linkname)
                )
            elif entry.isfile() and (content := archive.extractfile(entry)):
                files[entry.name] = blobs.add_stream(content)
    saved = json.loads(blobs.path(files["manifest.json"]).read_bytes())[0]
    configuration = blobs.path(files[saved["Config"]]).read_bytes()
    if variables:
        settings = json.loads(configuration)
        settings["config"]["Env"] = [*(settings["config"].get("Env") or ()), *variables]
        configuration = json.dumps(settings).encode()
    manifest = oci.Manifest(
        schema_version=2,
        media_type=oci.MANIFEST,
        config=blobs.add(configuration, oci.CONFIGURATION),
        layers=tuple(files[links.get(path, path)] for path in saved["Layers"]),
    )
    stored = blobs.add(msgspec.json.encode(manifest), oci.MANIFEST)
    for path in {*blobs.folder.iterdir()} - {
        *map(blobs.path, [stored, manifest.config, *manifest.layers])
    }:
        path.unlink()
    names = {
        "io.containerd.image.name": f"docker.io/library/{name}",
        "org.opencontainers.image.ref.name": name,
    }
    (layout / "index.json").write_bytes(
        msgspec.json.encode(oci.Index(manifests=(replace(stored, annotations=names),)))
    )
    (layout / "oci-layout").write_text('{"imageLayoutVersion":"1.0.0"}')


class _Blobs:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self.folder = folder

    def path(self, blob: Descriptor) -> Path:
        return self.folder / blob.digest.removeprefix("sha256:")

    def add(self, content: bytes, media_type: str) -> Descriptor:
        blob = Descriptor.of(content, media_type)
        self.path(blob).write_bytes(content)
        return blob

    def add_stream(self, content: IO[bytes]) -> Descriptor:
        digest, draft = hashlib.sha256(), self.folder / "draft"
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


def _pack(layout: Path, destination: Path) -> None:
    with tarfile.open(destination, "w") as archive:
        for path in sorted(layout.rglob("*")):
            entry = tarfile.TarInfo(str(path.relative_to(layout)))
            entry.mtime = FILE_TIME
            if path.is_dir():
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)
                continue
            entry.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(entry, file)
            path.unlink()  # the disk never holds the image twice


def _build_sif(apptainer: str, work: Path, destination: Path) -> None:
    scratch = {f"{prefix}_TMPDIR": str(work) for prefix in ("APPTAINER", "SINGULARITY")}
    command = [apptainer, "build", "--force", "--disable-cache", str(destination), "oci:layout"]
    path = os.pathsep.join(
        [str(Path(apptainer).parent), *os.get_exec_path()]
    )  # mksquashfs may lie beside it
    result = run_program(command, cwd=work, env=os.environ | scratch | {"PATH": path})
    if result.returncode:
        raise ServiceError(
            f"Apptainer could not write the SIF: {result.stderr.strip()}\nTry --format oci."
        )
