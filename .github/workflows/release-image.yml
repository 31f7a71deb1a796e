# One image's way from a CPU runner to GPU runners and on to its release tags, always by digest.
name: Release an image

on:
  workflow_call:
    inputs:
      job:
        description: One entry of `gpuimg ci matrix --release`, as JSON. That plan has already left out what is withheld.
        type: string
        required: true
      registry:
        description: HOST/REPO to publish to
        type: string
        required: true

permissions: {}

env:
  GPUIMG_REGISTRY: ${{ inputs.registry }}

defaults:
  run:
    shell: bash

jobs:
  stage:
    runs-on: ${{ fromJSON(inputs.job).runner }}
    timeout-minutes: 120
    permissions:
      contents: read
      packages: write
    env:
      # Podman gives a lock the same id each time, so a later run can add targets to a released image.
      GPUIMG_ENGINE: podman
    outputs:
      digest: ${{ steps.stage.outputs.digest }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gpuimg
        with:
          targets: ${{ fromJSON(inputs.job).targets }}
          # The plan's names mean what they do with no driver, whatever card this runner has.
          build-options: --no-fallback --driver any
          free-disk: true
          ghcr-token: ${{ github.token }}
      - name: Push without release tags
        id: stage
        env:
          TARGETS: ${{ fromJSON(inputs.job).targets }}
          ALLOW_NGC: ${{ vars.GPUIMG_ALLOW_NGC == 'true' }}
        run: |
          read -ra words <<<"$TARGETS"
          if [[ $ALLOW_NGC == true ]]; then words+=(--allow-ngc); fi
          digest=$(gpuimg publish --stage --driver any "${words[@]}" --json | jq -er '[.images[].digest] | unique[]')
          echo "digest=$digest" >>"$GITHUB_OUTPUT"
          echo "Staged as $digest" >>"$GITHUB_STEP_SUMMARY"
      - uses: ./.github/actions/gpuimg
        if: always()
        with:
          steps: clean
          targets: ${{ fromJSON(inputs.job).targets }} --driver any

  test:
    name: test ${{ matrix.target }}
    needs: stage
    if: fromJSON(inputs.job).gpu_targets != ''
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(inputs.job).gpu_tests }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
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
      - name: Smoke-test that digest on the GPU
        env:
          TARGET: ${{ matrix.target }}
          DIGEST: ${{ needs.stage.outputs.digest }}
        run: |
          # --driver any, so that an old driver fails the test instead of choosing another image.
          gpuimg pull "$TARGET" --driver any --digest "$DIGEST"
          gpuimg test "$TARGET" --driver any --require-gpu | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
          gpuimg receipts "$TARGET" --driver any --out "$RUNNER_TEMP/receipts"
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: receipts-${{ fromJSON(inputs.job).name }}-on-${{ strategy.job-index }}
          path: ${{ runner.temp }}/receipts
          overwrite: true
      - uses: ./.github/actions/gpuimg
        if: always()
        with:
          steps: clean
          targets: ${{ matrix.target }} --driver any

  promote:
    needs: [stage, test]
    # With no GPU runner the tests are skipped.
    if: ${{ !cancelled() && needs.stage.result == 'success' && (needs.test.result == 'success' || needs.test.result == 'skipped') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write
      packages: write
    env:
      DIGEST: ${{ needs.stage.outputs.digest }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./.github/actions/gpuimg
        with:
          steps: install
          ghcr-token: ${{ github.token }}
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6 # v4.1.2
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        if: needs.test.result == 'success'
        with:
          pattern: receipts-${{ fromJSON(inputs.job).name }}-on-*
          path: ${{ runner.temp }}/receipts
      # Before the tags, since they tell the next plan that nothing is left to do.
      - name: Sign
        run: cosign sign --yes "${GPUIMG_REGISTRY,,}@$DIGEST"
      - name: Give it the release tags
        env:
          TARGETS: ${{ fromJSON(inputs.job).targets }}
          ALLOW_NGC: ${{ vars.GPUIMG_ALLOW_NGC == 'true' }}
          ALLOW_UNTESTED: ${{ vars.GPUIMG_ALLOW_UNTESTED != 'false' }}
        run: |
          read -ra words <<<"$TARGETS"
          if [[ $ALLOW_UNTESTED == true ]]; then words+=(--allow-untested); fi
          if [[ $ALLOW_NGC == true ]]; then words+=(--allow-ngc); fi
          mkdir -p "$RUNNER_TEMP/receipts"
          gpuimg publish --promote "$DIGEST" --receipt "$RUNNER_TEMP/receipts" "${words[@]}" |
            sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
