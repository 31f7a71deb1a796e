"""The installed TensorFlow, as the checks use it.

Sessions exist in every series, and tell where each operation ran.
"""

import ctypes
import os
import re
from pathlib import Path
from typing import Any, Dict, List, Sequence, Tuple

from .checks import (
    BROKEN,
    FLOAT32_TOLERANCE,
    TF32_TOLERANCE,
    CheckError,
    Plan,
    SkipError,
    compare,
    describe_error,
)
from .installation import DRIVER_STUB

Feed = Dict[Any, Any]

# NVIDIA's builds would compute in half precision with these, which Apptainer lets in from the host.
_MIXED_PRECISION_SETTINGS = "TF_ENABLE_AUTO_MIXED_PRECISION"


class Framework:
    """`load` comes first, and then `find_device`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.device = "GPU" if plan.gpu else "CPU"
        self.tolerance = FLOAT32_TOLERANCE

    def load(self) -> str:
        if not self.plan.gpu and Path(DRIVER_STUB).exists():
            ctypes.CDLL(DRIVER_STUB)
        for name in [name for name in os.environ if name.startswith(_MIXED_PRECISION_SETTINGS)]:
            del os.environ[name]
        try:
            import tensorflow as tf
        except Exception as error:
            finding = (
                "missing-cuda-library"
                if "cannot open shared object" in str(error)
                else "python-dependency-drift"
            )
            raise CheckError(finding, f"{type(error).__name__}: {error}") from error
        if tf.__version__.split(".")[:2] != str(self.plan.tensorflow).split("."):
            raise CheckError(
                "wrong-tensorflow", f"the image has {tf.__version__}, not {self.plan.tensorflow}"
            )
        self.keras, self.tf = tf.keras, tf.compat.v1
        return f"TensorFlow {tf.__version__}"

    def devices(self) -> List[Any]:
        from tensorflow.python.client import device_lib

        return [
            device
            for device in device_lib.list_local_devices()
            if device.device_type == self.device
        ]

    def find_device(self) -> str:
        found = self.devices()
        if not found:
            raise CheckError(
                "cpu-fallback", "TensorFlow does not see the GPU, and would compute on the CPU"
            )
        capability = re.search(r"compute capability: (\d+)", found[0].physical_device_desc)
        if capability and int(capability.group(1)) >= 8:
            self.tolerance = TF32_TOLERANCE
        return str(found[0].physical_device_desc or found[0].name)

    def session(self) -> Any:
        return self.tf.Session(graph=self.tf.Graph())

    def placeholders(self, *arrays: Any, dtype: str = "float32") -> Feed:
        """Constants would be folded on the CPU before anything ran."""
        return {self.tf.placeholder(dtype, array.shape): array for array in arrays}

    def run(
        self, session: Any, fetches: Any, feed: Feed, *operations: str, attempts: int = 1
    ) -> Any:
        """Runs with TensorFlow's own placement until each operation named has run, and checks that
        it did so here.
        """
        for _ in range(attempts):
            result, nodes = self._trace(session, fetches, feed)
            absent = [
                name for name in operations if not any(re.search(name, node.op) for node in nodes)
            ]
            if not absent:
                self._check_placement(
                    [node for node in nodes if re.search("|".join(operations), node.op)]
                )
                return result
        raise CheckError(BROKEN, f"TensorFlow ran no operation that matches {absent[0]}")

    def _trace(self, session: Any, fetches: Any, feed: Feed) -> Tuple[Any, List[Any]]:
        tf = self.tf
        metadata = tf.RunMetadata()
        options = tf.RunOptions(
            trace_level=tf.RunOptions.SOFTWARE_TRACE, output_partition_graphs=True
        )
        result = session.run(fetches, feed, options=options, run_metadata=metadata)
        # The graph alone is not enough: beside XLA's node it holds plain kernels, for when XLA
        # compiles nothing.
        executed = {
            node.node_name for device in metadata.step_stats.dev_stats for node in device.node_stats
        }
        return result, [
            node
            for graph in metadata.partition_graphs
            for node in graph.node
            if node.name in executed
        ]

    def _check_placement(self, nodes: Sequence[Any]) -> None:
        for node in nodes:
            if self.device not in node.device:
                self.require_kernel(
                    node.op, **{name: value.type for name, value in node.attr.items() if value.type}
                )
                raise CheckError("cpu-fallback", f"{node.op} ran on {node.device}")

    def require_kernel(self, operation: str, **types: int) -> None:
        """Skips the check if this TensorFlow was built with no such kernel, which is no fault of
        the card.
        """
        from tensorflow.python.framework import kernels

        for kernel in kernels.get_registered_kernels_for_op(operation).kernel:
            limits = [limit for limit in kernel.constraint if limit.name in types]
            takes_the_types = all(
                types[limit.name] in limit.allowed_values.list.type for limit in limits
            )
            if kernel.device_type == self.device and takes_the_types:
                return
        raise SkipError(f"this TensorFlow has no {self.device} kernel for {operation}")

    def compare(self, expected: Dict[str, Any], actual: Sequence[Any], tolerance: float = 0) -> str:
        """Holds each result against the array of the same place in `expected`, which names them."""
        limit = max(tolerance, self.tolerance)
        pairs = zip(expected.items(), actual)
        return describe_error(
            *(compare(name, got.flat, wanted.flat, limit) for (name, wanted), got in pairs)
        )
