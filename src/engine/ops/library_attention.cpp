// Chooses how LibTorch's attention is called, so that each vendor gets its fastest kernels.
#include <ATen/Context.h>
#include <torch/headeronly/version.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "accelbench/error.hpp"
#include "engine/checks/attention_check.hpp"
#include "engine/failures.hpp"
#include "engine/model/parameters.hpp"
#include "engine/ops/attention_runner.hpp"
#include "engine/ops/ragged_choice.hpp"
#include "engine/timing.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

/// The search for the layers that have one window.
class Search {
 public:
  Search(const Job& job, int64_t layer, const at::TensorOptions& options)
      : job_(job), op_(random_attention(job, layer, options)) {}

  Sdpa run(AttentionChooser& chooser) {
    const auto trial = [&](const AttentionVariant& variant) {
      return translating_failures([&] { return checked_seconds(variant); });
    };
    for (const std::vector<AttentionKernel>& back_ends : tiers()) {
      if (const auto variant = chooser.fastest(accepted_variants(back_ends, chooser), trial))
        return Sdpa::of(*variant, op_);
    }
    const bool is_forced = job_.execution.attention != AttentionKernel::automatic;
    if (!chooser.failures().empty()) {
      throw SharedFailure(fmt::format("{}. {}", join(chooser.failures(), "; "),
                                      is_forced
                                          ? "Leave out --attention"
                                          : "No other back end is left but --attention math, which is slow"));
    }
    if (is_forced) {
      throw SharedBadInput(fmt::format(
          "--attention {} cannot serve this model and precision on this device; leave the option out.{}",
          name_of(job_.execution.attention), refusals_));
    }
    throw SharedBadInput(
        "no fused attention back end can serve this model and precision on this device; --attention math "
        "can, but is slow and quadratic in memory." +
        refusals_);
  }

 private:
  /// A later list is tried only if none of an earlier one serves. Each starts with its default. The quadratic
  /// back end is in none: its speed is not the device's, and the plan has no room for it.
  std::vector<std::vector<AttentionKernel>> tiers() const {
    using enum AttentionKernel;
    if (job_.execution.attention != automatic) return {{job_.execution.attention}};
    // With a mask, every score is computed.
    if (op_.window < job_.seq_len) return {{flash}, {cudnn, efficient}};
    std::string unused;
    const std::optional<AttentionKernel> preferred = Sdpa().back_end(op_, unused);
    std::vector<AttentionKernel> fused(kFusedBackEnds.begin(), kFusedBackEnds.end());
    std::ranges::stable_partition(fused, [&](AttentionKernel back_end) { return back_end == preferred; });
    return {fused};
  }

  std::vector<AttentionVariant> accepted_variants(const std::vector<AttentionKernel>& back_ends,
                                                  const AttentionChooser& chooser) {
    std::vector<AttentionVariant> variants;
    for (const bool repeats : {false, true}) {
      if (repeats ? !job_.may_repeat_kv_heads() : job_.execution.kv_heads == KvHeads::repeated) continue;
      for (const AttentionKernel back_end : back_ends) {
        const AttentionVariant variant{back_end, repeats};
        if (!chooser.has_failed(back_end) && Sdpa::of(variant, op_).back_end(op_, refusals_) == back_end)
          variants.push_back(variant);
      }
    }
    return variants;
  }

  /// Equal times leave the default: on a CPU copies never pay, and the clock may differ between two runs.
  double checked_seconds(const AttentionVariant& variant) {
    if (op_.q.is_cpu()) return 1;
    const AttentionSpec& attention = job_.model.spec.layers[op_.site.layer].attention;
    if (!check_) check_.emplace(checked_shape(attention, job_.seq_len, op_.window), op_.q.options());
    if (const double error = check_->error_ratio(variant); error > 1) {
      throw WrongResults(fmt::format("they are off by {} times what rounding allows", significant(error, 3)));
    }
    const Sdpa sdpa = Sdpa::of(variant, op_);
    const auto both_passes = [&, operands = with_gradients(op_)] {
      AttentionBackward op = operands;
      sdpa.forward_and_backward(op);
    };
    if (!job_.execution.deterministic) return median_seconds(op_.q.device(), both_passes);
    // It must still work at the job's own shape.
    both_passes();
    synchronize(op_.q.device());
    return 1;
  }

  const Job& job_;
  Attention op_;
  std::optional<AttentionCheck> check_;
  std::string refusals_;
};

