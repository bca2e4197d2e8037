// What a benchmark needs of the engine. No LibTorch here: the loops that use it are tested on a mock.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/batch.hpp"
#include "result/audit.hpp"
#include "util/names.hpp"

namespace accelbench {

/// `communication` is the time spent waiting for it, not what runs behind the other phases.
enum class Phase { data, forward, backward, optimiser, communication };
template <>
inline constexpr auto kNames<Phase> = std::array{"data", "forward", "backward", "optimiser", "communication"};

using PhaseSeconds = std::array<double, kNames<Phase>.size()>;

struct StepRecord {
  double loss = 0;
  double grad_norm = 0;  ///< before clipping
  double seconds = 0;
  std::optional<PhaseSeconds> phases;
  BatchCounts counts;               ///< of all ranks
  bool is_stop_asked = false;       ///< of any rank, by the end of this step
  std::optional<double> own_flops;  ///< this rank's, if they vary because it skips padding
};

/// One call of an operation in a profiled step.
struct OperationSpan {
  std::string name;
  int64_t layer;
  int64_t step;
  double flops;
  double bytes;
  double start_s = 0;
  double seconds = 0;
};

/// What the engine really used, as against what was asked of it.
struct EngineFacts {
  std::string kernel_set;
  std::string attention;
  std::string kv_heads;
  std::string ragged_attention;  ///< empty if every sequence was computed at seq_len
  std::string expert_gemms;      ///< empty without experts
  bool skips_padding = false;
  /// LibTorch's switches that bear on speed or rounding.
  std::map<std::string, std::string> library_settings;
  int64_t threads = 0;
  int64_t peak_bytes = 0;
  int64_t model_state_bytes = 0;  ///< this rank's weights, gradients and moments
  // Only Transformers has these.
  Json versions;
  bool has_dropout = false;
  std::vector<std::string> unseen;
  std::optional<recorded::FirstNan> first_nan;
};

/// Whether this rank has been asked to stop.
using StopRequest = std::function<bool()>;

struct AuditRequest {
  std::filesystem::path reproducer;  ///< the folder for one, if the audit fails; empty for none
  Json setup;                        ///< the versions and settings that it names
  StopRequest is_stop_asked = [] { return false; };
};

/// One rank's part in training. All ranks make the same calls. Every method may throw RunFailed.
class Trainer {
 public:
  virtual ~Trainer() = default;

  /// Queues the next whole step. On a GPU it returns before that step has run. `is_stop_asked` is called as
  /// late in the step as it can be, and the step's record carries the answer to every rank.
  virtual void submit_step(const StopRequest& is_stop_asked) = 0;
  /// Waits until every rank's device is idle.
  virtual void synchronize() = 0;
  /// The steps that have ended since the last call, in order. They are the same on every rank.
  virtual std::vector<StepRecord> take_finished() = 0;

  /// The mean loss over all the targets of `samples`. It changes no weight.
  virtual double evaluate(const SampleRange& samples) = 0;
  /// Rank 0 writes the trained weights as one safetensors file.
  virtual void save_weights(const std::filesystem::path& path) = 0;
  /// Empty unless the job asked for one.
  virtual recorded::Fingerprint fingerprint() = 0;
  /// The same, from a pass in which each operation gets seeded inputs. It needs the initial weights.
  virtual recorded::Fingerprint isolated_fingerprint() = 0;
  /// Rehearses the next step, and holds each operation against float64. It changes no weight or moment. All
  /// ranks get the same answer, which is nothing if a stop cut it short before anything had failed.
  virtual std::optional<recorded::Audit> audit(const AuditRequest& request) = 0;

  /// How many real tokens each expert of each layer has got from all ranks. Empty if that is not known.
  virtual std::vector<std::vector<double>> expert_tokens() { return {}; }

  // These need no other rank.

  virtual EngineFacts facts() const = 0;
  /// Empty unless the job asked for a profile.
  virtual std::vector<OperationSpan> profiled_spans() = 0;
  /// Writes this rank's part of the trained weights and their moments, and returns the file's checksum.
  virtual std::string save_state(const std::filesystem::path& path) = 0;
  /// From the files of any number of ranks. The next step is then `step`.
  virtual void load_state(const std::vector<std::filesystem::path>& files, int64_t step) = 0;
  /// Of all that this rank's replicas should also hold.
  virtual std::string state_digest() = 0;
};

}  // namespace accelbench
