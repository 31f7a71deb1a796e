# Run by hand, it releases every image that is missing. Otherwise it builds the images that a change touches, or a
# sample if they are many. On main, with the variable GPUIMG_REGISTRY set, it releases them all.
name: Images

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      globs:
        description: Targets, as for `gpuimg list`. Empty means all.
      release:
        description: Release the images, rather than only build them
        type: boolean
        default: true

permissions: {}

concurrency:
  group: images-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  plan:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: read
    env:
      GPUIMG_REGISTRY: >-
        ${{ inputs.release && (vars.GPUIMG_REGISTRY || format('ghcr.io/{0}', github.repository))
        || github.event_name == 'push' && vars.GPUIMG_REGISTRY || '' }}
    outputs:
      build: ${{ steps.plan.outputs.build }}
      release: ${{ steps.plan.outputs.release }}
      registry: ${{ env.GPUIMG_REGISTRY }}
    steps:
      - name: Check the branch
        if: env.GPUIMG_REGISTRY != '' && github.ref != 'refs/heads/main'
        run: |
          echo "::error::Only main is released. Run this on main, or untick the release box to only build."
          exit 1
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/gpuimg
        with:
          steps: install
          ghcr-token: ${{ env.GPUIMG_REGISTRY && github.token }}
      - name: Plan
        id: plan
        env:
          GLOBS: ${{ inputs.globs || vars.GPUIMG_TARGETS }}
          EVENT: ${{ github.event_name }}
          FORCED: ${{ github.event.forced }}
          SINCE: ${{ github.event.pull_request.base.sha || github.event.before }}
          ALLOW_NGC: ${{ vars.GPUIMG_ALLOW_NGC == 'true' }}
          ALLOW_UNTESTED: ${{ vars.GPUIMG_ALLOW_UNTESTED != 'false' }}
        run: |
          read -ra globs <<<"${GLOBS//[$'\r\n']/ }"
          options=(--config .github/gpuimg-config.yaml)
          if [[ $GPUIMG_REGISTRY ]]; then
            next=release && options+=(--release)
            if [[ $ALLOW_NGC == true ]]; then options+=(--allow-ngc); fi
            if [[ $ALLOW_UNTESTED == true ]]; then options+=(--allow-untested); fi
          elif [[ $EVENT == workflow_dispatch ]]; then
            next=build
          elif [[ $FORCED != true && $SINCE ]] && git cat-file -e "$SINCE:matrix.yaml" 2>/dev/null; then
            next=build && options+=(--changed-since "$SINCE" --sample-over 10)
          else
            echo "A first or a forced push builds nothing. To build or release, run this workflow by hand." >>"$GITHUB_STEP_SUMMARY"
            exit 0
          fi
          matrix=$(gpuimg ci matrix "${options[@]}" -- "${globs[@]}" 2> >(tee -a "$GITHUB_STEP_SUMMARY" >&2))
          if [[ $(jq '.include | length' <<<"$matrix") != 0 ]]; then echo "$next=$matrix" >>"$GITHUB_OUTPUT"; fi
          jq -r --arg next "$next" '"Images to \($next): \(.include | length)", (.include[] | "- \(.name): \(.targets)")' \
            <<<"$matrix" >>"$GITHUB_STEP_SUMMARY"

  # Pull requests end here, with no secret and no right to write.
  build:
    name: build ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.build != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.build) }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gpuimg
        with:
          targets: ${{ matrix.targets }}
          build-options: --no-fallback
          free-disk: true

  release:
    name: release ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.release != ''
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.release) }}
    concurrency: release-${{ matrix.name }}
    permissions:
      contents: read
      id-token: write
      packages: write
    uses: ./.github/workflows/release-image.yml
    with:
      job: ${{ toJSON(matrix) }}
      registry: ${{ needs.plan.outputs.registry }}

  # Also after a failure, since it shows what the registry holds and not what was planned.
  tags:
    needs: [plan, release]
    if: ${{ !cancelled() && needs.plan.result == 'success' && needs.plan.outputs.registry != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      packages: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gpuimg
        with:
          steps: install
          ghcr-token: ${{ github.token }}
      - name: Show the tag for each card and driver
        env:
          REGISTRY: ${{ needs.plan.outputs.registry }}
        run: gpuimg list --registry "$REGISTRY" --tags >>"$GITHUB_STEP_SUMMARY"
