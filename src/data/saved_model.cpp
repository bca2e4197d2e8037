#include "data/saved_model.hpp"

#include <algorithm>
#include <array>

#include <fnmatch.h>

#include "accelbench/error.hpp"
#include "data/pretrained_weights.hpp"
#include "data/staged_folder.hpp"
#include "job/job_layout.hpp"
#include "util/output_file.hpp"
#include "util/text.hpp"

namespace accelbench {
namespace fs = std::filesystem;
namespace {

/// Whether a loader could take a file of this name for part of what the job saves.
bool is_replaced_name(const fs::path& name, const Job& job) {
  constexpr std::array kAdapters{"adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"};
  constexpr std::array kModels{"config.json",
                               "model.safetensors",
                               "model.safetensors.index.json",
                               "model*-[0-9]*-of-[0-9]*.safetensors",
                               "pytorch_model.bin",
                               "pytorch_model.bin.index.json",
                               "pytorch_model-[0-9]*-of-[0-9]*.bin",
                               "consolidated.safetensors"};
  const auto matches = [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; };
  return std::ranges::any_of(kAdapters, matches) || (!job.lora && std::ranges::any_of(kModels, matches));
}

/// An index or a config may name files of any name.
std::set<fs::path> named_weight_files(const fs::path& folder) {
  try {
    return weight_files_of(find_model(fs::absolute(folder).string()));
  } catch (const BadInput&) {
    return {};  // no model that can be read, so the usual names must do
  }
}

using FileContents = std::map<fs::path, std::string>;

/// The names in the folder that the companions take. No file of another tokeniser may stay beside a new one.
std::set<fs::path> taken_names(const fs::path& folder, const FileContents& companions) {
  std::set<fs::path> names;
  for (const auto& [path, contents] : companions) names.insert(*path.begin());
  if (names.size() == names.count(kGenerationConfigName)) return names;
  for (const fs::path& path : tokeniser_names_in(folder)) names.insert(*path.begin());
  return names;
}

std::set<fs::path> earlier_files(const fs::path& folder, const Job& job, std::set<fs::path> named) {
  if (!job.lora) {
    for (const fs::path& file : named_weight_files(folder)) named.insert(file.filename());
  }
  std::set<fs::path> earlier;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    const fs::path name = entry.path().filename();
    if (is_replaced_name(name, job) || named.contains(name)) earlier.insert(name);
  }
  if (error) throw RunFailed(fmt::format("cannot read {}: {}", in_quotes(folder.string()), error.message()));
  return earlier;
}

std::string config_text(const Job& job, const std::string& base_revision) {
  if (!job.lora)
    return saved_config_json(job.model, state_bytes(job.execution.precision) == 2 ? "bfloat16" : "float32");
  Json config = Json::parse(adapter_config_json(job.model, *job.lora));
  if (!base_revision.empty()) config["revision"] = base_revision;
  return dump_json(config);
}

}  // namespace

void prepare_model_folder(const fs::path& folder, const Job& job, const ModelCompanions& companions,
                          const std::vector<fs::path>& other_files) {
  const std::string subject = "--save-model " + in_quotes(folder.string());
  if (job.lora && job.model.spec.mixture() && job.lora->targets.contains(LoraTarget::gate) &&
      !job.lora->targets.contains(LoraTarget::down))
    throw BadInput(subject +
                   ": PEFT loads the experts' gate_proj and up_proj only beside down_proj, so add that to "
                   "--lora-targets");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) throw BadInput(fmt::format("{}: cannot make the folder: {}", subject, error.message()));

  const std::set<fs::path> taken = taken_names(folder, companions.files_for(folder, job.model));
  const std::set<fs::path> earlier = earlier_files(folder, job, taken);
  for (const fs::path& file : other_files) {
    if (file.empty()) continue;
    // A link in the folder may lead to one of these files, which then stays as it is.
    for (const fs::path& path : {fs::absolute(file), fs::weakly_canonical(file, error)}) {
      const bool is_replaced = earlier.contains(path.filename()) || taken.contains(path.filename()) ||
                               is_replaced_name(path.filename(), job);
      if (!is_replaced || !same_file(path.parent_path(), folder)) continue;
      throw BadInput(
          fmt::format("{} would replace {}, which is one of the inputs or outputs; name another folder",
                      subject, in_quotes(file.string())));
    }
  }
  if (!earlier.empty() && fs::is_symlink((folder / "").parent_path(), error)) {
    throw BadInput(fmt::format(
        "{} is a link to {}, which holds a model. Name that folder to replace the model, or remove the link.",
        subject, in_quotes(fs::canonical(folder, error).string())));
  }
  check_writable(folder / ".accelbench",
                 static_cast<double>(trainable_parameter_count(job) * state_bytes(job.execution.precision)));
}

void save_model(const fs::path& folder, const Job& job, const ModelCompanions& companions,
                const std::function<void(const fs::path&)>& write_weights) {
  const std::string_view config_name = job.lora ? kAdapterConfigName : "config.json";
  const FileContents beside = companions.files_for(folder, job.model);
  StagedFolder staged(folder);
  try {
    write_weights(staged.path() / (job.lora ? kAdapterFileName : kWeightsFileName));
    write_file(staged.path() / config_name, config_text(job, companions.base_revision));
    for (const auto& [name, contents] : beside) {
      std::error_code shows_below;
      fs::create_directories((staged.path() / name).parent_path(), shows_below);
      write_file(staged.path() / name, contents);
    }
  } catch (const RunFailed& failure) {
    // The user knows the file by the name that it would have had.
    std::string message = failure.what();
    const std::string hidden = staged.path().filename().string() + "/";
    if (!contains(message, hidden)) throw;
    throw RunFailed(message.erase(message.find(hidden), hidden.size()));
  }
  staged.commit(earlier_files(folder, job, taken_names(folder, beside)), config_name);
}

}  // namespace accelbench
