// A counting sort. Each part of the tokens tallies its picks, the tallies become each part's first place for
// each expert, and the parts then hand out their places in order.
#include "kernels/cpu/isa_set.hpp"
#include "kernels/cpu/loops.hpp"

namespace accelbench::kernels::ACCELBENCH_ISA {
namespace {

constexpr int64_t kLeastTokensToSort = 512;

/// One part's, by expert.
struct Tally {
  int32_t places[kMostExperts];  ///< the number of picks, and later the next place
  int32_t real_picks[kMostExperts];
  double probabilities[kMostExperts];
};

void tally_tokens(const SortPicks& args, int64_t first, int64_t end, Tally& tally) {
  const auto [tokens, experts, top_k] = args.shape;
  for (int64_t expert = 0; expert < experts; ++expert) {
    tally.places[expert] = tally.real_picks[expert] = 0;
    tally.probabilities[expert] = 0;
  }
  for (int64_t token = first; token < end; ++token) {
    const int32_t* picks = args.picks + token * top_k;
    for (int64_t j = 0; j < top_k; ++j) ++tally.places[picks[j]];
    if (args.is_real[token] == 0) continue;
    for (int64_t j = 0; j < top_k; ++j) ++tally.real_picks[picks[j]];
    const float* probabilities = args.probabilities + token * experts;
    for (int64_t expert = 0; expert < experts; ++expert) tally.probabilities[expert] += probabilities[expert];
  }
}

void add_tallies(const SortPicks& args, Tally* tallies, int64_t parts) {
  int32_t place = 0;
  for (int64_t expert = 0; expert < args.shape.experts; ++expert) {
    int32_t real_picks = 0;
    double probabilities = 0;
    for (Tally* tally = tallies; tally < tallies + parts; ++tally) {
      const int32_t count = tally->places[expert];
      tally->places[expert] = place;
      place += count;
      real_picks += tally->real_picks[expert];
      probabilities += tally->probabilities[expert];
    }
    args.ends[expert] = place;
    args.load[expert] = static_cast<float>(real_picks);
    args.load[args.shape.experts + expert] = static_cast<float>(probabilities);
  }
}

}  // namespace

void sort_picks(const SortPicks& args, Launch /*launch*/) {
  const int64_t parts = least(kReductionParts, divide_up(args.shape.tokens, kLeastTokensToSort));
  const auto first_token = [&](int64_t part) { return args.shape.tokens * part / parts; };
  auto* tallies = static_cast<Tally*>(workspace(Workspace::shared, parts * sizeof(Tally)));
  for_each_task(parts, [&](int64_t part) {
    tally_tokens(args, first_token(part), first_token(part + 1), tallies[part]);
  });
  add_tallies(args, tallies, parts);
  for_each_task(parts, [&](int64_t part) {
    const int64_t end = first_token(part + 1) * args.shape.top_k;
    for (int64_t pick = first_token(part) * args.shape.top_k; pick < end; ++pick) {
      const int32_t row = tallies[part].places[args.picks[pick]]++;
      args.rows[pick] = row;
      args.row_weights[row] = args.weights[pick];
    }
  });
}

}  // namespace accelbench::kernels::ACCELBENCH_ISA
