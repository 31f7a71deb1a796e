"""Lets older code import Keras and TensorFlow as it knew them.

A project's `compat` puts this file into its image.

With GPUIMG_COMPAT=keras2, `keras` and `tf.keras` are tf-keras. With GPUIMG_COMPAT=tf1, `tensorflow`
is also `tensorflow.compat.v1`, with TensorFlow 1's behaviour. Nothing is imported until the code
asks for it.
"""

import importlib
import importlib.util
import os
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, List, Optional

_V1 = "tensorflow.compat.v1"
# TensorFlow itself and the libraries that are written for both versions go through these.
_KEPT = ("compat", "compiler", "core", "dtensor", "python", "tools", "tsl")
_WITHIN_KERAS = re.compile(r"(?:tensorflow\.compat\.v1\.keras|tf_keras)\.((?!src\b|api\b).+)")
# Keras once had a module for each kind of layer, and now offers them all in one.
_OF_LAYERS = re.compile(
    r"engine\.topology|layers\.(advanced_activations|convolutional|convolutional_recurrent|core|embeddings|local|merge"
    r"|noise|normalization|pooling|recurrent|wrappers)"
)


def install() -> None:
    mode = os.environ.get("GPUIMG_COMPAT")
    if mode in ("keras2", "tf1"):
        has_tf_keras = importlib.util.find_spec("tf_keras") is not None
        if has_tf_keras:
            os.environ["TF_USE_LEGACY_KERAS"] = "1"
        sys.meta_path.insert(0, _Finder(as_tf1=mode == "tf1", has_tf_keras=has_tf_keras))


class _Finder:
    def __init__(self, as_tf1: bool, has_tf_keras: bool) -> None:
        self._as_tf1, self._has_tf_keras = as_tf1, has_tf_keras
        self._v1_names: List[str] = []  # empty while TensorFlow loads

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Optional[ModuleSpec]:
        if name == "tensorflow" and self._as_tf1:
            return self._becoming_v1(PathFinder.find_spec(name, path))
        for other in self._other_names(name, path):
            try:
                module = importlib.import_module(other)
            except ModuleNotFoundError as error:
                if not f"{other}.".startswith(f"{error.name}."):
                    raise
            else:
                return ModuleSpec(name, _Alias(module), is_package=hasattr(module, "__path__"))  # type: ignore[arg-type]
        return None

    def _other_names(self, name: str, path: Any) -> List[str]:
        top, *parts = name.split(".")
        if top == "tensorflow" and parts[:1] and parts[0] in self._v1_names:
            return [".".join([_V1, *parts])]
        if not self._has_tf_keras:
            return []
        public = f"{_V1}.keras" if self._as_tf1 else "tf_keras"
        if top == "keras":
            return [".".join([public, *parts])]
        inner = _WITHIN_KERAS.fullmatch(name)
        if inner is None:
            return []
        # What Keras no longer offers. The finder of files would load its private modules anew,
        # under this name.
        is_private = getattr(sys.modules.get(name.rpartition(".")[0]), "__name__", "").startswith(
            "tf_keras.src"
        )
        if not is_private and PathFinder.find_spec(name, path):
            return []
        return [
            f"{public}.layers"
            if _OF_LAYERS.fullmatch(inner.group(1))
            else f"tf_keras.src.{inner.group(1)}"
        ]

    def _becoming_v1(self, spec: Any) -> Optional[ModuleSpec]:
        if spec is None:
            return None
        load = spec.loader.exec_module

        def load_and_change(tensorflow: ModuleType) -> None:
            load(tensorflow)
            self._change(sys.modules["tensorflow"])

        spec.loader.exec_module = load_and_change
        return spec  # type: ignore[no-any-return]

    def _change(self, tensorflow: ModuleType) -> None:
        v1 = importlib.import_module(_V1)
        v1.disable_v2_behavior()
        names = [name for name in dir(v1) if not name.startswith("_") and name not in _KEPT]
        for name in names:
            setattr(tensorflow, name, getattr(v1, name))
        for loaded in list(sys.modules):
            top, *parts = loaded.split(".")
            if top == "tensorflow" and parts[:1] and parts[0] in names:
                del sys.modules[loaded]
        self._v1_names = names


class _Alias:
    """A loader. An import returns what sys.modules holds afterwards."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: ModuleType) -> None:
        sys.modules[placeholder.__name__] = self._module
