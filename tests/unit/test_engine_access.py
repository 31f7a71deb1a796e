"""Which engine is chosen, and how it gets a GPU.

The engines are stand-ins, and a folder takes the place of the root.
"""

import getpass
import json
import os
import platform
import re
import shlex
from types import SimpleNamespace

import pytest

from gpuimg.checks.gpu_access import request_cards
from gpuimg.diagnose.doctor.engine import check_engine, check_toolkit
from gpuimg.engine import embedded
from gpuimg.engine.docker import Docker
from gpuimg.engine.podman import announce_first_copy
from gpuimg.engine.protocol import EngineAbsentError, GpuRequest
from gpuimg.engine.select import find_engine, require_ability_to_build
from gpuimg.engine.transfer import is_not_in_registry
from gpuimg.errors import GpuAccessError, ServiceError
from gpuimg.host import Driver
from gpuimg.matrix.gpus import Card, Host

DRIVER, OLD_DRIVER = "570.86.10", "535.104.05"
CARDS = tuple(
    Card(index=index, name="Card", uuid=f"GPU-{index}abc", capability="8.0") for index in (0, 1)
)
SLICE = Card(index=1, name="Card MIG 1g.5gb", uuid="MIG-def", capability="8.0", mig_slice=0)
STATIC, REFRESHED = "etc/cdi/nvidia.yaml", "var/run/cdi/nvidia.yaml"
LIBCUDA = {f"usr/lib64/libcuda.so.{DRIVER}": ""}
WSL2 = {"proc/sys/kernel/osrelease": "5.15.153.1-microsoft-standard-WSL2\n"}
APPARMOR = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}
# As in apptainer/apptainer issue 2027. Its apt has Podman 4.9.3.
NOBLE = {"etc/os-release": 'VERSION_ID="24.04"\nID=ubuntu\nUBUNTU_CODENAME=noble\n'}
IDS = {"etc/subuid": "ada:100000:65536\n"}
OLDER_FORMAT = "NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes"
# As in the toolkit's issue 1865.
UNRESOLVED = "Error: setting up CDI devices: unresolvable CDI devices nvidia.com/gpu=all"


def spec(*names, version="0.5.0", library=f"/usr/lib64/libcuda.so.{DRIVER}"):
    """Return the text of a CDI spec that offers these devices.

    Source: NVIDIA/nvidia-container-toolkit@d34b304, cmd/nvidia-ctk/cdi/generate/generate_test.go.
    """
    edits = "      containerEdits:\n        deviceNodes:\n            - path: /dev/nvidia0\n"
    if version == "0.7.0":
        edits += "        additionalGids:\n            - 44\n"
    devices = "".join(f"    - name: {name}\n{edits}" for name in names or ('"0"', '"1"', "all"))
    mounts = f"    mounts:\n        - hostPath: {library}\n          containerPath: {library}\n"
    return (
        f"---\ncdiVersion: {version}\nkind: nvidia.com/gpu\n"
        f"devices:\n{devices}containerEdits:\n{mounts}"
    )


STALE = spec(library=f"/usr/lib64/libcuda.so.{OLD_DRIVER}")
NEW_FORMAT = spec(version="0.7.0")


@pytest.fixture(autouse=True)
def own_home(programs, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / "home/.cache/gpuimg"))
    for name in (
        "XDG_CONFIG_HOME",
        "CONTAINERS_CONF",
        "CONTAINERS_CONF_OVERRIDE",
        "CONTAINER_HOST",
        "DOCKER_HOST",
    ):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def podman(programs):
    """Return a function that installs a stand-in Podman.

    It answers as libpod/define/info.go lays out, and starts no container.
    """

    def install(version="5.8.2", arch="amd64", rootless=False):
        host = {"arch": arch, "security": {"rootless": rootless}}
        info = json.dumps(
            {"version": {"Version": version}, "store": {"graphRoot": "/none"}, "host": host}
        )
        programs(
            "podman",
            f"case $1 in info) echo '{info}' ;; run) echo '{UNRESOLVED}' >&2; exit 126 ;; esac",
        )

    return install


