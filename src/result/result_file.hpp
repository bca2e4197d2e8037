// The one reader and the one writer of result files.
#pragma once

#include "result/comparable.hpp"

namespace accelbench::recorded {

/// Whether `text` is JSON that accelbench or the Python convergence script wrote, and not another tool's log.
bool is_result_json(std::string_view text);

/// Throws BadInput if the file is damaged or lacks what `purpose` needs.
/// - `learning` needs the losses and the workload's digest, and also takes the convergence script's file.
/// - The others need an accelerator, a model and a speed, so they throw the result's `speed_refusal`.
/// - `slice` also needs phase_shares, batch_size, grad_accum and model.layers, but no tokens/s.
Result read_result(const Json& json, const std::string& source, Purpose purpose = Purpose::learning);
Result read_result(const std::filesystem::path& path, Purpose purpose = Purpose::learning);

/// An output of `plan` as a result with only its accelerator, workload and execution, and the rates and
/// intervals of `projection`. Throws BadInput.
Result read_projection(const Fields& plan, const Fields& projection);

Json result_json(Result result);

}  // namespace accelbench::recorded
