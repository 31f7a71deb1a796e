"""`gpuimg audit --python` on small compiled environments, with the real loader."""

import os
import shutil
import sys

import pytest
from msgspec.structs import replace

from environments import Environment, compile_so, fatbin, module, search_path
from gpuimg.checks.audit.for_target import findings_for_target
from gpuimg.checks.audit.judge import Audit
from gpuimg.findings import Finding
from receipts import target_named
from support import output_of

ALL_CODE = fatbin("35 50 60 70 75 80", "80")


@pytest.fixture
def environment(tmp_path, gpuimg):
    return Environment(tmp_path / "an énv", gpuimg)


def only(answer, finding_id, severity="error"):
    """Return the one finding with this id, as text."""
    [finding] = [finding for finding in answer["findings"] if finding["id"] == finding_id]
    assert finding["severity"] == severity
    return "\n".join([finding["message"], *finding["evidence"], finding["fix"]])


def make_tf1(environment, version):
    environment.tensorflow(version, cuda="10.0", cudnn=7, sass="35 37 52 60 61 70", ptx="70")
    environment.toolkit(10000, sass="35 50 60 70 75", ptx="70")
    environment.cudnn((7, 6, 5), sass="35 50 60 70 75")


def test_a_sound_environment_is_native(environment):
    answer = environment.audit("--gpu=ampere", "--driver=470.103.01", verdict="native")
    assert answer["findings"] == []
    assert [answer[name] for name in ("tensorflow", "cuda", "cudnn")] == ["2.6.5", "11.2", "8.1.0"]
    [cublas] = [
        library for library in answer["libraries"] if library["soname"] == "libcublas.so.911"
    ]
    assert cublas["path"] == f"{environment.lib}/libcublas.so.911"
    assert cublas["sass"][-1] == "8.0"
    assert cublas["ptx"] == ["8.0"]
    assert not list(environment.site.rglob("*.pyc"))


def test_with_no_gpu_named_every_family_is_judged(environment):
    verdicts = environment.audit(verdict=None)["verdicts"]
    assert list(verdicts.values()) == [*["native"] * 7, "jit", "broken"]
    rows = [
        line.split()
        for line in environment.command()("audit", "--python", sys.executable).stdout.splitlines()
    ]
    assert ["libcublas.so.911", "M", "M", "M", "M", "M", "MP", "."] in rows


def test_incident_1_a_cudnn_one_minor_too_old(environment):
    environment.cudnn((8, 0, 5))
    text = only(environment.audit("--gpu=T4", verdict="broken"), "cudnn-version-mismatch")
    assert "cuDNN 8.0.5 is loaded, but TensorFlow 2.6.5 was compiled with 8.1" in text
    assert "`gpuimg build tf2.6-sm75`" in text


@pytest.mark.parametrize("version", ["1.14.0", "1.15.5"])
def test_incidents_2_and_4_cuda_10_on_ampere(environment, version):
    make_tf1(environment, version)
    assert environment.audit("--gpu=turing", verdict="native")["findings"] == []
    answer = environment.audit("--gpu=ampere", verdict="broken")
    offer = {
        "1.14.0": "tf1.14-ampere-bridged` is made to avoid",
        "1.15.5": "tf1.15-ampere` avoids",
    }[version]
    assert f"`gpuimg build {offer} this" in only(answer, "unsupported-gpu-arch")
    assert "-ampere-bridged` is made to avoid this" in only(answer, "unsupported-gpu-arch")
    assert "libcudnn.so.7 has machine code for 3.5 5.0 6.0 7.0 7.5" in only(
        answer, "ptx-jit-stall", "warning"
    )


def test_incident_3_cublas_and_its_helper_from_two_releases(environment):
    wheel = environment.site / "nvidia/cublas/lib"
    cublas = environment.cublas(
        wheel, code=ALL_CODE * 2, symbol="cublasLtNew", options=search_path("RUNPATH", "$ORIGIN")
    )
    (environment.package / cublas.name).symlink_to(cublas)
    environment.tensorflow(options=search_path("RPATH", "$ORIGIN"))
    answer = environment.audit("--gpu=RTX 3070", verdict="broken")
    text = only({"findings": answer["findings"][:1]}, "library-shadowing")
    assert "undefined symbol: cublasLtNew" in text
    setting = "RPATH of libtensorflow_framework.so.2"
    assert f"{environment.package}/libcublas.so.911 (found through {setting})" in text
    assert f"{environment.lib}/libcublasLt.so.911 (found through LD_LIBRARY_PATH)" in text

    fix = text.partition("Run `")[2].partition("`")[0]
    environment.library_path = [
        output_of("sh", "-c", f'{fix}; printf %s "$LD_LIBRARY_PATH"'),
        environment.lib,
    ]
    environment.audit("--gpu=RTX 3070", verdict="native")


