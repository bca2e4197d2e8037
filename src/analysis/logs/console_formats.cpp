#include "analysis/logs/console_format.hpp"

namespace accelbench {

const std::vector<ConsoleFormat>& console_formats() {
  static const std::vector<ConsoleFormat> kFormats{
      {
          .name = "Megatron log",
          .signature = {"lm loss"},
          .step = "iteration ",
          .loss = R"(\| lm loss:)",
          .grad_norm = "grad norm:",
          .eval_loss = "lm loss value:",
          .logs_means = true,
          .amend = amend_megatron_log,
      },
      {
          .name = "NeMo log",
          .signature = {"reduced_train_loss:", "global_step:"},
          .step = "step:",
          .grad_norm = "grad_norm:",
          .epoch = "poch[:= ]*",
          .last_step = R"(iteration\s+\d+\s*/)",
          .first_step = 0,
          .has_figures_before_step = true,
          .repeats_evaluation = true,
          .amend = drop_stages_without_loss,
      },
      // Many scripts print such lines too, so this row has no signature and stays last.
      {
          .name = "torchtitan log",
          .step = "step:",
          .grad_norm = "grad_norm:",
          .evaluation_line = "validate step:",
          .epoch = "poch[:= ]*",
          .announced_steps = R"(batch size[^\r]*, total steps )",
          .amend = drop_stages_without_loss,
      },
  };
  return kFormats;
}

}  // namespace accelbench
