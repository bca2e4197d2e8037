// cuda_misuse MISTAKE: makes one mistake, which the null runtime must catch. Without one, it makes none.
#include <cuda_runtime_api.h>

#include <array>
#include <exception>
#include <iostream>
#include <string_view>

#include "kernels/gpu/gpu_kernels.hpp"

int main(int argc, char** argv) try {
  using namespace accelbench::kernels;
  const std::string_view mistake = argc > 1 ? argv[1] : "";
  std::array<float, 64> on_host{};
  void* on_device = nullptr;
  cudaMalloc(&on_device, sizeof on_host);
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);

  if (mistake == "host-read") std::cout << *static_cast<float*>(on_device);
  if (mistake == "wait-in-capture") cudaDeviceSynchronize();
  if (mistake == "empty-grid") cudaLaunchKernel(on_device, dim3(0), dim3(1), nullptr, 0, stream);
  if (mistake == "overrun") cudaMemsetAsync(on_device, 0, sizeof on_host + 1, stream);
  gpu_kernels().fill_weights(
      {DType::f32, on_host.size(), mistake == "host-pointer" ? on_host.data() : on_device, 1, 0, 1},
      {mistake == "other-stream" ? nullptr : stream, nullptr});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
