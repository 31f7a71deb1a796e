"""The payload's own logic: its references, its tolerances, and what it makes of an exception."""

import ast
import re
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from gpuimg.checks.results import FIXES
from gpuimg.payload import reference
from gpuimg.payload.all_reduce import _has_nccl_code
from gpuimg.payload.checks import (
    FLOAT32_TOLERANCE,
    TF32_TOLERANCE,
    UNCOMPARED,
    Check,
    CheckError,
    Plan,
    SkipError,
    compare,
)
from gpuimg.payload.framework import Framework
from gpuimg.payload.supervisor import supervise
from support import ROOT

SOURCES = [path.read_text() for path in (ROOT / "builder/gpuimg/payload").glob("*.py")]


def test_the_payload_is_python_3_6_and_imports_nothing_from_gpuimg():
    for source in SOURCES:
        ast.parse(source, feature_version=(3, 6))
        assert not re.search(r"(from|import) (gpuimg|\.\.)", source.partition('"""\n')[2])


def test_every_finding_of_the_payload_has_a_fix():
    smoke_test = "".join(source for source in SOURCES if "CheckError" in source)
    raised = re.findall(
        r'(?:CheckError\(\s*|_failure\(|[A-Z] = |finding = \(?\s*| else |": )'
        r'"([a-z]+(?:-[a-z]+)+)"',
        smoke_test,
    )
    assert {*raised, "gpu-required"} == set(FIXES)


def test_the_reference_agrees_with_numpys_correlation_and_with_finite_differences():
    signal, kernel, upstream = (
        reference.random_array(*shape) for shape in [(1, 9, 2), (4, 2, 3), (1, 6, 3)]
    )
    first_filter = sum(
        np.correlate(signal[0, :, channel], kernel[:, channel, 0]) for channel in range(2)
    )
    np.testing.assert_allclose(reference.conv1d(signal, kernel)[0, :, 0], first_filter)

    by_signal, by_kernel = reference.conv1d_gradients(signal, kernel, upstream)
    for array, gradient in [(signal, by_signal), (kernel, by_kernel)]:
        for index in np.ndindex(array.shape):
            before = np.sum(reference.conv1d(signal, kernel) * upstream)
            array[index] += 1
            assert np.sum(reference.conv1d(signal, kernel) * upstream) - before == pytest.approx(
                gradient[index]
            )
            array[index] -= 1


def test_tf32_passes_only_where_it_is_allowed_for():
    def to_tf32(array):
        return (array.astype(np.float32).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)

    a, b = np.abs(reference.random_array(96, 256)) + 1 / 3, np.full((256, 64), 1.0009)
    truncated = (to_tf32(a) @ to_tf32(b)).flat
    assert compare("the product", truncated, (a @ b).flat, TF32_TOLERANCE) > FLOAT32_TOLERANCE
    with pytest.raises(CheckError, match="is off by"):
        compare("the product", truncated.base.flat, (a @ b).flat, FLOAT32_TOLERANCE)


def test_the_references_for_keras_agree_with_their_definitions():
    images, kernel, bias = (
        reference.random_array(*shape) for shape in [(2, 4, 5, 3), (3, 3, 3, 2), (2,)]
    )
    corner = np.tensordot(images[:, 1:, 2:], kernel, axes=3) + bias
    np.testing.assert_allclose(
        reference.conv2d_relu(images, kernel, bias)[:, 1, 2], np.maximum(corner, 0)
    )

    normalised = reference.batch_norm(images, np.full(3, 2.0), np.full(3, 5.0), epsilon=0)
    np.testing.assert_allclose(
        [normalised.mean((0, 1, 2)), normalised.std((0, 1, 2))], [[5] * 3, [2] * 3]
    )

    [gradient] = reference.gradients(lambda values: np.sum(np.sin(values)), [images])
    np.testing.assert_allclose(gradient, np.cos(images), atol=1e-7)


def framework_that_places(placed, *, kernels):
    nodes = [
        SimpleNamespace(op=op, name=op, node_name=op, device=device, attr={})
        for op, device in placed.items()
    ]
    metadata = Mock(
        partition_graphs=[Mock(node=nodes)], step_stats=Mock(dev_stats=[Mock(node_stats=nodes)])
    )
    framework = Framework(Plan(gpu=True))
    framework.tf, framework.require_kernel = Mock(RunMetadata=lambda: metadata), kernels
    return framework


def test_one_operation_placed_on_the_cpu_is_a_fall_back_unless_it_has_no_gpu_kernel():
    placed = {"MatMul": "/device:GPU:0", "Conv2D": "/device:CPU:0"}
    with pytest.raises(CheckError, match="Conv2D ran on /device:CPU:0") as failure:
        framework_that_places(placed, kernels=Mock()).run(Mock(), [], {}, "MatMul", "Conv2D")
    assert failure.value.finding == "cpu-fallback"
    with pytest.raises(SkipError):
        framework_that_places(placed, kernels=Mock(side_effect=SkipError)).run(
            Mock(), [], {}, "MatMul", "Conv2D"
        )


class OpError(Exception):
    pass


class InternalError(OpError):
    pass


@pytest.mark.parametrize(
    ("raised", "essential", "status", "finding"),
    [
        (SkipError("no kernel"), True, "skipped", None),
        (
            InternalError("Autotuner could not find any supported configs"),
            True,
            "failed",
            "smoke-test-error",
        ),
        (AttributeError("no such name"), True, "failed", "smoke-test-broken"),
        (InternalError("NCCL: unhandled system error"), False, "skipped", "multi-gpu-failure"),
        (CheckError("wrong-result", "the sum is off"), False, "failed", "wrong-result"),
    ],
)
def test_what_an_exception_in_a_check_means(raised, essential, status, finding):
    checks = [Check("it", "TensorFlow", Mock(side_effect=raised), essential=essential)]
    [result] = supervise(checks, Plan())
    assert (result["status"], result.get("finding")) == (status, finding)
    assert str(raised) in result["detail"]


@pytest.mark.parametrize(
    ("raised", "lacked", "status", "detail"),
    [
        (CheckError("nan-result", "the sum holds NaN"), None, "failed", "the sum holds NaN"),
        (CheckError("nan-result", "the sum holds NaN"), b"wgmma", "passed", f"{UNCOMPARED}wgmma"),
        (InternalError("a bad shape"), b"wgmma", "skipped", f"{UNCOMPARED}wgmma"),
        (None, b"wgmma", "passed", f"{UNCOMPARED}wgmma"),
        (None, None, "passed", "relative error 0"),
    ],
)
def test_a_check_is_set_aside_only_if_the_simulated_card_lacked_something(
    monkeypatch, raised, lacked, status, detail
):
    card = Mock(gpuimg_take_uncomputed=Mock(return_value=lacked))
    monkeypatch.setattr("ctypes.CDLL", lambda _: card)
    checks = [Check("it", "TensorFlow", Mock(side_effect=raised, return_value="relative error 0"))]
    [result] = supervise(checks, Plan(simulated=True))
    assert (result["status"], result["detail"]) == (status, detail)


@pytest.mark.parametrize(
    ("capability", "has_code"), [("8.6", True), ("7.0", True), ("9.0", False), ("12.0", False)]
)
def test_the_all_reduce_takes_only_cards_for_which_nccl_has_code(capability, has_code):
    device = Mock(physical_device_desc=f"device: 0, name: A card, compute capability: {capability}")
    assert _has_nccl_code(device, ["7.0", "8.0"]) is has_code
