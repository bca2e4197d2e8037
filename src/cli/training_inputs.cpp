#include "cli/training_inputs.hpp"

#include "bench/ranks/agreement.hpp"
#include "python/hub.hpp"
#include "python/text_data.hpp"

namespace accelbench {

TrainingInputs::TrainingInputs(const TrainingOptions& options, Ranks& ranks)
    : options_(options), tokeniser_folder_(options.tokeniser) {
  const std::optional<HubName> model = hub_name(options.job.model.value_or(""));
  const std::optional<HubName> tokeniser = hub_name(options.tokeniser);
  // Before a long download. Ranks that disagreed here would not make the same calls.
  require_agreement(ranks, [&] {
    options.request(/*on_gpu=*/false);
    return Json{{"model", model ? *options.job.model : "local"},
                {"tokeniser", tokeniser ? options.tokeniser : "local"}};
  });
  if (tokeniser)
    tokeniser_folder_ = hub_snapshot({*tokeniser, HubPart::tokeniser, options.python, "--tokeniser"}, ranks);
  if (!model) return;
  model_snapshot_ = hub_snapshot({*model, HubPart::model, options.python, "--model"}, ranks);
  if (!model->revision.empty()) companions_.base_revision = model_snapshot_.filename();
}

void TrainingInputs::locate_model(JobRequest& request) const {
  if (model_snapshot_.empty()) return;
  request.model_name = request.model->substr(0, request.model->find('@'));
  request.model = model_snapshot_;
}

TrainingData TrainingInputs::read_data(const Job& job, const HeldOutRequest& held_out, Warnings& warnings) {
  const bool is_named = !options_.tokeniser.empty();
  if (is_named && !has_tokeniser(tokeniser_folder_))
    options_.refuse(
        "tokeniser",
        "it must be a folder with a tokenizer.json or another vocabulary, or ORG/NAME on the Hub");
  const auto tokeniser = [&]() -> const TokeniserFiles& {
    if (!companions_.tokeniser.name.empty()) return companions_.tokeniser;
    return companions_.tokeniser = is_named ? read_tokeniser(tokeniser_folder_, options_.tokeniser)
                                            : read_tokeniser(job.model.weights_folder, job.model.name);
  };
  TrainingData data = prepare_data(job, held_out, warnings, [&](const SourceFile& file) {
    TokenisedFile found = tokenise(file, {options_.python, tokeniser(), options_.assistant_only}, job);
    for (std::string& warning : found.warnings) warnings.add(std::move(warning));
    companions_.stop_tokens.insert(found.stop_tokens.begin(), found.stop_tokens.end());
    return std::move(found.tokens);
  });
  if (options_.assistant_only && companions_.stop_tokens.empty())
    options_.refuse("assistant-only",
                    "it needs data with messages. Rows of tokens take labels or assistant_masks");
  if (options_.save_model.empty()) return data;
  if (tokeniser().folder.empty() && !model_snapshot_.empty())
    warnings.add(job.model.name + " has no tokeniser in the Hugging Face cache, so none is saved");
  const std::filesystem::path generation = job.model.weights_folder / kGenerationConfigName;
  if (std::error_code ignored;
      !job.model.weights_folder.empty() && std::filesystem::exists(generation, ignored))
    companions_.generation_config = read_json(generation);
  return data;
}

}  // namespace accelbench
