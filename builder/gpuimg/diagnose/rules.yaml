# The causes that a log can prove or suggest. docs/diagnose.md explains the format, and clues.yaml the patterns.
# Order is rank: what stops a program comes before what only costs it the GPU, and a cause before its symptoms.
# Of the rules for one id, the first that applies is reported.
version: 1

rules:
  # The engine and the driver refuse.
  - name: driver-mismatch
    id: driver-not-loaded
    patterns:
      - '(?i: driver/library version mismatch)'
      - 'kernel version %driver% does not match DSO'
      - 'NVRM: API mismatch | NVML/RM version mismatch'
    message: The NVIDIA kernel module and the driver's libraries are of different versions, as after an upgrade.
    fix: >-
      Run `sudo reboot`. If that does not help, `gpuimg doctor` shows both versions: reinstall the driver, and in a
      container take /usr/local/cuda/compat and any copy of libcuda off the loader's path.
    source: NVML's error strings; TensorFlow, stream_executor/cuda/cuda_diagnostics.cc
  - name: driver-absent
    id: driver-not-loaded
    patterns:
      - '(?i: nvml error: driver not loaded | NVML: Driver Not Loaded) | NVMLError_DriverNotLoaded'
      - 'NVIDIA-SMI has failed because it couldn''t communicate with the NVIDIA driver'
      - 'load library failed: libnvidia-ml\.so'
      - 'WSL environment detected but no adapters were found'
      - 'nvidia-container-cli: initialization error: (?:cuda error|driver (?:rpc)? error|nvml error)'
      - 'modprobe: (?:FATAL: Module|ERROR: could not insert) nvidia'
      - 'Found no NVIDIA driver on your system | GPU access blocked by the operating system'
      - 'NVIDIA-SMI couldn''t find libnvidia-ml | NVML Shared Library Not Found'
      - 'error gathering device information while adding custom device /*dev/nvidia'
    message: The host's NVIDIA driver is not installed, or its kernel module is not loaded.
    fix: >-
      Run `sudo modprobe nvidia`, or install the driver and restart. Secure Boot and a new kernel both keep the module
      out. On WSL2, install the Windows driver alone. `gpuimg doctor` checks the result.
    recalled: [patterns]
    source: libnvidia-container, src/cli; nvidia-smi; NVML's error strings
  - name: card-lost
    id: gpu-lost
    patterns:
      - 'Unable to determine the device handle for (?i:GPU) | GPU has fallen off the bus | (?i: GPU is lost)'
      - 'RmInitAdapter failed | nvidia-smi No devices were found | CUDA_ERROR_ECC_UNCORRECTABLE'
    message: The driver runs, but has lost the card or cannot start it.
    fix: '`sudo dmesg | grep NVRM` says why. Restart the machine; if that does not last, check power and cooling.'
    recalled: [patterns]
    source: nvidia-smi; NVML's error strings; the kernel module's messages
  - name: cdi-too-new
    id: container-toolkit-missing
    patterns: ['unknown field /? additionalGids']
    message: The engine is too old to read the GPUs' CDI spec, as Podman is before 5.1.
    fix: >-
      Upgrade the engine, or run `echo NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS=no-additional-gids-for-device-nodes | sudo
      tee -a /etc/nvidia-container-toolkit/nvidia-cdi-refresh.env && sudo systemctl restart nvidia-cdi-refresh`.
    source: NVIDIA/nvidia-container-toolkit issue 1860; NVIDIA/cloud-native-docs, container-toolkit/troubleshooting.md
  - name: cdi-stale
    id: container-toolkit-missing
    patterns:
      - >-
        (?:crun: (?:cannot stat|error stat'ing file)|failed to fulfil mount request: open)
        ~~ .{0,80} lib(?:cuda|nvidia|\w{1,12}_nvidia)[\w.-]{1,50} `? : (?i:no such file)
      - 'error mounting ~~ .{0,80} lib(?:cuda|nvidia|\w{1,12}_nvidia)[\w.-]{1,50} to rootfs .{0,300} : no such file'
    message: The CDI spec names files of a driver that is gone, as after an upgrade.
    fix: >-
      Write the spec anew with `sudo nvidia-ctk cdi generate --output=FILE`, where FILE is /var/run/cdi/nvidia.yaml if
      that exists, and otherwise /etc/cdi/nvidia.yaml.
    source: NVIDIA/nvidia-container-toolkit issues 450 and 692; runc 1.4
  - name: cdi-unresolved
    id: container-toolkit-missing
    patterns: ['unresolvable CDI devices']
    message: >-
      No CDI spec that the engine can read offers that GPU. There may be none, it may be too new for a Podman before
      5.1, or it may lack the name: WSL2's has only `all`, and a card in MIG mode only its slices.
    fix: >-
      Ask for a name that `nvidia-ctk cdi list` shows. If it shows none, install nvidia-container-toolkit and run `sudo
      nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`. With toolkit 1.19.1 or later and a Podman before 5.1, run
      that with `--feature-flag no-additional-gids-for-device-nodes`.
    source: NVIDIA/nvidia-container-toolkit@d34b304 pkg/nvcdi; NVIDIA/cloud-native-docs, release-notes.md
  - name: hook-without-root
    id: container-toolkit-missing
    patterns: ['bpf_prog_query \( BPF_CGROUP_DEVICE \) failed: operation not permitted']
    message: The toolkit's hook may not change the container's cgroups, as when Docker runs without root.
    fix: Run `sudo nvidia-ctk config --set nvidia-container-cli.no-cgroups --in-place`.
    source: NVIDIA/libnvidia-container issue 154; NVIDIA/cloud-native-docs, container-toolkit/install-guide.md
  - name: toolkit-absent
    id: container-toolkit-missing
    patterns:
      - 'could not select device driver (?:/*|nvidia|/+nvidia/+) with capabilities'
      - 'failed to discover GPU vendor from CDI'
      - '(?i: unknown (?:or invalid)? runtime (?:name:|specified) /?nvidia)'
      - 'nvidia-container-(?:runtime|toolkit|cli)(?:-hook)? /? : (?:executable file not found|no such file)'
      - 'nvidia-docker: (?:command)? not found | no runtime for /?nvidia/? is configured'
      - 'invoking the NVIDIA Container Runtime Hook directly'
    message: The container engine cannot pass on a GPU, because nvidia-container-toolkit is not set up for it.
    fix: >-
      Install the package nvidia-container-toolkit. For Docker, run `sudo nvidia-ctk runtime configure --runtime=docker
      && sudo systemctl restart docker`; for Podman, `sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.
      Docker without root needs other commands, which `gpuimg doctor` gives.
    recalled: [patterns]
    source: moby/moby@b985e23 daemon; NVIDIA/nvidia-container-toolkit@d34b304
  - name: engine-denied
    id: engine-permission-denied
    patterns: ['permission denied while trying to connect to the (?i:docker)']
    message: You may not use Docker's socket.
    fix: Run `sudo usermod -aG docker $USER` and log in again, or use `--engine podman` or `--engine embedded`.
    source: Docker's client
  - name: podman-under-apparmor
    id: engine-permission-denied
    patterns: ['failed to reexec: Permission denied']
    message: Podman may not use a user namespace. On Ubuntu from 24.04, AppArmor allows that only to /usr/bin/podman.
    fix: Run `sudo apt install podman uidmap`, and let no other podman come before it on PATH.
    source: containers/podman issue 24642
  - name: driver-refused-by-version
    id: driver-too-old
    seen: [driver-refused]
    given: [driver_floor]
    unless: [driver-library-absent, driver_fits, cuda_is_guessed]
    message: CUDA {floor_cuda} needs a newer driver than this machine has.
    fix: >-
      Upgrade the driver; CUDA {floor_cuda} cannot start below {driver_floor}. `gpuimg doctor` lists the targets that
      the present one can run.
    source: the `toolkits` of the matrix
  - name: driver-refused
    id: driver-too-old
    patterns:
      - 'CUDA driver version is insufficient for CUDA runtime version | (?i: cuda_?Error_?Insufficient_?Driver)'
      - 'unsatisfied condition: (?:cuda (?:>|/u003e)= | driver [<>]|brand =)'
      - 'This container was built for NVIDIA Driver Release'
      - 'provided PTX was compiled with an unsupported toolchain | CUDA_ERROR_UNSUPPORTED_PTX_VERSION'
      - 'API call is not supported in the installed CUDA driver'
      - 'The NVIDIA driver on your system is too old'
      - 'undefined symbol: cu(?:Device|Mem|Ctx|Get|Graph|Launch|Module|Stream|Library|Tensor)'
    unless: [driver-library-absent]
    message: The NVIDIA driver is older than this CUDA needs.
    fix: Upgrade the driver, or take a target that it can run; `gpuimg doctor` lists those.
    recalled: [patterns]
    source: the CUDA runtime's error strings; libnvidia-container, src/cli/dsl.c; the entrypoint of NGC's images
  - name: compat-library
    id: driver-not-loaded
    patterns:
      - 'forward compatibility was attempted on non supported HW | CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE'
      - 'CUDA_ERROR_SYSTEM_DRIVER_MISMATCH | system has unsupported display driver / cuda driver combination'
    unless: [gpu-created]
    message: >-
      The libcuda that was loaded does not fit the kernel module. Either the driver was upgraded with no restart, or a
      container brought its own from /usr/local/cuda/compat. The log cannot tell which.
    fix: >-
      Run `gpuimg doctor` on the host. If it reports a mismatch, run `sudo reboot`. If not, upgrade the driver, or run
      `rm -r /usr/local/cuda/compat && ldconfig` in the image.
    source: the CUDA runtime's error strings, 803 and 804
  - name: image-gone
    id: base-image-gone
    patterns:
      - '(?:nvidia|tensorflow)/[\w./-]{1,40}:[\w.-]{1,80} :? not found'
      - '(?i: manifest[_]?unknown) | manifest for [\w./:-]{1,150} not found'
      - 'Tag [\w.-]{1,80} not found in repository'
    message: The registry has no such tag. NVIDIA deletes the images of old CUDA releases, and has no `latest`.
    fix: >-
      Use a tag that still exists, with its full version, or a target on `--base scratch`, which needs none. {way_out}
    source: github.com/NVIDIA/nvidia-docker/issues/1768 and 1790
  - name: image-not-resolved
    id: base-image-gone
    patterns: ['ERROR \[[\w]{1,20}\] load metadata for [\w.]{1,20}/nvidia/']
    severity: warning
    message: The base image could not be looked up. NVIDIA has probably deleted the tag, unless the network failed.
    fix: '`docker manifest inspect IMAGE` tells which. A target on `--base scratch` needs no base. {way_out}'
    source: github.com/OpenDroneMap/ODM/issues/1675
  - name: apt-key-rotated
    id: base-image-gone
    patterns:
      - 'NO_PUBKEY (?:A4B469963BF863CC|F60F4B3D7FA2AF80)'
      - 'nvidia\.(?:com|cn)/compute/[\w./-]{1,80} (?:is (?:not|no longer) signed|does not have a Release file)'
    message: The base image is too old to update. NVIDIA changed the key of its apt repository in 2022.
    fix: >-
      Put `RUN rm -f /etc/apt/sources.list.d/cuda*.list /etc/apt/sources.list.d/nvidia-ml.list` before `apt-get update`.
      {way_out}
    recalled: [patterns]
    source: the README of NVIDIA's CUDA images, cuda@5d905e69

  # TensorFlow does not install or load.
  - name: no-wheel-of-series
    id: no-wheel-for-python
    seen: [no-wheel]
    given: [wheel_python]
    message: There is no wheel of TensorFlow {tensorflow} for this Python or platform.
    fix: Use Python {wheel_python} on x86-64, as in `conda create -n tf python={wheel_python}`. {way_out}
    source: the `wheels` of the matrix
  - name: no-wheel
    id: no-wheel-for-python
    patterns:
      - '(?:Could not find a version that satisfies the requirement|No matching distribution found for) %requirement%'
      - '%requirement% - [\w.+-]{1,100} \.whl is not a supported wheel on this platform'
      - >-
        tensorflow ~~ [^:]{0,120} (?: has no wheels with a matching | requires a different Python
        | -> python (?:\[version=|[=<>\d]) | would require [^:]{0,10} python [=<>\d] )
      - 'Unable to find installation candidates for %requirement%'
      - '%requirement% ~~ [\d.=()*]{0,15} (?: requires Python [=<>] | is unusable because no wheels )'
      - '%requirement% ~~ [^:]{0,60} doesn''t have a source distribution or wheel for the current platform'
      - '(?:not available from current channels|ResolvePackageNotFound): ~~ [^:]{0,600} %requirement%'
      - '%requirement% ~~ [^:]{0,40} does not exist \(perhaps a typo | nothing provides requested %requirement%'
      - 'UnsatisfiableError: ~~ .{0,400} %requirement% [^:]{0,100} -> python [\[=<>\d]'
    message: That TensorFlow has no wheel for this Python or platform. Each release serves only the Pythons of its day.
    fix: '`gpuimg resolve tfX.Y-GPU` shows a Python that the release runs on; create the environment with it. {way_out}'
    recalled: [patterns]
    source: pip, _internal/resolution/resolvelib/factory.py; the messages of uv, Poetry and conda
  - name: retired-package
    id: no-wheel-for-python
    patterns: ['The tensorflow-gpu package has been removed']
    message: >-
      pip fell back to the last tensorflow-gpu, a stub that only fails. No real one fits, or no version was given.
    fix: Run `pip install tensorflow`, or name a version of tensorflow-gpu and use a Python of its day. {way_out}
    source: the stub tensorflow-gpu 2.12.0
  - name: no-avx
    id: cpu-without-avx
    patterns:
      - 'compiled to use (?:AVX|SSE4\.[12]|FMA)\w{0,5} instructions, but these aren''t available on your machine'
      - 'built using AVX instructions, which your CPU'
    message: This CPU lacks instructions that TensorFlow was compiled for. Every wheel from 1.6 on needs AVX.
    fix: &avx >-
      `gpuimg doctor` checks the CPU. In a virtual machine, pass the host's CPU through (`-cpu host` in QEMU). Otherwise
      use another machine, or build TensorFlow from source: no gpuimg target runs without AVX.
    source: TensorFlow, core/platform/cpu_feature_guard.cc
  - name: old-system-library
    id: system-library-too-old
    patterns: ['version (?P<symbols>(?:GLIBC|GLIBCXX|CXXABI)_[\d.]{1,10}) not found']
    message: A library needs {symbols}, which is newer than the glibc or libstdc++ that was loaded.
    fix: >-
      For GLIBCXX or CXXABI, run `conda install -c conda-forge libstdcxx-ng` and
      `export LD_LIBRARY_PATH=$CONDA_PREFIX/lib`. For GLIBC, use a newer distribution or a container. {way_out}
    source: glibc's loader
  - name: mixed-cuda-libraries
    id: library-shadowing
    patterns:
      - '%cuda-library% [.\d]* : undefined symbol'
      - 'undefined symbol: _* (?:cublas|cudnn|cuda[A-Z]|cusparse|cusolver|nvJitLink|nccl|ZN\d+(?:cudnn|cask))'
      - 'version %cuda-library% not (?:found|defined)'
      - 'not defined in file %cuda-library% with link time reference'
      - 'CUDNN_STATUS_(?:SUBLIBRARY_)?VERSION_MISMATCH'
    message: The loader took a CUDA library from the wrong place, so libraries of different releases are mixed.
    fix: &unshadow >-
      Run `unset LD_LIBRARY_PATH` and try again. `gpuimg audit --python "$(command -v python)"` names both copies and
      the setting responsible. {way_out}
    recalled: [patterns]
    source: glibc's loader; github.com/NVIDIA/tensorflow/issues/55
  - name: stub-driver
    id: library-shadowing
    patterns: ['CUDA_ERROR_STUB_LIBRARY | CUDA driver is a stub library | cuInit: UNKNOWN ERROR \(34\)']
    unless: [no-driver-library]
    message: The loader took the stub of libcuda, which is only for linking, in place of the driver's own.
    fix: *unshadow
    source: the CUDA runtime's error strings, 34; github.com/tensorflow/tensorflow/issues/57764
  - name: two-tensorflows
    id: library-shadowing
    patterns: ['/tensorflow (?:_core)? /(?:core|python|compiler|lite)/ [\w/.-]{1,100} : undefined symbol']
    message: TensorFlow's own libraries do not fit each other, so two installations are mixed.
    fix: >-
      Run `pip uninstall -y tensorflow tensorflow-gpu tensorflow-cpu tf-nightly` until none is left, install one, and
      restart Python. {way_out}
    source: github.com/google-deepmind/alphafold/issues/144
  - name: add-on-for-other-release
    id: python-dependency-drift
    patterns: ['/tensorflow_(?:text|addons|decision_forests|compression|quantum)/ [\w/.-]{1,100} : undefined symbol']
    message: An add-on was built for another release of TensorFlow.
    fix: >-
      Install the add-on's release for this TensorFlow, as in `pip install "tensorflow-text==2.13.*"` for 2.13.
      {way_out}
    recalled: [patterns]
    source: the compatibility tables of tensorflow-text and tensorflow-addons
  - name: custom-op
    id: custom-op-abi-mismatch
    patterns:
      - 'undefined symbol: _Z[A-Z]{0,4} (?:10tensorflow|3tsl|4absl|15stream_executor)'
      - 'libtensorflow_framework\.so (?:\.\d)? : cannot open shared object file'
      - 'NotFoundError: ~~ [\w/.-]{1,250} \.so : undefined symbol'
      - 'Framework tensorflow installed with version [\w.+]{1,20} but found version'
    unless: [mixed-cuda-libraries, two-tensorflows, add-on-for-other-release, io-plugin-optional, driver-refused]
    message: A custom op was compiled for another TensorFlow, or with another C++ ABI than this one's.
    fix: >-
      Compile it again here, with the flags from `python -c "import tensorflow as tf;
      print(*tf.sysconfig.get_compile_flags(), *tf.sysconfig.get_link_flags())"` after the source files and with no
      -D_GLIBCXX_USE_CXX11_ABI of its own. A target with `--devel` has the compilers.
    recalled: [patterns]
    source: github.com/NVlabs/stylegan2-ada/issues/79 and 91
  - name: custom-op-not-compiled
    id: custom-op-abi-mismatch
    patterns:
      - 'cannot find -l:? (?:lib)?tensorflow_framework | NVCC returned an error'
      - 'Setting up TensorFlow plugin ~~ [\w.]{1,40} : Preprocessing\.+ Compiling\.+ (?:Loading\.+)? Failed!'
      - 'error: (?:tensorflow/core|third_party/(?:gpus|eigen3)|nsync_) ~~ [\w/]{1,100} (?:\.h)? : No such file'
    message: A custom op does not build. Its build script was written for another TensorFlow, CUDA or compiler.
    fix: >-
      Take the flags from `python -c "import tensorflow as tf; print(*tf.sysconfig.get_compile_flags(),
      *tf.sysconfig.get_link_flags())"`. `gpuimg init` finds a target with the compilers of the code's day.
    unless: [no-code-for-gpu]
    recalled: [patterns]
    source: github.com/walsvid/Pixel2MeshPlusPlus/issues/6; the linker; StyleGAN2, dnnlib/tflib/custom_ops.py
  - name: damaged-library
    id: corrupt-library
    patterns: ['\.so[.\d]* : (?:file too short|invalid ELF header)']
    message: A library is truncated, or a link to it was copied as a text file.
    fix: Reinstall the package that owns it, and unpack archives with `tar`, which keeps links. {way_out}
    source: glibc's loader
  - name: cudnn-version
    id: cudnn-version-mismatch
    patterns:
      - >-
        Loaded runtime CuDNN library: (?P<loaded>[\d.]{1,12}) (?:\(compatibility version \d+\))?
        but source was compiled with:? (?P<compiled>\d{1,2}\.\d{1,2}\.\d|\d{4})
      - 'Loaded cudnn library: (?P<loaded>\d{4}) but source was compiled against (?P<compiled>\d{4})'
    message: >-
      cuDNN {loaded} was loaded, but TensorFlow was compiled with {compiled} and needs the same major version with at
      least that minor. Memory settings do not help.
    fix: Install cuDNN {compiled}, and take the other copy off LD_LIBRARY_PATH. {way_out}
    source: TensorFlow and XLA, stream_executor/cuda/cuda_dnn.cc
  - name: cudnn-version-elsewhere
    id: cudnn-version-mismatch
    patterns: ['cuDNN version incompatibility | Found cuDNN version [\d.]+, but JAX was built against']
    message: The cuDNN that was loaded is older than the one that this program was compiled with.
    fix: Run `unset LD_LIBRARY_PATH`, so that the program's own copy wins, or install the version that it names.
    source: PyTorch's and JAX's version checks
  - name: library-fatal
    id: missing-cuda-library
    patterns:
      - '(?:ImportError:|OSError:|NotFoundError:|shared libraries:|Could not find) (?P<library>%cuda-library%)'
      - '(?:Could not (?:load|locate) (?:library)?|Please make sure) (?P<library>%cuda-library%)'
      - '(?:Unable to load any of \{|Library) (?P<library>%cuda-library%)'
      - 'Could not load library [\w.]{1,50} Error: (?P<library>libcuda\.so):'
    unless: [mixed-cuda-libraries]
    message: &absent The loader cannot load {libraries}, or a library that this needs in turn.
    fix: &install-cuda >-
      Install the CUDA and cuDNN releases that those names call for, with zlib, and put their folder on LD_LIBRARY_PATH
      (PATH on Windows). `gpuimg audit --python "$(command -v python)"` lists all that is missing. {way_out}
    recalled: [patterns]
    source: glibc's loader; cuDNN's loader; TensorFlow, python/platform/self_check.py
  - name: symbol-absent
    id: missing-cuda-library
    patterns: ['Invalid handle\. Cannot load symbol cu | cud(?:a|nn)GetErrorString symbol not found']
    unless: [mixed-cuda-libraries, library-absent]
    message: The program called cuDNN or CUDA, and the library was not loaded. The log does not say which file it is.
    fix: '`gpuimg audit --python "$(command -v python)"` names it. {way_out}'
    source: cuDNN 9's loader; TensorFlow, stream_executor/cuda/cudart_stub.cc and cudnn_stub.cc
  - name: driver-library-fatal
    id: driver-not-loaded
    patterns: ['(?:ImportError:|OSError:|shared libraries:|Could not find) %driver-library%']
    unless: [container-has-no-gpu]
    message: &no-driver >-
      The process finds no NVIDIA driver. The machine has none, or this is a container that was started without the GPU.
      The log cannot tell which.
    fix: &ask-doctor >-
      Run `gpuimg doctor` on the host. If the driver is fine there, start the container with `--gpus all`.
    recalled: [patterns]
    source: github.com/floydhub/dockerfiles/issues/57
  - name: protobuf
    id: python-dependency-drift
    patterns:
      - 'Descriptors cannot (?:not)? be created directly | Downgrade the protobuf package to'
      - 'of the Protocol Buffer runtime library, but the installed version | No module named (?:google\.)?protobuf'
      - 'cannot import name \w{1,30} from google\.protobuf'
      - '(?:MessageFactory|SymbolDatabase) object has no attribute GetPrototype'
      - 'google\.protobuf[\w.]* has no attribute | unexpected keyword argument serialized_options'
      - >-
        Detected (?:incompatible |mismatched) Protobuf Gencode/Runtime | Couldn't build proto file into descriptor pool
    message: protobuf is not of the release that this TensorFlow's generated code was made for.
    fix: >-
      For TensorFlow up to 2.11, run `pip install "protobuf<3.21"`; for a later one, `pip check` names the range.
      {way_out}
    recalled: [patterns]
    source: protobuf's Python runtime; TensorFlow's declared requirements
  - name: numpy-2
    id: python-dependency-drift
    patterns:
      - 'compiled using NumPy 1\.x cannot be run in NumPy 2 | was removed in the NumPy 2\.0 release'
      - >-
        _ARRAY_API not found | numpy\.(?:dtype |ndarray |ufunc) size changed, may indicate binary incompatibility\.
        Expected \d+ from C header | numpy\.(?:dtype|ufunc) has the wrong size | No module named numpy\._core
      - >-
        numpy\._?core\._?(?:multiarray |umath |multiarray_umath) failed to import | module compiled against API version
        0x
      - 'Unable to convert function return value to a Python type! The signature was \(\) -> handle'
    message: NumPy is of another generation than the one that TensorFlow or another package was compiled with.
    fix: For TensorFlow up to 2.17, run `pip install "numpy<2"`; `pip check` names a narrower range. {way_out}
    recalled: [patterns]
    source: NumPy's messages
  - name: numpy-aliases
    id: python-dependency-drift
    patterns: ['module numpy has no attribute (?:object|bool|int|float|complex|str|typeDict)']
    message: >-
      This NumPy does not have a name that TensorFlow or the code uses. NumPy 1.24 dropped `np.object` and its like.
    fix: Run `pip install "numpy<1.24"`. {way_out}
    recalled: [patterns]
    source: NumPy's messages
  - name: numpy-symbolic
    id: python-dependency-drift
    patterns:
      - 'Cannot convert a symbolic (?:tf\.)? Tensor \( [\w/]{0,100} strided_slice [\w:]{0,10} \) to a numpy array'
    message: From 1.20 on, NumPy breaks the recurrent layers of TensorFlow up to 2.5.
    fix: Run `pip install "numpy<1.20"`. {way_out}
    source: github.com/keras-team/keras/issues/14687
  - name: h5py-3
    id: python-dependency-drift
    patterns: ['(?:keras_version|model_config|hdf5|h5py) ~~ .{0,200} str object has no attribute decode']
    message: h5py 3 returns text where this Keras expects bytes.
    fix: Run `pip install "h5py<3"`. {way_out}
    source: github.com/mdhmz1/Auto-Annotate/issues/13
  - name: keras-of-other-release
    id: python-dependency-drift
    patterns:
      - 'Cannot register 2 metrics with the same name | Another metric with the same name already exists'
      - 'cannot import name \w{1,60} from tensorflow(?:_core)?\.(?:python|compat\.v2\.experimental|tsl|core)'
      - 'module tensorflow[\w.]{0,30} \.(?:python|__internal__|_internal) [\w.]{0,60} has no attribute'
      - 'module tensorflow[\w.]{0,40} has no attribute _ | tensorflow(?:_core)?\.estimator has no attribute'
      - >-
        No module named (?:tensorflow\.python\.(?:trackable |checkpoint) |keras\.(?:api |src) |tensorflow_estimator
        |tensorflow_core\.estimator |tensorflow\.tsl)
      - '-packages/tensorflow/python/ ~~ [\w/.]{1,100} , line [^/]{0,200} unexpected keyword argument experimental_'
      - 'Keras requires TensorFlow \d | requires TensorFlow version >='
    message: Keras, Estimator or another package that uses TensorFlow's internals is not of TensorFlow's release.
    fix: >-
      `pip list | grep -iE "tensorflow|keras"` shows them. Give all the same series, as in
      `pip install "keras==2.6.*" "tensorflow-estimator==2.6.*"` for TensorFlow 2.6. {way_out}
    recalled: [patterns]
    source: TensorFlow, core/lib/monitoring/collection_registry.cc; github.com/naurril/SUSTechPOINTS/issues/44
  - name: other-dependency
    id: python-dependency-drift
    patterns:
      - 'module (?:gast|ml_dtypes|wrapt|jax[\w.]*|h5py|six[\w.]*) has no attribute | numpy has no attribute dtypes'
      - 'cannot import name \w{1,40} from (?:typing_extensions|ml_dtypes|absl)'
      - 'No module named (?:distutils|pkg_resources) | No module named imp (?:[^a-z_]|$) | distutils has no attribute'
      - 'this __dict__ descriptor does not support _DictWrapper objects'
    message: A package that TensorFlow depends on is of a release that it was not made for.
    fix: >-
      Install the dependencies as of TensorFlow's release, as in `uv pip install --reinstall --exclude-newer 2021-02-01
      tensorflow==1.15.5`. {way_out}
    recalled: [patterns]
    source: TensorFlow's declared requirements
  - name: requirements-conflict
    id: python-dependency-drift
    patterns:
      - 'ResolutionImpossible | version solving failed | No solution found when resolving | UnsatisfiableError'
      - 'Could not solve for environment specs | Could not resolve dependencies | ContextualVersionConflict'
    given: [names-tensorflow]
    unless: [no-wheel-for-python]
    message: No set of packages meets all the requirements. Each TensorFlow allows its dependencies a narrow range.
    fix: Drop the pin that the log names. In the project's folder, `gpuimg init` locks packages that fit each other.
    recalled: [patterns]
    source: github.com/qiboteam/qibocal/pull/443; the messages of pip, uv, conda and Pipenv
  - name: fails-inside-own-import
    id: python-dependency-drift
    patterns:
      - >-
        -packages/(?:tensorflow\w{0,20}|tensorboard|keras|tf_keras|google/protobuf|h5py)/ ~~ [\w/.]{1,120}
        , line \d+ , in <module> [^/]{0,250} (?:Import|ModuleNotFound|Attribute|Type)Error:
      - >-
        -packages/(?:tensorflow\w{0,20}|tensorboard|keras|tf_keras|google/protobuf|h5py)/ ~~ [\w/.]{1,120}
        in <module> (?:\(\))? \d [^/]{0,700} (?:Import|ModuleNotFound|Attribute|Type)Error:
    unless: [error, native-load-failed]
    message: TensorFlow or Keras fails in its own import, so a package that it needs is missing or of another release.
    fix: '`pip check` names it; so does `gpuimg audit --python "$(command -v python)"`. {way_out}'
    source: github.com/tensorflow/tensorflow/issues/1254; github.com/remigenet/TKAN/issues/16
  - name: tensorflow-1-code
    id: tf-api-mismatch
    patterns:
      - 'No module named tensorflow\.(?:contrib|examples|app)'
      - >-
        module tensorflow (?:\.compat\.v[12])? has no attribute (?: contrib | placeholder | \w*Session | ConfigProto
        | GPUOptions | GraphDef | GraphKeys | Run(?:Options|Metadata) | Summary | app | flags | logging | gfile | layers
        | python_io | (?:get|reset)_default_\w | get_(?:variable|collection) | \w*variable_scope | \w*_variables
        | set_random_seed | random_(?:normal|uniform|crop|shuffle) | truncated_normal | log | to_(?:float|int) | assign
        | div | py_func | FixedLenFeature | VarLenFeature | parse_single_example | read_file | AUTO_REUSE | ceil
        | \w*Reader | disable_ | enable_eager | sparse_ | Dimension | rsqrt | lin_space | matrix_ | add_to_collection )
      - >-
        module tensorflow(?:_core)?\.(?:_api\.v2 |compat\.v2 |keras) [\w.]{0,40} has no attribute (?:\w*Optimizer
        |[gs]et_session)
      - 'module tensorflow(?:_core)?\._api\.v2\. [\w.]{1,40} has no attribute'
      - '(?:is not compatible with|is not supported when|not supported when) eager execution'
      - 'The Session graph is empty | Attempting to capture an EagerTensor without building a function'
      - 'is not available when using TensorFlow 2 | should be a function when eager execution is enabled'
      - 'not (?:compatible with|supported in) (?:eager mode|TensorFlow 2\.)'
      - '_thread\._local object has no attribute value'
    series: 1.15
    message: The code was written for TensorFlow 1, and this is TensorFlow 2.
    fix: >-
      Run it on TensorFlow 1.15. {way_out} Code that does not use tf.contrib may also run after
      `import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()`.
    recalled: [patterns]
    source: github.com/tensorflow/models/issues/8092; the names that TensorFlow 2 dropped
  - name: keras-2-code
    id: tf-api-mismatch
    patterns:
      - >-
        (?:not supported (?:in |by) |not available with |not compatible with |version of Keras is) Keras 3 | Keras 3
        only supports
      - 'No module named (?:tf_keras|keras\.(?:engine|layers\.\w|legacy|utils\.\w|preprocessing\.\w))'
      - 'module tensorflow has no attribute estimator'
    series: 2.15
    message: The code was written for an earlier Keras. TensorFlow 2.16 brought Keras 3, and dropped Estimator.
    fix: >-
      Run `pip install tf-keras` and `export TF_USE_LEGACY_KERAS=1`, or use the TensorFlow of the code's day, which
      `gpuimg init` finds. {way_out}
    recalled: [patterns]
    source: the release notes of TensorFlow 2.16
  - name: other-api
    id: tf-api-mismatch
    patterns:
      - 'module (?:tensorflow|keras) [\w.]{0,60} has no attribute'
      - 'cannot import name \w{1,60} from (?:tensorflow|keras)(?:\.|\()'
      - 'No module named (?:tensorflow|keras)\.\w'
      - 'from (?:tensorflow|keras) ~~ [^/:]{0,150} (?:pylint: [^/:]{0,60})? ImportError: cannot import name'
    unless: [python-dependency-drift]
    severity: warning
    message: The code uses a name that this TensorFlow or Keras lacks. Unless it is misspelt, it is of another release.
    fix: &init In the project's folder, `gpuimg init --dry-run` tells which TensorFlow the code was written for.
    source: Python's messages
  - name: keras-of-other-day
    id: tf-api-mismatch
    patterns:
      - 'Unrecognized keyword arguments | Argument\(s\) not recognized: | Could not interpret optimizer identifier'
      - 'Could not build a TypeSpec for <?KerasTensor | Variables were created within a Lambda layer'
      - >-
        A KerasTensor cannot be used as input to a TensorFlow function | Keras symbolic inputs/outputs do not implement
      - >-
        unexpected keyword argument (?:nb_epoch |samples_per_epoch |keep_dims |keep_prob |use_multiprocessing |ragged
        |border_mode |reset_metrics |max_q |require_flatten |reduction_indices |squeeze_dims |partition_info
        |sample_weight_mode |target_tensors |jit_compile |experimental_ |save_format |reduce_retracing)
      - >-
        (?:Keyword argument not understood|passed to optimizer): ,? (?:border_mode |subsample |[Wb]_regularizer |init
        |nb_ |groups |keepdims |batch_shape |time_major |learning_rate |ragged)
      - '-packages/(?:tf_)?(?:tensorflow|keras) ~~ [\w/.]{1,100} , line [^/]{0,250} got an unexpected keyword argument'
      - 'containing Tensors of type _Message instead | _cross_entropy_with_logits with named arguments'
      - 'Input split_dim of Split Op has type'
      - >-
        (?:Node |Model |Sequential |Functional |Adam |Tensor |KerasTensor) object has no attribute (?:_\w |output_masks
        |metrics_tensors |predict_classes |\w+_generator |get_updates)
      - 'filepath provided must end in \.(?:keras|weights\.h5) | is deprecated in the new Keras optimizer'
    unless: [error]
    severity: warning
    message: >-
      This is how code, or a saved model, fails on another Keras than it was made for. A slip in the code can too.
    fix: *init
    recalled: [patterns]
    source: github.com/matterport/Mask_RCNN/issues/1930 and 2458; github.com/faustomorales/keras-ocr/issues/255
  - name: model-of-other-release
    id: tf-api-mismatch
    patterns:
      - 'Check whether your GraphDef-interpreting binary is up to date | Please upgrade TensorFlow'
      - 'Op type not registered | No op named \w{1,60} in defined operations | bad marshal data \(unknown type code'
      - 'produced by a newer version of TensorFlow'
    unless: [error]
    severity: warning
    message: >-
      The saved model holds what this TensorFlow or Python does not know. It was saved by another release, unless it is
      damaged or needs a custom op that was not imported.
    fix: Load it with the TensorFlow that saved it. In the project's folder, `gpuimg init --dry-run` tells which.
    recalled: [patterns]
    source: TensorFlow, core/framework/node_def_util.cc, op.cc and versions.cc; Python's marshal
  - name: name-gone-from-package
    id: python-dependency-drift
    patterns:
      - 'cannot import name \w{1,60} from [\w.]{1,80} \( ~~ [^)]{0,200} (?:-packages/|/collections/)'
      - 'module (?:scipy|PIL|collections|skimage|sklearn|pandas|matplotlib|networkx) [\w.]{0,40} has no attribute'
      - 'Object arrays cannot be loaded when allow_pickle=False | missing 1 required positional argument: Loader'
    unless: [error, tf-api-mismatch]
    severity: warning
    message: An installed package lacks what the code asks of it. Unless that is misspelt, it is of another release.
    fix: '`pip check` may name it. `gpuimg init` locks the packages as they were in the code''s day.'
    recalled: [patterns]
    source: Python's messages
  - name: no-tensorflow
    id: tensorflow-missing
    patterns: ['No module named tensorflow (?:[^._]|$)']
    message: This Python has no TensorFlow.
    fix: Activate the environment that has it, or run `python -m pip install tensorflow`. {way_out}
    source: Python's messages

  # The GPU is there, and the code is not for it.
  - name: compiler-predates-gpu
    id: unsupported-gpu-arch
    patterns: ['PTX version [\d.]+ does not support target']
    message: This TensorFlow compiles some kernels at first use, and its compiler aborts for this GPU.
    fix: '{way_out}'
    source: the message of LLVM's NVPTX back end, as TensorFlow 2.22 prints it for capability 10.0
  - name: no-code-for-gpu
    id: unsupported-gpu-arch
    patterns:
      - 'no kernel image is available for execution on the device | CUDA_ERROR_NO_BINARY_FOR_GPU'
      - 'device kernel image is invalid | CUDA_ERROR_INVALID_(?:IMAGE|PTX) | invalid device function'
      - 'The minimum required Cuda capability is'
      - 'No supported GPU\(s\) detected to run this container'
      - 'which is not (?:yet)? supported (?:by this|in this version of the) container'
      - 'Unsupported gpu architecture compute_ | is not compatible with the current PyTorch installation'
    message: This build holds no code that the GPU can run. The card is too old for it, or too new.
    fix: '{way_out}'
    recalled: [patterns]
    source: the CUDA runtime's error strings; TensorFlow's gpu_device.cc; the entrypoint of NGC's images
  - name: fails-on-known-bad-pair
    id: unsupported-gpu-arch
    seen: [kernel-failed, blas-failed, nan]
    given: [known_fault]
    unless: [allocation-failed]
    message: &known-bad 'This stack is known not to work on capability {capability}: {known_fault}.'
    fix: '{way_out}'
    source: &matrix the `known_bad` of the matrix
  - name: fails-on-stock-wheel
    id: unsupported-gpu-arch
    seen: [kernel-failed, blas-failed, nan]
    given: [stock_fault]
    message: 'This stack is known not to work on capability {capability}: {stock_fault}.'
    fix: '{way_out}'
    source: *matrix
  - name: would-fail-on-stock-wheel
    id: unsupported-gpu-arch
    seen: [no-machine-code]
    given: [stock_fault]
    unless: [fails-on-stock-wheel]
    severity: warning
    message: 'Unless it has been recompiled, this TensorFlow will fail on capability {capability}: {stock_fault}.'
    fix: '{way_out}'
    source: *matrix
  - name: cuda-9-on-turing
    id: unsupported-gpu-arch
    seen: [kernel-failed]
    given: [cuda < 10.0, capability >= 7.5]
    message: CUDA {cuda} predates capability {capability}, and its cuBLAS and cuDNN fail there.
    fix: '{way_out}'
    recalled: [source]
    source: NVIDIA's Turing compatibility guide
  - name: libdevice
    id: libdevice-missing
    patterns: ['libdevice (?:not found at|is required by this HLO module)']
    message: XLA cannot find libdevice, which it needs to compile for the GPU. From 2.11, Keras's optimizers use XLA.
    fix: &libdevice >-
      Run `conda install -c conda-forge cuda-nvcc` and `export XLA_FLAGS=--xla_gpu_cuda_data_dir=$CONDA_PREFIX`, or set
      that flag to any folder that holds nvvm/libdevice. {way_out}
    source: XLA, service/gpu/llvm_gpu_backend
  - name: ptxas-fatal
    id: ptxas-missing
    patterns:
      - 'ptxas returned an error during compilation of ptx to sass: ~~ .{0,20} Failed to launch ptxas'
      - 'No PTX compilation provider is available | Couldn''t find a suitable version of (?:ptxas|nvlink)'
      - 'Can''t find ptxas binary (?:\. You can pass|in \S{1,20} Custom ptxas location)'
    message: >-
      XLA cannot find `ptxas`, with which it compiles for the GPU. Runtime images and conda's cudatoolkit lack it.
    fix: &ptxas >-
      Run `conda install -c conda-forge cuda-nvcc`, in a version that the driver supports, or put the bin folder of a
      CUDA toolkit on PATH. {way_out}
    recalled: [patterns]
    source: &ptxas-source TensorFlow and XLA, stream_executor/gpu/asm_compiler.cc and service/gpu/nvptx_compiler.cc
  - name: ptxas-too-old-for-xla
    id: ptxas-missing
    patterns: ['(?:Compilation failed|XlaRuntimeError): UNIMPLEMENTED: .{0,200} ptxas too old']
    message: The `ptxas` that XLA found is too old for this GPU. Despite its words, XLA does not fall back to the driver.
    fix: *ptxas
    source: TensorFlow 2.20 with ptxas 11.8 on a simulated card; github.com/Physical-Intelligence/openpi/issues/419

  # Memory.
  - name: host-memory
    id: host-memory
    patterns:
      - 'std::bad_alloc | OOMKilled (?:[^:]|:true) | oom[-_]kill (?:er|event|:) | Out of memory: Kill | OUT_OF_ME\+'
      - 'Could not allocate ndarray | Memory cgroup out of memory | The paging file is too small'
      - 'Exceeded job memory limit | crashed after using all available RAM | DefaultCPUAllocator: (?:can''t|not enough)'
      - 'by allocator (?:cpu|mklcpu|(?:gpu|cuda)_host_bfc) | Allocator \((?:cpu|mklcpu)\) ran out of memory'
      - '(?:could not allocate pinned host memory|failed to alloc \d+ bytes on host)'
      - 'MemoryError: Unable to allocate | (?:^|[^f]) MemoryError (?:[^)]|$) | \[Errno 12\] Cannot allocate memory'
    message: The machine, or the container, ran out of main memory. This is not the GPU's memory.
    fix: &less-memory >-
      Make the batch, the shuffle buffer or the cached data smaller, or give the job more memory. `free -h` shows what
      there is.
    recalled: [patterns]
    source: TensorFlow, core/framework/op_kernel.cc; libstdc++; Linux's OOM killer; Slurm
  - name: gpu-full
    id: gpu-memory
    patterns:
      - 'OOM when allocating tensor ~~ .{0,200} (?:GPU_\d+_bfc|device:GPU:\d+ by allocator)'
      - 'Out of memory while trying to allocate \d | Dst tensor is not initialized'
      - '(?:ResourceExhaustedError|RESOURCE_EXHAUSTED) ~~ .{0,200} failed to allocate memory'
      - 'CUDA out of memory | (?:Status|CUDA error): out of memory | EigenAllocator for GPU ran out of memory'
    message: &gpu-full The GPU ran out of memory.
    fix: &smaller Make the batch or the model smaller. `nvidia-smi` shows whether another process holds memory.
    recalled: [patterns]
    source: TensorFlow, core/framework/op_kernel.cc and common_runtime/bfc_allocator.cc
  - name: tensor-too-large
    id: gpu-memory
    patterns: ['OOM when allocating (?:temporary)? tensor']
    unless: [host-memory]
    message: *gpu-full
    fix: *smaller
    source: TensorFlow, core/framework/op_kernel.cc
  - name: killed-while-loading
    id: host-memory
    seen: [killed]
    given: [memory-pressure]
    message: The process was killed while it took much main memory, as the kernel does when that runs out.
    fix: *less-memory
    source: &killed Linux's OOM killer; the shell's message for SIGKILL

  # Causes that a symptom and the facts point to together.
  - name: driver-below-floor
    id: driver-too-old
    seen: [cudnn-failed, blas-failed, no-dnn, no-handle, cuinit-failed, gpu-skipped]
    given: [driver_below_floor]
    message: CUDA {floor_cuda} needs driver {driver_floor} or later, and this is {driver}.
    fix: Upgrade the driver to {driver_floor} or later. {way_out}
    source: the `toolkits` of the matrix
  - name: library-behind-symptom
    id: missing-cuda-library
    seen: [cudnn-failed, blas-failed, no-dnn, no-handle]
    given: [library-absent]
    unless: [library-shadowing]
    message: *absent
    fix: *install-cuda
    source: &loader TensorFlow, stream_executor/platform/default/dso_loader.cc
  - name: allocation-failed
    id: gpu-memory
    patterns:
      - 'CU(?:BLAS|DNN|SOLVER)_STATUS_ALLOC_FAILED | CUFFT_ALLOC_FAILED | cudaErrorMemoryAllocation'
      - '(?:cuDevicePrimaryCtxRetain|cuInit): CUDA_ERROR_OUT_OF_MEMORY'
      - 'all CUDA-capable devices are busy or unavailable | CUDA_ERROR_DEVICE_UNAVAILABLE'
    message: &no-room >-
      No GPU memory was left for cuDNN or cuBLAS. TensorFlow takes nearly all of it at the start, and another process
      may hold the rest.
    fix: &growth Run `export TF_FORCE_GPU_ALLOW_GROWTH=true`, and end other processes that `nvidia-smi` lists. {way_out}
    recalled: [patterns]
    source: the status names of cuBLAS and cuDNN
  - name: symptom-after-full-gpu
    id: gpu-memory
    seen: [cudnn-failed, blas-failed, no-dnn, no-handle, kernel-failed]
    given: [allocator-short]
    unless: [error]
    message: *no-room
    fix: *growth
    source: TensorFlow, stream_executor/cuda/cuda_driver.cc
  - name: symptom-on-busy-gpu
    id: gpu-memory
    seen: [cudnn-failed, blas-failed, no-dnn, no-handle, kernel-failed]
    given: [gpu-nearly-full]
    unless: [error]
    message: *no-room
    fix: *growth
    source: TensorFlow, stream_executor/cuda/cuda_dnn.cc
  - name: cudnn-on-known-bad-pair
    id: unsupported-gpu-arch
    seen: [cudnn-failed, no-dnn, no-handle]
    given: [known_fault]
    message: *known-bad
    fix: '{way_out}'
    source: *matrix
  - name: handle-without-room
    id: gpu-memory
    seen: [no-handle]
    unless: [cudnn-version-mismatch, missing-cuda-library, library-shadowing, driver-too-old, driver-not-loaded]
    message: >-
      cuDNN or cuBLAS could not start. With no other fault in the log, the usual cause is that TensorFlow or another
      process had already taken the GPU's memory.
    fix: *growth
    source: github.com/fchollet/deep-learning-with-python-notebooks/issues/108
  - name: pause-on-known-bad-pair
    id: ptx-jit-stall
    seen: [start-up-pause, first-kernel-pause, ends-in-start-up]
    given: [known_fault]
    message: >-
      The libraries have no machine code for capability {capability}, so the driver compiles their PTX. That is silent,
      and can take half an hour.
    fix: Waiting does not make this stack work. {way_out}
    source: github.com/tensorflow/tensor2tensor/issues/1643
  - name: known-bad-pair
    id: unsupported-gpu-arch
    seen: [known_fault]
    given: [capability]
    unless: [cuda_is_guessed]
    message: *known-bad
    fix: '{way_out}'
    source: *matrix
  - name: known-bad-pair-guessed
    id: unsupported-gpu-arch
    seen: [old-wording-on-new-card]
    given: [known_fault]
    severity: warning
    message: >-
      This is TensorFlow 2.0 or earlier on capability {capability}. Unless it is NVIDIA's build, which the log does not
      show, it will not work: {known_fault}.
    fix: '`gpuimg audit --python "$(command -v python)" --gpu {gpu}` tells which. {way_out}'
    source: *matrix

  # TensorFlow goes on without the GPU.
  - name: devices-hidden
    id: bad-visible-devices
    patterns: ['CUDA_VISIBLE_DEVICES (?: is set to | = -1 | = NoDevFiles )']
    given: [no-device]
    unless: [cpu_will_do]
    message: CUDA_VISIBLE_DEVICES hides every GPU from this process.
    fix: &unset >-
      Run `unset CUDA_VISIBLE_DEVICES`, and look for a line in the code that sets it. `nvidia-smi -L` lists the GPUs.
    source: XLA, stream_executor/cuda/cuda_diagnostics.cc
  - name: no-such-device
    id: bad-visible-devices
    patterns:
      - 'CUDA_ERROR_INVALID_DEVICE | invalid device ordinal'
      - 'visible_device_list listed an invalid (?:GPU|Device) id'
      - 'nvidia-container-cli: device error: [\w:-]{0,60} unknown device'
    message: A GPU was asked for by a number that it does not have. The visible ones are counted from 0.
    fix: *unset
    recalled: [patterns]
    source: the CUDA runtime's error strings; TensorFlow, core/common_runtime/device/device_id_utils
  - name: driver-sees-no-device
    id: bad-visible-devices
    seen: [no-device]
    given: [kernel-module-runs]
    unless: [driver-not-loaded, cpu_will_do]
    severity: warning
    message: >-
      The driver runs, but shows this process no GPU. The usual cause is a CUDA_VISIBLE_DEVICES that is empty or names
      no card; the log cannot tell that from a card that is withheld or lost.
    fix: Run `gpuimg doctor` in the same shell or job, and look for a line in the code that sets CUDA_VISIBLE_DEVICES.
    source: &diagnostics TensorFlow, stream_executor/cuda/cuda_diagnostics.cc
  - name: container-has-no-gpu
    id: container-without-gpu
    patterns: ['The NVIDIA Driver was not detected']
    unless: [cpu_will_do]
    message: &no-gpu-inside The container was started without the GPU, so the driver's library is not in it.
    fix: &pass-gpu >-
      Start it with `docker run --gpus all` or `podman run --device nvidia.com/gpu=all`, as `gpuimg run` does. If that
      fails, `gpuimg doctor` on the host says why.
    source: the entrypoint of nvidia/cuda images, cuda@e3c1b680
  - name: no-driver-in-container
    id: container-without-gpu
    seen: [driver-library-absent]
    given: [in-container, kernel-module-runs]
    unless: [cpu_will_do]
    message: *no-gpu-inside
    fix: *pass-gpu
    source: *diagnostics
  - name: container-lost-gpu
    id: container-without-gpu
    patterns: ['Failed to initialize NVML: (?:Unknown Error|Insufficient Permissions)']
    message: >-
      The container may not use the GPU's devices. `systemctl daemon-reload` takes them away, and so does SELinux.
    fix: Start the container again, with `--device nvidia.com/gpu=all --security-opt=label=disable`.
    source: NVIDIA/cloud-native-docs@52dcb7b container-toolkit/troubleshooting.md
  - name: container-without-libcuda
    id: container-without-gpu
    patterns: ['Driver Version: [\d.]{3,10} CUDA Version: (?:ERR!|N/A)']
    message: nvidia-smi sees the card, but finds no libcuda that works. In a container, that was not passed in.
    fix: Start it with `--gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility`. On a host, reinstall the driver.
    source: github.com/tensorflow/tensorflow/issues/43860
  - name: module-without-library
    id: driver-not-loaded
    seen: [driver-library-absent]
    given: [kernel-module-runs]
    unless: [container-without-gpu, library-fatal, cpu_will_do]
    message: The driver's kernel module runs, but its library, libcuda.so.1, is not on the loader's path.
    fix: In a container, start it with `--gpus all`. On the host, run `sudo ldconfig`, or reinstall the driver.
    source: *diagnostics
  - name: no-driver-library
    id: driver-not-loaded
    patterns:
      - 'kernel driver does not appear to be running on this host | no NVIDIA GPU device is present'
      - 'cuInit: (?:INTERNAL: CUDA error: Failed call to cuInit:)? UNKNOWN ERROR \((?:303|-1)\)'
      - 'nvidia-smi /? : (?:(?:command)? not found | No such file | executable file not found)'
      - 'Command nvidia-smi not found | nvidia-smi is not recognized'
    seen: [driver-library-absent]
    unless: [container-without-gpu, library-fatal, cpu_will_do]
    message: *no-driver
    fix: *ask-doctor
    recalled: [patterns]
    source: *diagnostics
  - name: libraries-absent
    id: missing-cuda-library
    seen: [library-absent]
    given: [gpu-skipped]
    unless: [mixed-cuda-libraries, cpu_will_do]
    message: TensorFlow could not load {libraries}, so it runs on the CPU.
    fix: *install-cuda
    source: *loader
  - name: libraries-unnamed
    id: missing-cuda-library
    seen: [gpu-skipped]
    unless: [mixed-cuda-libraries, cpu_will_do]
    message: TensorFlow could not load a CUDA library, so it runs on the CPU. The log does not say which.
    fix: >-
      `gpuimg audit --python "$(command -v python)"` names it. From 2.14, `pip install "tensorflow[and-cuda]"` brings
      them all. {way_out}
    source: TensorFlow, core/common_runtime/gpu/gpu_device.cc
  - name: cuinit-failed
    id: driver-not-loaded
    patterns: ['(?i:failed call to cuInit)', 'CUDA_ERROR_SYSTEM_NOT_READY | CUDA unknown error']
    unless: [bad-visible-devices, container-without-gpu, library-shadowing, driver-too-old, allocation-failed,
      cpu_will_do]
    severity: warning
    message: >-
      The driver did not start for this process, and the log cannot tell why. After a suspend, its module nvidia_uvm
      often needs reloading.
    fix: >-
      Run `gpuimg doctor`. If that finds nothing, run `sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm`, or restart.
    recalled: [patterns]
    source: TensorFlow, stream_executor/cuda/cuda_driver.cc
  - name: library-on-gpu-machine
    id: missing-cuda-library
    seen: [library-absent]
    given: [capability]
    unless: [mixed-cuda-libraries, gpu-created, cpu_will_do]
    message: *absent
    fix: *install-cuda
    source: *loader
  - name: library-beside-driver
    id: missing-cuda-library
    seen: [library-absent]
    given: [gpu-present]
    unless: [mixed-cuda-libraries, gpu-created, cpu_will_do]
    message: *absent
    fix: *install-cuda
    source: *loader
  - name: library-needed
    id: missing-cuda-library
    seen: [library-absent]
    unless: [mixed-cuda-libraries, gpu-created, cudart-optional, cpu_will_do]
    message: *absent
    fix: *install-cuda
    source: *loader
  - name: no-gpu-for-want-of-runtime
    id: missing-cuda-library
    seen: [cudart-optional]
    given: [no-gpu-listed]
    unless: [error, warning, cpu_will_do]
    severity: warning
    message: TensorFlow found no CUDA runtime, and lists no GPU. If the machine has one, the runtime is what it lacks.
    fix: &audit '`gpuimg audit --python "$(command -v python)"` tells whether the libraries fit. {way_out}'
    source: TensorFlow, stream_executor/cuda/cudart_stub.cc

  # Symptoms that nothing above explains.
  - name: driver-suspected
    id: driver-too-old
    patterns: ['(?i: possibly insufficient driver version)', 'This is usually caused by stale driver version']
    unless: [error, driver_fits]
    severity: warning
    message: >-
      TensorFlow suspects the driver. It says so whenever cuDNN does not start, also on a GPU that is merely full.
    fix: '`gpuimg audit --python "$(command -v python)" --gpu {gpu}` checks the driver against this CUDA. {way_out}'
    source: TensorFlow, stream_executor/cuda/cuda_dnn.cc
  - name: attribute-refused
    id: driver-too-old
    patterns: ['failed to get device attribute \d{1,3} for device']
    unless: [error, driver_fits]
    severity: warning
    message: The driver did not answer a question about the card. An old one does that, but the log cannot prove it.
    fix: '`gpuimg doctor` shows the driver, and the targets that it can run.'
    source: TensorFlow, stream_executor/cuda/cuda_driver.cc; github.com/tensorflow/tensorflow/issues/37186
  - name: jit-failed
    id: libdevice-missing
    patterns: ['[^X] JIT compilation failed \.']
    unless: [error]
    severity: warning
    message: TensorFlow could not compile a kernel. Most often libdevice is missing, but that line is not here.
    fix: *libdevice
    source: TensorFlow, compiler/mlir/tools/kernel_gen; github.com/tensorflow/tensorflow/issues/57162
  - name: no-dnn-unexplained
    id: cudnn-version-mismatch
    seen: [no-dnn]
    unless: [error]
    severity: warning
    message: cuDNN did not start. Most often the loaded one is too old, but the lines that would prove it are not here.
    fix: *audit
    source: github.com/apapiu/guided-diffusion-keras/issues/8
  - name: kernel-failed-on-new-gpu
    id: unsupported-gpu-arch
    seen: [kernel-failed]
    given: [capability >= 7.5]
    unless: [error, gpu_fits]
    severity: warning
    message: &cuda-unknown >-
      cuBLAS or cuDNN failed to run. That is what a CUDA older than the GPU does, but the log does not show which CUDA
      this is.
    fix: *audit
    source: github.com/YudongGuo/AD-NeRF/issues/132
  - name: blas-failed-on-ampere
    id: unsupported-gpu-arch
    seen: [blas-failed]
    given: [capability >= 8.0]
    unless: [error, gpu_fits, cuda]
    severity: warning
    message: *cuda-unknown
    fix: *audit
    source: github.com/gitter-lab/nn4dms/issues/4
  - name: start-failed-unexplained
    id: gpu-memory
    seen: [cudnn-failed, blas-failed]
    unless: [error, unsupported-gpu-arch, cudnn-version-mismatch]
    severity: warning
    message: >-
      cuDNN or cuBLAS failed, and the log cannot tell why. The causes are a full GPU, a cuDNN of the wrong version,
      and a CUDA older than the card.
    fix: >-
      Try `export TF_FORCE_GPU_ALLOW_GROWTH=true`. `gpuimg audit --python "$(command -v python)" --gpu {gpu}` decides
      the other two.
    source: TensorFlow, core/kernels/conv_ops.cc and matmul_op.cc
  - name: toolkit-failed
    id: container-toolkit-missing
    patterns: ['nvidia-container-cli (?:\.real)? : \w{1,20} error:']
    unless: [error]
    severity: warning
    message: nvidia-container-toolkit is there, but failed to prepare the container. The log cannot tell why.
    fix: Run `gpuimg doctor`. Then upgrade the toolkit, and read `sudo nvidia-container-cli -k -d /dev/tty info`.
    source: github.com/NVIDIA/nvidia-container-toolkit/issues/295
  - name: wants-gpu
    id: cpu-fallback
    patterns:
      - 'Registered devices: \[ (?:XLA_)?CPU (?:, XLA_\wPU)* \] ~~ .{0,40} Registered kernels: device=GPU'
      - >-
        explicitly assigned to [\w/:]{0,40} (?i:GPU):\d+ but available devices are \[ (?:[\w/:]{1,60} (?:CPU
        |XLA_GPU):\d+ ,?)+ \]
      - '(?:only supports|is only supported for) (?:the)? NHWC ~~ .{0,40} CPU | CPU ~~ .{0,40} only supports NHWC'
      - 'GPU device not found | Not enough GPU hardware devices | To call multi_gpu_model with | No GPU devices found'
      - 'set_(?:memory_growth|visible_devices) \( ~~ \w{1,30} \[0\] [^/]{0,250} IndexError'
    unless: [error]
    severity: warning
    message: The code needs a GPU, and TensorFlow has none. The lines that would say why are not here.
    fix: *audit
    recalled: [patterns]
    source: TensorFlow, core/common_runtime/colocation_graph.cc
  - name: gpu-not-listed
    id: cpu-fallback
    seen: [no-gpu-listed]
    unless: [error, warning, gpu-created, cpu_will_do]
    severity: warning
    message: TensorFlow lists no GPU, and the log does not say why. A wheel for the CPU alone is as silent.
    fix: Run `gpuimg doctor`. If the machine is fine, `gpuimg audit --python "$(command -v python)"` says why. {way_out}
    source: TensorFlow, core/common_runtime/gpu/gpu_device.cc
  - name: allocator-short
    id: gpu-memory
    patterns:
      - 'CUDA_ERROR_OUT_OF_MEMORY'
      # The allocator lists its chunks only when it gives up. Without them, it has found a way that needs less.
      - 'Current allocation summary follows | \] InUse at [0-9a-fA-Fx]{8} | Sum Total of in-use chunks'
      - '\] \d{1,9} Chunks of size \d | \] Bin \(\d{3,10}\): Total Chunks'
    unless: [host-memory]
    severity: warning
    message: The GPU had less free memory than TensorFlow asked for.
    fix: *growth
    source: TensorFlow, cuda_driver.cc and common_runtime/bfc_allocator.cc
  - name: killed
    id: host-memory
    patterns:
      - 'Killed (?: $ | [^a-z0-9:,] | %next-line% | [\w.-]{1,32}@ | python | \./ )'
      - '%ended-with% (?:137|-9) (?:\D|$) | signal 9: SIGKILL | died with <?(?:Signals\.)?SIGKILL'
    severity: warning
    message: The process was killed. The kernel does that when main memory runs out, but so can a person or a scheduler.
    fix: >-
      `sudo dmesg | grep -i "out of memory"` tells which. If it was memory, make the batch or shuffle buffer smaller.
    recalled: [patterns]
    source: *killed
  - name: illegal-instruction
    id: cpu-without-avx
    patterns:
      - 'Illegal instruction (?:\(core dumped\)|: 4|[^w]|$)'
      - 'signal (?:4:)? SIGILL | died with <?(?:Signals\.)?SIGILL | %ended-with% 132 (?:\D|$)'
    severity: warning
    message: The CPU met an instruction that it lacks. On importing TensorFlow that is AVX, but the log cannot prove it.
    fix: *avx
    recalled: [patterns]
    source: the release notes of TensorFlow 1.6

  # It runs, but slowly or not for long.
  - name: no-machine-code
    id: ptx-jit-stall
    patterns: ['was not built with CUDA kernel binaries compatible with compute capability']
    severity: warning
    message: >-
      TensorFlow has no machine code for this GPU, so the driver compiles its PTX, which can take half an hour. One that
      gpuimg has recompiled prints the same line, and does not wait.
    fix: &cache Run `export CUDA_CACHE_MAXSIZE=4294967296` to wait only once. {way_out}
    source: TensorFlow, core/common_runtime/gpu/gpu_device.cc
  - name: pause
    id: ptx-jit-stall
    seen: [start-up-pause]
    unless: [gpu_fits]
    severity: warning
    message: &pause >-
      Start-up was silent for {seconds} s, at a point where the driver compiles PTX if the GPU has no machine code. The
      log cannot prove that; `gpuimg audit --python "$(command -v python)" --gpu {gpu}` does.
    fix: *cache
    source: github.com/tensorflow/serving/issues/1659
  - name: silence-without-machine-code
    id: ptx-jit-stall
    seen: [ends-in-start-up]
    given: [needs_jit]
    severity: warning
    message: >-
      The log ends where the driver compiles PTX, and this TensorFlow has no machine code for capability {capability}.
    fix: *cache
    source: the `wheels` of the matrix
  - name: ptxas-absent
    id: ptxas-missing
    patterns:
      - 'Couldn''t (?:invoke [\w/.:-]{0,100} ptxas|get ptxas(?:/nvlink)? version) | Failed to launch ptxas'
      - 'bin/ptxas (?:\.exe)? not found | Can''t find ptxas binary'
    severity: warning
    message: TensorFlow cannot run `ptxas`. The driver then compiles in its place, which is slow, and XLA may fail.
    fix: *ptxas
    source: *ptxas-source
  - name: ptxas-too-old
    id: ptxas-missing
    patterns:
      - '(?i: Value sm_\d+a? is not defined for option gpu-name | Your CUDA software stack is old) | ptxas too old'
      - 'Unsupported \.version \d | ptxas does not support CC'
      - '\*\*\* WARNING \*\*\* You are using ptxas | ptxas [\d.]+ has a bug'
    severity: warning
    message: The `ptxas` that TensorFlow found is too old for this GPU or this TensorFlow.
    fix: *ptxas
    source: *ptxas-source
  - name: ptxas-unusable
    id: ptxas-missing
    patterns: ['Relying on driver to perform ptx compilation']
    unless: [ptxas-unsupported]
    severity: warning
    message: TensorFlow has no `ptxas` that works. The driver then compiles in its place, which is slow.
    fix: *ptxas
    source: TensorFlow, stream_executor/gpu/redzone_allocator.cc
  - name: pause-before-first-kernel
    id: ptx-jit-stall
    seen: [first-kernel-pause]
    unless: [gpu_fits, ptxas-missing]
    severity: warning
    message: *pause
    fix: *cache
    source: github.com/tensorflow/tensor2tensor/issues/1643
  - name: driver-older-than-ptxas
    id: driver-too-old
    patterns: ['driver''s CUDA version is [\d.]+ which is older than the (?:ptxas|PTX compiler)']
    severity: warning
    message: The driver is older than `ptxas`. XLA then compiles more slowly, and the driver may refuse newer PTX.
    fix: Upgrade the driver, or install the `cuda-nvcc` of the CUDA version that `nvidia-smi` shows. {way_out}
    source: github.com/YoshitakaMo/localcolabfold/issues/126
  - name: requirement-broken
    id: python-dependency-drift
    patterns:
      - >-
        (?:tensorflow|keras) ~~ [a-z-]{0,12} \d[\w.+]{1,20} (?:requires|has requirement) [^:]{1,120}?
        but you(?:ll)? have [\w.-]{1,60} which is incompatible
    severity: info
    message: pip installed a release of a package that TensorFlow or Keras does not allow. That often works anyway.
    fix: '`pip check` lists the ranges; install a release within each. {way_out}'
    source: pip, _internal/commands/install.py
  - name: libdevice-folder
    id: libdevice-missing
    patterns: ['Can''t find libdevice directory']
    severity: warning
    message: XLA cannot find libdevice, and will fail as soon as it compiles a function that needs it.
    fix: *libdevice
    source: XLA, service/gpu/nvptx_compiler.cc

  # Nothing more is known.
  - name: native-load-failed
    id: undetermined
    patterns: ['DLL load failed | Failed to load the native TensorFlow runtime']
    seen: [kernel-failed]
    unless: [error, warning]
    severity: warning
    message: A native library failed, and the log cannot tell why.
    fix: *audit
    recalled: [patterns]
    source: TensorFlow, python/pywrap_tensorflow.py
  - name: cuda-optional
    id: missing-cuda-library
    seen: [cudart-optional]
    unless: [gpu-created, library-shadowing]
    severity: info
    message: TensorFlow found no CUDA runtime as it was imported. That is harmless unless the machine has a GPU to use.
    fix: If it has, `gpuimg audit --python "$(command -v python)"` lists what is missing.
    source: TensorFlow, stream_executor/cuda/cudart_stub.cc
  - name: ran-on-cpu
    id: driver-not-loaded
    seen: [no-driver-library, cuinit-failed, container-has-no-gpu]
    given: [cpu_will_do]
    severity: info
    message: TensorFlow ran without a GPU. That is not what made the program fail.
    fix: If it should have one, run `gpuimg doctor` on the host.
    source: *diagnostics
  - name: no-profiler
    id: missing-cuda-library
    patterns: ['%cannot-load% (?:libcupti\.so|cupti64_)']
    severity: info
    message: TensorFlow could not load CUPTI, which only its profiler needs.
    fix: To profile, run `export LD_LIBRARY_PATH=/usr/local/cuda/extras/CUPTI/lib64:$LD_LIBRARY_PATH`.
    source: *loader
  - name: silence
    id: undetermined
    seen: [ends-in-start-up, start-up-pause, first-kernel-pause]
    unless: [error, warning]
    severity: info
    message: >-
      The log falls silent during start-up, which proves nothing. If the program hangs, the driver may be compiling PTX,
      or the input pipeline may be waiting for data.
    fix: '`gpuimg audit --python "$(command -v python)" --gpu {gpu}` rules PTX in or out.'
    source: github.com/tensorflow/tensor2tensor/issues/1643
  - name: noise
    id: harmless-noise
    patterns:
      - 'NUMA node read from SysFS had negative value | could not open file to read NUMA node'
      - 'Unable to register cu(?:DNN|FFT|BLAS) factory | computation placer already registered'
      - 'Could not find TensorRT | Cannot dlopen some TensorRT libraries'
      - 'Your CPU supports instructions that this TensorFlow binary | This TensorFlow binary is optimized'
    severity: info
    message: These lines look alarming, but TensorFlow prints them when all is well.
    fix: None is needed. `export TF_CPP_MIN_LOG_LEVEL=2` hides most of them.
    source: TensorFlow, cuda_gpu_executor.cc, cpu_feature_guard.cc and tf2tensorrt/utils/py_utils.cc
