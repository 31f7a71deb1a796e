"""After each fault: a clear message, the right exit code, nothing left, and a second run works."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from docker_daemons import PrivateDocker
from environments import compile_so
from gpuimg.engine.protocol import BuildContext
from gpuimg.matrix.request import Flags
from gpuimg.selection import Selection, choose
from registries import HoldingProxy, serving
from support import (
    SMALL_MATRIX,
    as_foreground_job,
    copy_of_cache,
    copy_packages,
    empty_embedded_podman,
    output_of,
    read_until,
    temporary_files,
    wait_for,
)

pytestmark = pytest.mark.engine

TARGET = ("tf1.1-turing-scratch", "--matrix", SMALL_MATRIX)
STUCK = ("tf1.1-sm70-scratch", "--matrix", SMALL_MATRIX)
NEVER_STARTS = 'ENTRYPOINT ["sh", "-c", "exec sleep 600"]\n'
USER = 12345
INTERRUPTIONS = {
    "Ctrl-C": (os.killpg, signal.SIGINT),
    "SIGTERM": (os.kill, signal.SIGTERM),
    "SIGKILL": (os.kill, signal.SIGKILL),
}


@pytest.fixture
def own_cache(cache, tmp_path):
    """Copies the cache, once the small image is built, to a path with spaces and accents."""
    return lambda: copy_of_cache(cache, tmp_path / "mémoire cachée")


def build(gpuimg):
    """Build the small image and return its id. With no TensorFlow, it gets as far as the audit."""
    [image] = gpuimg.json("build", *TARGET, exits=1)["images"]
    assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"]
    return image["id"]


def start_building(gpuimg):
    """Start a build, and return its process in the middle of a step."""
    process = gpuimg.start("build", *TARGET, "--no-cache", **as_foreground_job())
    logs = Path(gpuimg.environment["GPUIMG_CACHE"], "logs")
    wait_for(lambda: any(b"Unpacking " in log.read_bytes() for log in logs.glob("*")))
    return process


def containers(bench):
    # Those of Podman's builds count too.
    external = [] if bench.engine.name == "Docker" else ["--external"]
    return set(bench.ask("ps", "--all", "--quiet", *external).split())


def stderr_at_exit(process, code):
    message = process.communicate(timeout=300)[1]
    assert process.returncode == code, message
    assert "Traceback" not in message
    return message


def interrupt(process, how, bench, cache, before):
    send, number = INTERRUPTIONS[how]
    send(process.pid, number)
    if how == "SIGKILL":
        process.wait()
        assert temporary_files(cache)
    else:
        assert "Interrupted" in stderr_at_exit(process, 130)
        assert (temporary_files(cache), containers(bench)) == ([], before)


@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_an_interrupted_build(bench, small_image, own_cache, how):
    cache = own_cache()
    before = containers(bench)
    gpuimg = bench.gpuimg.with_environment(GPUIMG_CACHE=cache)
    interrupt(start_building(gpuimg), how, bench, cache, before)
    build(gpuimg)
    assert (temporary_files(cache), containers(bench)) == ([], before)


def test_an_interrupted_build_leaves_no_step_running(bench, small_image, tmp_path, monkeypatch):
    step = f"step-{uuid.uuid4().hex}"
    (tmp_path / "Dockerfile").write_text(f"FROM {small_image}\nRUN exec -a {step} sleep 600\n")

    def is_running():
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cmdline").read_bytes().startswith(step.encode()):
                    return True
        return False

    real_wait = subprocess.Popen.wait

    def wait_but_interrupt_the_build(process, *arguments, **options):
        if "build" not in process.args:
            return real_wait(process, *arguments, **options)
        monkeypatch.undo()
        wait_for(is_running)
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess.Popen, "wait", wait_but_interrupt_the_build)
    with pytest.raises(KeyboardInterrupt):
        bench.engine.build(BuildContext(tmp_path, {}), no_cache=True)
    wait_for(lambda: not is_running())


@pytest.fixture(scope="module")
def stuck(bench, small_image, tmp_path_factory):
    """A target whose image never gets as far as the smoke test."""
    folder = tmp_path_factory.mktemp("stuck")
    (folder / "Dockerfile").write_text(f"FROM {small_image}\n{NEVER_STARTS}")
    bench.engine.tag(
        bench.engine.build(BuildContext(folder, {}), no_cache=False).id, f"gpuimg:{STUCK[0]}"
    )
    yield
    bench.ask("rmi", f"gpuimg:{STUCK[0]}")


@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_an_interrupted_test(bench, stuck, tmp_path, how):
    gpuimg = bench.gpuimg.with_environment(GPUIMG_CACHE=tmp_path)
    before = containers(bench)
    process = gpuimg.start("test", *STUCK, **as_foreground_job())
    wait_for(lambda: bench.ask("ps", "--quiet", "--filter=name=gpuimg-"))
    interrupt(process, how, bench, tmp_path, before)
    assert not list(tmp_path.glob("receipts/*"))
    assert gpuimg("run", *TARGET, "--", "echo", "again").stdout == "again\n"
    assert (temporary_files(tmp_path), containers(bench)) == ([], before)


class SlowCreation(HoldingProxy):
    """Stands before Docker's socket, and is as slow to create a container as a busy daemon."""

    def connect(self):
        path = os.environ.get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
        daemon = socket.socket(socket.AF_UNIX)
        daemon.connect(path)
        return daemon

    def should_hold(self, data):
        return b"/containers/create" in data


