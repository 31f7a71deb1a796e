name: gpuimg
description: Installs gpuimg, and builds, audits, smoke-tests and publishes TensorFlow GPU images with it.

inputs:
  steps:
    description: >-
      How far to go. One of install, build and publish. Or clean, in a job's last step, which removes from a runner of your
      own the images that the job has added for these targets.
    default: build
  targets:
    description: Targets, with spaces between them. Empty means the project whose gpuimg.yaml is in working-directory.
    default: ""
  working-directory:
    description: Where gpuimg runs.
    default: .
  build-options:
    description: More options for `gpuimg build`, such as --require-gpu.
    default: ""
  registry:
    description: HOST/REPO to publish to.
    default: ""
  publish-options:
    description: More options for `gpuimg publish`, such as --allow-untested.
    default: ""
  ghcr-token:
    description: A token with which to log in to ghcr.io for this job alone. For other registries, log in beforehand.
    default: ""
  free-disk:
    description: On GitHub's own runners, first delete the large toolchains that they come with.
    default: "false"

outputs:
  digest:
    description: The digest of the first target's published image.
    value: ${{ steps.publish.outputs.digest }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        STEPS: ${{ inputs.steps }}
      run: |
        if [[ ! $STEPS =~ ^(install|build|publish|clean)$ ]]; then
          echo "::error::The input steps must be install, build, publish or clean."
          exit 2
        fi

    - name: Free disk space
      if: inputs.free-disk == 'true' && runner.environment == 'github-hosted'
      shell: bash
      run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/share/swift /usr/local/.ghcup /opt/hostedtoolcache/CodeQL

    - name: Install
      if: inputs.steps != 'clean'
      shell: bash
      run: |
        # Editable, so that in gpuimg's own repository --changed-since sees the matrix and locks as the checkout's.
        python3 -m venv "$RUNNER_TEMP/gpuimg/venv"
        "$RUNNER_TEMP/gpuimg/venv/bin/pip" install --quiet --editable "$GITHUB_ACTION_PATH/../../.."
        mkdir -p "$RUNNER_TEMP/gpuimg/bin"
        ln -sf ../venv/bin/gpuimg "$RUNNER_TEMP/gpuimg/bin/"
        echo "$RUNNER_TEMP/gpuimg/bin" >>"$GITHUB_PATH"
        echo "GPUIMG_CACHE=${GPUIMG_CACHE:-$RUNNER_TEMP/gpuimg/cache}" >>"$GITHUB_ENV"

    - name: Note the runner's images
      if: inputs.steps != 'clean' && runner.environment == 'self-hosted'
      shell: bash
      run: '[[ -e $RUNNER_TEMP/gpuimg-images.json ]] || gpuimg ci snapshot "$RUNNER_TEMP/gpuimg-images.json"'

    - name: Log in to ghcr.io
      if: inputs.ghcr-token != ''
      shell: bash
      env:
        TOKEN: ${{ inputs.ghcr-token }}
      run: |
        # The runner empties its temporary folder after each job, so the login does not stay on a machine of your own.
        earlier=${DOCKER_CONFIG:-$HOME/.docker}
        DOCKER_CONFIG=$(mktemp -d "$RUNNER_TEMP/docker.XXXXXX")
        export DOCKER_CONFIG
        if [[ -d $earlier ]]; then cp -R "$earlier/." "$DOCKER_CONFIG"; fi
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        echo "DOCKER_CONFIG=$DOCKER_CONFIG" >>"$GITHUB_ENV"

    - name: Build, audit and smoke-test
      if: inputs.steps == 'build' || inputs.steps == 'publish'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.targets }} ${{ inputs.build-options }}
        GPUIMG_SOURCE: ${{ github.server_url }}/${{ github.repository }}
        REGISTRY: ${{ inputs.registry }}
        STEPS: ${{ inputs.steps }}
      run: |
        read -ra words <<<"${ARGUMENTS//[$'\r\n']/ }"
        # With apt or a hook, a second build of a lock is another image, which publish refuses. So test the published one.
        if [[ $STEPS == publish && " ${words[*]} " != *" --no-cache "* ]]; then
          words+=(--prefer-published ${REGISTRY:+--registry "$REGISTRY"})
        fi
        gpuimg build "${words[@]}" | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"

    - name: Publish
      id: publish
      if: inputs.steps == 'publish'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        REGISTRY: ${{ inputs.registry }}
        ARGUMENTS: ${{ inputs.targets }} ${{ inputs.publish-options }}
      run: |
        read -ra words <<<"${ARGUMENTS//[$'\r\n']/ }"
        answer=$(gpuimg publish "${words[@]}" ${REGISTRY:+--registry "$REGISTRY"} --json)
        echo "digest=$(jq -r '.images[0].digest' <<<"$answer")" >>"$GITHUB_OUTPUT"
        jq -r '.images[] | "- \(.target): \(.evidence), \(.digest)"' <<<"$answer" >>"$GITHUB_STEP_SUMMARY"

    - name: Remove the job's images
      if: inputs.steps == 'clean' && runner.environment == 'self-hosted'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ARGUMENTS: ${{ inputs.targets }}
      run: |
        read -ra words <<<"${ARGUMENTS//[$'\r\n']/ }"
        # With no snapshot, the job ended before it could add an image.
        if [[ -e $RUNNER_TEMP/gpuimg-images.json ]]; then gpuimg ci clean "$RUNNER_TEMP/gpuimg-images.json" "${words[@]}"; fi