@pytest.fixture
def docker(own_home, docker_daemon, programs):
    """Return a function that installs a stand-in Docker, whose `run` fails with what it `says`."""

    def install(*hooks, says="", **info):
        docker_daemon.info |= info
        programs("docker", f'if [ "$1" = run ]; then echo {shlex.quote(says)} >&2; exit 125; fi')
        for hook in hooks:
            programs(hook)

    return install


@pytest.fixture
def as_ada(programs, monkeypatch):
    programs("newuidmap")
    monkeypatch.setattr(os, "getuid", lambda: 1234)
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")


@pytest.fixture
def embedded_stand_in(monkeypatch):
    engine = SimpleNamespace(executable="engine/podman")
    monkeypatch.setattr(embedded, "open_embedded", lambda _: engine)
    return engine


def toolkit_check(choice, root, cards=CARDS):
    return check_toolkit(check_engine(choice, root).engine, Driver(DRIVER, cards), root)


def shared_finding(choice, root, cards=CARDS):
    """Return the doctor's finding, and check that a failed `test` or `run` gives the same."""
    finding = toolkit_check(choice, root, cards).finding
    with pytest.raises(GpuAccessError) as refusal:
        request_cards(find_engine(choice, root), "image", cards[-1:], Host(cards, DRIVER))
    [same] = refusal.value.findings
    assert (same.id, same.message, same.fix) == (finding.id, finding.message, finding.fix)
    return finding


def options(choice, root, *cards, whole_host=False):
    return find_engine(choice, root).gpu_options(GpuRequest(cards, whole_host, DRIVER))


@pytest.mark.parametrize(
    ("version", "files", "words"),
    [
        ("4.9.3", {REFRESHED: NEW_FORMAT}, f"echo {OLDER_FORMAT} | sudo tee -a"),
        ("5.0.3", {STATIC: STALE, REFRESHED: NEW_FORMAT}, "restart nvidia-cdi-refresh"),
        (
            "4.3.1",
            {STATIC: NEW_FORMAT},
            f"{OLDER_FORMAT} nvidia-ctk cdi generate --output=/{STATIC}",
        ),
        ("4.2.0", {STATIC: spec()}, "Upgrade Podman"),
    ],
)
def test_a_podman_too_old_for_the_spec(podman, root, version, files, words):
    podman(version)
    finding = shared_finding("podman", root(LIBCUDA | files))
    assert f"Podman {version} cannot read" in finding.message
    assert words in finding.fix


@pytest.mark.parametrize(
    ("version", "files"),
    [("5.1.0", {REFRESHED: NEW_FORMAT}), ("4.9.3", {STATIC: spec(), REFRESHED: NEW_FORMAT})],
)
def test_a_podman_that_can_read_a_spec_is_kept(podman, root, version, files):
    podman(version)
    machine = root(LIBCUDA | files)
    assert find_engine("auto", machine).name == "Podman"
    assert toolkit_check("auto", machine).status == "fine"


def test_auto_turns_from_an_old_podman_to_the_embedded_one(
    podman, root, as_ada, embedded_stand_in, capsys
):
    podman("4.9.3")
    machine = root(LIBCUDA | IDS | {REFRESHED: NEW_FORMAT})
    assert find_engine("auto", machine) is embedded_stand_in
    said = capsys.readouterr().err
    assert "Podman 4.9.3 is too old to read the GPUs' CDI spec, so gpuimg uses" in said
    assert "CDI spec; gpuimg uses its embedded Podman" in check_engine("auto", machine).check.detail
    assert toolkit_check("auto", machine).status == "fine"