def test_incident_5_no_ptxas_and_no_libdevice(environment):
    make_tf1(environment, "1.15.5")
    shutil.rmtree(environment.cuda / "bin")
    shutil.rmtree(environment.cuda / "nvvm")
    answer = environment.audit("--gpu=turing", verdict="native")
    assert "pip install nvidia-cuda-nvcc-cu11" in only(answer, "ptxas-missing", "warning")
    assert "--xla_gpu_cuda_data_dir" in only(answer, "libdevice-missing", "warning")


def test_tf1_finds_a_ptxas_in_the_current_folder(environment, tmp_path, monkeypatch):
    make_tf1(environment, "1.15.5")
    shutil.move(environment.cuda / "bin", tmp_path)
    monkeypatch.chdir(tmp_path)
    assert environment.audit("--gpu=turing", verdict="native")["findings"] == []


def test_a_ptxas_older_than_the_card_is_a_warning(environment):
    answer = environment.audit("--gpu=ada", verdict="native")
    assert "compiles for 3.5" in only(answer, "ptxas-missing", "warning")


@pytest.mark.parametrize("kind", ["RPATH", "RUNPATH"])
def test_the_winner_is_the_file_that_tensorflows_own_dlopen_gets(environment, kind):
    environment.cublas(environment.site / "nvidia/cublas/lib", code=ALL_CODE * 2)
    environment.tensorflow(options=search_path(kind, "$ORIGIN/../nvidia/cublas/lib"))
    program = (
        "import ctypes, sys; ctypes.CDLL(sys.argv[1]).open_as_tensorflow(b'libcublas.so.911');"
        "line = next(line for line in open('/proc/self/maps') if 'libcublas.so' in line);"
        "print(line.split(None, 5)[5], end='')"
    )
    framework = environment.package / "libtensorflow_framework.so.2"
    truth = output_of(
        sys.executable, "-c", program, framework, env=os.environ | environment.command().environment
    )
    assert ("nvidia" in truth) == (kind == "RPATH")

    answer = environment.audit("--gpu=ampere", verdict="native")
    assert truth.strip() in [library["path"] for library in answer["libraries"]]
    evidence = answer["findings"][0]["evidence"]
    assert evidence[0].startswith(
        f"used: {truth.strip()} (found through {'RPATH' if kind == 'RPATH' else 'LD_LIB'}"
    )
    assert evidence[1].startswith("shadowed: ")


@pytest.mark.parametrize("folder", ["torch/lib", "nvidia/cudnn/lib"])
def test_the_cudnn_that_pytorch_brings_is_shown_beside_tensorflows(environment, folder):
    theirs = compile_so(environment.site / folder / "libcudnn.so.8", "int of_pytorch;")
    [finding] = environment.audit("--gpu=ampere", verdict="native")["findings"]
    used = f"used: {environment.lib}/libcudnn.so.8 (found through LD_LIBRARY_PATH)"
    assert finding["id"] == "library-shadowing"
    assert finding["evidence"] == [used, f"shadowed: {theirs}"]


def test_a_library_off_the_loaders_path_is_missing_and_the_fix_names_it(environment):
    wheel = environment.site / "nvidia/cublas/lib"
    wheel.mkdir(parents=True)
    shutil.move(environment.lib / "libcublasLt.so.911", wheel)
    text = only(environment.audit("--gpu=ampere", verdict="broken"), "missing-cuda-library")
    assert f"libcublasLt.so.911, which {environment.lib}/libcublas.so.911 needs" in text
    assert f"export LD_LIBRARY_PATH='{wheel}'" in text