class LibraryAttention final : public AttentionRunner {
 public:
  LibraryAttention(const Job& job, const at::TensorOptions& options, AttentionChooser& chooser,
                   bool is_ragged) {
    std::map<int64_t, std::optional<RaggedSdpa>> flash_by_window;
    for (int64_t layer = 0; is_ragged && layer < job.model.spec.depth(); ++layer) {
      if (!flash_by_window.contains(job.window(layer)))
        flash_by_window[job.window(layer)] = find_ragged_flash(job, layer, options, chooser);
    }
    // A back end that fails for one window may be an earlier window's choice, which is then made again.
    const auto is_unsettled = [&](int64_t layer) {
      const auto chosen = by_window_.find(job.window(layer));
      return chosen == by_window_.end() || chooser.has_failed(chosen->second.variant.back_end);
    };
    const auto layers = std::views::iota(int64_t{0}, job.model.spec.depth());
    while (std::ranges::any_of(layers, is_unsettled)) {
      const int64_t layer = *std::ranges::find_if(layers, is_unsettled);
      by_window_[job.window(layer)] = Search(job, layer, options).run(chooser);
    }
    for (const auto& [window, sdpa] : by_window_) {
      const std::optional<RaggedSdpa>& flash = flash_by_window[window];
      const bool has_flash = flash && !chooser.has_failed(AttentionKernel::flash);
      ragged_by_window_[window] = has_flash ? *flash : one_sequence_at_a_time(sdpa.variant);
      wants_padding |= !has_flash && !options.device().is_cpu() &&
                       (!is_ragged || sdpa.variant.back_end == AttentionKernel::cudnn);
    }
    kernel_name = names(by_window_, [](const Sdpa& sdpa) { return name_of(sdpa.variant.back_end); });
    kv_heads_name = names(by_window_, [](const Sdpa& sdpa) { return name_of(sdpa.variant.layout()); });
    ragged_name = names(ragged_by_window_, &RaggedSdpa::name);
  }

  void forward(Attention& op) override {
    op.is_ragged() ? ragged_by_window_.at(op.window).forward(op) : by_window_.at(op.window).forward(op);
  }
  void backward(AttentionBackward& op) override {
    op.is_ragged() ? ragged_by_window_.at(op.window).backward(op) : Sdpa::backward(op);
  }

 private:
  template <typename Choices, typename Name>
  static std::string names(const Choices& choices, Name name) {
    std::set<std::string> all;
    for (const auto& [window, choice] : choices) all.insert(std::invoke(name, choice));
    return join({all.begin(), all.end()}, "+");
  }

  std::map<int64_t, Sdpa> by_window_;
  std::map<int64_t, RaggedSdpa> ragged_by_window_;
};

}  // namespace

std::unique_ptr<AttentionRunner> choose_attention(const Job& job, const Runtime& runtime, Ranks& ranks,
                                                  Warnings& warnings, const SampleRange& samples) {
  const Execution& wanted = job.execution;
  const bool can_tile = runtime.cpu_kernels != nullptr && wanted.kv_heads != KvHeads::repeated;
  const bool prefers_tiles =
      wanted.attention == AttentionKernel::automatic && wanted.kernels == Kernels::fused;
  if (can_tile && (prefers_tiles || wanted.attention == AttentionKernel::tiled))
    return tiled_attention(*runtime.cpu_kernels, job.micro_batch_tokens());
  if (wanted.attention == AttentionKernel::tiled)
    throw BadInput("--attention tiled runs only on a CPU, with grouped K/V heads");

  if (samples.is_packed && wanted.attention == AttentionKernel::cudnn)
    throw SharedBadInput("--attention cudnn cannot keep packed sequences apart; leave the option out");

  AttentionChooser chooser(ranks);
  const bool is_ragged = samples.is_packed || (samples.is_ragged && !wanted.has_fixed_shapes());
  auto attention =
      std::make_unique<LibraryAttention>(job, activation_options(job, runtime), chooser, is_ragged);
  // The trials' blocks would otherwise be cut up for the model, and waste what is left of them.
  release_cached_memory(runtime.device);
  for (const std::string& failure : chooser.failures())
    warnings.add(fmt::format("{}. This run uses {} with {} K/V heads instead", failure,
                             attention->kernel_name, attention->kv_heads_name));
  if (wanted.attention == AttentionKernel::math)
    warnings.add("--attention math is quadratic: its speed and memory are far from the device's best");
  const auto is_ungrouped = [](const LayerSpec& layer) {
    return layer.attention.heads == layer.attention.kv_heads;
  };
  const bool has_equal_heads = std::ranges::any_of(job.model.spec.layers, is_ungrouped) ||
                               contains(attention->kv_heads_name, name_of(KvHeads::repeated));
  if (wanted.deterministic && has_equal_heads && wanted.attention != AttentionKernel::math &&
      !runtime.device.is_cpu() && at::Context::hasROCM() &&
      std::pair(TORCH_VERSION_MAJOR, TORCH_VERSION_MINOR) < std::pair(2, 13)) {
    throw SharedBadInput(
        "--deterministic needs LibTorch 2.13 or --attention math here: before it, ROCm's fused attention for "
        "ungrouped heads sums in no fixed order");
  }
  return attention;
}

}  // namespace accelbench
