#include "data/safetensors.hpp"

#include <cmath>
#include <cstring>

#include "accelbench/error.hpp"
#include "kernels/element.hpp"
#include "util/digest.hpp"
#include "util/fields.hpp"
#include "util/limits.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

size_t float_bytes(const std::string& dtype) { return dtype == "F32" ? 4 : 2; }

float from_half(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fffU;
  // In a float's place, the exponent is 112 too low.
  const float value = magnitude < 0x7c00U    ? kernels::same_bits<float>(magnitude << 13) * 0x1p112F
                      : magnitude == 0x7c00U ? INFINITY
                                             : NAN;
  return (bits & 0x8000U) != 0 ? -value : value;
}

std::vector<int64_t> counts(const Fields& fields, const std::string& key) {
  std::vector<int64_t> values;
  for (const Json& item : fields.required(key, fields.array(key))) {
    if (!item.is_number_unsigned() || item.get<int64_t>() < 0)
      fields.refuse(key, "it must be a list of counts");
    values.push_back(item.get<int64_t>());
  }
  return values;
}

}  // namespace

bool StoredTensor::is_float() const { return dtype == "F32" || dtype == "BF16" || dtype == "F16"; }

void StoredTensor::read(int64_t first, std::span<float> out) const {
  const std::string stored = file->read(offset + first * float_bytes(dtype), out.size() * float_bytes(dtype));
  file->require_unchanged();
  const char* from = stored.data();
  if (dtype == "F32") {
    std::memcpy(out.data(), from, out.size_bytes());
  } else {
    const bool is_half = dtype == "F16";
    for (size_t i = 0; i < out.size(); ++i) {
      uint16_t bits = 0;
      std::memcpy(&bits, from + 2 * i, 2);
      out[i] = is_half ? from_half(bits) : kernels::to_float(kernels::Bf16{bits});
    }
  }
}

void StoredTensor::read_parts(int64_t first, int64_t count, const PartVisitor& visit) const {
  constexpr int64_t kPart = int64_t{1} << 20;
  std::vector<float> buffer(std::min(kPart, count));
  for (int64_t done = 0; done < count; done += kPart) {
    const auto values = std::span(buffer).first(std::min(kPart, count - done));
    read(first + done, values);
    visit(first + done, values);
  }
}

std::map<std::string, StoredTensor> open_safetensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<const SourceFile>(path);
  const std::string name = path.string();
  const std::string bytes = file->read(0, 64);
  if (bytes.starts_with("version https://git-lfs"))
    throw BadInput(name + ": it is a Git LFS pointer; run `git lfs pull`");
  uint64_t header_bytes = 0;
  if (bytes.size() >= 8) std::memcpy(&header_bytes, bytes.data(), 8);
  if (header_bytes == 0 || header_bytes > file->size() - 8) {
    throw BadInput(name + ": it is cut short, or is not a safetensors file");
  }
  if (header_bytes > limits::kTensorHeaderBytes)
    limits::refuse_bytes(name, "the size of its header", limits::kTensorHeaderBytes);
  const Json header = parse_json(file->read(8, header_bytes), name, {.most_keys = limits::kTensors});
  const size_t data_start = 8 + header_bytes;

  std::map<std::string, StoredTensor> tensors;
  const Fields entries(header, name);
  for (const auto& [key, entry] : entries.json().items()) {
    if (key == "__metadata__") continue;
    const Fields fields(entry, name, key + ".");
    const std::vector<int64_t> range = counts(fields, "data_offsets");
    if (range.size() != 2 || range[0] > range[1])
      fields.refuse("data_offsets", "it must be a start and an end");
    if (static_cast<size_t>(range[1]) > file->size() - data_start)
      fields.refuse("data_offsets", "the file ends before that. Was its download cut short?");
    StoredTensor tensor{file, fields.required("dtype", fields.text("dtype")), counts(fields, "shape"),
                        data_start + range[0], static_cast<size_t>(range[1] - range[0])};
    auto needed = static_cast<double>(float_bytes(tensor.dtype));
    for (const int64_t size : tensor.shape) needed *= static_cast<double>(size);
    if (tensor.is_float() && needed != static_cast<double>(tensor.bytes))
      fields.refuse("shape", "it does not match data_offsets");
    tensors.emplace(key, std::move(tensor));
  }
  return tensors;
}

std::string safetensors_header(const std::vector<TensorSpec>& tensors, const std::string& dtype) {
  Json header{{"__metadata__", {{"format", "pt"}}}};
  size_t offset = 0;
  for (const TensorSpec& tensor : tensors) {
    const size_t end = offset + tensor.elements() * float_bytes(dtype);
    // The names differ, so the object need not be searched for each.
    header.get_ref<Json::object_t&>().emplace_back(
        tensor.name, Json{{"dtype", dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}});
    offset = end;
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();
  return fmt::format("{}{}", bytes_of(std::span(&length, 1)), text);
}

}  // namespace accelbench
