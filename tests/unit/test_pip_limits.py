"""The constraints that an image gives its pip."""

import zipfile
from io import BytesIO

from gpuimg.image.finishing import pip_rules
from gpuimg.locking.lock import read_lock
from gpuimg.payload.pip_limits import constraints
from package_index import wheel_bytes
from support import ROOT


def constraints_of(stack, folder, *wheels):
    for wheel in wheels:
        zipfile.ZipFile(BytesIO(wheel_bytes(*wheel))).extractall(folder)
    return constraints(pip_rules(read_lock(ROOT / f"locks/{stack}.lock")), [str(folder)])


def test_tensorflow_stays_and_what_would_overwrite_it_is_refused(tmp_path):
    lines = constraints_of("tf1.15-scratch", tmp_path, ("tensorflow-gpu", "1.15.5"))
    assert {"tensorflow-gpu==1.15.5", "tensorflow<0", "tensorflow-cpu<0"} <= set(lines)
    assert "tb-nightly<0" not in lines  # there is no TensorBoard to overwrite


def test_a_packages_bounds_make_one_line_and_only_those_for_this_python_count(tmp_path):
    requires = [
        "numpy (>=1.16.0)",
        'numpy<1.0; python_version < "3"',
        'nvidia-nccl-cu12==2.0; extra == "and-cuda"',
    ]
    wheels = ("tensorflow", "2.7.4", requires), ("numpy", "1.23.3")
    lines = constraints_of("tf2.7-scratch", tmp_path, *wheels)
    assert [line for line in lines if line.startswith("numpy")] == ["numpy<1.24,>=1.16.0"]
    assert not any("nccl" in line for line in lines)


def test_a_bound_that_the_base_does_not_meet_is_left_out(tmp_path):
    wheels = [
        ("tensorflow", "1.15.5+nv23.3", ["gast==0.2.2", "astor==0.8.1"]),
        ("gast", "0.3.3"),
        ("horovod", "0.27.0+nv23.3"),
    ]
    lines = constraints_of("tf1.15-ngc23.03", tmp_path, *wheels)
    assert {"tensorflow==1.15.5+nv23.3", "horovod==0.27.0+nv23.3", "astor==0.8.1"} <= set(lines)
    assert not any(line.startswith("gast") for line in lines)


def test_the_matrixs_pins_companions_and_cuda_wheels_count(tmp_path):
    lines = constraints_of("tf2.22-scratch", tmp_path)
    assert {"numpy<2.6", "tf-keras==2.22.*", "setuptools<81"} <= set(lines)
    assert any(line.startswith("nvidia-cudnn-cu12==9.") for line in lines)


def test_a_bound_that_a_package_of_the_stack_does_not_declare_counts():
    """Jupyter would bring an importlib-metadata with which TensorBoard's Markdown cannot load."""

    def has_bound(stack):
        pins = pip_rules(read_lock(ROOT / f"locks/{stack}.lock")).pins
        return 'importlib-metadata<5; python_version < "3.8"' in pins

    assert has_bound("tf1.15-scratch")
    assert not has_bound("tf2.22-scratch")
