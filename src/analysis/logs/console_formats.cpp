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
          .speed = Pattern::plain("elapsed time per iteration (ms):"),
          .measure = &measures::kMegatron,
          .batch_size = "global batch size:",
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
          .speed = "train_step_timing in s:",
          .measure = &measures::kNemo,
          .first_step = 0,
          .has_figures_before_step = true,
          .repeats_evaluation = true,
          .amend = drop_stages_without_loss,
      },
      {
          .name = "MaxText log",
          .signature = {"completed step: ", "total_weights:"},
          .step = R"(completed (?:profiler \S+ )?step:|Completed eval after train step)",
          .loss = ", loss[:=]",
          .evaluation_line = "after train step",
          .announced_steps = "Config param steps:",
          .speed = "Tokens/s/device:",
          .measure = &measures::kMaxText,
          .first_step = 0,
          .evaluation_offset = 1,
      },
      {
          .name = "torchtune log",
          .signature = {"tokens_per_second_per_gpu:", "Step "},
          .step = "Step ",
          .grad_norm = "grad_norm:",
          .speed = "tokens_per_second_per_gpu:",
          .measure = &measures::kTorchtune,
      },
      {
          .name = "torchtune progress bar",
          .signature = {"|Loss: "},
          .step = R"((?:^|[\r ])\d+\|)",
          .loss = Pattern::plain("|Loss:"),
      },
      {
          .name = "nanoGPT log",
          .signature = {"ms, mfu ", "iter "},
          .step = R"(\b(?:iter|step) )",
          .loss = ": loss ",
          .eval_loss = "val loss ",
          .first_step = 0,
      },
      {
          .name = "llm.c log",
          .signature = {" trl:"},
          .step = "s:",
          .loss = " trl:",
          .grad_norm = " norm:",
          .eval_loss = " tel:",
          .first_step = 0,
      },
      // Many scripts print such lines too, so this row has no signature and stays last.
      {
          .name = "torchtitan log",
          .step = "step:",
          .grad_norm = "grad_norm:",
          .evaluation_line = "validate step:",
          .epoch = "poch[:= ]*",
          .announced_steps = R"(batch size[^\r]*, total steps )",
          .speed = "tps:",
          .measure = &measures::kTorchtitan,
          .speed_signature = "mfu:",
          .amend = drop_stages_without_loss,
      },
  };
  return kFormats;
}

}  // namespace accelbench
