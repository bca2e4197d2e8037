# accelbench on NVIDIA's PyTorch image. Linted, but never built. See docs/gpus.md.
#   docker build --file containers/cuda.Dockerfile --tag accelbench:cuda .

# Any Debian or Ubuntu image with nvcc whose python3 has PyTorch 2.10 or newer, for CUDA.
ARG BASE=nvcr.io/nvidia/pytorch:26.01-py3

FROM ${BASE}

# Such as sm_90; one builds faster than the default three.
ARG ACCELBENCH_GPU_ARCHS=""

RUN --mount=type=bind,target=/src,rw /src/containers/install cuda

# The base's entry point stays, since it sets up CUDA's compatibility with older drivers.
CMD ["accelbench", "doctor"]
