#include "cli/training_outputs.hpp"

#include "analysis/suite/mad_output.hpp"
#include "data/saved_model.hpp"
#include "data/token_array.hpp"
#include "result/result_file.hpp"

namespace accelbench {
namespace {

std::vector<std::filesystem::path> model_and_data_files(const TrainingOptions& options, const Job& job) {
  std::vector<std::filesystem::path> files{job.model.config_path};
  if (!is_generated_data(job.data)) files.emplace_back(job.data);
  for (const std::string& data : {job.data, options.eval_data}) {
    if (const auto pair = megatron_files(data)) files.insert(files.end(), {pair->tokens, pair->index});
  }
  const std::filesystem::path tokeniser =
      options.tokeniser.empty() ? job.model.weights_folder.string() : options.tokeniser;
  for (const std::filesystem::path& name : tokeniser_names_in(tokeniser)) files.push_back(tokeniser / name);
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(job.model.weights_folder, no_folder)) {
    if (contains(entry.path().filename().string(), ".safetensors")) files.push_back(entry.path());
  }
  return files;
}

}  // namespace

TrainingOutputs::TrainingOutputs(const TrainingOptions& options, const TrainingRun& training,
                                 const SampleRange& samples, const ModelCompanions& companions,
                                 const Ranks& ranks)
    : options_(options), companions_(companions), ranks_(ranks) {
  if (options.save_model == "-" || options.save_data == "-")
    throw BadInput("--save-model and --save-data cannot go to stdout");
  if (!ranks.is_first()) return;
  const Job& job = training.job;
  // First, since the other outputs may be in its folder.
  if (!options.save_model.empty()) {
    std::vector<std::filesystem::path> others = options.input_files(model_and_data_files(options, job));
    others.insert(others.end(), {options.output, options.trace, options.mad_csv, options.save_data});
    prepare_model_folder(options.save_model, job, companions, others);
  }
  outputs_.emplace(options, model_and_data_files(options, job));
  if (!options.save_data.empty()) {
    outputs_->expect("save-data", options.save_data,
                     4 * static_cast<double>(samples.count) * static_cast<double>(job.seq_len));
    check_samples_savable(samples, job, options.save_data);
  }
  outputs_->move_earlier_aside();
}

void TrainingOutputs::save_training(Trainer& trainer, const SampleRange& samples,
                                    TrainingRun& training) const {
  const Job& job = training.job;
  RunRecord& record = training.record;
  const auto attempt = [&](const auto& save) {
    try {
      save();
    } catch (const RunFailed& failure) {
      const std::string reason = ranks_.announce(failure);
      training.warnings.add(reason);
      if (record.status != Status::complete) return;
      record.status = Status::failed;
      record.reason = reason;
    }
  };
  if (record.status == Status::diverged || record.status == Status::failed) {
    if (!options_.save_model.empty())
      training.warnings.add("the weights of a run that " + name_of(record.status) + " are not saved");
  } else if (!options_.save_model.empty()) {
    attempt([&] {
      if (ranks_.is_first()) {
        save_model(options_.save_model, job, companions_,
                   [&](const std::filesystem::path& path) { trainer.save_weights(path); });
      } else {
        trainer.save_weights({});  // it only sends its shards
      }
      if (job.lora && (job.model.is_slice() || job.model.weights_folder.empty()))
        training.warnings.add(
            "the saved adapters need their base model; to save it, repeat this command with --steps 0 and no "
            "LoRA");
    });
  }
  if (!options_.save_data.empty() && ranks_.is_first())
    attempt([&] {
      save_samples(samples, std::ssize(record.steps) * job.global_batch(), job.seq_len, options_.save_data);
    });
}

void TrainingOutputs::report(const TrainingRun& training) {
  if (!ranks_.is_first()) return;
  const recorded::Result result = result_of(training);
  outputs_->write("output", dump_json(recorded::result_json(result)));
  if (outputs_->has("trace")) outputs_->write("trace", trace_text(training.spans, training.device.name));
  const bool is_for_mad = outputs_->has("mad-csv");
  if (is_for_mad) outputs_->write("mad-csv", suite::mad_table(result).text());
  outputs_->finish(result_table(result, training.job) +
                   (is_for_mad ? suite::mad_performance_line(result) : ""));
}

}  // namespace accelbench
