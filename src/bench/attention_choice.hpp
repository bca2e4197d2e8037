// Choosing among the ways to call LibTorch's attention by trying them, so that all ranks take the same one.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bench/ranks/ranks.hpp"
#include "job/job.hpp"

namespace accelbench {

struct AttentionVariant {
  AttentionKernel back_end = AttentionKernel::automatic;
  bool repeats_kv_heads = false;  ///< which also makes Q, K and V dense

  KvHeads layout() const { return repeats_kv_heads ? KvHeads::repeated : KvHeads::grouped; }
  bool operator==(const AttentionVariant&) const = default;
};

/// Rules out one variant. Any other failure rules out its whole back end.
struct WrongResults : RunFailed {
  using RunFailed::RunFailed;
};

class AttentionChooser {
 public:
  /// Returns a variant's time, or throws RunFailed.
  using Trial = std::function<double(const AttentionVariant&)>;

  explicit AttentionChooser(Ranks& ranks) : ranks_(ranks) {}

  /// Of the variants that work on every rank: the first, unless rank 0 finds another over 3% faster. All
  /// ranks call it.
  std::optional<AttentionVariant> fastest(const std::vector<AttentionVariant>& variants, const Trial& trial);

  /// A back end that has failed on any rank is never called again, since LibTorch may then crash.
  bool has_failed(AttentionKernel back_end) const { return failed_.contains(back_end); }
  /// One sentence for each such back end, and for each variant that was wrong.
  std::vector<std::string> failures() const;

 private:
  Ranks& ranks_;
  std::set<AttentionKernel> failed_;
  std::map<std::string, std::string> failures_;
};

}  // namespace accelbench
