"""Spoils one value in each result of TensorFlow, as STAND_IN_FAULT says.

It goes into an image as sitecustomize.py.
"""

import builtins
import os
import sys
import time

real_import = builtins.__import__


def spoilt(result):
    if isinstance(result, list):
        if os.environ["STAND_IN_FAULT"] == "all-wrong":
            return [spoilt(fetched) for fetched in result]
        return [*result[:-1], *map(spoilt, result[-1:])]
    if getattr(result, "size", 0) and result.dtype.kind in "fc":
        result = result.copy()
        change = float("nan") if os.environ["STAND_IN_FAULT"] == "nan" else 1
        if result.ndim == 0:
            return result + change
        result.flat[-1] += change
    return result


def spoil(owner, name):
    real = getattr(owner, name)

    def method(*arguments, **options):
        if os.environ["STAND_IN_FAULT"] == "hang":
            time.sleep(3600)
        return spoilt(real(*arguments, **options))

    setattr(owner, name, method)


def importing(name, *arguments, **options):
    outermost = name == "tensorflow" and name not in sys.modules
    module = real_import(name, *arguments, **options)
    if outermost:
        spoil(module.compat.v1.Session, "run")
        spoil(sys.modules["tensorflow.python.keras.backend"].GraphExecutionFunction, "__call__")
        spoil(sys.modules["tensorflow.python.framework.ops"].EagerTensor, "numpy")
    return module


builtins.__import__ = importing
