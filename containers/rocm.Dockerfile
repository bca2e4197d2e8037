# accelbench on AMD's PyTorch image. Linted, but never built. See docs/gpus.md.
#   docker build --file containers/rocm.Dockerfile --tag accelbench:rocm .

# Any Debian or Ubuntu image with the ROCm SDK whose python3 has PyTorch 2.10 or newer, for ROCm.
ARG BASE=rocm/pytorch:rocm7.2.4_ubuntu24.04_py3.12_pytorch_release_2.10.0

FROM ${BASE}

# Such as gfx942; one builds faster than the default three.
ARG ACCELBENCH_GPU_ARCHS=""

RUN --mount=type=bind,target=/src,rw /src/containers/install rocm

CMD ["accelbench", "doctor"]
