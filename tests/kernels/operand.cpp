#include "tests/kernels/operand.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <utility>

#include "kernels/element.hpp"

namespace accelbench::kernels::testing {
namespace {

constexpr std::byte kPoison{0xff};
constexpr int64_t kMarginBytes = 1024;
constexpr int64_t kWidestImageGap = 256;

template <typename T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <typename T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

/// From the first element to the end of the last.
int64_t extent_bytes(const Placement& placement, int64_t stride) {
  return placement.rows == 0 ? 0
                             : ((placement.rows - 1) * stride + placement.width) * placement.element_bytes;
}

}  // namespace

double rounded_to(DType dtype, double value) {
  const auto single = static_cast<float>(value);
  return dtype == DType::f32 ? single : to_float(to_bf16(single));
}

Operand::Operand(const Backend& backend, std::string name, const Placement& placement)
    : backend_(backend),
      name_(std::move(name)),
      placement_(placement),
      image_stride_(std::min(placement.stride, placement.width + kWidestImageGap)),
      margin_(kMarginBytes + placement.offset * placement.element_bytes),
      memory_bytes_(margin_ + extent_bytes(placement, placement.stride) + kMarginBytes),
      memory_(static_cast<std::byte*>(backend.allocate(memory_bytes_))),
      before_(margin_ + extent_bytes(placement, image_stride_) + kMarginBytes, kPoison) {}

Operand::~Operand() {
  fence_margins(false);
  backend_.release(memory_, memory_bytes_);
}

int64_t Operand::position(int64_t index) const {
  const int64_t gap = image_stride_ - placement_.width;
  return margin_ + (gap == 0 ? index : index + index / placement_.width * gap) * placement_.element_bytes;
}

void Operand::set(int64_t index, double value) {
  std::byte* element = &before_[position(index)];
  if (placement_.is_int32) return store(element, static_cast<int32_t>(value));
  if (placement_.element_bytes == sizeof(Bf16)) return store(element, to_bf16(static_cast<float>(value)));
  if (placement_.element_bytes == sizeof(float)) return store(element, static_cast<float>(value));
  store(element, static_cast<int64_t>(value));
}

double Operand::read(const Image& image, int64_t index) const {
  const std::byte* element = &image[position(index)];
  if (placement_.is_int32) return load<int32_t>(element);
  if (placement_.element_bytes == 1) return load<uint8_t>(element);
  if (placement_.element_bytes == sizeof(Bf16)) return to_float(load<Bf16>(element));
  if (placement_.element_bytes == sizeof(float)) return load<float>(element);
  return static_cast<double>(load<int64_t>(element));
}

/// Calls copy(address, position in an image, bytes) on the pieces that make up an image.
template <typename Copy>
void Operand::for_each_piece(const Copy& copy) const {
  const int64_t pieces = image_stride_ == placement_.stride ? 1 : std::max<int64_t>(placement_.rows, 1);
  const int64_t skipped_bytes = (placement_.stride - image_stride_) * placement_.element_bytes;
  int64_t start = 0;
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const int64_t end = piece + 1 == pieces ? std::ssize(before_) : position((piece + 1) * placement_.width);
    copy(memory_ + start + piece * skipped_bytes, start, end - start);
    start = end;
  }
}

void Operand::fence_margins(bool closed) const {
  backend_.fence(memory_, margin_, closed);
  backend_.fence(memory_ + memory_bytes_ - kMarginBytes, kMarginBytes, closed);
}

void Operand::upload() {
  fence_margins(false);
  for_each_piece([&](std::byte* address, int64_t start, size_t bytes) {
    backend_.copy(address, &before_[start], bytes);
  });
  fence_margins(true);
}

void Operand::download() {
  fence_margins(false);
  Image image(before_.size());
  for_each_piece(
      [&](std::byte* address, int64_t start, size_t bytes) { backend_.copy(&image[start], address, bytes); });
  if (!after_.empty() && std::memcmp(image.data(), after_.data(), image.size()) != 0) {
    throw Mismatch(name_ + " has other bits after a rerun");
  }
  after_ = std::move(image);
  accepted_ = before_;
}

void Operand::ignore(int64_t index) {
  const int64_t at = position(index);
  std::memcpy(&accepted_[at], &after_[at], placement_.element_bytes);
}

void Operand::ignore_all() {
  for (int64_t row = 0; row < placement_.rows && placement_.width > 0; ++row) {
    const int64_t at = position(row * placement_.width);
    std::memcpy(&accepted_[at], &after_[at], placement_.width * placement_.element_bytes);
  }
}

void Operand::judge(int64_t index, Bounded expected) {
  const double actual = result(index);
  const auto is_poison = [&] {
    const std::byte* element = &after_[position(index)];
    return std::count(element, element + placement_.element_bytes, kPoison) == placement_.element_bytes;
  };
  const bool is_close = actual == expected.value || (std::isfinite(expected.error) &&
                                                     std::abs(actual - expected.value) <= expected.error);
  const bool passes = std::isnan(expected.value) ? std::isnan(actual) && !is_poison() : is_close;
  if (passes) return ignore(index);

  std::ostringstream message;
  message.precision(9);
  message << name_ << '[' << index / placement_.width << ", " << index % placement_.width << "] is " << actual
          << (is_poison() ? " (poison)" : "") << ", expected " << expected.value << " within "
          << expected.error;
  throw Mismatch(message.str());
}

void Operand::expect(int64_t index, Bounded expected) {
  const DType dtype = placement_.element_bytes == sizeof(Bf16) ? DType::bf16 : DType::f32;
  judge(index, stored_as(dtype, {expected.value, expected.error + kNegligible}));
}

void Operand::expect_exactly(int64_t index, double expected) { judge(index, expected); }

void Operand::expect_nothing_else_changed() const {
  if (std::memcmp(after_.data(), accepted_.data(), after_.size()) == 0) return;
  const auto changed = std::mismatch(after_.begin(), after_.end(), accepted_.begin()).first;
  throw Mismatch(name_ + " has a stray write at byte " + std::to_string(changed - after_.begin() - margin_));
}

}  // namespace accelbench::kernels::testing
