#include "tests/gpu_host/runtime/calls.hpp"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <utility>
#include <vector>

namespace null_cuda {
namespace {

/// NULL_CUDA_FAIL is a list of TEXT or TEXT@N: calls whose line holds TEXT fail, after the first N.
struct Failure {
  std::string text;
  int64_t spared;
};

struct Calls {
  Calls() {
    std::istringstream list(variable("NULL_CUDA_FAIL"));
    for (std::string item; std::getline(list, item, ',');) {
      const size_t at = item.find('@');
      failures.push_back({item.substr(0, at), at == std::string::npos ? 0 : std::stoll(item.substr(at + 1))});
    }
  }

  std::ofstream file{variable("NULL_CUDA_TRACE")};
  std::string slow = variable("NULL_CUDA_SLOW");
  std::vector<Failure> failures;
  double milliseconds = 0;
};

thread_local cudaError_t last_error = cudaSuccess;

}  // namespace

std::unique_lock<std::recursive_mutex> lock() { return std::unique_lock(lasting<std::recursive_mutex>()); }

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool trace_line(const std::string& line) {
  const auto guard = lock();
  auto& calls = lasting<Calls>();
  const auto holds = [&](const std::string& text) {
    return !text.empty() && line.find(text) != std::string::npos;
  };
  // Ranks end through _Exit, which flushes nothing.
  calls.file << line << '\n' << std::flush;
  for (const char* work : {"launch ", "blas ", "cudnn ", "nccl ", "copy ", "replay"}) {
    if (line.starts_with(work)) calls.milliseconds += holds(calls.slow) ? 100 : 1;
  }
  for (Failure& failure : calls.failures) {
    if (holds(failure.text) && failure.spared-- <= 0) return false;
  }
  return true;
}

double device_milliseconds() {
  const auto guard = lock();
  return lasting<Calls>().milliseconds;
}

cudaError_t fail(cudaError_t error) { return last_error = error; }

cudaError_t fault(cudaError_t error, const std::string& call, const char* why) {
  std::cerr << "[null] FAULT " + call + ": " + why + "\n";
  return fail(error);
}

extern "C" {
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
}

}  // namespace null_cuda
