"""Docker daemons that tests start for themselves, and the care that a developer's own needs."""

import os
import shutil
import subprocess
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import ROOT, STAND_INS, output_of

_IN_OWN_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
_NO_FIREWALL = ["--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"]


class PrivateDocker:
    """A daemon that a test may fill or kill. With `bridge` it gets one, in a network of its own."""

    def __init__(self, folder, *options, bridge=False, environment=None):
        self.folder = folder
        self.host = f"unix://{folder}/sock"
        self._environment = environment
        (folder / "daemon.json").write_text("{}")
        dockerd = [*_IN_OWN_NETWORK, "dockerd"] if bridge else ["dockerd", "--bridge=none"]
        self._command = [
            *dockerd,
            f"--host={self.host}",
            f"--data-root={folder}/data",
            f"--exec-root={folder}/exec",
            f"--pidfile={folder}/pid",
            f"--config-file={folder}/daemon.json",
            # Not the folder's name, whose random underscores may make it no valid namespace.
            f"--containerd-namespace=gpuimg-test-{uuid.uuid4().hex}",
            *_NO_FIREWALL,
            *options,
        ]

    @staticmethod
    def skip_unless_possible(*, bridge=False):
        if os.getuid() != 0 or shutil.which("dockerd") is None:
            pytest.skip("needs root and dockerd to start a Docker daemon")
        # moby's removeDefaultBridgeInterface, in daemon/daemon_unix.go.
        if not bridge and Path("/sys/class/net/docker0").exists():
            pytest.skip("a daemon without a bridge would delete docker0, which another Docker uses")

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        subprocess.run(["umount", self.folder / "exec/netns/default"], capture_output=True)
        shutil.rmtree(self.folder / "data", ignore_errors=True)

    def start(self):
        output_of(ROOT / ".ci/nest-cgroups")
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log
            )
        ask_for_info = ["docker", "--host", self.host, "info"]
        while subprocess.run(ask_for_info, capture_output=True).returncode:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.2)
        return self

    def ask(self, *arguments):
        return output_of("docker", "--host", self.host, *arguments)

    def copy_image(self, source, tag):
        source.ask("save", "--output", self.folder / "image.tar", tag)
        self.ask("load", "--input", self.folder / "image.tar")
        (self.folder / "image.tar").unlink()


def docker_with_toolkit(folder, libcuda):
    """Return a daemon whose stand-in for NVIDIA's hook adds this driver to containers.

    It has to be a new daemon, since Docker looks for the hook only when it starts.
    """
    PrivateDocker.skip_unless_possible()
    shutil.copy(STAND_INS / "runtime_hook.py", folder / "nvidia-container-runtime-hook")
    shutil.copy(libcuda, folder)
    environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}
    return PrivateDocker(folder, environment=environment)


def image_ids_by_tag(bench):
    listing = bench.ask("images", "--no-trunc", "--format={{.Repository}}:{{.Tag}} {{.ID}}")
    return dict(line.split() for line in listing.splitlines() if "<none>" not in line)


@contextmanager
def restoring_tags(docker, is_built_by_tests):
    """Put gpuimg's tags back afterwards, and remove the new tags of the tests' own images.

    Tests move and remove tags such as gpuimg:tf1.15-turing, which the developer may have too. An
    image goes with its last tag, so each of those has a spare one for the time being.
    """
    earlier_ids = set(docker.ask("images", "--all", "--quiet", "--no-trunc").split())
    earlier = image_ids_by_tag(docker)
    at_risk = {tag: image for tag, image in earlier.items() if tag.startswith("gpuimg:")}
    spare_repository = f"gpuimg-spare-{uuid.uuid4().hex[:8]}"
    spare_tags = {tag: tag.replace("gpuimg", spare_repository, 1) for tag in at_risk}
    for tag, spare in spare_tags.items():
        docker.ask("tag", tag, spare)
    try:
        yield
    finally:
        present = image_ids_by_tag(docker)
        for tag, spare in spare_tags.items():
            # The developer may have built it again in the meantime.
            if tag not in present or is_built_by_tests(present[tag]):
                docker.ask("tag", spare, tag)
            docker.remove_if_present(spare)
        tagged_ids = set(earlier.values())
        for tag, image in image_ids_by_tag(docker).items():
            was_untagged = image in earlier_ids and image not in tagged_ids
            is_ours = tag.startswith("gpuimg-test/") or is_built_by_tests(image)
            if is_ours and tag not in earlier and not was_untagged:
                docker.remove_if_present(tag)
