"""The checks of TensorFlow, in their order. They are the same for every series."""

import functools
import importlib
from typing import Any, List

from .checks import Check, Plan
from .framework import Framework

# A width of 1, or of the whole signal, would take a shortcut past cuDNN.
_FILTER_WIDTHS = (3, 4, 5)


def checks(plan: Plan) -> List[Check]:
    framework = Framework(plan)

    def check(name: str, module: str, function: str, *arguments: Any) -> Check:
        return Check(
            name, "TensorFlow", functools.partial(_call, module, function, framework, *arguments)
        )

    # Only a bridge works these places out. With cuDNN 9 itself, TensorFlow aborts on this
    # operation.
    lstm_weights = check("lstm-weights", "operations", "run_lstm_from_gates")._replace(
        needs_gpu=True
    )
    return [
        Check("import", "TensorFlow", framework.load),
        Check("device", "TensorFlow", framework.find_device),
        check("matmul", "operations", "multiply"),
        check("matmul-half", "operations", "multiply_halves"),
        *(
            check(f"conv1d-width-{width}", "operations", "convolve", width)
            for width in _FILTER_WIDTHS
        ),
        check("batch-norm", "operations", "normalise"),
        check("fft", "operations", "transform"),
        check("cholesky", "operations", "factorise"),
        *([lstm_weights] if plan.bridged else []),
        check("eager", "operations", "compute_eagerly"),
        check("xla", "operations", "compile_with_xla"),
        check("xla-matmul-half", "operations", "multiply_halves_with_xla"),
        check("training", "training", "train_in_a_session"),
        check("conv2d-fit", "training", "fit_conv2d"),
        check("lstm-fit", "training", "fit_lstm"),
        check("keras-fit", "training", "fit_conv1d"),
    ]


def _call(module: str, function: str, *arguments: Any) -> str:
    """Those modules import NumPy, which may be broken.

    The check `import` must be the first to find that.
    """
    return str(getattr(importlib.import_module(f".{module}", __package__), function)(*arguments))
