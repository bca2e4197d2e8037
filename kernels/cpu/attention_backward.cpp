#include "kernels/cpu/attention_tiles.hpp"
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

/// The backward pass of one query tile against all the keys that it sees.
template <typename T>
class QueryTile {
 public:
  QueryTile(const AttentionTiles<T>& tiles, const AttentionGradients& grads, int64_t sequence, int64_t head,
            int64_t tile)
      : tiles_(tiles), tile_(tile), dq_out_(tiles.at(grads.dq, sequence, head, tile)) {
    const HeadTile<T> q = tiles.at(tiles.args.q, sequence, head, tile);
    const HeadTile<T> out = tiles.at(tiles.args.out, sequence, head, tile);
    const HeadTile<T> d_out = tiles.at(grads.d_out, sequence, head, tile);
    tiles.pack_features(q, q_by_feature_, 1, kTile);
    tiles.pack_features(d_out, d_out_by_feature_, 1, kTile);
    tiles.pack_tokens(q, q_by_token_);
    tiles.pack_tokens(d_out, d_out_by_token_);
    __builtin_memcpy(log2_sums_, tiles.log2_sums(sequence, head, tile), q.tokens * sizeof(float));
    __builtin_memset(dq_, 0, tiles.padded_dim * kTile * sizeof(float));
    for (int64_t query = 0; query < q.tokens; ++query) {
      Vec sum{};
      for_each_vector(tiles.args.head_dim, [&](int64_t i, int64_t n) {
        sum += load(out.data + query * out.stride + i, n) * load(d_out.data + query * d_out.stride + i, n);
      });
      mean_weight_grads_[query] = sum_lanes(sum);
    }
  }

  void run(const KeyValueTiles& kv) {
    for (int64_t key_tile = tiles_.first_key_tile(tile_); key_tile <= tile_; ++key_tile) {
      const int64_t packed = key_tile * tiles_.packed_words;
      const int64_t sums = key_tile * kTile * tiles_.padded_dim;
      tiles_.dot_products(kv.keys_by_feature + packed, q_by_feature_, scores_);
      tiles_.mask(scores_, tile_, key_tile);
      tiles_.dot_products(kv.values_by_feature + packed, d_out_by_feature_, weight_grads_);
      differentiate_softmax();
      add_over_queries(weights_, d_out_by_token_, kv.dv + sums);
      add_over_queries(score_grads_, q_by_token_, kv.dk + sums);
      tiles_.add_weighted(kv.keys_by_token + packed, score_grads_by_key_, dq_);
    }
    tiles_.store_transposed(dq_, dq_out_);
  }

 private:
  using Element = typename Packing<T>::Element;
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;

  void differentiate_softmax() {
    const float scale = tiles_.scale;
    const float to_base_two = scale * kLog2E;
    const float* scores = scores_;
    const float* weight_grads = weight_grads_;
    auto* weights = reinterpret_cast<Element*>(weights_);
    auto* score_grads = reinterpret_cast<Element*>(score_grads_);
    Word* score_grads_by_key = score_grads_by_key_;
    for (int64_t key = 0; key < kTile; key += kPerWord) {
#pragma GCC unroll 4
      for (int64_t query = 0; query < kTile; query += kLanes) {
        Vec rows[kPerWord];
        for (int64_t r = 0; r < kPerWord; ++r) {
          const int64_t i = (key + r) * kTile + query;
          const Vec weight = power_of_two(load(scores + i) * to_base_two - load(log2_sums_ + query));
          rows[r] = weight * ((load(weight_grads + i) - load(mean_weight_grads_ + query)) * scale);
          store(weights + i, weight);
          store(score_grads + i, rows[r]);
        }
        if constexpr (kPerWord > 1)
          store(score_grads_by_key + key / kPerWord * kTile + query, Packing<T>::words(rows));
      }
    }
  }

  /// sums[key, feature] += factors[key, query] rows[query, feature].
  void add_over_queries(const Word* factors, const Word* rows, float* sums) const {
    constexpr int64_t kDepth = AttentionTiles<T>::kTokenWords;
    multiply_tile<T>({kTile, tiles_.padded_dim, kDepth, factors, kDepth, 1, rows, sums, true});
  }

  const AttentionTiles<T>& tiles_;
  int64_t tile_;
  HeadTile<T> dq_out_;
  float log2_sums_[kTile]{};
  float mean_weight_grads_[kTile]{};

