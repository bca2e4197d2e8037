// A CPU build finds no GPU, so only a mistake leads here.
#include <stdexcept>

#include "engine/gpu/gpu.hpp"

namespace accelbench {
namespace {

[[noreturn]] void no_gpu() { throw std::logic_error("this build has no GPU back end"); }

}  // namespace

const kernels::KernelSet& gpu_kernel_set() { no_gpu(); }
void* current_gpu_stream(c10::Device /*device*/) { no_gpu(); }
std::function<void()> capture_graph(const std::function<void()>& /*work*/) { no_gpu(); }

}  // namespace accelbench