def test_on_ubuntu_24_04_auto_keeps_the_old_podman_and_says_what_it_lacks(
    podman, root, as_ada, capsys
):
    podman("4.9.3")
    machine = root(LIBCUDA | IDS | APPARMOR | {REFRESHED: NEW_FORMAT})
    assert find_engine("auto", machine).name == "Podman"
    said = capsys.readouterr().err
    assert "Podman 4.9.3 cannot read" in said
    assert OLDER_FORMAT in said
    assert toolkit_check("auto", machine).finding.fix in said


@pytest.mark.parametrize(
    ("files", "cards", "cause", "advice"),
    [
        ({}, CARDS, "not installed", f"--output=/{STATIC}"),
        ({STATIC: STALE}, CARDS, f"for driver {OLD_DRIVER}", f"--output=/{STATIC}"),
        (
            {STATIC: spec(), REFRESHED: STALE},
            CARDS,
            f"for driver {OLD_DRIVER}",
            f"--output=/{REFRESHED}",
        ),
        (
            {STATIC: STALE, f"usr/lib64/libcuda.so.{OLD_DRIVER}": ""},
            CARDS,
            "for driver",
            f"--output=/{STATIC}",
        ),
        (
            {STATIC: spec(library="/usr/lib/libnvidia-egl-wayland.so.1.1.13")},
            CARDS,
            "are gone",
            "cdi generate",
        ),
        ({STATIC: spec(), "etc/cdi/copy.yaml": spec()}, CARDS, "Two CDI specs", "Delete"),
        ({STATIC: spec()[:30]}, CARDS, "damaged", f"--output=/{STATIC}"),
        ({STATIC: spec('"0"', "all")}, CARDS, "no entry for GPU 1", "cdi generate"),
        (
            {REFRESHED: spec()},
            (SLICE,),
            "no entry for a MIG slice of GPU 1",
            f"--output=/{REFRESHED}",
        ),
        (
            {REFRESHED: spec("1:0", "MIG-gone", "all")},
            (SLICE,),
            "no entry for a MIG slice",
            "cdi generate",
        ),
    ],
)
def test_what_is_wrong_with_the_specs(podman, root, files, cards, cause, advice):
    podman()
    finding = shared_finding("podman", root(LIBCUDA | files), cards)
    assert cause in finding.message
    assert advice in finding.fix


def test_a_spec_of_another_driver_is_refused_even_if_its_files_remain(podman, root):
    podman()
    with pytest.raises(GpuAccessError, match=f"for driver {OLD_DRIVER}"):
        options("podman", root({STATIC: STALE, f"usr/lib64/libcuda.so.{OLD_DRIVER}": ""}), CARDS[0])


@pytest.mark.parametrize("choice", ["podman", "embedded"])
def test_a_stale_spec_that_a_fresh_one_overrides_does_no_harm(podman, root, choice):
    podman()
    others = {
        "etc/cdi/nvidia.yaml.bak": STALE,
        "etc/cdi/other.yaml": STALE.replace("nvidia.com", "example.com"),
    }
    machine = root(LIBCUDA | others | {STATIC: STALE, REFRESHED: NEW_FORMAT})
    assert toolkit_check(choice, machine).status == "fine"


def test_podman_5_5_reads_only_etc_cdi_unless_told_otherwise(podman, root):
    podman("5.5.2")
    finding = shared_finding("podman", root(LIBCUDA | {REFRESHED: NEW_FORMAT}))
    assert f"--output=/{STATIC}" in finding.fix
    setting = (
        '[engine]\n#cdi_spec_dirs = []\ncdi_spec_dirs = [\n  "/etc/cdi",\n  "/var/run/cdi",\n]\n'
    )
    machine = root({"etc/containers/containers.conf.d/gpu.conf": setting})
    assert toolkit_check("podman", machine).status == "fine"


