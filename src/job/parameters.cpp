#include "job/parameters.hpp"

#include "util/limits.hpp"

namespace accelbench {
namespace {

template <typename Count>
auto sum_over_parameters(const ModelSpec& model, Count count) {
  decltype(count(Parameter{})) sum = 0;
  const auto add = [&](const std::vector<Parameter>& parameters) {
    for (const Parameter& parameter : parameters) sum += count(parameter);
  };
  add(embedding_parameters(model));
  for (const LayerSpec& layer : model.layers) add(layer_parameters(model, layer));
  add(head_parameters(model));
  return sum;
}

int64_t adapter_elements(const Parameter& p, const Lora& lora) {
  return p.is_adapted_by(lora) ? lora.rank * (p.inputs + p.outputs) : 0;
}

}  // namespace

std::vector<Parameter> embedding_parameters(const ModelSpec& model) {
  return {{"model.embed_tokens", Role::embedding, Init::random, model.vocab_size, model.hidden_size}};
}

std::vector<Parameter> head_parameters(const ModelSpec& model) {
  std::vector<Parameter> all{{"model.norm", Role::final_norm, norm_init(model), model.hidden_size}};
  if (!model.tied_embeddings)
    all.push_back({"lm_head", Role::head, Init::random, model.vocab_size, model.hidden_size});
  return all;
}

int64_t parameter_count(const ModelSpec& model) {
  return sum_over_parameters(model, [](const Parameter& p) { return p.copies * p.elements(); });
}

int64_t active_parameter_count(const ModelSpec& model) {
  return sum_over_parameters(model, [](const Parameter& p) { return p.active_copies * p.elements(); });
}

int64_t adapter_parameter_count(const ModelSpec& model, const Lora& lora) {
  return sum_over_parameters(model, [&](const Parameter& p) { return p.copies * adapter_elements(p, lora); });
}

int64_t active_adapter_parameter_count(const ModelSpec& model, const Lora& lora) {
  return sum_over_parameters(model,
                             [&](const Parameter& p) { return p.active_copies * adapter_elements(p, lora); });
}

int64_t gemm_weights(const ModelSpec& model, const LayerSpec& layer, std::optional<Role> role) {
  int64_t weights = 0;
  for (const Parameter& p : layer_parameters(model, layer)) {
    if (p.is_matrix() && role.value_or(p.role) == p.role) weights += p.active_copies * p.elements();
  }
  return weights;
}

void require_countable(const ModelSpec& model, const std::string& source) {
  const double count = sum_over_parameters(model, [](const Parameter& p) {
    return static_cast<double>(p.copies) * static_cast<double>(p.elements());
  });
  if (count > static_cast<double>(limits::kParameters))
    limits::refuse_count(source, "the number of parameters", limits::kParameters);
}

}  // namespace accelbench
