// What attention's two passes share: tile geometry, packing and the mask.
//
// A score tile is held transposed, [key, query]. Vector lanes then run along queries, and the softmax needs
// no sum across lanes.
#pragma once

#include "kernels/cpu/cpu_kernels.hpp"
#include "kernels/cpu/tile_gemm.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

/// Up to kTile tokens of one head.
template <typename T>
struct HeadTile {
  T* data;
  int64_t stride;
  int64_t tokens;
};

/// One sequence. The tiles of all are counted in order.
struct Sequence {
  int64_t first_token;
  int64_t length;
  int64_t first_tile;
  int64_t tiles;
};

/// One tile of one head of a sequence.
struct TilePlace {
  Sequence sequence;
  int64_t head;
  int64_t tile;
};

/// For each sequence, and then for the end, the tiles that come before it.
inline const int64_t* count_tiles(const Attention& args) {
  auto* first_tiles =
      static_cast<int64_t*>(workspace(Workspace::index, (args.sequences + 1) * sizeof(int64_t)));
  first_tiles[0] = 0;
  for (int64_t i = 0; i < args.sequences; ++i)
    first_tiles[i + 1] = first_tiles[i] + divide_up(args.starts[i + 1] - args.starts[i], kTile);
  return first_tiles;
}

template <typename T>
struct AttentionTiles {
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;
  static constexpr int64_t kTokenWords = kTile / kPerWord;

  const Attention& args;
  const int64_t* first_tiles = count_tiles(args);
  int64_t count = first_tiles[args.sequences];
  int64_t group = args.heads / args.kv_heads;
  int64_t padded_dim = divide_up(args.head_dim, 16) * 16;
  int64_t feature_words = kUsesAmx<T> ? divide_up(args.head_dim, 32) * 16 : args.head_dim / kPerWord;
  /// The room for one packed tile, in any layout.
  int64_t packed_words = kUsesAmx<T> ? kTile * feature_words : kTokenWords * padded_dim;
  float scale = 1.0F / __builtin_sqrtf(static_cast<float>(args.head_dim));
  float to_base_two = scale * kLog2E;

  Sequence sequence(int64_t index) const {
    return {args.starts[index], args.starts[index + 1] - args.starts[index], first_tiles[index],
            first_tiles[index + 1] - first_tiles[index]};
  }

  /// `index` counts tiles within `heads` heads within sequences.
  TilePlace place(int64_t index, int64_t heads) const {
    int64_t low = 0;
    for (int64_t high = args.sequences; high - low > 1;) {
      const int64_t middle = (low + high) / 2;
      (first_tiles[middle] * heads <= index ? low : high) = middle;
    }
    const Sequence found = sequence(low);
    const int64_t within = index - found.first_tile * heads;
    return {found, within / found.tiles, within % found.tiles};
  }

  /// The index of a key/value head's first tile, as place() counts them.
  int64_t first_kv_tile(const Sequence& of, int64_t kv_head) const {
    return of.first_tile * args.kv_heads + kv_head * of.tiles;
  }

  HeadTile<T> at(Rows rows, const TilePlace& place) const {
    T* data = static_cast<T*>(rows.data) + (place.sequence.first_token + place.tile * kTile) * rows.stride;
    return {data + place.head * args.head_dim, rows.stride,
            least(kTile, place.sequence.length - place.tile * kTile)};
  }

  HeadTile<T> kv_tile(Rows rows, int64_t index) const { return at(rows, place(index, args.kv_heads)); }

  float* log2_sums(const TilePlace& place) const {
    return args.log2_sums + place.head * args.starts[args.sequences] + place.sequence.first_token +
           place.tile * kTile;
  }

  int64_t first_key_tile(int64_t query_tile) const {
    const int64_t first_key = query_tile * kTile - args.window + 1;
    return first_key > 0 ? first_key / kTile : 0;
  }

  /// out[key, query] = the dot products of kStrip keys, from `key` on, of `keys` [key, word] and `queries`
  /// [word, query].
  void dot_products(const Word* keys, int64_t key, const Word* queries, float* out) const {
    multiply_tile<T, false>({kStrip, kTile, feature_words, keys + key * feature_words, queries, out});
  }

  /// Sets the scores of a strip that a query may not see to minus infinity. `offset` is how far the first
  /// query comes after the first key.
  void mask(float* scores, int64_t offset) const {
    const int64_t window = least(args.window, count * kTile);
    if (offset >= kStrip && offset + kTile <= window) return;
    for (int64_t i = 0; i < kStrip * kTile; i += kLanes) {
      // A key that comes later wraps round to a great distance.
      const auto distance =
          same_bits<BitsVec>(lane_indices() + static_cast<int32_t>(offset + i % kTile - i / kTile));
      store(scores + i, distance < static_cast<uint32_t>(window) ? load(scores + i) : splat(-kInfinity));
    }
  }

