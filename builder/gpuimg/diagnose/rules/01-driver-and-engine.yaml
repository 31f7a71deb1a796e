# The driver or the container engine refuses. CONTRIBUTING.md explains the format. Order is rank, here and from file to
# file: what stops a program comes before what only costs it the GPU, and a cause before its symptoms. Of the rules for
# one id, the first that applies is reported.
version: 1

rules:
  - name: compat-in-container
    id: library-shadowing
    seen: [libcuda-refused, libcuda-differs]
    given: [in-container]
    unless: [gpu-created, driver-mismatch, on-colab]
    message: >-
      The container loaded a libcuda of its own, such as the one in /usr/local/cuda/compat, ahead of the host's driver,
      which it does not fit.
    fix:
      - given: [libcuda_is_older]
        say: '{drop-compat} A current nvidia-container-toolkit on the host makes that choice by itself.'
      - say: '{drop-compat} Or upgrade the host''s driver to one for the image''s CUDA. {older-stack}'
    source: NVIDIA/cloud-native-docs@52dcb7b container-toolkit/release-notes.md, 1.17.4 to 1.20.0
  - name: stale-libcuda
    id: library-shadowing
    seen: [libcuda-refused, libcuda-differs]
    given: [libcuda_is_older]
    unless: [gpu-created, driver-mismatch]
    message: >-
      The libcuda that was loaded is older than the running driver, {driver}, so another copy hides the driver's own.
    fix: >-
      {drop-compat} On a host, remove what is left of the older driver, which `ldconfig -p | grep libcuda` finds, and
      run `sudo ldconfig`.
    source: TensorFlow, stream_executor/cuda/cuda_diagnostics.cc
  - name: driver-mismatch
    id: driver-not-loaded
    patterns:
      - '(?i: driver/library version mismatch)'
      - 'NVRM: API mismatch | NVML/RM version mismatch'
    seen: [libcuda-differs]
    unless: [library-shadowing]
    message: The NVIDIA kernel module and the driver's libraries are of different versions, as after an upgrade.
    fix: >-
      Run `sudo reboot` on the host. If that does not help, remove every NVIDIA driver package, install one version, and
      reboot. In a container whose host is fine, take /usr/local/cuda/compat and any copy of the driver's libraries out
      of the image.
    source: NVML's error strings; TensorFlow, stream_executor/cuda/cuda_diagnostics.cc
  - name: toolkit-lacks-wsl-library
    id: container-toolkit-too-old
    patterns:
      - 'cuInit: CUDA_ERROR_NOT_FOUND'
      - >-
        (?:Error 500:|cudaGetDevice\w{0,5}\(\) failed\. Status:) named symbol not found | libnvdxgdmal\.so\.1 : cannot
        open
    message: >-
      Under WSL2, Windows drivers from 555 on need a library that an old nvidia-container-toolkit does not pass into the
      container.
    fix: >-
      Upgrade Docker Desktop to 4.31 or later, or nvidia-container-toolkit to 1.14.4 or later. Or go back to a Windows
      driver before 555.
    source: github.com/NVIDIA/nvidia-container-toolkit/issues/520; github.com/tensorflow/tensorflow/issues/68711
  - name: toolkit-outdated
    id: container-toolkit-too-old
    patterns:
      - 'container error: cgroup subsystem devices not found | error parsing IMEX info'
      - >-
        nvidia-c(?:ontainer|tk|di) ~~ .{0,200} (?:unrecognized option --|flag provided but not defined|No help topic
        for)
      - 'No help topic for (?:enable-cuda-compat|disable-device-node-modification)'
      - 'mount error: ~~ [^:]{0,40} : [\w/.-]{0,200} firmware/nvidia/'
    message: nvidia-container-toolkit, or one of its packages, is too old for this driver, system or image.
    fix: '{upgrade-toolkit} cgroup v2 needs 1.8.0 or later, and the IMEX error ends with 1.17.2.'
    recalled: [patterns]
    source: NVIDIA/cloud-native-docs@52dcb7b container-toolkit/release-notes.md
  - name: persistenced-socket-gone
    id: container-toolkit-missing
    patterns: ['nvidia-persistenced/socket ~~ [^:]{0,200} (?:: stat [\w/-]{1,60})? : (?i:no such file)']
    message: >-
      The toolkit passes in the socket of nvidia-persistenced, which is not running. A CDI spec lists it if it ran when
      the spec was written.
    fix: 'Run `sudo systemctl enable --now nvidia-persistenced`. To do without it: {write-cdi-spec}'
    source: NVIDIA/nvidia-container-toolkit@d34b304 internal/discover/ipc.go; the mount errors of runc and crun
  - name: persistenced-socket-covered
    id: container-toolkit-missing
    patterns: ['nvidia-persistenced/socket : no such device or address']
    message: >-
      The toolkit cannot mount the socket of nvidia-persistenced, because the host's /run is mounted in the container.
    fix: >-
      Do not mount /run or /var/run as a whole; mount only the folder or socket that you need. Or run `sudo systemctl
      stop nvidia-persistenced`.
    source: github.com/NVIDIA/nvidia-docker/issues/1690; github.com/CentaurusInfra/alnair/issues/119
  - name: driver-baked-into-image
    id: library-shadowing
    patterns:
      - 'mount error: file creation failed: ~~ .{0,250} (?:libnvidia|libcuda|nvidia-smi) [\w.-]{0,40} : file exists'
    message: The image holds files of an NVIDIA driver, so the toolkit cannot put the host's in their place.
    fix: >-
      Start the image with no GPU and the default runtime, run `rm /usr/lib/x86_64-linux-gnu/libnvidia-*
      /usr/lib/x86_64-linux-gnu/libcuda.so*` in it, and commit it. Do not install a driver in an image.
    recalled: [patterns]
    source: libnvidia-container, src/cli/configure.c
  - name: toolkit-cannot-load-nvml
    id: driver-not-loaded
    patterns: ['load library failed: libnvidia-ml\.so']
    message: nvidia-container-toolkit finds no NVIDIA driver where the engine runs.
    fix: >-
      If `nvidia-smi` fails on the host, install the driver and restart. If it works, the engine cannot see the driver:
      replace Docker from snap, or Docker Desktop for Linux, with Docker Engine (docker-ce), and reinstall
      nvidia-container-toolkit.
    recalled: [fix]
    source: libnvidia-container, src/cli/configure.c
  - name: fabric-manager
    id: driver-not-loaded
    patterns: ['CUDA_ERROR_SYSTEM_NOT_READY | system not yet initialized']
    message: The cards are joined by NVSwitch, and CUDA does not start until NVIDIA's Fabric Manager runs.
    fix: >-
      Install nvidia-fabricmanager of exactly the driver's version, and run `sudo systemctl enable --now
      nvidia-fabricmanager`.
    recalled: [fix]
    source: the CUDA runtime's error strings, 802
  - name: driver-absent
    id: driver-not-loaded
    patterns:
      - '(?i: nvml error: driver not loaded | NVML: Driver Not Loaded) | NVMLError_DriverNotLoaded'
      - 'NVIDIA-SMI has failed because it couldn''t communicate with the NVIDIA driver'
      - 'WSL environment detected but no adapters were found'
      - 'nvidia-container-cli: initialization error: (?:cuda error|driver (?:rpc)? error|nvml error)'
      - 'modprobe: (?:FATAL: Module|ERROR: could not insert) nvidia'
      - 'Found no NVIDIA driver on your system | GPU access blocked by the operating system'
      - 'NVIDIA-SMI couldn''t find libnvidia-ml | NVML Shared Library Not Found'
      - 'error gathering device information while adding custom device /*dev/nvidia'
      - 'failed to initialize NVML: (?:ERROR_LIBRARY_NOT_FOUND|ERROR_DRIVER_NOT_LOADED)'
    message: The host's NVIDIA driver is not installed, or its kernel module is not loaded.
    fix:
      - given: [on-colab | on-wsl | on-windows | on-cluster]
        say: '{get-driver}'
      - say: >-
          On the host, run `sudo modprobe nvidia`. If that fails, reinstall the driver with the headers of the running
          kernel (`sudo ubuntu-drivers install` on Ubuntu), and reboot. With Secure Boot on, enrol the module's key or
          turn Secure Boot off.
    recalled: [patterns]
    source: libnvidia-container, src/cli; nvidia-smi; NVML's error strings
  - name: card-lost
    id: gpu-lost
    patterns:
      - 'Unable to determine the device handle for (?i:GPU) | GPU has fallen off the bus | (?i: GPU is lost)'
      - 'RmInitAdapter failed | nvidia-smi No devices were found | CUDA_ERROR_ECC_UNCORRECTABLE'
    message: The driver runs, but has lost the card or cannot start it.
    fix: >-
      Restart the machine. If the card is lost again, `sudo dmesg | grep NVRM` says why: check its power, seat and
      cooling. An RTX 50 needs the driver's open kernel modules.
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
        (?:crun: (?:cannot stat|error stat'ing file)|failed to fulfil mount request: open) ~~ .{0,80}
        lib(?:cuda|nvidia|\w{1,12}_nvidia)[\w.-]{1,50} `? : (?i:no such file)
      - 'error mounting ~~ .{0,80} lib(?:cuda|nvidia|\w{1,12}_nvidia)[\w.-]{1,50} to rootfs .{0,300} : no such file'
    message: The CDI spec names files of a driver that is gone, as after an upgrade.
    fix: '{write-cdi-spec}'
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
  - name: toolkit-ldconfig
    id: container-toolkit-missing
    patterns: ['ldcache error: (?:open failed|process [\w/.]{1,30} failed)']
    message: The toolkit cannot run the host's ldconfig.
    fix: >-
      In /etc/nvidia-container-runtime/config.toml, set `ldconfig = "@/sbin/ldconfig"`, or ldconfig.real where that
      exists. {upgrade-toolkit}
    recalled: [patterns]
    source: libnvidia-container, src/cli/configure.c
  - name: toolkit-does-not-install
    id: container-toolkit-missing
    patterns:
      - '(?:Unable to locate package|No match for argument:) nvidia-(?:container|docker)'
      - 'Conflicting values set for option Signed-By regarding source https://nvidia\.github\.io'
    message: The package manager does not have NVIDIA's repository for the container toolkit, or has it twice.
    fix: >-
      Delete the old lists that `grep -l nvidia.github.io /etc/apt/sources.list.d/*` finds, add the `stable` repository
      as NVIDIA's installation guide shows, and install nvidia-container-toolkit.
    source: NVIDIA/cloud-native-docs@52dcb7b container-toolkit/troubleshooting.md
  - name: no-node-offers-gpu
    id: container-toolkit-missing
    patterns: ['Insufficient nvidia\.com/gpu']
    severity: warning
    message: No node offers a free GPU. Either all are taken, or NVIDIA's device plugin does not run.
    fix: >-
      If `kubectl describe node` lists no nvidia.com/gpu, run `sudo nvidia-ctk runtime configure --runtime=containerd
      --set-as-default` on the node, restart containerd, and deploy the device plugin.
    recalled: [patterns]
    source: Kubernetes's scheduler; NVIDIA/cloud-native-docs@52dcb7b container-toolkit/install-guide.md
  - name: toolkit-absent
    id: container-toolkit-missing
    patterns:
      - 'could not select device driver (?:/*|nvidia|/+nvidia/+) with capabilities'
      - 'failed to discover GPU vendor from CDI'
      - '(?i: unknown (?:or invalid)? runtime (?:name:|specified) /?nvidia)'
      - 'nvidia-container-(?:runtime|toolkit|cli)(?:-hook)? /? : (?:executable file not found|no such file)'
      - 'nvidia-docker: (?:command)? not found | no runtime for /?nvidia/? is configured'
      - 'invoking the NVIDIA Container Runtime Hook directly'
      - >-
        couldn't find binary nvidia-container-cli | unknown flag: --gpus | failed to get sandbox runtime: no runtime for
    message: The container engine cannot pass on a GPU, because nvidia-container-toolkit is not set up for it.
    fix: >-
      Install nvidia-container-toolkit on the host. For Docker 19.03 or later, run `sudo nvidia-ctk runtime configure
      --runtime=docker` and `sudo systemctl restart docker`, and use `--gpus all`. For Podman, run `sudo nvidia-ctk cdi
      generate --output=/etc/cdi/nvidia.yaml`. `gpuimg doctor` gives the commands for Docker without root.
    recalled: [patterns]
    source: moby/moby@b985e23 daemon; NVIDIA/nvidia-container-toolkit@d34b304
  - name: engine-denied
    id: engine-permission-denied
    patterns: ['permission denied while trying to connect to the (?i:docker)']
    message: You may not use Docker's socket.
    fix: >-
      Run `sudo usermod -aG docker $USER` and log in again. gpuimg itself can do without Docker, with `--engine podman`
      or `--engine embedded`.
    source: Docker's client
  - name: podman-under-apparmor
    id: engine-permission-denied
    patterns: ['failed to reexec: Permission denied']
    message: Podman may not use a user namespace. On Ubuntu from 24.04, AppArmor allows that only to /usr/bin/podman.
    fix: >-
      Run `sudo apt install podman uidmap`, and let no other podman come before it on PATH. `gpuimg doctor` then lists
      what that Podman needs to reach the GPU.
    source: containers/podman issue 24642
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
      - 'Cuda failure (?:35 |CUDA driver version is insufficient)'
    unless: [driver-library-absent]
    message:
      - unless: [driver_fits, cuda_is_guessed]
        say: CUDA {floor_cuda} needs a newer driver than this machine has.
      - say: The NVIDIA driver is older than this CUDA needs.
    fix: '{upgrade-driver} {older-stack}'
    recalled: [patterns]
    source: the CUDA runtime's error strings; libnvidia-container, src/cli/dsl.c; the entrypoint of NGC's images
  - name: compat-library
    id: driver-not-loaded
    seen: [libcuda-refused]
    unless: [gpu-created, library-shadowing]
    message: >-
      The libcuda that was loaded does not fit the kernel module. Either the driver was upgraded with no restart, or a
      container brought its own from /usr/local/cuda/compat. The log cannot tell which.
    fix: >-
      In a container: {drop-compat} Or upgrade the host's driver to one for the image's CUDA. If `nvidia-smi` fails on
      the host itself, reboot that.
    source: the CUDA runtime's error strings, 803 and 804
  - name: image-gone
    id: base-image-gone
    patterns:
      - '(?:nvidia|tensorflow)/[\w./-]{1,40}: (?:\d|latest|nightly|devel) [\w.-]{0,80} :? not found'
      - '(?i: manifest[_]?unknown) | manifest for [\w./:-]{1,150} not found'
      - 'Tag [\w.-]{1,80} not found in repository'
    message: The registry has no such tag. NVIDIA deletes the images of old CUDA releases, and has no `latest`.
    fix: >-
      Name a tag that still exists, with its full version and system, such as
      nvidia/cuda:11.8.0-cudnn8-runtime-ubuntu22.04 or 11.0.3-base-ubuntu20.04. For CUDA 10, use TensorFlow's own `-gpu`
      image, or conda's cudatoolkit. {ending}
    source: github.com/NVIDIA/nvidia-docker/issues/1768 and 1790
  - name: image-not-resolved
    id: base-image-gone
    patterns: ['ERROR \[[\w]{1,20}\] load metadata for [\w.]{1,20}/nvidia/']
    severity: warning
    message: The base image could not be looked up. NVIDIA has probably deleted the tag, unless the network failed.
    fix: >-
      If the network works, name a tag that still exists, with its full version and system, such as
      nvidia/cuda:11.8.0-cudnn8-devel-ubuntu22.04. {ending}
    source: github.com/OpenDroneMap/ODM/issues/1675
  - name: apt-key-rotated
    id: base-image-gone
    patterns:
      - 'NO_PUBKEY (?:A4B469963BF863CC|F60F4B3D7FA2AF80)'
      - 'nvidia\.(?:com|cn)/compute/[\w./-]{1,80} (?:is (?:not|no longer) signed|does not have a Release file)'
    message: The base image is too old to update. NVIDIA changed the key of its apt repository in 2022.
    fix: >-
      Before `apt-get update`, add the new key with `apt-key adv --fetch-keys $(grep -rho
      'https://.*/compute/cuda/[^ ]*' /etc/apt/sources.list.d | head -1)/3bf863cc.pub`. Or drop the repository with
      `rm -f /etc/apt/sources.list.d/cuda*.list /etc/apt/sources.list.d/nvidia-ml.list`. {ending}
    recalled: [patterns]
    source: the README of NVIDIA's CUDA images, cuda@5d905e69
