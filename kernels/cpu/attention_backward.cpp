#include "kernels/cpu/attention_shares.hpp"
#include "kernels/cpu/isa_set.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

/// One key/value head's packed tiles, and a task's own sums of their gradients as [key, padded_dim].
struct KeyValueTiles {
  Word* keys_by_feature;
  Word* keys_by_token;
  Word* values_by_feature;
  float* dk;
  float* dv;
};

/// One head's tile of queries, packed, with the sums of its gradient as [feature, query].
template <typename T>
struct QueryTile {
  static int64_t words(const AttentionTiles<T>& tiles) {
    return 4 * tiles.packed_words + tiles.padded_dim * kTile;
  }

  void open(const AttentionTiles<T>& tiles, const AttentionGradients& grads, const TilePlace& place,
            Arena& arena) {
    const HeadTile<T> q = tiles.at(tiles.args.q, place);
    const HeadTile<T> d_out = tiles.at(grads.d_out, place);
    dq_out = tiles.at(grads.dq, place);
    tiles.pack_features_transposed(q, q_by_feature = arena.words(tiles.packed_words));
    tiles.pack_features_transposed(d_out, d_out_by_feature = arena.words(tiles.packed_words));
    tiles.pack_tokens(q, q_by_token = arena.words(tiles.packed_words));
    tiles.pack_tokens(d_out, d_out_by_token = arena.words(tiles.packed_words));
    __builtin_memset(dq = arena.floats(tiles.padded_dim * kTile), 0,
                     tiles.padded_dim * kTile * sizeof(float));
    __builtin_memcpy(log2_sums, tiles.log2_sums(place), q.tokens * sizeof(float));
    tiles.row_dots(tiles.at(tiles.args.out, place), d_out, 1, mean_weight_grads);
  }

  int64_t index;
  HeadTile<T> dq_out;
  Word* q_by_feature;
  Word* q_by_token;
  Word* d_out_by_feature;
  Word* d_out_by_token;
  float* dq;
  alignas(64) float log2_sums[kTile];
  alignas(64) float mean_weight_grads[kTile];
};

/// The backward pass of query tiles that use one key/value head. Several go through the keys together, since
/// a long sequence's keys and their gradients do not stay in a core's own cache.
template <typename T>
class QueryBatch {
 public:
  QueryBatch(const AttentionTiles<T>& tiles, const AttentionGradients& grads, const KeyValueTiles& kv)
      : tiles_(tiles), grads_(grads), kv_(kv) {}

  /// In ascending order of `tile`.
  void add(const TilePlace& place) {
    queries_[count_] = {place.tile};
    queries_[count_++].open(tiles_, grads_, place, free_);
    if (count_ == kMostTiles) finish();
  }

  void finish() {
    if (count_ == 0) return;
    for (int64_t key_tile = tiles_.first_key_tile(queries_[0].index); key_tile <= queries_[count_ - 1].index;
         ++key_tile) {
      for (int64_t i = 0; i < count_; ++i) {
        if (tiles_.first_key_tile(queries_[i].index) <= key_tile && key_tile <= queries_[i].index)
          meet(queries_[i], key_tile);
      }
    }
    for (int64_t i = 0; i < count_; ++i) tiles_.store_transposed(queries_[i].dq, queries_[i].dq_out);
    count_ = 0;
    free_ = arena_;
  }

 private:
  using Element = typename Packing<T>::Element;
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;
  static constexpr int64_t kQueryWords = kTile / kPerWord;
  static constexpr int64_t kMostTiles = 4;

  void meet(const QueryTile<T>& query, int64_t key_tile) {
    const int64_t packed = key_tile * tiles_.packed_words;
    const int64_t dim = tiles_.padded_dim;
    for (int64_t key = 0; key < kTile; key += kStrip) {
      tiles_.dot_products(kv_.keys_by_feature + packed, key, query.q_by_feature, scores_);
      tiles_.mask(scores_, (query.index - key_tile) * kTile - key);
      tiles_.dot_products(kv_.values_by_feature + packed, key, query.d_out_by_feature, weight_grads_);
      differentiate_softmax(query, key);
    }
    const int64_t sums = key_tile * kTile * dim;
    multiply_tile<T, true>({kTile, dim, kQueryWords, weights_, query.d_out_by_token, kv_.dv + sums});
    multiply_tile<T, true>({kTile, dim, kQueryWords, score_grads_, query.q_by_token, kv_.dk + sums});
    // With one value a word, pairing along keys and along queries are the same layout.
    tiles_.add_weighted(kv_.keys_by_token + packed, kPerWord > 1 ? score_grads_by_key_ : score_grads_,
                        query.dq);
  }

