#include "util/digest.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "util/text.hpp"

namespace accelbench {

static_assert(std::endian::native == std::endian::little, "digests and file formats assume little-endian");

struct Digest::State {
  XXH3_state_t hash;
};

uint64_t hash_text(std::string_view text) { return XXH3_64bits(text.data(), text.size()); }

Digest::Digest() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->hash); }

Digest::~Digest() = default;

Digest& Digest::add(std::string_view bytes) {
  XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
  return *this;
}

std::string Digest::hex() const { return fmt::format("{:016x}", XXH3_64bits_digest(&state_->hash)); }

}  // namespace accelbench
