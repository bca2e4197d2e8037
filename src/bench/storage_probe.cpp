#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "bench/device_checks.hpp"
#include "bench/ranks/ranks.hpp"
#include "util/clock.hpp"
#include "util/descriptor.hpp"

namespace accelbench {

std::vector<ProbeRate> probe_storage(const std::filesystem::path& folder, Ranks& ranks) {
  constexpr int64_t kPartBytes = 1 << 24;
  constexpr int64_t kParts = 16;
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    throw RunFailed(fmt::format("cannot measure the storage in {}: {}", in_quotes(folder.string()),
                                std::strerror(errno != 0 ? errno : ENOSPC)));
  };
  // Random, since a file system may compress.
  std::vector<uint64_t> part(kPartBytes / sizeof(uint64_t));
  std::ranges::generate(part, std::mt19937_64(std::random_device()()));

  std::optional<Descriptor> file;
  ranks.together([&] {
    std::string name = folder / ".accelbench-probe-XXXXXX";
    require(file.emplace(mkostemp(name.data(), O_CLOEXEC)).get() >= 0);
    unlink(name.c_str());
  });
  const auto timed = [&](const char* name, auto transfer) {
    const double started_s = monotonic_seconds();
    ranks.together([&] {
      errno = 0;
      for (int64_t i = 0; i < kParts; ++i)
        require(transfer(file->get(), part.data(), kPartBytes, i * kPartBytes) == kPartBytes);
      require(fsync(file->get()) == 0);
    });
    const double seconds = monotonic_seconds() - started_s;
    ranks.together([&] { posix_fadvise(file->get(), 0, 0, POSIX_FADV_DONTNEED); });
    const auto bytes = static_cast<double>(kPartBytes * kParts * ranks.count());
    return ProbeRate{name, human_bytes(bytes), bytes, seconds};
  };
  return {timed("write", pwrite), timed("read", pread)};
}

}  // namespace accelbench
