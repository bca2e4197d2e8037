// A Python process whose methods we call. python/accelbench_worker/__main__.py is the other side.
#pragma once

#include <cstdio>
#include <memory>

#include "python/child.hpp"
#include "python/package.hpp"
#include "util/descriptor.hpp"
#include "util/json.hpp"

namespace accelbench {

struct PythonService {
  std::string name;     ///< a class under python/, as MODULE.CLASS
  std::string purpose;  ///< what needs it, for messages, such as "--engine transformers"
};

class PythonWorker {
 public:
  /// Throws BadInput if `python` cannot be started.
  PythonWorker(const std::string& python, const PythonService& service);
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
