#include "bench/profile.hpp"
#include "util/json.hpp"

namespace accelbench {

std::string trace_text(const std::vector<OperationSpan>& spans, const std::string& device) {
  Json events = Json::array();
  const auto add = [&](const std::string& name, int track, double start_s, double seconds,
                       const Json& details) {
    events.push_back({{"name", name},
                      {"ph", "X"},
                      {"pid", 1},
                      {"tid", track},
                      {"ts", start_s * 1e6},
                      {"dur", seconds * 1e6},
                      {"args", details}});
  };
  events.push_back({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", device}}}});
  for (const auto& [track, name] : {std::pair(1, "steps"), {2, "operations"}})
    events.push_back(
        {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}});
  for (size_t i = 0, first = 0; i < spans.size(); ++i) {
    const OperationSpan& span = spans[i];
    Json details{{"flops", span.flops}, {"bytes", span.bytes}};
    if (span.layer != kNoLayer) details["layer"] = span.layer;
    add(span.name, 2, span.start_s, span.seconds, details);
    if (i + 1 < spans.size() && spans[i + 1].step == span.step) continue;
    add(fmt::format("step {}", span.step), 1, spans[first].start_s,
        span.start_s + span.seconds - spans[first].start_s, Json::object());
    first = i + 1;
  }
  return Json{{"displayTimeUnit", "ms"}, {"traceEvents", events}}.dump(-1, ' ', false,
                                                                       Json::error_handler_t::replace) +
         "\n";
}

}  // namespace accelbench
