#include "job/model_layout.hpp"

#include <span>
#include <utility>

#include "util/text.hpp"

namespace accelbench {
namespace {

using Parameters = std::span<const Parameter>;

std::string module_name(const Parameter& p, int64_t layer, int64_t expert) {
  if (layer == kNoLayer) return p.module;
  return p.experts == nullptr ? fmt::format("model.layers.{}.{}", layer, p.module)
                              : fmt::format("model.layers.{}.{}.{}.{}", layer, p.experts, expert, p.module);
}

TensorSpec tensor_of(const Parameter& p, Part part, int64_t rank) {
  if (part == Part::adapter_a) return {{}, p.role, Init::random, {rank, p.inputs}, part};
  if (part == Part::adapter_b) return {{}, p.role, Init::zeros, {p.outputs, rank}, part, p.first_output};
  return {{},     p.role,
          p.init, p.is_matrix() ? std::vector{p.outputs, p.inputs} : std::vector{p.outputs},
          part,   p.first_output};
}

/// Tensors that act as one, from an aligned start.
void add_run(GroupLayout& group, Parameters run, Part part, int64_t rank, Detail detail) {
  group.elements = aligned_elements(group.elements);
  if (detail == Detail::sizes) {
    for (const Parameter& p : run) group.elements += p.copies * tensor_of(p, part, rank).elements();
    return;
  }
  for (int64_t expert = 0; expert < run.front().copies; ++expert) {
    for (const Parameter& p : run) {
      TensorSpec& tensor = group.tensors.emplace_back(tensor_of(p, part, rank));
      const std::string module = module_name(p, group.layer, expert);
      tensor.name = part == Part::model ? module + (p.is_bias ? ".bias" : ".weight")
                                        : fmt::format("base_model.model.{}.lora_{}.weight", module,
                                                      part == Part::adapter_a ? 'A' : 'B');
      tensor.experts = p.experts == nullptr ? 0 : p.copies;
      tensor.expert = expert;
      tensor.offset = std::exchange(group.elements, group.elements + tensor.elements());
    }
  }
}

void add_each_role(GroupLayout& group, Parameters rest, Part part, int64_t rank, Detail detail) {
  while (!rest.empty()) {
    const auto end =
        std::ranges::find_if(rest, [&](const Parameter& p) { return p.role != rest.front().role; });
    add_run(group, {rest.begin(), end}, part, rank, detail);
    rest = {end, rest.end()};
  }
}

GroupLayout group_layout(const std::vector<Parameter>& parameters, int64_t layer, Detail detail) {
  GroupLayout group{.layer = layer};
  add_each_role(group, parameters, Part::model, 0, detail);
  return group;
}

}  // namespace

int64_t aligned_elements(int64_t elements) {
  constexpr int64_t kAlignment = 128;
  return (elements + kAlignment - 1) / kAlignment * kAlignment;
}

std::vector<GroupLayout> model_layout(const ModelSpec& model, Detail detail) {
  std::vector<GroupLayout> groups{group_layout(embedding_parameters(model), kNoLayer, detail)};
  for (int64_t layer = 0; layer < model.depth(); ++layer)
    groups.push_back(group_layout(layer_parameters(model, model.layers[layer]), layer, detail));
  groups.push_back(group_layout(head_parameters(model), kNoLayer, detail));
  return groups;
}

GroupLayout adapter_layout(const ModelSpec& model, const Lora& lora, int64_t layer, Detail detail) {
  std::vector<Parameter> adapted = layer_parameters(model, model.layers[layer]);
  std::erase_if(adapted, [&](const Parameter& p) { return !p.is_adapted_by(lora); });
  GroupLayout group{.layer = layer};
  add_each_role(group, adapted, Part::adapter_a, lora.rank, detail);
  for (const Parameter& p : adapted) add_run(group, {&p, 1}, Part::adapter_b, lora.rank, detail);
  for (TensorSpec& tensor : group.tensors) {
    if (model.is_nested) tensor.name = replaced(tensor.name, ".layers.", ".language_model.layers.");
  }
  return group;
}

}  // namespace accelbench
