#!/usr/bin/env python
"""The command gpuimg-install, which every image holds. It adds programs from conda-forge.

They get a folder of their own, so their libraries never replace those of TensorFlow. The installer
is downloaded for each use, which keeps it out of every image that adds nothing.
"""

import argparse
import hashlib
import http.client
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
from pathlib import Path
from typing import Dict

_PREFIX = Path("/opt/programs")
_INSTALLER = Path("/usr/local/lib/gpuimg/installer.json")
_MIRROR = "GPUIMG_CONDA_FORGE"
_SILENT_SECONDS = 60


def main() -> None:
    parser = argparse.ArgumentParser(
        "gpuimg-install",
        description=f"Install programs and libraries from conda-forge into {_PREFIX}.",
        epilog=f"{_MIRROR} names a mirror. For Python packages, use pip.",
    )
    parser.add_argument("packages", nargs="+", metavar="PACKAGE", help="as in openssh or git=2.51")
    packages = parser.parse_args().packages
    if not os.access(_PREFIX.parent, os.W_OK):
        sys.exit(
            f"Cannot write to {_PREFIX.parent}. Run this as root, in a Dockerfile or in a "
            "container that is not read-only."
        )

    installer = json.loads(_INSTALLER.read_text(encoding="utf-8"))
    channel = (os.environ.get(_MIRROR) or installer["channel"]).rstrip("/")
    with tempfile.TemporaryDirectory(dir=_PREFIX.parent) as work:
        micromamba = _download_installer(channel, installer, work)
        verb = "install" if (_PREFIX / "conda-meta").exists() else "create"
        command = [micromamba, verb, "--yes", "--no-rc", "--no-env", "--always-copy"]
        command += [f"--root-prefix={work}/root", f"--prefix={_PREFIX}"]
        command += ["--override-channels", f"--channel={channel}"]
        if os.environ.get("SSL_CERT_FILE"):
            command += ["--ssl-verify", os.environ["SSL_CERT_FILE"]]
        print(f"Installing {' '.join(packages)} into {_PREFIX}", flush=True)
        try:
            # Its advice to activate the folder would mislead, so it is heard only if it fails.
            subprocess.check_output(
                [*command, *packages], env=dict(os.environ, HOME=work), stderr=subprocess.STDOUT
            )
        except subprocess.CalledProcessError as error:
            sys.stderr.buffer.write(error.output)
            sys.exit("The install failed. The names are conda-forge's, and may not be Debian's.")

    # Last on the loader's path, so that they hide nothing of the image's.
    Path("/etc/ld.so.conf.d/zz-tools.conf").write_text(f"{_PREFIX}/lib\n", encoding="utf-8")
    # It warns of each library that conda has copied and not linked, which does no harm.
    subprocess.check_call(["/sbin/ldconfig", "-X"], stderr=subprocess.DEVNULL)


def _download_installer(channel: str, installer: Dict[str, str], folder: str) -> str:
    """Download micromamba into the folder, check it by its hash, and return its path."""
    advice = f"Check the network, https_proxy and SSL_CERT_FILE, or name a mirror in {_MIRROR}."
    address = f"{channel}/{installer['path']}"
    try:
        with urllib.request.urlopen(address, timeout=_SILENT_SECONDS) as answer:
            content = answer.read()
    except (OSError, http.client.IncompleteRead) as error:
        sys.exit(f"Cannot download the installer from conda-forge: {error}\n{advice}")
    except (ValueError, http.client.InvalidURL):  # its text may hold a password
        sys.exit(f"{_MIRROR} must be an address with no login, such as https://HOST/conda-forge.")
    if hashlib.sha256(content).hexdigest() != installer["sha256"]:
        sys.exit(f"The server sent another file than {installer['path']}.\n{advice}")
    program = Path(folder, "micromamba")
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        member = archive.extractfile("bin/micromamba")
        assert member is not None, "a plain file has content"
        program.write_bytes(member.read())
    program.chmod(0o755)
    return str(program)


if __name__ == "__main__":
    main()
