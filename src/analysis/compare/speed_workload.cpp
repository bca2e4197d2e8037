#include "analysis/compare/speed_workload.hpp"

#include "job/workload.hpp"

namespace accelbench {

Json speed_workload(const Json& workload) {
  const Json defining = defining_fields(workload);
  Json chosen = Json::object();
  for (const char* key : {"model", "seq_len", "lora"}) chosen[key] = defining.value(key, Json());
  if (chosen["lora"].is_object()) chosen["lora"].erase("alpha");
  return chosen;
}

}  // namespace accelbench