@pytest.mark.parametrize(
    ("files", "card", "name"),
    [
        ({STATIC: spec()}, CARDS[1], "1"),
        (
            {STATIC: spec('"0"', "GPU-other", '"1"', "GPU-another", '"2"', "GPU-1abc", "all")},
            CARDS[1],
            "GPU-1abc",
        ),
        ({STATIC: spec("gpu0", "gpu1", "all")}, CARDS[1], "gpu1"),
        ({STATIC: STALE, REFRESHED: spec("GPU-0abc", "GPU-1abc")}, CARDS[1], "GPU-1abc"),
        ({STATIC: spec('"0"', "1:0", "all")}, SLICE, "1:0"),
        ({STATIC: spec("gpu0", "mig1:0", "all")}, SLICE, "mig1:0"),
        ({STATIC: spec("1:0", "MIG-def", "all")}, SLICE, "MIG-def"),
    ],
)
def test_a_card_is_asked_for_as_the_spec_names_it(podman, root, files, card, name):
    podman()
    assert options("podman", root(LIBCUDA | files), card) == [f"--device=nvidia.com/gpu={name}"]


@pytest.mark.parametrize(
    ("choice", "every"), [("podman", "--device=nvidia.com/gpu=all"), ("docker", "--gpus=all")]
)
def test_on_wsl2_cuda_picks_the_card(podman, docker, root, choice, every):
    podman()
    docker("nvidia-container-runtime-hook")
    # As in the toolkit's pkg/nvcdi/driver-wsl.go.
    library = "usr/lib/wsl/drivers/nv_dispi.inf_amd64_1/libcuda.so.1.1"
    machine = root(WSL2 | {library: "", STATIC: spec("all", library=f"/{library}")})
    assert options(choice, machine, CARDS[1]) == [every, "--env=CUDA_VISIBLE_DEVICES=GPU-1abc"]
    assert options(choice, machine, *CARDS, whole_host=True) == [every]
    assert toolkit_check(choice, machine).status == "fine"


@pytest.mark.parametrize(("version", "is_stale"), [("29.1.5", False), ("29.2.0", True)])
def test_docker_prefers_cdi_from_29_2(docker, root, version, is_stale):
    hooks = ("nvidia-cdi-hook", "nvidia-container-runtime-hook")
    docker(*hooks, ServerVersion=version, CDISpecDirs=["/etc/cdi", "/var/run/cdi"])
    assert toolkit_check("docker", root({})).status == "fine"
    machine = root({STATIC: STALE})
    if is_stale:
        assert f"for driver {OLD_DRIVER}" in shared_finding("docker", machine).message
    else:
        assert toolkit_check("docker", machine).status == "fine"


def test_docker_gets_a_card_that_the_spec_lacks_through_the_older_hook(docker, root):
    docker(
        "nvidia-cdi-hook",
        "nvidia-container-runtime-hook",
        ServerVersion="29.2.0",
        CDISpecDirs=["/etc/cdi"],
    )
    machine = root(LIBCUDA | {STATIC: spec('"0"', "all")})
    for_both = options("docker", machine, *CARDS, whole_host=True)
    assert for_both == ['--gpus="device=GPU-0abc,GPU-1abc"']
    assert options("docker", machine, CARDS[0], whole_host=True) == ["--gpus=all"]
    assert toolkit_check("docker", machine).status == "fine"


def test_a_job_never_asks_for_all_of_the_nodes_cards(programs, docker, root, monkeypatch):
    """Slurm shows a job only its own cards, and lists them in CUDA_VISIBLE_DEVICES."""
    docker("nvidia-container-runtime-hook")
    programs("docker")
    engine = find_engine("docker", root({}))
    request = request_cards(engine, "image", CARDS, Host(CARDS, DRIVER))
    assert engine.gpu_options(request) == ["--gpus=all"]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0,1")
    request = request_cards(engine, "image", CARDS, Host(CARDS, DRIVER))
    assert engine.gpu_options(request) == ['--gpus="device=GPU-0abc,GPU-1abc"']


def test_docker_needs_a_hook_whatever_specs_there_are(docker, root):
    docker()
    finding = shared_finding("docker", root(LIBCUDA | {STATIC: spec()}))
    assert (
        "sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker"
        in finding.fix
    )


