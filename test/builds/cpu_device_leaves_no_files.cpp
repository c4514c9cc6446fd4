// RUN: %build %s -o %t && %t
#include "check.hpp"

#include <link.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

int main() {
  std::vector<int> y(10);
  const auto launch = [&](int ordinal) {
    ferry::offload(ferry::Device::cpu(ordinal), y.size(), [&](int i) { ++y[i]; });
  };

  // As if the disk were full.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{.rlim_cur = 512, .rlim_max = usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  require_error({"cannot be written to /tmp"}, [&] { launch(0); });
  setrlimit(RLIMIT_FSIZE, &usual);

  for (const int ordinal : {0, 3})
    launch(ordinal);

  int without_a_file = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t, void* count) {
        const std::string_view name = object->dlpi_name;
        *static_cast<int*>(count) += name.starts_with('/') && access(object->dlpi_name, F_OK) != 0 ? 1 : 0;
        return 0;
      },
      &without_a_file);
  REQUIRE(all_equal(y, 2) && without_a_file == 2);
}
