// RUN: %build %s -o %t && %t
#include "check.hpp"

#include <link.h>
#include <unistd.h>

int main() {
  std::vector<int> y(10);
  for (const int ordinal : {0, 3})
    ferry::offload(ferry::Device::cpu(ordinal), y.size(), [&](int i) { ++y[i]; });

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
