#include "engine/audit/collectives.hpp"

#include <ATen/ops/zeros.h>

#include <cmath>
#include <mutex>

#include "engine/audit/row_formula.hpp"
#include "kernels/element.hpp"

namespace accelbench {
namespace {

constexpr int64_t kSegments = 256;

/// The places in a segment's checksum. `kPresent` is 1, so that one which never arrived shows.
enum Checksum { kSignedSum, kSquares, kPresent, kChecksums };

/// Adds a segment's elements to its checksum.
void add_segment(const Tensor& segment, double* checksum) {
  std::mutex mutex;
  const std::span<const double> signs = audit::column_signs();
  uint64_t rows_before = 0;
  for (const Tensor& part : audit::flat_rows(segment)) {
    audit::for_each_row({part}, [&] {
      return [&](int64_t row, const audit::Rows& in) {
        const uint64_t flips = kernels::random_bits(rows_before, row);
        double sum = 0;
        double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
        for (size_t i = 0; i < in[0].size(); ++i) {
          const double sign = signs[i % audit::kSignPeriod];
          sum += ((flips >> (i / audit::kSignPeriod)) % 2 == 0 ? sign : -sign) * in[0][i];
          squares += in[0][i] * in[0][i];
        }
        const std::lock_guard lock(mutex);
        checksum[kSignedSum] += sum;
        checksum[kSquares] += squares;
      };
    });
    rows_before += part.size(0);
  }
  checksum[kPresent] = 1;
}

/// [shares, segments, kChecksums], for a tensor that is divided into equal shares.
Tensor checksums_of(const Tensor& flat, int64_t shares, int64_t segments) {
  Tensor checksums = at::zeros({shares, segments, kChecksums}, at::kDouble);
  double* checksum = checksums.data_ptr<double>();
  for (const Tensor& share : flat.view({shares, -1}).unbind()) {
    for (const Tensor& segment : share.tensor_split(segments)) {
      add_segment(segment, checksum);
      checksum += kChecksums;
    }
  }
  return checksums;
}

class AuditedCollectives final : public Collectives {
 public:
  AuditedCollectives(std::shared_ptr<Collectives> inner, Auditor& auditor, const Ranks& ranks)
      : Collectives(inner->rank(), inner->size()),
        inner_(std::move(inner)),
        auditor_(auditor),
        ranks_(ranks) {}

  Pending all_reduce(const Tensor& values) override {
    if (!auditor_.is_checking()) return inner_->all_reduce(values);
    const auto guard = ranks_.waiting();
    const Tensor inputs = gathered(checksums_of(values, 1, kSegments), values.device());
    inner_->all_reduce(values)();
    return judge("all_reduce", values, inputs.sum(0), checksums_of(values, 1, kSegments), size());
  }

  Pending reduce_scatter(const Tensor& whole) override {
    if (!auditor_.is_checking()) return inner_->reduce_scatter(whole);
    const auto guard = ranks_.waiting();
    const Tensor inputs = gathered(checksums_of(whole, size(), segments()), whole.device());
    inner_->reduce_scatter(whole)();
    const Tensor own = share(whole, rank());
    return judge("reduce_scatter", own, inputs.sum(0)[rank()], checksums_of(own, 1, segments()), size());
  }

  Pending all_gather(const Tensor& whole) override {
    if (!auditor_.is_checking()) return inner_->all_gather(whole);
    const auto guard = ranks_.waiting();
    const Tensor inputs = gathered(checksums_of(share(whole, rank()), 1, segments()), whole.device());
    inner_->all_gather(whole)();
    return judge("all_gather", whole, inputs, checksums_of(whole, size(), segments()), 1);
  }

  Pending broadcast(const Tensor& values, int64_t from_rank) override {
    return inner_->broadcast(values, from_rank);
  }

 private:
  /// Of each rank's share.
  int64_t segments() const { return std::max<int64_t>(kSegments / size(), 1); }

  /// Every rank's, along a new first dimension.
  Tensor gathered(const Tensor& own, at::Device device) const {
    const Tensor all = at::zeros({size(), own.size(0), own.size(1), kChecksums}, at::kDouble);
    all[rank()].copy_(own);
    const Tensor on_device = all.to(device);
    inner_->all_gather(on_device.view(-1))();
    return on_device.cpu();
  }

  /// Each element of `result` is a sum of `terms`, rounded after each addition.
  Pending judge(const char* name, const Tensor& result, const Tensor& expected, const Tensor& found,
                int64_t terms) const {
    const double roundoff = audit::unit_roundoff(terms == 1 ? at::kDouble : result.scalar_type());
    const int64_t count = found.numel() / kChecksums;
    recorded::AuditFailure worst{.operation = name,
                                 .direction = terms == 1 ? Direction::forward : Direction::weight_gradient,
                                 .kernel = name,
                                 .tensor = "the result"};
    for (int64_t i = 0; i < count; ++i) {
      const double* exact = expected.data_ptr<double>() + i * kChecksums;
      const double* sums = found.data_ptr<double>() + i * kChecksums;
      const bool has_arrived = exact[kPresent] == static_cast<double>(terms);
      if (has_arrived && !std::isfinite(exact[kSquares])) continue;
      const double variance =
          static_cast<double>(terms) * roundoff * roundoff / 3 * (exact[kSquares] + sums[kSquares]) +
          0x1p-200;
      double score =
          std::abs(sums[kSignedSum] - exact[kSignedSum]) / std::sqrt(variance) / audit::kDeviations;
      if (!has_arrived || !(score < audit::kWorstScore)) score = audit::kWorstScore;
      if (score <= worst.score) continue;
      worst.score = score;
      worst.index = {i * result.numel() / count};
    }
    auditor_.record(std::move(worst));
    return Alone::done;
  }

  std::shared_ptr<Collectives> inner_;
  Auditor& auditor_;
  const Ranks& ranks_;
};

}  // namespace

Mesh audited_mesh(const Mesh& mesh, Auditor& auditor, const Ranks& ranks) {
  const auto audited = [&](const std::shared_ptr<Collectives>& group) -> std::shared_ptr<Collectives> {
    return group->size() == 1 ? group : std::make_shared<AuditedCollectives>(group, auditor, ranks);
  };
  return {audited(mesh.world), audited(mesh.shards), audited(mesh.replicas)};
}

}  // namespace accelbench