  /// Of the strip that starts at `key`.
  __attribute__((noinline)) void differentiate_softmax(const QueryTile<T>& tile, int64_t key) {
    const float scale = tiles_.scale;
    const float to_base_two = tiles_.to_base_two;
    auto* weights = reinterpret_cast<Element*>(weights_) + key * kTile;
    auto* score_grads = reinterpret_cast<Element*>(score_grads_) + key * kTile;
    for (int64_t query = 0; query < kTile; query += kLanes) {
      const Vec log2_sum = load(tile.log2_sums + query);
      const Vec mean = load(tile.mean_weight_grads + query);
#pragma GCC unroll 4
      for (int64_t row = 0; row < kStrip; row += kPerWord) {
        Vec rows[kPerWord];
        for (int64_t r = 0; r < kPerWord; ++r) {
          const int64_t i = (row + r) * kTile + query;
          const Vec weight = power_of_two(load(scores_ + i) * to_base_two - log2_sum);
          rows[r] = weight * ((load(weight_grads_ + i) - mean) * scale);
          store(weights + i, weight);
          store(score_grads + i, rows[r]);
        }
        if constexpr (kPerWord > 1)
          store(score_grads_by_key_ + (key + row) / kPerWord * kTile + query, Packing<T>::words(rows));
      }
    }
  }

  const AttentionTiles<T>& tiles_;
  const AttentionGradients& grads_;
  KeyValueTiles kv_;
  Arena arena_{Workspace::per_task, kMostTiles* QueryTile<T>::words(tiles_)};
  Arena free_ = arena_;
  QueryTile<T> queries_[kMostTiles];
  int64_t count_ = 0;

  alignas(64) float scores_[kStrip * kTile];
  alignas(64) float weight_grads_[kStrip * kTile];
  alignas(64) Word weights_[kTile * kQueryWords];
  alignas(64) Word score_grads_[kTile * kQueryWords];
  alignas(64) Word score_grads_by_key_[kPerWord > 1 ? kTile* kQueryWords : 1];
};

template <typename T>
void store_sum_of_shares(const AttentionTiles<T>& tiles, const float* sums, int64_t shares,
                         int64_t share_stride, HeadTile<T> to) {
  for (int64_t token = 0; token < to.tokens; ++token, sums += tiles.padded_dim) {
    for_each_vector(tiles.args.head_dim, [&](int64_t i, int64_t n) {
      Vec sum{};
      for (int64_t share = 0; share < shares; ++share) sum += load(sums + share * share_stride + i);
      store(to.data + token * to.stride + i, sum, n);
    });
  }
}

template <typename T>
void backward(const Attention& args, const AttentionGradients& grads) {
  const AttentionTiles<T> tiles{args};
  const Shares shares(tiles);
  const int64_t kv_tiles = args.kv_heads * tiles.count;
  const int64_t words = kv_tiles * tiles.packed_words;
  const int64_t tile_sums = kTile * tiles.padded_dim;
  Arena arena(Workspace::shared, 3 * words + 2 * shares.sum_tiles * tile_sums);
  const KeyValueTiles all{arena.words(words), arena.words(words), arena.words(words),
                          arena.floats(shares.sum_tiles * tile_sums),
                          arena.floats(shares.sum_tiles * tile_sums)};

  for_each_task(kv_tiles, [&](int64_t task) {
    const int64_t offset = task * tiles.packed_words;
    tiles.pack_features(tiles.kv_tile(args.k, task), all.keys_by_feature + offset);
    tiles.pack_tokens_transposed(tiles.kv_tile(args.k, task), all.keys_by_token + offset);
    tiles.pack_features(tiles.kv_tile(args.v, task), all.values_by_feature + offset);
  });

  for_each_task(shares.count, [&](int64_t task) {
    const Share& share = shares.all[task];
    const int64_t length = share.sequence.tiles;
    const int64_t offset = tiles.first_kv_tile(share.sequence, share.kv_head) * tiles.packed_words;
    const int64_t sums = (share.first_sums + share.index * length) * tile_sums;
    const KeyValueTiles kv{all.keys_by_feature + offset, all.keys_by_token + offset,
                           all.values_by_feature + offset, all.dk + sums, all.dv + sums};
    [[maybe_unused]] const TileUnit unit;
    __builtin_memset(kv.dk, 0, length * tile_sums * sizeof(float));
    __builtin_memset(kv.dv, 0, length * tile_sums * sizeof(float));
    QueryBatch<T> batch(tiles, grads, kv);
    for (int64_t tile = 0; tile < length; ++tile) {
      for (int64_t member = 0; share.has(tile) && member < tiles.group; ++member)
        batch.add({share.sequence, share.kv_head * tiles.group + member, tile});
    }
    batch.finish();
  });

  for_each_task(shares.count, [&](int64_t task) {
    const Share& share = shares.all[task];
    const int64_t stride = share.sequence.tiles * tile_sums;
    for (int64_t tile = share.index; tile < share.sequence.tiles; tile += share.count) {
      const TilePlace place{share.sequence, share.kv_head, tile};
      const int64_t offset = (share.first_sums + tile) * tile_sums;
      store_sum_of_shares(tiles, all.dk + offset, share.count, stride, tiles.at(grads.dk, place));
      store_sum_of_shares(tiles, all.dv + offset, share.count, stride, tiles.at(grads.dv, place));
    }
  });
}

}  // namespace

void attention_backward(const Attention& args, const AttentionGradients& grads) {
  with_type(args.dtype, [&]<typename T>() { backward<T>(args, grads); });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
