# An example for GitHub Actions: copy it to .github/workflows/. It has never run on GitHub. See docs/gpus.md.
name: Compare vendors

# By hand only: a pull request must not run its code on your GPU nodes.
on:
  workflow_dispatch:
    inputs:
      cuda-runner:
        description: The label of a runner with an NVIDIA GPU and Docker
        default: h100
      rocm-runner:
        description: The label of a runner with an AMD GPU and Docker
        default: mi300x

permissions:
  contents: read

jobs:
  measure:
    strategy:
      fail-fast: false
      matrix:
        backend: [cuda, rocm]
    runs-on:
      - self-hosted
      - ${{ matrix.backend == 'cuda' && inputs.cuda-runner || inputs.rocm-runner }}
    timeout-minutes: 120
    env:
      BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Build the image
        run: docker build --file "containers/$BACKEND.Dockerfile" --tag "accelbench:$BACKEND" .
      - name: Check the machine
        run: |
          mkdir -p results
          containers/run "$BACKEND" accelbench doctor --output "results/$BACKEND-doctor.json"
      - name: Train
        run: containers/run "$BACKEND" accelbench convergence --output "results/$BACKEND-convergence.json"
      - name: Time
        run: containers/run "$BACKEND" accelbench throughput --output "results/$BACKEND-throughput.json"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.backend }}
          path: results

  compare:
    needs: measure
    if: ${{ !cancelled() }} # a run that diverged has a result too
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    env:
      ACCELBENCH_PRESET: analysis # no LibTorch
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          merge-multiple: true
          path: results
      - name: Compare what they learn
        run: >-
          scripts/run compare --strict results/cuda-convergence.json results/rocm-convergence.json
          --output results/learning.json --junit results/learning.xml --markdown - >>"$GITHUB_STEP_SUMMARY"
      - name: Compare their speed
        if: ${{ !cancelled() }}
        run: >-
          scripts/run compare results/cuda-throughput.json results/rocm-throughput.json
          --output results/speed.json --markdown - >>"$GITHUB_STEP_SUMMARY"
      - name: Write the report
        if: ${{ !cancelled() }}
        run: >-
          scripts/run report --strict results/{cuda,rocm}-{convergence,throughput}.json --output results/report.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: comparison
          path: results