def test_cudnns_parts_and_their_needs_are_followed(environment, tmp_path):
    needs = [compile_so(tmp_path / name) for name in ("libcuda.so.1", "libabsent.so.1")]
    compile_so(environment.lib / "libcudnn_cnn_infer.so.8", code=ALL_CODE, needs=needs)
    text = only(environment.audit("--gpu=ampere", verdict="broken"), "missing-cuda-library")
    assert f"libabsent.so.1, which {environment.lib}/libcudnn_cnn_infer.so.8 needs" in text


@pytest.mark.parametrize("own_part_exists", [True, False])
def test_a_part_of_another_cudnn_is_an_error(environment, tmp_path, own_part_exists):
    if not own_part_exists:
        (environment.lib / "libcudnn_ops_infer.so.8").unlink()
    compile_so(tmp_path / "other/libcudnn_ops_infer.so.8", code=ALL_CODE * 2)
    environment.library_path.insert(0, tmp_path / "other")
    answer = environment.audit("--gpu=ampere", verdict="broken")
    assert "mixed parts" in only(answer, "library-shadowing")


def test_the_hosts_driver_and_profiling_are_not_required(environment, tmp_path):
    driver = compile_so(tmp_path / "libcuda.so.1", "void cuInit(void) {}")
    compile_so(
        environment.lib / "libcudnn_adv_train.so.8",
        "void f(void) { cuInit(); }",
        code=ALL_CODE,
        needs=[driver],
    )
    (environment.lib / "libcupti.so.911").unlink()
    answer = environment.audit("--gpu=ampere", verdict="native")
    assert "Only profiling is affected" in only(answer, "missing-cuda-library", "warning")


@pytest.mark.parametrize(
    ("driver", "verdict", "severity"),
    [("440.100", "broken", "error"), ("455.23", "native", "warning")],
)
def test_the_driver_has_a_floor_and_a_recommendation(environment, driver, verdict, severity):
    answer = environment.audit("--gpu=turing", "--driver", driver, verdict=verdict)
    assert "Upgrade the driver to 460.27.03" in only(
        {"findings": answer["findings"][:1]}, "driver-too-old", severity
    )


def test_a_driver_that_cannot_compile_the_ptx_that_is_needed_is_an_error(environment):
    environment.audit("--gpu=h100", "--driver=535.54", verdict="jit")
    answer = environment.audit("--gpu=h100", "--driver=455.23", verdict="broken")
    assert "cannot compile PTX" in only(answer, "driver-too-old")


def test_a_ptxas_newer_than_the_driver_is_a_warning(environment):
    make_tf1(environment, "1.15.5")
    answer = environment.audit("--gpu=turing", "--driver=418.87", verdict="native")
    assert "ptxas of CUDA 11.2" in only(answer, "driver-too-old", "warning")


def test_a_stub_of_the_driver_on_the_library_path_is_an_error(environment):
    compile_so(
        environment.lib / "libcuda.so.1", "int cuDriverGetVersion(int *version) { return 34; }"
    )
    answer = environment.audit("--gpu=T4", verdict="broken")
    assert "hides the real one" in only(answer, "library-shadowing")
    compile_so(
        environment.lib / "libcuda.so.1", "int cuDriverGetVersion(int *version) { return 803; }"
    )
    assert environment.audit("--gpu=T4", verdict="native")["findings"] == []


def test_a_damaged_profiler_decides_no_verdict(environment):
    (environment.lib / "libcupti.so.911").write_text("<html>")
    answer = environment.audit("--gpu=T4", verdict="native")
    assert "Only profiling" in only(answer, "corrupt-library", "warning")


def test_a_library_built_for_a_newer_system_is_named(environment, tmp_path):
    def system_library(version):
        (tmp_path / "versions").write_text(f"{version} {{ global: *; }};")
        options = [f"-Wl,--version-script={tmp_path}/versions"]
        return compile_so(environment.lib / "libsystem.so.1", "void f(void) {}", options=options)

    needs = [system_library("GLIBCXX_9")]
    compile_so(
        environment.lib / "libcudnn_adv_train.so.8",
        "void g(void) { f(); }",
        code=ALL_CODE,
        needs=needs,
    )
    system_library("GLIBCXX_3")
    answer = environment.audit("--gpu=T4", verdict="broken")
    assert "GLIBCXX_9" in only(answer, "system-library-too-old")


