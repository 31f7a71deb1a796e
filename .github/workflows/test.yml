name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Make room for the test images
        uses: ./.github/actions/gpuimg
        with:
          steps: install
          free-disk: true
      # .ci/run starts its own Docker and Podman on Debian 12, so it needs a privileged container and a real disk.
      - name: Lint, type-check and test
        run: |
          docker run --rm --privileged --volume="$PWD:/source:ro" --volume=/tmp --volume=/var/tmp debian:12 \
            sh -c 'cp -r /source /var/tmp/gpuimg && /var/tmp/gpuimg/.ci/run' 2>&1 | tee "$RUNNER_TEMP/log"
      - name: Summarize
        if: ${{ !cancelled() }}
        run: tail -n 30 "$RUNNER_TEMP/log" | sed 's/^/    /' >>"$GITHUB_STEP_SUMMARY"

  other-hosts:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2025, macos-15]
        install: [wheel, clone]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    steps:
      - name: Clone as Git for Windows does by default
        run: |
          git config --global core.autocrlf true
          git config --global core.symlinks false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.13"
      - name: Install from a wheel
        if: matrix.install == 'wheel'
        run: |
          python -m pip wheel --no-deps --wheel-dir dist .
          python -m pip install --only-binary :all: dist/*.whl pytest
      - name: Install from the clone
        if: matrix.install == 'clone'
        run: python -m pip install --editable . pytest
      # The other tests and their fixtures need Linux.
      - name: Test the commands that need no engine
        run: |
          gpuimg --version
          python -m pytest --noconftest tests/test_other_hosts.py
