#include "job/model_layout.hpp"

#include "util/text.hpp"

namespace accelbench {
namespace {

void add(GroupLayout& group, TensorSpec tensor) {
  if (!group.tensors.empty() && (group.tensors.back().role != tensor.role || tensor.part == Part::adapter_b))
    group.elements = aligned_elements(group.elements);
  tensor.offset = group.elements;
  group.elements += tensor.elements();
  group.tensors.push_back(std::move(tensor));
}

std::string module_name(const Parameter& parameter, int64_t layer) {
  return layer == kNoLayer ? parameter.module : fmt::format("model.layers.{}.{}", layer, parameter.module);
}

GroupLayout group_layout(const std::vector<Parameter>& parameters, int64_t layer) {
  GroupLayout group{.layer = layer};
  // A mixture of experts is only planned, so its router and further experts take room but get no place.
  int64_t unplaced = 0;
  for (const Parameter& p : parameters) {
    const bool is_placed = p.role != Role::router;
    unplaced += (p.copies - (is_placed ? 1 : 0)) * p.elements();
    if (!is_placed) continue;
    add(group, {module_name(p, layer) + (p.init == Init::zeros ? ".bias" : ".weight"), p.role, p.init,
                p.is_matrix() ? std::vector{p.outputs, p.inputs} : std::vector{p.outputs}});
  }
  group.elements += unplaced;
  return group;
}

}  // namespace

int64_t aligned_elements(int64_t elements) {
  constexpr int64_t kAlignment = 128;
  return (elements + kAlignment - 1) / kAlignment * kAlignment;
}

std::vector<GroupLayout> model_layout(const ModelSpec& model) {
  std::vector<GroupLayout> groups{group_layout(embedding_parameters(model), kNoLayer)};
  for (int64_t layer = 0; layer < model.depth(); ++layer)
    groups.push_back(group_layout(layer_parameters(model, model.layers[layer]), layer));
  groups.push_back(group_layout(head_parameters(model), kNoLayer));
  return groups;
}

GroupLayout adapter_layout(const ModelSpec& model, const Lora& lora, int64_t layer) {
  std::vector<Parameter> adapted = layer_parameters(model, model.layers[layer]);
  std::erase_if(adapted, [&](const Parameter& p) { return !p.is_adapted_by(lora); });
  const auto name = [&](const Parameter& p, const char* matrix) {
    return fmt::format("base_model.model.{}.lora_{}.weight", module_name(p, layer), matrix);
  };
  GroupLayout group{.layer = layer};
  for (const Parameter& p : adapted)
    add(group, {name(p, "A"), p.role, Init::random, {lora.rank, p.inputs}, Part::adapter_a});
  for (const Parameter& p : adapted)
    add(group, {name(p, "B"), p.role, Init::zeros, {p.outputs, lora.rank}, Part::adapter_b, p.first_output});
  return group;
}

}  // namespace accelbench