@pytest.mark.parametrize(
    "command", [("test", *TARGET), ("run", *TARGET, "--", "sleep", "600")], ids=["test", "run"]
)
@pytest.mark.parametrize("presses", [1, 2])
def test_ctrl_c_while_docker_creates_the_container(docker, tmp_path, command, presses):
    docker.build_small(TARGET[0])
    before = containers(docker)
    with serving(SlowCreation()) as proxy:
        gpuimg = docker.gpuimg.with_environment(
            GPUIMG_CACHE=tmp_path, DOCKER_HOST=f"tcp://{proxy.address}"
        )
        process = gpuimg.start(*command, **as_foreground_job())
        assert proxy.holding.wait(120)
        for _ in range(presses):
            os.killpg(process.pid, signal.SIGINT)
            time.sleep(1)
        proxy.resume.set()
        assert "Interrupted" in stderr_at_exit(process, 130)
        time.sleep(1)
    assert (temporary_files(tmp_path), containers(docker)) == ([], before)


def test_output_that_a_full_disk_swallows_is_no_success(bench, small_image):
    with Path("/dev/full").open("w") as full:
        process = bench.gpuimg.start("run", *TARGET, "--", "echo", "results", stdout=full)
    assert "where the output goes" in stderr_at_exit(process, 4)


