// What attention's two passes share: tile geometry, packing and the mask.
//
// A score tile is held transposed, [key, query]. Vector lanes then run along queries, and the softmax needs
// no sum across lanes.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/tile_product.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

inline constexpr int64_t kTile = 64;
inline constexpr int64_t kTileArea = kTile * kTile;

/// Up to kTile tokens of one head.
template <typename T>
struct HeadTile {
  T* data;
  int64_t stride;
  int64_t tokens;
};

template <typename T>
struct AttentionTiles {
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;
  static constexpr int64_t kTokenWords = kTile / kPerWord;

  const Attention& args;
  int64_t count = divide_up(args.seq_len, kTile);
  int64_t group = args.heads / args.kv_heads;
  int64_t padded_dim = divide_up(args.head_dim, 16) * 16;
  int64_t feature_words = args.head_dim / kPerWord;
  /// The room for one packed tile, in either layout.
  int64_t packed_words = kTokenWords * padded_dim;
  float scale = 1.0F / __builtin_sqrtf(static_cast<float>(args.head_dim));

  HeadTile<T> at(Rows rows, int64_t sequence, int64_t head, int64_t tile) const {
    T* data = static_cast<T*>(rows.data) + (sequence * args.seq_len + tile * kTile) * rows.stride;
    return {data + head * args.head_dim, rows.stride, least(kTile, args.seq_len - tile * kTile)};
  }

  float* log2_sums(int64_t sequence, int64_t head, int64_t tile) const {
    return args.log2_sums + (sequence * args.heads + head) * args.seq_len + tile * kTile;
  }

  int64_t first_key_tile(int64_t query_tile) const {
    const int64_t first_key = query_tile * kTile - args.window + 1;
    return first_key > 0 ? first_key / kTile : 0;
  }

  /// For a sum over features: word w of token t goes to out[t * token_step + w * word_step].
  void pack_features(HeadTile<T> from, Word* out, int64_t token_step, int64_t word_step) const {
    const int64_t words = feature_words;
    if (from.tokens < kTile) __builtin_memset(out, 0, kTile * words * sizeof(Word));
    for (int64_t token = 0; token < from.tokens; ++token) {
      const T* row = from.data + token * from.stride;
      for (int64_t w = 0; w < words; ++w)
        out[token * token_step + w * word_step] = Packing<T>::word(row + w * kPerWord);
    }
  }

  /// For a sum over tokens: [kTokenWords, padded_dim].
  void pack_tokens(HeadTile<T> from, Word* out) const {
    __builtin_memset(out, 0, packed_words * sizeof(Word));
    for (int64_t token = 0; token < from.tokens; token += kPerWord, out += padded_dim) {
      for_each_vector(args.head_dim, [&](int64_t i, int64_t n) {
        Vec rows[kPerWord]{};
        for (int64_t r = 0; r < least(kPerWord, from.tokens - token); ++r) {
          rows[r] = load(from.data + (token + r) * from.stride + i, n);
        }
        store(out + i, Packing<T>::words(rows));
      });
    }
  }

  /// out[key, query] = the dot products of feature-packed `keys` [key, word] and `queries` [word, query].
  void dot_products(const Word* keys, const Word* queries, float* out) const {
    multiply_tile<T>({kTile, kTile, feature_words, keys, feature_words, 1, queries, out, false});
  }

  /// sums[feature, query] += token-packed `values` weighted by `weights` [key word, query].
  void add_weighted(const Word* values, const Word* weights, float* sums) const {
    multiply_tile<T>({padded_dim, kTile, kTokenWords, values, 1, padded_dim, weights, sums, true});
  }

  /// Sets the scores that a query may not see to minus infinity.
  void mask(float* scores, int64_t query_tile, int64_t key_tile) const {
    const int64_t offset = (query_tile - key_tile) * kTile;
    if (offset > 0 && offset + kTile <= args.window) return;
    const auto window = static_cast<int32_t>(least(args.window, count * kTile));
    for (int64_t i = 0; i < kTileArea; i += kLanes) {
      const IndexVec distance = lane_indices() + static_cast<int32_t>(offset + i % kTile - i / kTile);
      const Vec causal = distance >= 0 ? load(scores + i) : splat(-kInfinity);
      store(scores + i, distance < window ? causal : splat(-kInfinity));
    }
  }

  /// Writes `sums` [feature, query] out as rows of tokens.
  void store_transposed(const float* sums, HeadTile<T> to) const {
    for (int64_t token = 0; token < to.tokens; ++token) {
      for_each_vector(args.head_dim, [&](int64_t i, int64_t n) {
        Vec row;
        for (int lane = 0; lane < kLanes; ++lane) row[lane] = sums[(i + lane) * kTile + token];
        store(to.data + token * to.stride + i, row, n);
      });
    }
  }
};

/// Hands out consecutive parts of a workspace of 32-bit values.
class Arena {
 public:
  Arena(Workspace kind, int64_t words) : next_(static_cast<Word*>(workspace(kind, words * sizeof(Word)))) {}

  Word* words(int64_t count) { return (next_ += count) - count; }
  float* floats(int64_t count) { return reinterpret_cast<float*>(words(count)); }

 private:
  Word* next_;
};

}  // namespace accelbench::kernels::ACCELBENCH_ISA
