#include "engine/failures.hpp"

#include <c10/util/Exception.h>

#include <new>

#include "accelbench/error.hpp"
#include "core/text.hpp"

namespace accelbench {

void rethrow_as_run_failure() {
  const char* remedy = "Add --recompute full, or lower --layers, --batch-size or --seq-len.";
  try {
    throw;
  } catch (const BadInput&) {
    throw;
  } catch (const RunFailed&) {
    throw;
  } catch (const c10::Error& error) {
    const std::string line = error.msg().substr(0, error.msg().find('\n'));
    if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr)
      throw RunFailed(concat(line, " ", remedy));
    if (contains(line, "allocate memory")) throw RunFailed(concat("out of memory. ", remedy));
    throw RunFailed("LibTorch failed: " + line);
  } catch (const std::bad_alloc&) {
    throw RunFailed(concat("out of memory. ", remedy));
  } catch (const std::exception& error) {
    const std::string message = error.what();
    throw RunFailed(message.substr(0, message.find('\n')));
  }
}

}  // namespace accelbench
