// The safetensors format: an 8-byte length, a JSON header, then the tensors' bytes.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/source_file.hpp"
#include "job/model_layout.hpp"

namespace accelbench {

using PartVisitor = std::function<void(int64_t first, std::span<float> values)>;

struct StoredTensor {
  std::shared_ptr<const SourceFile> file;
  std::string dtype;
  std::vector<int64_t> shape;
  size_t offset = 0;  ///< in the file
  size_t bytes = 0;

  /// F32, BF16 and F16 are.
  bool is_float() const;
  /// Converts the values from `first` on. Needs is_float(). Throws RunFailed if the file has changed.
  void read(int64_t first, std::span<float> out) const;
  /// The same for `count` values, a few megabytes at a time.
  void read_parts(int64_t first, int64_t count, const PartVisitor& visit) const;
};

/// Throws BadInput unless every tensor lies within the file and has the size that its shape needs.
std::map<std::string, StoredTensor> open_safetensors(const std::filesystem::path& path);

/// The bytes that go before those of `tensors`, in their order. `dtype` is F32 or BF16.
std::string safetensors_header(const std::vector<TensorSpec>& tensors, const std::string& dtype);

}  // namespace accelbench
