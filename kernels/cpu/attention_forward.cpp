#include "kernels/cpu/attention_tiles.hpp"
#include "kernels/cpu/isa_set.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

/// The running softmax of one query tile, in base 2.
struct RunningSoftmax {
  float peak[kTile];
  float total[kTile];
};

/// Folds a tile of scores into the softmax: writes its weights and rescales what `sums` holds so far.
template <typename T>
void fold_scores(const AttentionTiles<T>& tiles, const float* scores, RunningSoftmax& softmax, Word* weights,
                 float* sums) {
  constexpr int64_t kPerWord = Packing<T>::kPerWord;
  const float to_base_two = tiles.scale * kLog2E;
  const int64_t features = tiles.padded_dim;
  for (int64_t query = 0; query < kTile; query += kLanes) {
    Vec largest[4] = {splat(-kInfinity), splat(-kInfinity), splat(-kInfinity), splat(-kInfinity)};
    for (int64_t key = 0; key < kTile; key += 4) {
      for (int r = 0; r < 4; ++r) largest[r] = larger(load(scores + (key + r) * kTile + query), largest[r]);
    }
    const Vec old_peak = load(softmax.peak + query);
    const Vec tile_peak = larger(larger(largest[0], largest[1]), larger(largest[2], largest[3]));
    const Vec peak = larger(tile_peak * to_base_two, old_peak);

    Vec total{};
#pragma GCC unroll 4
    for (int64_t key = 0; key < kTile; key += kPerWord) {
      Vec rows[kPerWord];
      for (int64_t r = 0; r < kPerWord; ++r) {
        rows[r] = power_of_two(load(scores + (key + r) * kTile + query) * to_base_two - peak);
        total += rows[r];
      }
      store(weights + key / kPerWord * kTile + query, Packing<T>::words(rows));
    }

    const Vec shrink = power_of_two(old_peak - peak);
    store(softmax.peak + query, peak);
    store(softmax.total + query, load(softmax.total + query) * shrink + total);
    for (int64_t f = 0; f < features; ++f)
      store(sums + f * kTile + query, load(sums + f * kTile + query) * shrink);
  }
}

/// `keys` and `values` are the packed tiles of this head's group.
template <typename T>
void attend_tile(const AttentionTiles<T>& tiles, int64_t sequence, int64_t head, int64_t tile,
                 const Word* keys, const Word* values) {
  const int64_t sum_count = tiles.padded_dim * kTile;
  Arena arena(Workspace::per_task, tiles.packed_words + 2 * kTileArea + sum_count);
  Word* queries = arena.words(tiles.packed_words);
  float* scores = arena.floats(kTileArea);
  Word* weights = arena.words(kTileArea);
  float* sums = arena.floats(sum_count);

  tiles.pack_features(tiles.at(tiles.args.q, sequence, head, tile), queries, 1, kTile);
  __builtin_memset(sums, 0, sum_count * sizeof(float));
  RunningSoftmax softmax{};
  // Finite, so that a tile which a query's window misses gives weights of zero rather than NaN.
  for (float& peak : softmax.peak) peak = -3e38F;

  for (int64_t key_tile = tiles.first_key_tile(tile); key_tile <= tile; ++key_tile) {
    tiles.dot_products(keys + key_tile * tiles.packed_words, queries, scores);
    tiles.mask(scores, tile, key_tile);
    fold_scores(tiles, scores, softmax, weights, sums);
    tiles.add_weighted(values + key_tile * tiles.packed_words, weights, sums);
  }

  for (int64_t i = 0; i < sum_count; i += kLanes)
    store(sums + i, load(sums + i) / load(softmax.total + i % kTile));
  const HeadTile<T> out = tiles.at(tiles.args.out, sequence, head, tile);
  tiles.store_transposed(sums, out);
  float* log2_sums = tiles.log2_sums(sequence, head, tile);
  for (int64_t query = 0; query < out.tokens; ++query) {
    log2_sums[query] = softmax.peak[query] + __builtin_log2f(softmax.total[query]);
  }
}

}  // namespace

void attention_forward(const Attention& args) {
  with_type(args.dtype, [&]<typename T>() {
    const AttentionTiles<T> tiles{args};
    const int64_t kv_tiles = args.batch * args.kv_heads * tiles.count;
    Arena arena(Workspace::shared, 2 * kv_tiles * tiles.packed_words);
    Word* keys = arena.words(kv_tiles * tiles.packed_words);
    Word* values = arena.words(kv_tiles * tiles.packed_words);

    for_each_task(kv_tiles, [&](int64_t task) {
      const int64_t sequence = task / tiles.count / args.kv_heads;
      const int64_t head = task / tiles.count % args.kv_heads;
      const int64_t offset = task * tiles.packed_words;
      tiles.pack_features(tiles.at(args.k, sequence, head, task % tiles.count), keys + offset,
                          tiles.feature_words, 1);
      tiles.pack_tokens(tiles.at(args.v, sequence, head, task % tiles.count), values + offset);
    });

    // A head's longest rows go first, so that the threads end together.
    for_each_task(args.batch * args.heads * tiles.count, [&](int64_t task) {
      const int64_t head = task / tiles.count;
      const int64_t offset = head / tiles.group * tiles.count * tiles.packed_words;
      attend_tile(tiles, head / args.heads, head % args.heads, tiles.count - 1 - task % tiles.count,
                  keys + offset, values + offset);
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