  Arena arena_{Workspace::per_task, 4 * tiles_.packed_words + 5 * kTileArea + tiles_.padded_dim* kTile};
  Word* q_by_feature_ = arena_.words(tiles_.packed_words);
  Word* q_by_token_ = arena_.words(tiles_.packed_words);
  Word* d_out_by_feature_ = arena_.words(tiles_.packed_words);
  Word* d_out_by_token_ = arena_.words(tiles_.packed_words);
  float* scores_ = arena_.floats(kTileArea);
  float* weight_grads_ = arena_.floats(kTileArea);
  Word* weights_ = arena_.words(kTileArea / kPerWord);
  Word* score_grads_ = arena_.words(kTileArea / kPerWord);
  // With one value a word, pairing along keys and along queries are the same layout.
  Word* score_grads_by_key_ = kPerWord > 1 ? arena_.words(kTileArea / kPerWord) : score_grads_;
  float* dq_ = arena_.floats(tiles_.padded_dim * kTile);
};

/// Into how many tasks to cut each key/value head so that the threads stay busy. Each costs a copy of dK and
/// dV.
int64_t shares_per_head(int64_t heads, int64_t tiles) {
  int64_t shares = 1;
  const int64_t threads = cpu_threads();
  while (shares < tiles && heads * shares * 10 < divide_up(heads * shares, threads) * threads * 9) ++shares;
  return shares;
}

/// Deals tiles out to and fro, since their cost grows with their index.
int64_t share_of(int64_t tile, int64_t shares) {
  return tile / shares % 2 == 0 ? tile % shares : shares - 1 - tile % shares;
}

template <typename T>
void store_sum_of_shares(const AttentionTiles<T>& tiles, const float* sums, int64_t shares, HeadTile<T> to) {
  const int64_t share_stride = tiles.count * kTile * tiles.padded_dim;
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
  const int64_t heads = args.batch * args.kv_heads;
  const int64_t shares = shares_per_head(heads, tiles.count);
  const int64_t head_words = tiles.count * tiles.packed_words;
  const int64_t head_sums = tiles.count * kTile * tiles.padded_dim;
  Arena arena(Workspace::shared, heads * (3 * head_words + 2 * shares * head_sums));
  const KeyValueTiles all{arena.words(heads * head_words), arena.words(heads * head_words),
                          arena.words(heads * head_words), arena.floats(heads * shares * head_sums),
                          arena.floats(heads * shares * head_sums)};
  const auto tile_of = [&](Rows rows, int64_t task) {
    const int64_t head = task / tiles.count;
    return tiles.at(rows, head / args.kv_heads, head % args.kv_heads, task % tiles.count);
  };

  for_each_task(heads * tiles.count, [&](int64_t task) {
    const int64_t offset = task * tiles.packed_words;
    tiles.pack_features(tile_of(args.k, task), all.keys_by_feature + offset, tiles.feature_words, 1);
    tiles.pack_tokens(tile_of(args.k, task), all.keys_by_token + offset);
    tiles.pack_features(tile_of(args.v, task), all.values_by_feature + offset, tiles.feature_words, 1);
  });

  for_each_task(heads * shares, [&](int64_t task) {
    const int64_t head = task / shares;
    const int64_t offset = head * head_words;
    const KeyValueTiles kv{all.keys_by_feature + offset, all.keys_by_token + offset,
                           all.values_by_feature + offset, all.dk + task * head_sums,
                           all.dv + task * head_sums};
    __builtin_memset(kv.dk, 0, head_sums * sizeof(float));
    __builtin_memset(kv.dv, 0, head_sums * sizeof(float));
    for (int64_t tile = 0; tile < tiles.count; ++tile) {
      if (share_of(tile, shares) != task % shares) continue;
      for (int64_t member = 0; member < tiles.group; ++member) {
        QueryTile<T>(tiles, grads, head / args.kv_heads, head % args.kv_heads * tiles.group + member, tile)
            .run(kv);
      }
    }
  });

  for_each_task(heads * tiles.count, [&](int64_t task) {
    const int64_t offset =
        task / tiles.count * shares * head_sums + task % tiles.count * kTile * tiles.padded_dim;
    store_sum_of_shares(tiles, all.dk + offset, shares, tile_of(grads.dk, task));
    store_sum_of_shares(tiles, all.dv + offset, shares, tile_of(grads.dv, task));
  });
}

}  // namespace

void attention_backward(const Attention& args, const AttentionGradients& grads) {
  with_type(args.dtype, [&]<typename T>() { backward<T>(args, grads); });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
