#include "job/lora.hpp"

#include "job/model_layout.hpp"

namespace accelbench {

std::vector<std::string> Lora::target_names() const {
  std::vector<std::string> names;
  names.reserve(targets.size());
  for (const LoraTarget target : targets) names.push_back(name_of(target));
  return names;
}

int64_t Lora::parameters_per_layer(const ModelConfig& config) const {
  int64_t count = 0;
  for (const LoraTarget target : targets) {
    const ProjectionShape shape = projection_shape(config, target);
    count += rank * (shape.inputs + shape.outputs);
  }
  return count;
}

}  // namespace accelbench