def test_rootless_docker_gets_its_own_advice(docker, root):
    """NVIDIA/cloud-native-docs, container-toolkit/install-guide.md."""
    docker(SecurityOptions=["name=seccomp,profile=builtin", "name=rootless"])
    settings = "etc/nvidia-container-runtime/config.toml"
    machine = root({settings: "[nvidia-container-cli]\n#no-cgroups = false\n"})
    fix = shared_finding("docker", machine).fix
    for words in ("$HOME/.config/docker/daemon.json", "systemctl --user", "no-cgroups"):
        assert words in fix
    docker("nvidia-container-runtime-hook")
    fix = shared_finding("docker", machine).fix
    assert "--set nvidia-container-cli.no-cgroups --in-place" in fix
    machine = root({settings: "[nvidia-container-cli]\nno-cgroups = true\n"})
    assert toolkit_check("docker", machine).status == "fine"


def test_docker_desktop_has_a_gpu_only_on_wsl2(docker, root):
    """docker/docs, desktop/gpu.md."""
    said = "nvidia-container-cli: initialization error: load library failed: libnvidia-ml.so.1"
    docker("nvidia-container-runtime-hook", says=said, OperatingSystem="Docker Desktop")
    assert "only on Windows" in shared_finding("docker", root({})).message
    assert toolkit_check("docker", root(WSL2)).status == "fine"


