// The folder that --save-model writes.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "data/model_companions.hpp"
#include "job/job.hpp"

namespace accelbench {

/// Makes the folder. Throws BadInput or RunFailed unless the job's model can be saved there without replacing
/// any of `other_files`, which the run reads or writes.
void prepare_model_folder(const std::filesystem::path& folder, const Job& job,
                          const ModelCompanions& companions,
                          const std::vector<std::filesystem::path>& other_files);

/// Has `write_weights` write the file that it is given, and only then replaces the folder's earlier model, or
/// for LoRA its earlier adapters, and its tokeniser if there is a new one. Throws RunFailed, and leaves the
/// folder as it was.
void save_model(const std::filesystem::path& folder, const Job& job, const ModelCompanions& companions,
                const std::function<void(const std::filesystem::path&)>& write_weights);

}  // namespace accelbench
