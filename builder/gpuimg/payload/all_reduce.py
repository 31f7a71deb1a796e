"""Sums across two GPUs with NCCL, as training on several does."""

import re
from typing import Any, List

from .checks import Check, Plan, SkipError
from .cuda_step import count_cards
from .framework import Framework

NAME = "all-reduce"


def checks(plan: Plan) -> List[Check]:
    return [Check(NAME, "NCCL", lambda: _sum_on_two_cards(plan), needs_gpu=True, essential=False)]


def _sum_on_two_cards(plan: Plan) -> str:
    if count_cards() < 2:
        raise SkipError("needs two GPUs")
    framework = Framework(plan)
    framework.load()
    from tensorflow.python.ops import nccl_ops

    from .reference import random_array

    devices = [device for device in framework.devices() if _has_nccl_code(device, plan.nccl_sass)][
        :2
    ]
    if len(devices) < 2:
        raise SkipError(
            f"needs two GPUs for which NCCL has code, and that is for {', '.join(plan.nccl_sass)}"
        )
    framework.require_kernel("NcclAllReduce")
    tf, parts = framework.tf, random_array(2, 4096)
    with framework.session() as session:
        feed = framework.placeholders(*parts)
        copies = []
        for placeholder, device in zip(feed, devices):
            with tf.device(device.name):
                copies.append(tf.identity(placeholder))
        actual = framework.run(session, nccl_ops.all_sum(copies), feed, "NcclAllReduce")
    return framework.compare(
        {f"the sum on {device.name}": parts.sum(axis=0) for device in devices}, actual
    )


def _has_nccl_code(device: Any, sass: List[str]) -> bool:
    """TensorFlow's own NCCL has no PTX, and machine code for X.Y serves every X.Z from Y up."""
    found = re.search(r"compute capability: (\d+)\.(\d+)", device.physical_device_desc)
    built = [capability.split(".") for capability in sass]
    return bool(
        found and any(major == found.group(1) and minor <= found.group(2) for major, minor in built)
    )