def test_libraries_that_are_nowhere_get_one_finding_with_a_command(environment):
    for name in ("libcublas.so.911", "libcublasLt.so.911"):
        (environment.lib / name).unlink()
    text = only(environment.audit("--gpu=T4", verdict="broken"), "missing-cuda-library")
    assert "does not find libcublas.so.911, libcublasLt.so.911." in text
    assert "-c conda-forge cudatoolkit=11.2.2 cudnn=8.1" in text


def test_a_runtime_that_needs_a_driver_to_answer_is_not_taken_for_cuda_11_0(environment):
    environment.toolkit(version=0)
    # That is what TensorFlow was compiled with.
    assert environment.audit("--gpu=ampere", verdict="native")["cuda"] == "11.2"
    compile_so(
        environment.lib / "libcublas.so.911",
        "long cublasGetCudartVersion() { return 11080; }",
        code=ALL_CODE,
    )
    assert environment.audit("--gpu=ampere", verdict="native")["cuda"] == "11.8"


def test_cudnn_7_on_ampere_is_broken_whatever_it_holds(environment):
    environment.tensorflow(cudnn=7)
    environment.cudnn((7, 6, 5))
    answer = environment.audit("--gpu=a100", verdict="broken")
    assert "cuDNN 7 does not work" in only(answer, "unsupported-gpu-arch")


def test_the_library_behind_a_bridge_is_the_one_that_is_judged(environment):
    environment.tensorflow(cudnn=7)
    bridge = """
        __attribute__((used, section(".gpuimg_bridge"))) const char behind[] = "libcudnn.so.8";
        int cudnnGetProperty(int part, int *value) { *value = (int[]){7, 6, 5}[part]; return 0; }
    """
    compile_so(environment.lib / "libcudnn.so.7", bridge)
    assert environment.audit("--gpu=ampere", verdict="native")["cudnn"] == "8.1.0"
    (environment.lib / "libcudnn.so.8").unlink()
    answer = environment.audit("--gpu=ampere", verdict="broken")
    assert "libcudnn.so.8, which the bridge needs" in only(answer, "missing-cuda-library")


def test_no_code_at_all_for_an_old_card_is_broken(environment):
    environment.cudnn(sass="50 80", ptx="80")
    answer = environment.audit("--gpu=K80", verdict="broken")
    assert "neither machine code nor PTX" in only(answer, "unsupported-gpu-arch")


def make_recent(environment, *modules, generated=b""):
    """Install a TensorFlow of these modules, in which nothing but its own code can be at fault.

    It is marked as recompiled, and has libraries and a ptxas for every card.
    """
    everything = "70 80 90 100 120"
    environment.tensorflow("2.20.0", cuda="12.5", cudnn=9)
    (environment.package / "RECOMPILED.txt").touch()
    environment.kernels(b"".join(modules), generated=generated)
    environment.toolkit(12090, sass=everything)
    environment.cudnn((9, 10, 2), sass=everything)
    environment.ptxas(everything)


def test_a_partly_recompiled_tensorflow_is_not_native_and_the_wait_is_estimated(environment):
    make_recent(environment, module("80 90", "80"), module("80", "80", ptx_bytes=600_000) * 5)
    text = only(environment.audit("--gpu=h100", verdict="jit"), "ptx-jit-stall", "warning")
    assert "All of it takes about 15.0 s" in text
    assert "has machine code for 8.0 and PTX for 8.0, in 5 of its modules" in text


def test_small_kernels_outside_the_usual_section_only_get_a_note(environment):
    make_recent(
        environment, module("70 80", "80"), generated=module("70", "80", ptx_bytes=4000) * 3
    )
    answer = environment.audit("--gpu=a100", verdict="native")
    assert "in 3 of its modules" in only(answer, "small-ptx-kernels", "info")
    assert environment.audit("--gpu=v100", verdict="native")["findings"] == []


@pytest.mark.parametrize(("text_target", "verdict"), [("90a", "broken"), ("90", "native")])
def test_the_target_in_the_ptx_counts_and_not_that_in_its_header(environment, text_target, verdict):
    generated = module("80", "90", text_target=text_target, ptx_bytes=4000)
    make_recent(environment, module("80 90 120", "90"), generated=generated)
    assert environment.audit("--gpu=RTX 5090", verdict=verdict)["verdicts"]["hopper"] == "native"


