"""Real engines, a real registry on loopback, and the images that tests share."""

import dataclasses
import datetime
import json
import os
import shutil
import uuid
from contextlib import nullcontext
from pathlib import Path

import pytest

from apt_mirror import mirror_url
from docker_daemons import PrivateDocker, image_ids_by_tag, restoring_tags
from environments import compile_so, search_path
from gpuimg.engine.select import open_engine
from gpuimg.errors import ServiceError
from gpuimg.locking.conda import CondaSolver
from gpuimg.locking.settings import read_settings
from gpuimg.locking.tools import install_tools
from registries import RealRegistry, login_to
from support import SMALL_MATRIX, STAND_INS, Workbench, empty_embedded_podman, output_of

os.environ["TESTCONTAINERS_RYUK_DISABLED"] = "true"  # its image would come from a public registry


def open_or_skip(choice):
    try:
        return open_engine(choice)
    except ServiceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def gpuimg(gpuimg):
    """The command in a process of its own: engines write to its streams, and it gets signals."""
    return dataclasses.replace(gpuimg, own_process=True)


@pytest.fixture(scope="session", autouse=True)
def docker_is_private(pytestconfig, tmp_path_factory):
    """Under --private-docker, starts the daemon that this worker's tests and programs reach."""
    if not pytestconfig.getoption("--private-docker"):
        yield False
        return
    PrivateDocker.skip_unless_possible()
    with (
        PrivateDocker(tmp_path_factory.mktemp("docker")) as daemon,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("DOCKER_HOST", daemon.host)
        yield True


@pytest.fixture(scope="session")
def docker(gpuimg, docker_is_private, tmp_path_factory):
    """The worker's own Docker, or else the machine's, whose tags are afterwards as they were."""
    command = gpuimg.with_environment(GPUIMG_ENGINE="docker")
    bench = Workbench(open_or_skip("docker"), command, docker_is_private)

    def is_built_by_tests(image_id):
        """gpuimg leaves a record in the cache, and each cache is at most two folders deep."""
        record = f"locks/built/{image_id.removeprefix('sha256:')}.image"
        folder = tmp_path_factory.getbasetemp()
        return any(folder.glob(f"*/{record}")) or any(folder.glob(f"*/*/{record}"))

    with nullcontext() if docker_is_private else restoring_tags(bench, is_built_by_tests):
        yield bench


@pytest.fixture
def private_docker(docker):
    """The Docker of a test that prunes the build cache, as every sweep does."""
    docker.skip_unless_private()
    return docker


@pytest.fixture(scope="session")
def podman(gpuimg, cache, tmp_path_factory):
    """The embedded Podman of the tests' cache, found on PATH as the user's own would be."""
    engine = open_or_skip("embedded")
    folder = tmp_path_factory.mktemp("podman")
    (folder / "podman").symlink_to(engine.executable)
    path = f"{folder}:{os.environ['PATH']}"
    yield Workbench(engine, gpuimg.with_environment(GPUIMG_ENGINE="podman", PATH=path))
    empty_embedded_podman(cache)


@pytest.fixture(scope="session", params=["docker", "podman"])
def bench(request):
    """Each of the two engines in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def debian(docker, tmp_path_factory):
    """An image of Debian that also holds its registry server, from the mirror that apt uses."""
    if docker.engine.inspect("gpuimg-test/debian"):
        return "gpuimg-test/debian"
    if shutil.which("mmdebstrap") is None:
        pytest.skip("needs mmdebstrap to make a Debian image")
    archive = tmp_path_factory.mktemp("debian") / "root.tar"
    packages = "--include=apt,ca-certificates,docker-registry,libstdc++6"
    output_of("mmdebstrap", "--variant=essential", packages, "bookworm", archive, mirror_url())
    docker.ask("import", archive, "gpuimg-test/debian")
    archive.unlink()
    return "gpuimg-test/debian"


@pytest.fixture(scope="session")
def registry(docker, debian):
    """The address of a registry that is open to all."""
    with RealRegistry(debian) as server:
        yield server.address
    remove_images_pulled_from(docker, server.address)


@pytest.fixture(scope="session")
def guarded_registry(docker, debian):
    """A registry that asks for a password."""
    with RealRegistry(debian, guarded=True) as server:
        yield server
    remove_images_pulled_from(docker, server.address)


def remove_images_pulled_from(docker, address):
    for tag in image_ids_by_tag(docker):
        if tag.startswith(f"{address}/"):
            docker.remove_if_present(tag)


@pytest.fixture
def repository(guarded_registry):
    """An empty repository behind the password."""
    return f"{guarded_registry.address}/lab/{uuid.uuid4().hex[:8]}"


@pytest.fixture
def logged_in(guarded_registry, tmp_path, monkeypatch):
    """Gives Docker's configuration a login, and returns a function that writes another one."""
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
    folders = [str(STAND_INS / "lenient"), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, folders))}


@pytest.fixture(scope="session")
def conda_programs(tmp_path_factory):
    """Installs programs from conda-forge, and returns their folder."""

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
    """Builds a stage of base.Dockerfile from the packages of an image with CUDA `cuda`."""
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
        docker.ask(
            "build",
            "--network=none",
            f"--build-arg=SYSTEM={debian}",
            f"--build-arg=CONTENTS={contents}",
            f"--build-arg=CUDA={cuda}",
            f"--build-context=compiled={compiled}",
            f"--target={flavour}",
            f"--tag={tag}",
            f"--file={STAND_INS}/base.Dockerfile",
            STAND_INS,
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
def small_image(bench):
    """Builds the small image on scratch, gpuimg:tf1.1-turing-scratch, once for each engine."""
    return bench.build_small("tf1.1-turing-scratch")


@pytest.fixture(scope="session")
def run_small(bench, small_image):
    """Runs a command in the small image on scratch, through `gpuimg run`."""

    def run(*command, gpuimg=bench.gpuimg, **options):
        return gpuimg(
            "run", "tf1.1-turing-scratch", "--matrix", SMALL_MATRIX, "--", *command, **options
        )

    return run


@pytest.fixture(scope="session")
def first_build(docker):
    """What gpuimg printed as it built a stock TensorFlow 1.15 for the first time."""
    return docker.gpuimg("build", "tf1.15-turing")


@pytest.fixture(scope="session")
def tf115(docker, first_build):
    """That image, as `build --json` describes it."""
    [image] = docker.gpuimg.json("build", "tf1.15-turing")["images"]
    return image


@pytest.fixture(scope="session")
def ngc_tf1(tf115, build_stand_in):
    """Kept out of the registry, which would take minutes over it."""
    return build_stand_in("ngc", tf115["tag"], "gpuimg-test/ngc-tf1", cuda="10.0")


@pytest.fixture(scope="session")
def on_ngc(docker, ngc_tf1):
    [image] = docker.gpuimg.json("build", "tf1.15-turing", "--base=ngc", "--base-image", ngc_tf1)[
        "images"
    ]
    return image
