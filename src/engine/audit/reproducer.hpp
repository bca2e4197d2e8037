// What a vendor needs to see a failed operation again: the part of each operand that bears on the worst
// element, the whole operands' shapes, the versions, and a script.
#pragma once

#include <filesystem>

#include "engine/ops/backend.hpp"
#include "result/audit.hpp"

namespace accelbench::audit {

struct Reproducer {
  /// Takes the wrong result from an operation that has run.
  Reproducer(Op& op, const recorded::AuditFailure& found);
  /// From the same operation, before it runs again.
  void take_inputs(Op& op);

  recorded::AuditFailure failure;
  std::string formula;  ///< its section of the script's template
  Json constants;
  Json operands = Json::object();       ///< their shapes, strides and types, and where their parts lie
  std::map<std::string, Tensor> parts;  ///< in fp32 on the host; none if they would be too large
};

/// An earlier one's files are moved aside. Without a `reproducer` it writes only `setup`.
void save_reproducer(const std::filesystem::path& folder, Json setup,
                     const std::optional<Reproducer>& reproducer);

}  // namespace accelbench::audit