# As in docker/for-linux issue 194.
SNAP = {"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}


def test_dockers_snap_gets_the_gpu_through_its_own_runtime(docker, root):
    docker(**SNAP, Runtimes={"runc": {}})
    assert "snap restart docker" in shared_finding("docker", root({})).fix
    docker(Runtimes={"runc": {}, "nvidia": {}})
    assert toolkit_check("docker", root({})).status == "fine"
    assert options("docker", root({}), CARDS[1]) == ["--runtime=nvidia", "--gpus=device=1"]
    # With the host's own toolkit beside it: canonical/docker-snap issue 357.
    docker("nvidia-cdi-hook", ServerVersion="29.2.0")
    assert options("docker", root({}), CARDS[1]) == [
        "--runtime=nvidia",
        "--gpus=device=1,driver=nvidia.runtime-hook",
    ]


@pytest.mark.parametrize(
    ("cache", "status"),
    [
        ("home/.cache/gpuimg", "error"),
        ("scratch", "error"),
        ("home/gpuimg-cache", "fine"),
        ("home/a/.b", "fine"),
    ],
)
def test_dockers_snap_reads_only_what_is_in_sight_in_the_home(
    docker, root, tmp_path, monkeypatch, cache, status
):
    """canonical/snapd, interfaces/builtin/home.go."""
    docker(**SNAP)
    monkeypatch.setenv("GPUIMG_CACHE", str(tmp_path / cache))
    assert check_engine("auto", root({})).check.status == status


@pytest.mark.parametrize(
    ("info", "words"),
    [(SNAP, "export GPUIMG_CACHE=~/gpuimg-cache"), ({"Architecture": "aarch64"}, "x86-64 Linux")],
)
def test_a_build_that_cannot_work_is_refused_before_any_download(
    gpuimg, docker, tmp_path, info, words
):
    docker(**info)
    assert words in gpuimg("build", "tf1.15-turing", exits=4).stderr
    assert not (tmp_path / "home/.cache/gpuimg/packages").exists()


@pytest.mark.parametrize(
    ("system", "machine"), [("Darwin", "arm64"), ("Darwin", "x86_64"), ("Linux", "aarch64")]
)
def test_another_kind_of_machine_builds_only_on_a_remote_engine(
    podman, root, monkeypatch, system, machine
):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(ServiceError, match="only on x86-64 Linux"):
        find_engine("auto", root({}))
    podman()
    with pytest.raises(ServiceError, match=f"this machine is {system} on {machine}"):
        require_ability_to_build(find_engine("auto", root({})))
    monkeypatch.setenv("CONTAINER_HOST", "ssh://127.0.0.1")
    assert check_engine("auto", root({})).check.status == "fine"


@pytest.mark.parametrize(
    ("said", "files", "advice"),
    [
        ("newuidmap: Operation not permitted", {}, "--add-subuids"),
        ("newuidmap: Operation not permitted", APPARMOR, "apt install podman"),
        # As in containers/podman issue 24642.
        ("failed to reexec: Permission denied", APPARMOR, "apt install podman"),
        ("cannot clone: Permission denied", APPARMOR, "apt install podman"),
    ],
)
def test_a_podman_that_is_denied_permission(programs, root, said, files, advice):
    programs("podman", f"echo '{said}' >&2; exit 125")
    check, engine = check_engine("auto", root(files))
    assert (check.finding.id, engine) == ("engine-permission-denied", None)
    assert advice in check.finding.fix
    with pytest.raises(ServiceError) as refusal:
        find_engine("auto", root(files))
    assert check.finding.fix in str(refusal.value).splitlines()[0]


def test_a_docker_on_a_local_socket_is_not_remote(docker, root, monkeypatch):
    docker()
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    with pytest.raises(ServiceError, match="set DOCKER_HOST"):
        require_ability_to_build(find_engine("docker", root({})))


def test_apparmor_is_not_blamed_for_ubuntus_own_podman(root, monkeypatch):
    machine = root(
        APPARMOR
        | {"usr/bin/podman": "#!/bin/sh\necho 'newuidmap: Operation not permitted' >&2; exit 125"}
    )
    (machine / "usr/bin/podman").chmod(0o755)
    monkeypatch.setenv("PATH", str(machine / "usr/bin"))
    assert "--add-subuids" in check_engine("auto", machine).check.finding.fix


@pytest.mark.parametrize(
    ("owner", "status"), [("ada", "fine"), ("1234", "fine"), ("other", "error")]
)
def test_the_embedded_engine_needs_a_range_of_ids(as_ada, root, owner, status):
    assert (
        check_engine("auto", root({"etc/subuid": f"{owner}:100000:65536\n"})).check.status == status
    )


@pytest.fixture
def failing_install(monkeypatch):
    def install(*_, **__):
        raise ServiceError("The download began.")

    monkeypatch.setattr(embedded, "installed_once", install)


@pytest.mark.parametrize("choice", ["auto", "embedded"])
@pytest.mark.parametrize(
    ("files", "steps"),
    [
        (NOBLE | IDS | {REFRESHED: NEW_FORMAT}, [f"echo {OLDER_FORMAT} | sudo tee -a"]),
        (NOBLE | IDS | {STATIC: NEW_FORMAT}, [f"{OLDER_FORMAT} nvidia-ctk cdi generate"]),
        (NOBLE, ["--add-subuids", f"nvidia-container-toolkit, then run `sudo env {OLDER_FORMAT}"]),
        (NOBLE | IDS | {STATIC: spec()}, []),
        (IDS | {REFRESHED: NEW_FORMAT}, []),  # a later Ubuntu
    ],
)
def test_under_apparmor_every_step_is_given_before_any_download(
    as_ada, failing_install, root, choice, files, steps
):
    machine = root(LIBCUDA | APPARMOR | {"proc/self/attr/current": "unconfined\n"} | files)
    fix = check_engine(choice, machine).check.finding.fix
    given = re.split(r"\(\d\) ", fix)[1:]
    expected = ["apt install podman uidmap", *steps, "--engine podman"]
    for words, step in zip(expected, given, strict=True):
        assert words in step
    with pytest.raises(ServiceError, match="AppArmor stops") as refusal:
        find_engine(choice, machine)
    assert fix in str(refusal.value)
    assert ("Docker is not installed" in str(refusal.value)) == (choice == "auto")


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        (IDS, "Install the package uidmap"),
        # Podman then maps the one id: becomeRootInUserNS in pkg/rootless/rootless_linux.go.
        ({}, "The download began"),
        (APPARMOR | {"proc/self/attr/current": "vscode (unconfined)\n"}, "The download began"),
    ],
)
def test_only_a_certain_denial_spares_the_download(
    as_ada, failing_install, root, tmp_path, files, outcome
):
    (tmp_path / "bin/newuidmap").unlink()
    with pytest.raises(ServiceError, match=outcome):
        find_engine("auto", root(files))