@pytest.mark.parametrize(
    ("kernel", "verdict", "finding"),
    [
        ("ncclKernel", "native", ("multi-gpu-failure", "warning")),
        ("Relu", "broken", ("unsupported-gpu-arch", "error")),
    ],
)
def test_of_modules_with_no_code_for_the_card_only_nccl_is_forgiven(
    environment, kernel, verdict, finding
):
    make_recent(environment, module("90", "80"), module("80", kernel=kernel))
    answer = environment.audit("--gpu=h100", verdict=verdict)
    assert "PTX for none, in 1 of its modules" in only(answer, *finding)


def test_a_cpu_build_is_broken(environment):
    environment.tensorflow(sass="", ptx="")
    answer = environment.audit("--gpu=T4", verdict="broken")
    assert [finding["id"] for finding in answer["findings"]] == ["tensorflow-cpu-only"]


@pytest.mark.parametrize(
    ("version", "cudnn", "verdict"),
    [
        ("2.6.5+mine", (8, 1, 0), "unknown"),
        ("2.6.5+mine", (8, 9, 7), "native"),
        ("2.4.0+nv21.5", (8, 1, 0), "broken"),
    ],
)
def test_the_compiled_cudnn_of_another_build_is_not_guessed(environment, version, cudnn, verdict):
    environment.tensorflow(version)
    environment.cudnn(cudnn)
    answer = environment.audit("--gpu=turing", verdict=verdict)
    assert bool(answer["findings"]) == (verdict != "native")


def test_nvidias_tensorflow_as_in_ngc_is_native(environment):
    environment.nvidias_tensorflow("tensorflow", lambda package: environment.lib)
    answer = environment.audit("--gpu=ampere", verdict="native")
    assert answer["findings"] == []
    assert [answer[name] for name in ("tensorflow", "cuda", "cudnn")] == ["1.15.5", "12.1", "8.8.1"]
    sonames = {library["soname"] for library in answer["libraries"]}
    assert {
        "libcufft.so.911",
        "libcurand.so.910",
        "libcusparse.so.912",
        "libnccl.so.902",
    } <= sonames
    environment.cudnn((8, 7, 0))
    answer = environment.audit("--gpu=ampere", verdict="broken")
    assert "compiled with 8.8" in only(answer, "cudnn-version-mismatch")


def test_nvidias_wheel_finds_its_libraries_and_tools_in_other_wheels(environment):
    environment.nvidias_tensorflow(
        "nvidia_tensorflow", lambda package: environment.site / "nvidia" / package / "lib"
    )
    environment.cuda.rename(environment.site / "nvidia/cuda_nvcc")
    assert environment.audit("--gpu=ampere", verdict="native")["findings"] == []

    [distribution] = environment.site.glob("*.dist-info")
    distribution.rename(environment.site / "nvidia_tensorflow-1.15.5+nv21.12.dist-info")
    answer = environment.audit("--gpu=ampere", verdict="native")
    assert "cuda_nvcc/bin/ptxas exists, but it does not look there" in only(
        answer, "ptxas-missing", "warning"
    )


def test_a_build_from_source_is_not_taken_for_the_wheel(environment):
    environment.tensorflow(sass="75")
    answer = environment.audit("--gpu=T4", verdict="unknown")
    assert "does not know which minor" in only(answer, "undetermined", "warning")


@pytest.mark.parametrize(
    ("source", "verdict", "message"),
    [
        (
            "raise TypeError('Descriptors \\x1b[2Jcannot')",
            "broken",
            "pip install 'keras<=2.6.0' 'numpy<=1.19.5' 'prot",
        ),
        ("__version__ = '2.6.5'", "broken", "Keras does not import"),
        (
            "raise ImportError('libcuda.so.1: cannot open shared object file')",
            "unknown",
            "its import is untested",
        ),
        ("import time; time.sleep(600)", "unknown", "`import tensorflow` did not end in time"),
        ("import os; os.kill(os.getpid(), 4)", "unknown", "crashed with SIGILL"),
        ("import os; os.abort()", "broken", "does not import: Python crashed with SIGABRT"),
    ],
    ids=["protobuf", "keras", "no driver", "hang", "no AVX", "abort"],
)
def test_an_import_that_fails(environment, source, verdict, message):
    environment.on_import(source)
    options = [
        "--python",
        sys.executable,
        "--gpu=turing",
        f"--stall-limit={5 if 'sleep' in source else 60}",
    ]
    text = environment.command()("audit", *options, exits=1).stdout
    assert message in text
    assert "\x1b" not in text
    assert text.endswith(f"Verdict on turing: {verdict}\n")


