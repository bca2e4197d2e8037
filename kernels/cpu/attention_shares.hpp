// How attention's backward pass is cut into tasks, so that the threads stay busy.
#pragma once

#include "kernels/cpu/attention_tiles.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {

/// Some of the query tiles that use one key/value head of one sequence. Each share has sums of its own for dK
/// and dV.
struct Share {
  /// Tiles are dealt out to and fro, since their cost grows with their index.
  bool has(int64_t tile) const {
    return (tile / count % 2 == 0 ? tile % count : count - 1 - tile % count) == index;
  }

  Sequence sequence;
  int64_t kv_head;
  int64_t index;
  int64_t count;       ///< of this head's shares
  int64_t first_sums;  ///< in tiles, where those of this head's shares start
};

/// Those of the longest sequences come first.
struct Shares {
  template <typename T>
  explicit Shares(const AttentionTiles<T>& tiles) {
    const Attention& args = tiles.args;
    for (int64_t i = 0; i < args.sequences; ++i) work_ += work_of(tiles.sequence(i)) * args.kv_heads;
    int64_t room = 0;
    for (int64_t i = 0; i < args.sequences; ++i) room += per_head(tiles.sequence(i)) * args.kv_heads;
    all = static_cast<Share*>(workspace(Workspace::tasks, room * sizeof(Share)));
    for (int64_t i = 0; i < args.sequences; ++i) {
      const Sequence sequence = tiles.sequence(i);
      const int64_t shares = per_head(sequence);
      for (int64_t head = 0; head < args.kv_heads; ++head, sum_tiles += shares * sequence.tiles) {
        for (int64_t index = 0; index < shares; ++index) insert({sequence, head, index, shares, sum_tiles});
      }
    }
  }

  Share* all;
  int64_t count = 0;
  int64_t sum_tiles = 0;

 private:
  static int64_t work_of(const Sequence& sequence) { return sequence.tiles * (sequence.tiles + 1); }

  /// The fewest that would fill the threads if all the work were of such sequences.
  int64_t per_head(const Sequence& sequence) const {
    if (sequence.tiles == 0) return 0;
    const int64_t heads = work_ / work_of(sequence);
    const int64_t threads = cpu_threads();
    int64_t shares = 1;
    while (shares < sequence.tiles && heads * shares * 10 < divide_up(heads * shares, threads) * threads * 9)
      ++shares;
    return shares;
  }

  void insert(const Share& share) {
    int64_t place = count++;
    for (; place > 0 && all[place - 1].sequence.tiles < share.sequence.tiles; --place)
      all[place] = all[place - 1];
    all[place] = share;
  }

  int64_t work_ = 0;
};

}  // namespace accelbench::kernels::ACCELBENCH_ISA
