#include "engine/ops/wrappers.hpp"

namespace accelbench {
namespace {

class FingerprintBackend final : public Backend {
 public:
  FingerprintBackend(Backend& inner, Sketcher& sketcher, int64_t first_token)
      : inner_(inner), sketcher_(sketcher), first_token_(first_token) {}

  void set_step(std::optional<int64_t> step) override { is_watching_ = step == 0; }

  void run(Op& op) override {
    inner_.run(op);
    if (!is_watching_) return;
    const OpSite site = site_of(op);
    for (const Operand& operand : operands_of(op)) {
      if (!operand.sketched || site.kind != SiteKind::primary) continue;
      const SketchKey key{*operand.sketched, {operand.sketched_as.value_or(site.operation), site.layer}};
      const Tensor by_token = operand.tensor->flatten(0, operand.tensor->dim() == 4 ? 1 : 0);
      int64_t& tokens = tokens_so_far_[key];
      sketcher_.add(key, {{first_token_ + tokens, 0, by_token.reshape({by_token.size(0), -1})}});
      tokens += by_token.size(0);
    }
  }

 private:
  Backend& inner_;
  Sketcher& sketcher_;
  int64_t first_token_;
  bool is_watching_ = false;
  std::map<SketchKey, int64_t> tokens_so_far_;
};

}  // namespace

std::unique_ptr<Backend> fingerprint_backend(Backend& inner, Sketcher& sketcher, int64_t first_token) {
  return std::make_unique<FingerprintBackend>(inner, sketcher, first_token);
}

}  // namespace accelbench
