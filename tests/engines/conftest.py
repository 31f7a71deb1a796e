"""Real engines, a real registry on loopback, and the images that tests share."""

import dataclasses
import datetime
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

import pytest

from environments import compile_so, search_path
from gpuimg.engine.select import open_engine
from gpuimg.errors import ServiceError
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.settings import read_settings
from gpuimg.locking.tools import install_tools
from registries import RealRegistry, login_to
from support import SMALL_MATRIX, STAND_INS, Workbench, output_of

os.environ["TESTCONTAINERS_RYUK_DISABLED"] = "true"  # its image would come from a public registry


def opened(choice):
    try:
        return open_engine(choice)
    except ServiceError as error:
        pytest.skip(str(error))


def tags_and_ids(engine):
    listing = output_of(engine.executable, "images", "--format={{.Repository}}:{{.Tag}} {{.ID}}")
    return dict(line.split() for line in listing.splitlines() if "<none>" not in line)


@pytest.fixture(scope="session")
def gpuimg(gpuimg):
    """Engines write to its real streams, and tests send it signals."""
    return dataclasses.replace(gpuimg, own_process=True)


@pytest.fixture(scope="session")
def docker(gpuimg):
    """The machine's Docker, whose tags are afterwards as they were."""
    engine = opened("docker")
    before = tags_and_ids(engine)
    yield Workbench(engine, gpuimg.with_environment(GPUIMG_ENGINE="docker"))
    for tag, image in tags_and_ids(engine).items():
        if tag in before and before[tag] != image:
            engine.tag(before[tag], tag)
        elif tag not in before and tag.startswith(("gpuimg", "127.0.0.1:")):
            subprocess.run([engine.executable, "rmi", tag], capture_output=True)


@pytest.fixture(scope="session")
def podman(gpuimg, tmp_path_factory):
    """The embedded Podman, found on PATH as the user's own would be."""
    engine, folder = opened("embedded"), tmp_path_factory.mktemp("podman")
    (folder / "podman").symlink_to(engine.executable)
    yield Workbench(
        engine,
        gpuimg.with_environment(GPUIMG_ENGINE="podman", PATH=f"{folder}:{os.environ['PATH']}"),
    )
    output_of(engine.executable, "system", "reset", "--force")


