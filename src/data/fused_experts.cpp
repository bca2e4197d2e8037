#include "data/fused_experts.hpp"

#include <set>

#include "accelbench/error.hpp"
#include "util/text.hpp"

namespace accelbench {

void split_fused_experts(const ModelSpec& model, const std::string& folder,
                         std::map<std::string, StoredTensor>& stored) {
  std::set<std::string> replaced;
  for (const GroupLayout& group : model_layout(model)) {
    for (const TensorSpec& tensor : group.tensors) {
      if ((tensor.experts == 0 && tensor.role != Role::router) || stored.contains(tensor.name)) continue;
      const char* ending = tensor.role == Role::router ? "gate.weight"
                           : tensor.role == Role::down ? "experts.down_proj"
                                                       : "experts.gate_up_proj";
      const auto fused = stored.find(fmt::format("model.layers.{}.mlp.{}", group.layer, ending));
      if (fused == stored.end()) continue;
      StoredTensor part = fused->second;
      if (tensor.experts > 0) {
        const int64_t rows = tensor.shape[0] * (tensor.role == Role::gate_up ? 2 : 1);
        const std::vector<int64_t> shape{tensor.experts, rows, tensor.shape[1]};
        if (part.shape != shape) {
          throw BadInput(fmt::format("{}: {} has shape {}, and config.json needs {}", folder, fused->first,
                                     brief(part.shape), brief(shape)));
        }
        const size_t row_bytes = part.bytes / (tensor.experts * rows);
        part.offset += row_bytes * (tensor.expert * rows + tensor.first_output);
        part.bytes = row_bytes * tensor.shape[0];
        part.shape = tensor.shape;
      }
      replaced.insert(fused->first);
      stored.emplace(tensor.name, std::move(part));
    }
  }
  for (const std::string& name : replaced) stored.erase(name);
}

}  // namespace accelbench
