// The Python process that holds a Transformers model. python/accelbench_transformers/__main__.py is the other
// side.
#pragma once

#include <cstdio>
#include <memory>

#include "python/child.hpp"
#include "python/package.hpp"
#include "util/descriptor.hpp"
#include "util/json.hpp"

namespace accelbench {

class PythonWorker {
 public:
  /// Throws BadInput if `python` cannot be started.
  explicit PythonWorker(const std::string& python);
  PythonWorker(const PythonWorker&) = delete;
  PythonWorker& operator=(const PythonWorker&) = delete;
  ~PythonWorker();

  /// Calls one of its methods, and waits for the answer. Throws BadInput or RunFailed with the worker's
  /// reason.
  Json call(const std::string& method, const Json& arguments = Json::object(), std::string_view bytes = {});

 private:
  [[noreturn]] void fail_as_ended();

  std::unique_ptr<PythonPackage> package_ = std::make_unique<PythonPackage>();
  std::unique_ptr<Descriptor> socket_;
  pid_t process_ = 0;
};

}  // namespace accelbench
