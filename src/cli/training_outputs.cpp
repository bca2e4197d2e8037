#include "cli/training_outputs.hpp"

#include "accelbench/error.hpp"
#include "analysis/suite/mad_output.hpp"
#include "bench/trace.hpp"
#include "data/saved_model.hpp"
#include "result/result_file.hpp"

namespace accelbench {
namespace {

std::vector<std::filesystem::path> input_files(const TrainingOptions& options, const Job& job) {
  std::vector<std::filesystem::path> files = options.input_files({job.model.config_path});
  if (!is_generated_data(job.data)) files.emplace_back(job.data);
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(job.model.weights_folder, no_folder)) {
    if (contains(entry.path().filename().string(), ".safetensors")) files.push_back(entry.path());
  }
  return files;
}

std::vector<std::filesystem::path> files_besides_model(const TrainingOptions& options, const Job& job) {
  std::vector<std::filesystem::path> files = input_files(options, job);
  files.insert(files.end(), {options.has("output") ? options.output : "", options.trace, options.mad_csv,
                             options.save_data});
  return files;
}

}  // namespace

TrainingOutputs::TrainingOutputs(const TrainingOptions& options, const TrainingRun& training,
                                 const SampleRange& samples, const Ranks& ranks)
    : ranks_(ranks),
      outputs_(input_files(options, training.job)),
      model_folder_(options.save_model),
      data_file_(options.save_data) {
  if (model_folder_ == "-" || data_file_ == "-")
    throw BadInput("--save-model and --save-data cannot go to stdout");
  if (!ranks.is_first()) return;
  // First, since the others may be in its folder.
  if (!model_folder_.empty())
    prepare_model_folder(model_folder_, training.job, files_besides_model(options, training.job));
  outputs_.expect("output", options.output);
  outputs_.expect("trace", options.trace);
  outputs_.expect("mad-csv", options.mad_csv);
  if (!data_file_.empty()) {
    outputs_.expect("save-data", data_file_,
                    4 * static_cast<double>(samples.count) * static_cast<double>(training.job.seq_len));
    check_samples_savable(samples, training.job, data_file_);
  }
  outputs_.move_earlier_aside();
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
    if (!model_folder_.empty())
      training.warnings.add("the weights of a run that " + name_of(record.status) + " are not saved");
  } else if (!model_folder_.empty()) {
    attempt([&] {
      if (ranks_.is_first()) {
        save_model(model_folder_, job,
                   [&](const std::filesystem::path& path) { trainer.save_weights(path); });
      } else {
        trainer.save_weights({});  // it only sends its shards
      }
      if (job.lora && (job.model.is_slice() || job.model.weights_folder.empty()))
        training.warnings.add(
            "the saved adapters need their base, which the same options without LoRA and with --steps 0 "
            "save");
    });
  }
  if (!data_file_.empty() && ranks_.is_first())
    attempt([&] {
      save_samples(samples, std::ssize(record.steps) * job.global_batch(), job.seq_len, data_file_);
    });
}

void TrainingOutputs::report(const TrainingRun& training) {
  if (!ranks_.is_first()) return;
  const recorded::Result result = result_of(training);
  outputs_.write("output", dump_json(recorded::result_json(result)));
  if (outputs_.has("trace")) outputs_.write("trace", trace_text(training.spans, training.device.name));
  const bool is_for_mad = outputs_.has("mad-csv");
  if (is_for_mad) outputs_.write("mad-csv", suite::mad_table(result).text());
  outputs_.finish(result_table(result, training.job) +
                  (is_for_mad ? suite::mad_performance_line(result) : ""));
}

}  // namespace accelbench
