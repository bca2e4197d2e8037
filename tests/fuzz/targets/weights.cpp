// A model folder: config.json, the index, and two shards.
#include "data/pretrained_weights.hpp"
#include "tests/fuzz/harness.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

namespace accelbench::fuzz {
namespace {

/// A bare header gets its length before it and some data after it. Anything else is a whole file.
std::string shard_from(std::string_view text) {
  if (!text.starts_with('{')) return std::string(text);
  const uint64_t length = text.size();
  std::string data(512, '\0');
  for (size_t i = 0; i < data.size(); ++i) data[i] = static_cast<char>(i * 37 + i / 7);
  return fmt::format("{}{}{}", bytes_of(std::span(&length, 1)), text, data);
}

void read_every_tensor(const std::filesystem::path& path) {
  for (const auto& [name, tensor] : open_safetensors(path)) {
    if (!tensor.is_float()) continue;
    uint64_t count = 1;  // unsigned, since a later size may be 0
    for (const int64_t size : tensor.shape) count *= size;
    require(count * (tensor.dtype == "F32" ? 4 : 2) == tensor.bytes, "a shape matches its bytes");
    tensor.read_parts(0, static_cast<int64_t>(count), [](int64_t, std::span<float>) {});
  }
}

}  // namespace

void fuzz_weights(std::string_view input) {
  const auto files = split_files(input, 4);
  write_scratch("config.json", files[0]);
  write_scratch(std::string(kWeightsIndexName), files[1]);
  passes([&] { read_every_tensor(write_scratch("a", shard_from(files[2]))); });
  passes([&] { read_every_tensor(write_scratch("b", shard_from(files[3]))); });

  Warnings warnings;
  const PretrainedWeights weights(find_model(scratch_folder()), warnings);
  require(PretrainedWeights::digest({weights.tensor_digests(0, 1)}) ==
              PretrainedWeights::digest({weights.tensor_digests(0, 2), weights.tensor_digests(1, 2)}),
          "the digest does not depend on the number of ranks");
}

}  // namespace accelbench::fuzz
