// What the Hugging Face cache holds of one model.
#pragma once

#include "python/hub.hpp"

namespace accelbench {

/// As huggingface_hub reads the environment.
std::filesystem::path hub_cache_folder();
bool is_hub_offline();

std::optional<std::string> cached_commit(const HubName& name);
std::filesystem::path snapshot_folder(const HubName& name, const std::string& commit);

/// A file that the part cannot do without. It knows nothing of optional ones, such as a chat template.
std::optional<std::string> missing_essential(const std::filesystem::path& snapshot, HubPart part);

}  // namespace accelbench