def truncate(path):
    os.truncate(path, path.stat().st_size // 3)


def loop(path):
    path.unlink()
    path.symlink_to(path.name)


@pytest.mark.parametrize(
    ("spoil", "verdict", "message"),
    [
        (truncate, "broken", "is damaged: it is truncated"),
        (
            lambda path: path.write_text("<html>"),
            "broken",
            "is damaged: it is not a 64-bit ELF file",
        ),
        (loop, "broken", "loops or leads nowhere"),
        (
            lambda path: compile_so(path, code=b"not a fatbin"),
            "unknown",
            "corrupt or in an unknown format",
        ),
        (
            lambda path: compile_so(path, "__attribute__((constructor)) void f(void) { abort(); }"),
            "unknown",
            "SIGABRT",
        ),
    ],
    ids=["truncated", "not ELF", "link loop", "corrupt GPU code", "crashes"],
)
def test_a_spoilt_library_is_named_and_the_rest_is_still_audited(
    environment, spoil, verdict, message
):
    spoil(environment.lib / "libcudnn_ops_train.so.8")
    answer = environment.audit("--gpu=turing", verdict=verdict)
    [finding] = answer["findings"]
    assert message in " ".join([finding["message"], *finding["evidence"]])
    assert (answer["cudnn"], answer["libraries"][-1]["sass"][-1]) == ("8.1.0", "8.6")


def test_a_truncated_tensorflow_is_not_taken_for_a_cpu_build(environment):
    truncate(environment.package / "python/_pywrap_tensorflow_internal.so")
    answer = environment.audit("--gpu=T4", verdict="broken")
    assert [finding["id"] for finding in answer["findings"]] == ["corrupt-library"]


def test_a_stub_is_not_taken_for_a_library_that_lacks_nothing(environment):
    environment.cublas(environment.lib, code=b"")
    answer = environment.audit("--gpu=T4", verdict="unknown")
    assert "may be a stub" in only(answer, "undetermined", "warning")


@pytest.mark.parametrize(
    ("script", "message"), [("sleep 600", "gave no answer in 0.1 s"), ("exit 1", "did not run")]
)
def test_an_interpreter_that_hangs_or_is_none(gpuimg, tmp_path, monkeypatch, script, message):
    monkeypatch.setattr("gpuimg.checks.audit.gather._GRACE_SECONDS", 3)
    (tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "python").chmod(0o755)
    answer = gpuimg.json("audit", "--python", tmp_path / "python", "--stall-limit=0.1", exits=1)
    assert message in only(answer, "undetermined", "warning")
    assert set(answer["verdicts"].values()) == {"unknown"}


def test_the_current_folder_is_no_part_of_the_environment(gpuimg, tmp_path):
    (tmp_path / "project/tensorflow").mkdir(parents=True)
    (tmp_path / "project/tensorflow/__init__.py").touch()
    output_of(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    result = gpuimg(
        "audit", "--python", tmp_path / "venv/bin/python", exits=1, cwd=tmp_path / "project"
    )
    assert "venv/bin/python has no TensorFlow" in result.stdout
    assert "is not a program" in gpuimg("audit", "--python", tmp_path / "venv", exits=2).stderr


@pytest.mark.parametrize(
    ("found", "allow_jit", "severity"),
    [
        ("ptx-jit-stall", False, "error"),
        ("ptx-jit-stall", True, "warning"),
        ("undetermined", False, "warning"),
    ],
)
def test_what_stops_a_build(matrix, found, allow_jit, severity):
    target = target_named("tf1.15-ampere", matrix, allow_jit=allow_jit)
    finding = Finding(id=found, severity="warning", message="", fix="")
    [result] = findings_for_target(Audit(None, (finding,), "unknown", {}), target)
    assert replace(result, fix="") == replace(finding, severity=severity)
