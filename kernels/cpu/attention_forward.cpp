#include "kernels/cpu/attention_tiles.hpp"
#include "kernels/cpu/isa_set.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

/// The forward pass of one query tile against all the keys that it sees.
///
/// Weights are 2^(score - base). A query's base need only be near its largest score, so it starts as the
/// score of its own key and rises only if a tile's weights come out too large. Most tiles then take one pass.
template <typename T>
class AttendingTile {
 public:
  AttendingTile(const AttentionTiles<T>& tiles, const TilePlace& place)
      : tiles_(tiles),
        tile_(place.tile),
        out_(tiles.at(tiles.args.out, place)),
        log2_sums_(tiles.log2_sums(place)) {
    const HeadTile<T> q = tiles.at(tiles.args.q, place);
    tiles.pack_features_transposed(q, queries_);
    tiles.row_dots(q, tiles.at(tiles.args.k, {place.sequence, place.head / tiles.group, place.tile}),
                   tiles.to_base_two, bases_);
    __builtin_memset(sums_, 0, tiles.padded_dim * kTile * sizeof(float));
  }

  /// `keys` and `values` are the packed tiles of this head's group.
  void run(const Word* keys, const Word* values) {
    for (int64_t key_tile = tiles_.first_key_tile(tile_); key_tile <= tile_; ++key_tile) {
      if (!weigh(keys, key_tile)) {
        raise_bases(keys, key_tile);
        weigh(keys, key_tile);
      }
      for (int64_t query = 0; query < kTile; query += kLanes)
        store(totals_ + query, load(totals_ + query) + load(tile_totals_ + query));
      tiles_.add_weighted(values + key_tile * tiles_.packed_words, weights_, sums_);
    }
    for (int64_t i = 0; i < tiles_.padded_dim * kTile; i += kLanes)
      store(sums_ + i, load(sums_ + i) / load(totals_ + i % kTile));
    tiles_.store_transposed(sums_, out_);
    for (int64_t query = 0; query < out_.tokens; ++query)
      log2_sums_[query] = bases_[query] + __builtin_log2f(totals_[query]);
  }

 private:
  static constexpr int64_t kPerWord = Packing<T>::kPerWord;

  void score_strip(const Word* keys, int64_t key_tile, int64_t key) {
    tiles_.dot_products(keys + key_tile * tiles_.packed_words, key, queries_, scores_);
    tiles_.mask(scores_, (tile_ - key_tile) * kTile - key);
  }

  /// Writes a tile's weights and their totals, and says whether they are small enough to keep.
  __attribute__((noinline)) bool weigh(const Word* keys, int64_t key_tile) {
    constexpr float kLargestTotal = 0x1p16F;
    const float to_base_two = tiles_.to_base_two;
    __builtin_memset(tile_totals_, 0, sizeof tile_totals_);
    for (int64_t key = 0; key < kTile; key += kStrip) {
      score_strip(keys, key_tile, key);
      Word* weights = weights_ + key / kPerWord * kTile;
      for (int64_t query = 0; query < kTile; query += kLanes) {
        const Vec base = load(bases_ + query);
        Vec total = load(tile_totals_ + query);
#pragma GCC unroll 4
        for (int64_t row = 0; row < kStrip; row += kPerWord) {
          Vec rows[kPerWord];
          for (int64_t r = 0; r < kPerWord; ++r) {
            rows[r] = power_of_two(load(scores_ + (row + r) * kTile + query) * to_base_two - base);
            total += rows[r];
          }
          store(weights + row / kPerWord * kTile + query, Packing<T>::words(rows));
        }
        store(tile_totals_ + query, total);
      }
    }
    int too_large = 0;
    for (const float total : tile_totals_) too_large += total > kLargestTotal ? 1 : 0;
    return too_large == 0;
  }

  void raise_bases(const Word* keys, int64_t key_tile) {
    float raised[kTile];
    __builtin_memcpy(raised, bases_, sizeof raised);
    for (int64_t key = 0; key < kTile; key += kStrip) {
      score_strip(keys, key_tile, key);
      for (int64_t i = 0; i < kStrip * kTile; i += kLanes)
        store(raised + i % kTile, larger(load(scores_ + i) * tiles_.to_base_two, load(raised + i % kTile)));
    }
    for (int64_t query = 0; query < kTile; query += kLanes) {
      const Vec shrink = power_of_two(load(bases_ + query) - load(raised + query));
      store(bases_ + query, load(raised + query));
      store(totals_ + query, load(totals_ + query) * shrink);
      for (int64_t f = 0; f < tiles_.padded_dim; ++f)
        store(sums_ + f * kTile + query, load(sums_ + f * kTile + query) * shrink);
    }
  }

  const AttentionTiles<T>& tiles_;
  int64_t tile_;
  HeadTile<T> out_;
  float* log2_sums_;
  alignas(64) float bases_[kTile]{};
  alignas(64) float totals_[kTile]{};
  alignas(64) float tile_totals_[kTile]{};
  alignas(64) float scores_[kStrip * kTile];

  Arena arena_{Workspace::per_task, tiles_.packed_words + kTileArea + tiles_.padded_dim* kTile};
  Word* queries_ = arena_.words(tiles_.packed_words);
  Word* weights_ = arena_.words(kTileArea / kPerWord);
  float* sums_ = arena_.floats(tiles_.padded_dim * kTile);
};

}  // namespace

void attention_forward(const Attention& args) {
  with_type(args.dtype, [&]<typename T>() {
    const AttentionTiles<T> tiles{args};
    const int64_t kv_tiles = args.kv_heads * tiles.count;
    Arena arena(Workspace::shared, 2 * kv_tiles * tiles.packed_words);
    Word* keys = arena.words(kv_tiles * tiles.packed_words);
    Word* values = arena.words(kv_tiles * tiles.packed_words);

    for_each_task(kv_tiles, [&](int64_t task) {
      tiles.pack_features(tiles.kv_tile(args.k, task), keys + task * tiles.packed_words);
      tiles.pack_tokens_transposed(tiles.kv_tile(args.v, task), values + task * tiles.packed_words);
    });

    // A head's longest rows go first, so that the threads end together.
    for_each_task(args.heads * tiles.count, [&](int64_t task) {
      TilePlace place = tiles.place(task, args.heads);
      place.tile = place.sequence.tiles - 1 - place.tile;
      const int64_t offset =
          tiles.first_kv_tile(place.sequence, place.head / tiles.group) * tiles.packed_words;
      [[maybe_unused]] const TileUnit unit;
      AttendingTile<T>(tiles, place).run(keys + offset, values + offset);
    });
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
