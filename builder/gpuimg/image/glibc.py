"""The first layer of an image with no base: glibc in a root that NVIDIA's toolkit can put the
driver into.
"""

import tarfile
from pathlib import Path

from gpuimg.image.tar_entries import add_file, add_folder, add_link, without_host_details

_FOLDERS = """
    dev etc etc/ld.so.conf.d etc/ssl etc/ssl/certs home opt proc root run sys var
    usr usr/bin usr/lib usr/lib/locale usr/lib64 usr/local usr/local/bin usr/sbin
    usr/share usr/share/licenses
""".split()  # noqa: SIM905
_SHARED_FOLDERS = ("tmp", "var/tmp")

# All relative: the toolkit follows some of them from outside the container.
_LINKS = {
    "bin": "usr/bin",
    "lib": "usr/lib",
    "lib64": "usr/lib64",
    "sbin": "usr/sbin",
    "etc/ssl/certs/ca-certificates.crt": "../../../opt/conda/ssl/cacert.pem",
    "usr/bin/sh": "../../opt/conda/bin/bash",
    "usr/bin/python3": "../../opt/conda/bin/python3",
}

_FILES = {
    "etc/group": "root:x:0:\nnogroup:x:65534:\n",
    # Engines mount these two. Creating them for each build step would stamp /etc with the time.
    "etc/hosts": "",
    "etc/resolv.conf": "",
    "etc/ld.so.conf": "include /etc/ld.so.conf.d/*.conf\n",
    "etc/ld.so.conf.d/conda.conf": "/opt/conda/lib\n",
    "etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "etc/os-release": 'ID=gpuimg\nNAME=gpuimg\nPRETTY_NAME="gpuimg, with no base image"\n',
    "etc/passwd": "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/:/bin/sh\n",
}

# Patterns in the sysroot package, and the folder that their files go to.
_FROM_SYSROOT = {
    "lib64/*.so*": "usr/lib64",
    "sbin/ldconfig": "usr/sbin",
    "usr/bin/get*": "usr/bin",
    "usr/bin/ldd": "usr/bin",
    "usr/bin/locale": "usr/bin",
    "usr/lib64/locale/C.utf8": "usr/lib/locale",
    "usr/share/licenses/glibc": "usr/share/licenses",
}


def write_glibc_layer(sysroot_package: Path, destination: Path) -> None:
    """The same package always gives the same bytes, so engines reuse every layer above it."""
    sysroot = next(sysroot_package.glob("*/sysroot"))
    with tarfile.open(destination, "w") as archive:
        for folder in _FOLDERS:
            add_folder(archive, folder)
        for folder in _SHARED_FOLDERS:
            add_folder(archive, folder, 0o1777)
        for name, target in _LINKS.items():
            add_link(archive, name, target)
        for name, text in _FILES.items():
            add_file(archive, name, text.encode())
        for pattern, folder in _FROM_SYSROOT.items():
            for path in sorted(sysroot.glob(pattern)):
                archive.add(path, f"{folder}/{path.name}", filter=without_host_details)