@pytest.fixture(scope="session", params=["docker", "podman"])
def bench(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def debian(docker, tmp_path_factory):
    """An image of Debian that also holds its registry server, from the mirror that apt uses."""
    if docker.engine.inspect("gpuimg-test/debian"):
        return "gpuimg-test/debian"
    if shutil.which("mmdebstrap") is None:
        pytest.skip("needs mmdebstrap to make a Debian image")
    mirror = output_of(
        "apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"
    ).split()[0]
    archive = tmp_path_factory.mktemp("debian") / "root.tar"
    packages = "--include=apt,docker-registry,libstdc++6"
    output_of("mmdebstrap", "--variant=essential", packages, "bookworm", archive, mirror)
    docker.ask("import", archive, "gpuimg-test/debian")
    archive.unlink()
    return "gpuimg-test/debian"


@pytest.fixture(scope="session")
def registry(debian):
    with RealRegistry(debian) as server:
        yield server.address


@pytest.fixture(scope="session")
def guarded_registry(debian):
    with RealRegistry(debian, guarded=True) as server:
        yield server


@pytest.fixture
def repository(guarded_registry):
    """An empty repository behind the password."""
    return f"{guarded_registry.address}/lab/{uuid.uuid4().hex[:8]}"


@pytest.fixture
def logged_in(guarded_registry, tmp_path, monkeypatch):
    """Gives this process and its children Docker's configuration with a login, and returns a way to change it."""
    plugins = Path(os.environ.get("DOCKER_CONFIG", Path.home() / ".docker"), "cli-plugins")
    folder = tmp_path / "docker"
    folder.mkdir()
    monkeypatch.setenv("DOCKER_CONFIG", str(folder))

    def configure(**settings):
        (folder / "config.json").write_text(
            json.dumps({"cliPluginsExtraDirs": [str(plugins)], **settings})
        )

    configure(auths=login_to(guarded_registry.address))
    return configure


@pytest.fixture(scope="session")
def lenient():
    """Settings under which gpuimg passes an image of the small matrix."""
    return {
        "PYTHONPATH": os.pathsep.join(
            filter(None, [str(STAND_INS / "lenient"), os.environ.get("PYTHONPATH")])
        )
    }


@pytest.fixture(scope="session")
def conda_programs(tmp_path_factory):
    """Installs from conda-forge as the embedded engine is installed, and returns the folder of programs."""

    def install(*specs, prefix=None):
        solver = CondaSolver(read_settings(), glibc="2.28", date=datetime.date(2026, 12, 1))
        prefix = prefix or tmp_path_factory.mktemp("programs")
        install_tools(
            solver.environment(specs) + solver.alone(["micromamba"]),
            prefix,
            name=specs[0],
            way_out="",
        )
        return prefix / "bin"

    return install


@pytest.fixture(scope="session")
def build_stand_in(docker, debian, tmp_path_factory):
    """Builds a stage of base.Dockerfile with an image's packages, whose series of CUDA is `cuda`."""
    compiled = tmp_path_factory.mktemp("compiled")
    compile_so(
        compiled / "libcuda.so.1",
        "int cuInit(int flags) { return 803; /* the kernel's driver differs */ }",
    )
    needs = [compile_so(compiled / name) for name in ("libtensorflow_cc.so.1", "libnccl.so.2")]
    compile_so(
        compiled / "_pywrap_tensorflow_internal.so",
        needs=needs,
        options=search_path("RPATH", "$ORIGIN/.."),
    )

    def build(flavour, contents, tag, cuda="11.8"):
        arguments = [
            f"--build-arg=SYSTEM={debian}",
            f"--build-arg=CONTENTS={contents}",
            f"--build-arg=CUDA={cuda}",
        ]
        arguments += [f"--build-context=compiled={compiled}", f"--target={flavour}", f"--tag={tag}"]
        docker.ask(
            "build", "--network=none", *arguments, "-f", STAND_INS / "base.Dockerfile", STAND_INS
        )
        return tag

    return build


@pytest.fixture(scope="session")
def serve_stand_in(docker, build_stand_in, registry):
    """Puts a stand-in base in the registry, and nowhere else."""

    def serve(flavour, contents, name, **options):
        reference = build_stand_in(flavour, contents, f"{registry}/{name}", **options)
        docker.ask("push", reference)
        docker.ask("rmi", reference)
        return reference

    return serve


@pytest.fixture(scope="session")
def small_mirror(docker, serve_stand_in, registry):
    """A registry with the stand-ins for every base of the small matrix."""
    contents = docker.build_small("tf1.1-turing-scratch")
    serve_stand_in("runtime", contents, "nvidia/cuda:small-runtime")
    serve_stand_in("devel", contents, "nvidia/cuda:small-devel")
    serve_stand_in("ngc", contents, "nvidia/tensorflow:small")
    return registry


@pytest.fixture(scope="session")
def small(bench):
    """Runs a command in the small image on scratch, through `gpuimg run`."""
    bench.build_small("tf1.1-turing-scratch")

    def run(*command, gpuimg=bench.gpuimg, **options):
        return gpuimg(
            "run", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--", *command, **options
        )

    return run


@pytest.fixture(scope="session")
def first_build(docker):
    """A stock TensorFlow, from an empty cache."""
    return docker.gpuimg("build", "tf1.15-turing")


@pytest.fixture(scope="session")
def tf115(docker, first_build):
    [image] = docker.gpuimg.json("build", "tf1.15-turing")["images"]
    return image
