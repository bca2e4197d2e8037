// What a column, a key or a field of a console's line holds, by its name.
#pragma once

#include <optional>
#include <span>
#include <string_view>

namespace accelbench {

/// `score` is an evaluation figure that is no loss, time or rate. `unnamed` is only called Value.
enum class Metric { other, train_loss, eval_loss, grad_norm, score, unnamed };

/// An auxiliary loss is `other`.
Metric metric_named(std::string_view name);

/// Whether a name is no more than its metric's, as val_loss and train/grad_norm are and test_loss is not.
bool is_plain_name(std::string_view name);

/// Whether a column such as "tag" says which metric each row's value is.
bool names_a_metric(std::string_view name);

std::optional<size_t> find_step_column(std::span<const std::string_view> header);
std::optional<size_t> find_epoch_column(std::span<const std::string_view> header);

}  // namespace accelbench
