#include "bench/result.hpp"
#include "record/recording.hpp"
#include "util/text.hpp"

namespace accelbench {

std::string recording_table(const recorded::Result& result) {
  const recorded::Settings& workload = result.workload;
  const recorded::Settings& execution = result.execution;
  const auto count = [](const recorded::Settings& settings, const char* key) {
    return grouped(settings.count(key).value_or(0));
  };
  Table setup;
  setup.add(
      {"Model", fmt::format("{}, {} parameters, {} trained", workload.text("model.name"),
                            count(workload, "model.parameters"), count(workload, "model.trained_weights"))});
  if (result.ranks() > 1)
    setup.add({"Ranks", fmt::format("{}, {}", result.ranks(), execution.text("parallel"))});
  setup.add({"Step", fmt::format("{} samples of up to {} tokens, with {}", count(workload, "global_batch"),
                                 count(workload, "seq_len"), workload.text("optimiser.kind"))});
  setup.add(
      {"Execution", fmt::format("{}, PyTorch {}{}{}", result.precision(), result.environment.text("libtorch"),
                                execution.is_on("compile") ? ", compiled" : "",
                                execution.is_on("dropout") ? ", with dropout" : "")});
  return result_table(result, setup);
}

}  // namespace accelbench