def test_an_embedded_engine_that_does_not_start_leaves_a_way_on(root, monkeypatch):
    def fail(_):
        raise EngineAbsentError("Embedded Podman does not start (no overlay)")

    monkeypatch.setattr(embedded, "open_embedded", fail)
    with pytest.raises(ServiceError, match=r"Docker is not installed.*no overlay.*Set up Docker"):
        find_engine("auto", root({}))


def test_apparmor_stops_the_embedded_engine_unless_it_is_seen_to_run(
    as_ada, podman, root, tmp_path
):
    machine = root(IDS | APPARMOR)
    assert "AppArmor" in check_engine("embedded", machine).check.detail
    podman()
    (tmp_path / "home/.cache/gpuimg/engine").mkdir(parents=True)
    (tmp_path / "bin/podman").rename(tmp_path / "home/.cache/gpuimg/engine/podman")
    assert check_engine("embedded", machine).check.status == "fine"


@pytest.mark.parametrize(
    ("address", "settings", "storage"),
    [
        (
            "/run/containerd/containerd.sock",
            'disabled_plugins = ["cri"]\n#root = "/a"',
            "/var/lib/containerd",
        ),
        (
            "/run/containerd/containerd.sock",
            'version = 2\nroot = "/data/containerd"',
            "/data/containerd",
        ),
        (
            "/var/run/docker/containerd/containerd.sock",
            'root = "/data/containerd"',
            "/on/another/machine",
        ),
    ],
)
def test_where_docker_29_keeps_its_layers(docker, root, address, settings, storage):
    """docker/docs, engine/storage/containerd.md, and docker/cli, issue 6645."""
    machine = root({"etc/containerd/config.toml": settings})
    docker(Containerd={"Address": address})
    assert str(Docker(machine).storage) == "/on/another/machine"
    docker(DriverStatus=[["driver-type", "io.containerd.snapshotter.v1"]])
    assert str(Docker(machine).storage) == storage


@pytest.mark.parametrize("rootless", [False, True])
def test_podman_without_root_announces_its_copy_of_an_image_once(podman, capsys, rootless):
    podman(rootless=rootless)
    for _ in range(2):
        announce_first_copy(
            find_engine("podman"), SimpleNamespace(id=f"sha256:{'a' * 64}", size=3e9)
        )
    assert capsys.readouterr().err.count("up to 3.00 GB") == rootless


@pytest.mark.parametrize(
    ("said", "is_missing"),
    [
        # As in NVIDIA/nvidia-docker issues 1454 and 1768, and gpustack/gpustack issue 4860.
        ("manifest for nvidia/cuda:latest not found: manifest unknown: manifest unknown", True),
        (
            "reading manifest 10.2 in docker.io/nvidia/cuda: manifest unknown: manifest unknown",
            True,
        ),
        ('failed to resolve reference "quay.io/a/b:1": quay.io/a/b:1: not found', True),
        # In the form of containers/image, docker_image_src.go.
        (
            "(Mirrors also failed: [mirror/a:1: reading manifest 1 in mirror/a: manifest unknown])"
            ": docker.io/a:1: dial tcp: i/o timeout",
            False,
        ),
        ('exec: "docker-credential-pass": executable file not found in $PATH', False),
        ("dial tcp 127.0.0.1:9: connect: connection refused", False),
    ],
)
def test_a_missing_image_is_told_from_a_registry_that_does_not_serve(said, is_missing):
    assert is_not_in_registry(ServiceError(f"Docker could not pull a:1: {said}")) == is_missing
