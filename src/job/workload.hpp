// The `workload` of a result file: what defines the mathematics, and so what two runs must share.
#pragma once

#include <string>
#include <vector>

#include "job/job.hpp"
#include "util/json.hpp"

namespace accelbench {

inline constexpr std::string_view kResultSchema = "accelbench.result/1";

/// Digests of the files that a job reads; empty for what is generated.
struct InputDigests {
  std::string weights;
  std::string data;
};

Json workload_json(const Job& job, const InputDigests& digests);

std::string workload_digest(const Json& workload);

/// Without the digest and the names, which say where things came from but not what they are.
Json defining_fields(Json workload);

struct Difference {
  std::string field;  ///< with dots between the keys
  Json first;
  Json second;
};

/// Every value that differs between two objects. A missing key is null.
std::vector<Difference> differences(const Json& first, const Json& second, const std::string& field);

/// Each as "field (a against b)".
std::string describe(const std::vector<Difference>& differences);

}  // namespace accelbench
