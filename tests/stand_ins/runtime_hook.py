#!/usr/bin/python3
"""A stand-in for nvidia-container-runtime-hook: it records the request, and adds the driver."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

here = Path(__file__).parent
bundle = Path(json.load(sys.stdin)["bundle"])
configuration = json.loads((bundle / "config.json").read_text())
environment = dict(entry.split("=", 1) for entry in configuration["process"]["env"])
with (here / "requests").open("a") as record:
    print(environment["NVIDIA_VISIBLE_DEVICES"], file=record)

root = bundle / configuration["root"]["path"]
# NVIDIA/libnvidia-container, src/nvc_container.c and src/nvc_ldcache.c.
# The link libcuda.so.1 is left to ldconfig.
libraries = "/usr/lib/x86_64-linux-gnu" if (root / "etc/debian_version").exists() else "/usr/lib64"
for library in here.glob("libcuda.so.*"):
    shutil.copy(library, f"{root}{libraries}")
subprocess.run(["/sbin/ldconfig", "-r", root, libraries], check=True)
