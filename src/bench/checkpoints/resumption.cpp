#include "bench/checkpoints/resumption.hpp"

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace {

std::vector<Difference> differences_in_shared_keys(const Json& saved, const Json& now) {
  std::vector<Difference> found;
  for (const auto& item : now.items()) {
    if (!saved.contains(item.key())) continue;
    std::ranges::copy(differences(saved[item.key()], item.value(), item.key()), std::back_inserter(found));
  }
  return found;
}

}  // namespace

void require_same_identity(const std::filesystem::path& checkpoint, const Manifest& manifest,
                           const Json& identity) {
  const std::vector<Difference> found = differences_in_shared_keys(manifest.identity, identity);
  if (found.empty()) return;
  throw BadInput(
      fmt::format("{} is a checkpoint of another run. It differs from this one in {}. Continue it as it was "
                  "started, or choose another --checkpoint-dir",
                  checkpoint.string(), describe(found)));
}

void require_steps_left(const std::filesystem::path& checkpoint, const Manifest& manifest, const Json& setup,
                        const RunPlan& plan) {
  const int64_t done = std::ssize(manifest.history.steps);
  const auto refuse = [&](const std::string& reason) {
    throw BadInput(
        fmt::format("{} has {} of the run's {} steps, {}. To measure again, choose another --checkpoint-dir "
                    "or delete this one",
                    checkpoint.string(), done, plan.total_steps(), reason));
  };
  if (plan.replicates > 0 && plan.continued_at(done).replicates == 0)
    refuse("which leaves nothing to time after a warm-up");
  const std::vector<Difference> changed = differences_in_shared_keys(manifest.setup, setup);
  if (done == plan.total_steps() && !changed.empty())
    refuse("so none would run on this set-up, which differs in " + describe(changed));
}

Json setup_as_run(Json setup, const EngineFacts& engine) {
  setup["chosen"] = {{"attention", engine.attention},
                     {"kv_heads", engine.kv_heads},
                     {"threads", engine.threads},
                     {"library_settings", engine.library_settings}};
  return setup;
}

std::vector<Difference> changes_since(const Manifest& manifest, Json identity, const Json& setup) {
  // Older releases kept some of the identity in the set-up.
  Json saved = manifest.identity;
  saved.update(manifest.setup);
  identity.update(setup);
  return differences(saved, identity, "");
}

}  // namespace accelbench
