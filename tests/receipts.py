"""Made-up receipts, for testing what is done with them. No test run stands behind these."""

import datetime
import functools

from msgspec.structs import replace

from gpuimg.checks.evidence.receipt import RECEIPT_VERSION, CheckResult, Receipt
from gpuimg.matrix.gpus import Card, Host
from gpuimg.matrix.load import load_matrix
from gpuimg.matrix.request import Flags, parse_request
from gpuimg.matrix.resolve import resolve

NO_GPU = CheckResult(
    name="require-gpu", layer="host", status="failed", detail="", seconds=0, finding="gpu-required"
)

_matrix = functools.cache(load_matrix)


def target_named(name, matrix=None, **flags):
    matrix = matrix or _matrix()
    return resolve(matrix, parse_request(matrix.tables, name, Flags(**flags), Host()))


def few_packages(lock):
    """Return the lock with only the packages that every lock must have."""

    def only(name, packages):
        return tuple(package for package in packages if package.name == name)

    layers = replace(
        lock.layers,
        shell=only("bash", lock.layers.shell),
        cuda=(),
        python=only("python", lock.layers.python),
        tensorflow=only("pip", lock.layers.tensorflow),
    )
    return replace(lock, layers=layers)


def receipt(*, capability=None, minute=0, passed=True, **fields):
    """Return the receipt of a test on the CPU, or on a card of this capability."""
    status = "passed" if passed else "failed"
    evidence = "gpu-tested" if capability else "cpu-tested"
    card = (
        Card(index=0, name="Stand-in", uuid="GPU-0", capability=capability) if capability else None
    )
    values = {
        "version": RECEIPT_VERSION,
        "gpuimg": "0",
        "time": datetime.datetime(2020, 1, 1, 0, minute, tzinfo=datetime.timezone.utc),
        "target": "tf1.1-turing-scratch",
        "stack": "tf1.1-scratch",
        "image_id": f"sha256:{'1' * 64}",
        "lock": None,
        "base_image": None,
        "engine": "a test",
        "passed": passed,
        "evidence": evidence if passed else "declared",
        "gpu": card,
        "driver": "570.86.10" if capability else None,
        "notes": (),
        "checks": (
            CheckResult(name="matmul", layer="TensorFlow", status=status, detail="", seconds=1),
        ),
        "findings": (),
    }
    return Receipt(**values | fields)
