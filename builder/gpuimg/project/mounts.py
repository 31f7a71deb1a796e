"""Delete this file once its callers import from gpuimg.run.mounts."""

from gpuimg.run.mounts import WORKSPACE as WORKSPACE