  /// out[token] = factor times the dot product of that token's rows.
  void row_dots(HeadTile<T> a, HeadTile<T> b, float factor, float* out) const {
    for (int64_t first = 0; first < a.tokens; first += kLanes) {
      Vec sums[kLanes]{};
      for (int64_t i = 0; i < least(kLanes, a.tokens - first); ++i) {
        for_each_vector(args.head_dim, [&](int64_t f, int64_t n) {
          sums[i] +=
              load(a.data + (first + i) * a.stride + f, n) * load(b.data + (first + i) * b.stride + f, n);
        });
      }
      transpose(sums);
      Vec dots{};
      for (const Vec part : sums) dots += part;
      store(out + first, dots * factor);
    }
  }

  /// For a sum over features, on the left: [token, feature_words].
  void pack_features(HeadTile<T> from, Word* out) const {
    constexpr int64_t kSpan = kLanes * kPerWord;
    if (from.tokens < kTile || feature_words * kPerWord > args.head_dim)
      __builtin_memset(out, 0, kTile * feature_words * sizeof(Word));
    for (int64_t token = 0; token < from.tokens; ++token) {
      for (int64_t i = 0; i < args.head_dim; i += kSpan) {
        const int64_t length = least(kSpan, args.head_dim - i);
        store(reinterpret_cast<float*>(out + token * feature_words + i / kPerWord),
              Packing<T>::words_along(from.data + token * from.stride + i, length), length / kPerWord);
      }
    }
  }

  /// And on the right: [feature_words, token].
  void pack_features_transposed(HeadTile<T> from, Word* out) const {
    if (feature_words * kPerWord > args.head_dim)
      __builtin_memset(out, 0, kTile * feature_words * sizeof(Word));
    for (int64_t token = 0; token < kTile; token += kLanes)
      pack_transposed<T>(from.data + token * from.stride, from.stride, from.tokens - token, args.head_dim,
                         out + token, kTile);
  }

  /// For a sum over tokens, on the right: [kTokenWords, padded_dim].
  void pack_tokens(HeadTile<T> from, Word* out) const {
    __builtin_memset(out, 0, packed_words * sizeof(Word));
    for (int64_t token = 0; token < from.tokens; token += kPerWord, out += padded_dim) {
      for_each_vector(args.head_dim, [&](int64_t i, int64_t n) {
        store(out + i, Packing<T>::words_across(from.data + token * from.stride + i, from.stride,
                                                from.tokens - token, n));
      });
    }
  }

  /// And on the left: [padded_dim, kTokenWords].
  void pack_tokens_transposed(HeadTile<T> from, Word* out) const {
    for (int64_t feature = 0; feature < padded_dim; feature += kLanes) {
      for (int64_t word = 0; word < kTokenWords; word += kLanes) {
        Vec rows[kLanes]{};
        for (int64_t i = 0, token = word * kPerWord;
             i < kLanes && token < from.tokens && feature < args.head_dim; ++i, token += kPerWord) {
          rows[i] = Packing<T>::words_across(from.data + token * from.stride + feature, from.stride,
                                             from.tokens - token, least(kLanes, args.head_dim - feature));
        }
        transpose(rows);
        for (int64_t i = 0; i < kLanes; ++i) store(out + (feature + i) * kTokenWords + word, rows[i]);
      }
    }
  }

  /// sums[feature, query] += `values` [feature, key word] weighted by `weights` [key word, query].
  void add_weighted(const Word* values, const Word* weights, float* sums) const {
    multiply_tile<T, true>({padded_dim, kTile, kTokenWords, values, weights, sums});
  }

  /// Writes `sums` [feature, query] out as rows of tokens.
  void store_transposed(const float* sums, HeadTile<T> to) const {
    for (int64_t token = 0; token < to.tokens; token += kLanes) {
      for_each_vector(args.head_dim, [&](int64_t feature, int64_t n) {
        Vec rows[kLanes];
        for (int64_t i = 0; i < kLanes; ++i) rows[i] = load(sums + (feature + i) * kTile + token);
        transpose(rows);
        for (int64_t i = 0; i < least(kLanes, to.tokens - token); ++i)
          store(to.data + (token + i) * to.stride + feature, rows[i], n);
      });
    }
  }
};

}  // namespace accelbench::kernels::ACCELBENCH_ISA