def test_a_folder_whose_name_is_not_utf_8_cannot_be_mounted(run_small, tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9")
    folder.mkdir()
    assert "caf\\xe9 is not UTF-8" in run_small("true", cwd=folder, exits=2).stderr


def test_a_cache_with_no_hard_links(bench, small_image, own_cache, tmp_path):
    refusal = """
        #include <errno.h>
        int link() { errno = EPERM; return -1; }
        int linkat() { return link(); }
    """
    # Only gpuimg itself, since an engine's own storage is elsewhere.
    only_here = (
        '#include <stdlib.h>\n__attribute__((constructor)) void start() { unsetenv("LD_PRELOAD"); }'
    )
    library = compile_so(tmp_path / "no-links.so", f"{refusal}\n{only_here}")
    build(bench.gpuimg.with_environment(GPUIMG_CACHE=own_cache(), LD_PRELOAD=library))


def test_a_run_that_is_alive_is_not_taken_for_abandoned(bench, run_small):
    process = bench.gpuimg.start("run", *TARGET, "--", "sh", "-c", "echo ready; cat")
    read_until(process.stdout, "ready")
    run_small("true")
    assert process.communicate("still here")[0] == "still here"
    assert process.returncode == 0


def test_two_builds_at_once_on_one_cache(bench, small_image, own_cache):
    cache = own_cache()
    [missing] = cache.glob("packages/*/termcolor-1.1.0*")
    missing.unlink()
    gpuimg = bench.gpuimg.with_environment(GPUIMG_CACHE=cache)
    before = containers(bench)
    with ThreadPoolExecutor() as pool:
        list(pool.map(build, [gpuimg] * 2))
    assert missing.exists()
    assert (temporary_files(cache), containers(bench)) == ([], before)


def test_an_altered_note_of_a_built_image_is_made_again(bench, small_image, own_cache):
    cache = own_cache()
    gpuimg = bench.gpuimg.with_environment(GPUIMG_CACHE=cache)
    first = build(gpuimg)
    [note] = cache.glob("locks/built/*.id")
    note.write_bytes(b"\xff\0 ?")
    assert build(gpuimg) == first


@pytest.fixture(scope="module")
def daemon(docker):
    """On a small disk of its own, and open to an ordinary user."""
    PrivateDocker.skip_unless_possible()
    docker.build_small(TARGET[0])
    with mounted_disk() as folder, PrivateDocker(folder, f"--group={USER}") as daemon:
        daemon.gpuimg = docker.gpuimg.with_environment(DOCKER_HOST=daemon.host)
        yield daemon


@contextlib.contextmanager
def mounted_disk():
    with tempfile.TemporaryDirectory() as folder:
        output_of("mount", "--types=tmpfs", "--options=size=3g,mode=755", "tmpfs", folder)
        try:
            yield Path(folder)
        finally:
            output_of("umount", "--recursive", "--lazy", folder)


@pytest.fixture
def small_disk():
    if os.getuid():
        pytest.skip("needs root to mount a small disk")
    with mounted_disk() as folder:
        yield folder


def kill_and_restart(daemon, process):
    daemon.process.kill()
    daemon.process.wait()
    try:
        return stderr_at_exit(process, 4)
    finally:
        (daemon.folder / "pid").unlink()
        daemon.start()


def test_the_engine_dies_in_a_build_and_in_a_test(daemon, own_cache, tmp_path):
    cache = own_cache()
    gpuimg = daemon.gpuimg.with_environment(GPUIMG_CACHE=cache)
    assert "Docker stopped in the middle" in kill_and_restart(daemon, start_building(gpuimg))
    daemon.ask("tag", build(gpuimg), f"gpuimg:{TARGET[0]}")
    assert temporary_files(cache) == []

    (tmp_path / "Dockerfile").write_text(f"FROM gpuimg:{TARGET[0]}\n{NEVER_STARTS}")
    daemon.ask(
        "build", f"--tag=gpuimg:{STUCK[0]}", "--file", tmp_path / "Dockerfile", cache / "tmp"
    )
    process = gpuimg.start("test", *STUCK)
    wait_for(lambda: daemon.ask("ps", "--quiet"))
    assert "Docker stopped in the middle" in kill_and_restart(daemon, process)
    gpuimg("run", *TARGET, "--", "true")
    assert (temporary_files(cache), daemon.ask("ps", "--all", "--quiet")) == ([], "")


def test_dockers_disk_fills_in_a_build(daemon, own_cache):
    cache = own_cache()
    check_a_full_disk(
        daemon.gpuimg.with_environment(GPUIMG_CACHE=cache), cache, daemon.folder, "Docker"
    )


def check_a_full_disk(gpuimg, cache, disk, engine):
    ballast = disk / "ballast"
    process = start_building(gpuimg)

    def fill():
        """It fails whenever the build takes some of the room first."""
        room = shutil.disk_usage(disk).free - 10**7
        return subprocess.run(["fallocate", "-l", str(room), ballast]).returncode == 0

    try:
        wait_for(fill)
        assert f"{engine} ran out of disk space" in stderr_at_exit(process, 4)
        assert temporary_files(cache) == []
        assert "Free some space" in gpuimg("build", *TARGET, exits=4).stderr
    finally:
        ballast.unlink()
    build(gpuimg)


@pytest.fixture
def own_podman(podman, small_disk, own_cache):
    """A Podman whose storage is on a small disk, and whose client a test may kill."""
    podman.build_small(TARGET[0])
    cache = own_cache()
    (cache / "engine").mkdir()
    (cache / "engine/storage").symlink_to(small_disk)
    yield podman.gpuimg.with_environment(GPUIMG_CACHE=cache, GPUIMG_ENGINE="embedded"), cache
    empty_embedded_podman(cache)


def kill_client(process):
    """Podman has no daemon, so it dies where its command does, as when memory runs out."""
    [client] = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    os.kill(int(client), signal.SIGKILL)


def test_podman_dies_in_a_build_and_in_a_test(own_podman, tmp_path):
    gpuimg, cache = own_podman
    process = start_building(gpuimg)
    podman = cache / "engine/podman"
    kill_client(process)
    assert "Embedded Podman was killed" in stderr_at_exit(process, 4)
    assert temporary_files(cache) == []
    assert output_of(podman, "ps", "--all", "--quiet", "--external") == ""

    folder = tmp_path / "stuck"
    folder.mkdir()
    (folder / "Dockerfile").write_text(f"FROM {build(gpuimg)}\n{NEVER_STARTS}")
    output_of(podman, "build", f"--tag=gpuimg:{STUCK[0]}", folder)
    receipts = set(cache.glob("receipts/*/*"))
    process = gpuimg.start("test", *STUCK)
    wait_for(lambda: output_of(podman, "ps", "--quiet"))
    kill_client(process)
    assert "Embedded Podman was killed" in stderr_at_exit(process, 4)
    assert (temporary_files(cache), output_of(podman, "ps", "--all", "--quiet")) == ([], "")
    assert set(cache.glob("receipts/*/*")) == receipts


def test_podmans_disk_fills_in_a_build(own_podman, small_disk):
    check_a_full_disk(*own_podman, small_disk, "Embedded Podman")


def test_an_ordinary_user_builds_runs_and_prunes(daemon, cache):
    home = daemon.folder / "Zoë Müller"
    selection = Selection(Flags(), (SMALL_MATRIX,))
    lock = choose(selection, TARGET[0]).find()
    copy_packages(lock.layers.packages, home / "cache")  # and no others, since the disk is small
    shutil.copytree(cache / "locks", home / "cache/locks", ignore=lambda *_: ["built"])
    shutil.copytree(os.environ.get("DOCKER_CONFIG", "/etc/docker"), home / ".docker", symlinks=True)
    (home / "project/data").mkdir(parents=True)
    target = (TARGET[0], "--matrix", shutil.copy(SMALL_MATRIX, home))
    output_of("chown", "--recursive", f"{USER}:{USER}", home)
    shared = daemon.folder / "shared"
    shared.mkdir(mode=0o750)
    (shared / "digits").write_text("123")
    os.chown(shared, 0, USER + 1)
    # The capability only lets it read this checkout, wherever that is.
    as_user = ("setpriv", f"--reuid={USER}", f"--regid={USER}", f"--groups={USER + 1}")
    as_user += ("--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search")
    settings = {"HOME": home, "GPUIMG_CACHE": home / "cache", "DOCKER_CONFIG": home / ".docker"}
    gpuimg = replace(daemon.gpuimg.with_environment(**settings), launcher=as_user)

    [image] = gpuimg.json("build", *target, exits=1)["images"]
    assert [finding["id"] for finding in image["findings"]] == ["tensorflow-missing"]
    daemon.ask("tag", image["id"], f"gpuimg:{TARGET[0]}")
    script = "cp sets/mnist/digits made; mkdir -p ~/a/b; chmod 500 ~/a"
    gpuimg(
        "run",
        *target,
        "--mount",
        f"{shared}:sets/mnist",
        "--",
        "sh",
        "-ec",
        script,
        cwd=home / "project",
    )
    assert (home / "project/made").read_text() == "123"
    assert {path.lstat().st_uid for path in home.rglob("*")} == {USER}
    assert gpuimg.json("cache", "prune", "--all", "--engine=docker")["kept"] == []
    assert list(home.glob("cache/homes/*")) == []


def test_pruning_takes_gpuimgs_images_and_no_others(daemon, own_cache, conda_programs, tmp_path):
    cache = own_cache()
    tag = f"gpuimg:{TARGET[0]}"
    gpuimg = daemon.gpuimg.with_environment(GPUIMG_CACHE=cache)

    def images():
        return set(daemon.ask("images", "--quiet", "--no-trunc").split())

    def pruned(*kinds):
        return [
            (image["id"], image["tag"]) for image in gpuimg.json("cache", "prune", *kinds)["images"]
        ]

    pruned("images")
    ours = build(gpuimg)
    daemon.ask("tag", ours, tag)
    (tmp_path / "Dockerfile").write_text(f"FROM {tag}\nARG NAME\nLABEL mine=$NAME\n")
    for name, options in (("tagged", ["--tag=gpuimg-mine:tf1"]), ("untagged", [])):
        daemon.ask(
            "build",
            f"--build-arg=NAME={name}",
            *options,
            "--file",
            tmp_path / "Dockerfile",
            cache / "tmp",
        )
    before = images()
    assert [image["tag"] for image in gpuimg.json("cache")["images"]] == [tag]
    [records] = (kind for kind in gpuimg.json("cache")["kinds"] if kind["kind"] == "build-cache")
    assert records["size"] > 10**7  # Docker's copies of the packages
    assert gpuimg.json("cache", "prune", "build-cache")["kinds"] == [records]
    assert pruned("untagged") == []

    container = daemon.ask("create", tag).strip()
    assert gpuimg.json("cache", "prune", "images")["kept"] == [f"{tag}, which is in use"]
    daemon.ask("rm", container)
    daemon.ask("tag", tag, "mine:too")
    answer = gpuimg.json("cache", "prune", "images")
    assert ([image["tag"] for image in answer["images"]], answer["kinds"][0]["size"]) == ([tag], 0)
    assert images() == before

    daemon.ask("rmi", "mine:too")
    failed = build(gpuimg)
    # Docker 29's client lists no untagged image unless it is asked for all.
    gpuimg = gpuimg.with_environment(PATH=f"{conda_programs('docker-cli=29')}:{os.environ['PATH']}")
    assert pruned("untagged", "--dry-run") == pruned("untagged") == [(failed, None)]
    assert images() == before - {ours}
