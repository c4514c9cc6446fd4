// Ordinary host code, in a file that does not use Ferry.
#pragma once

#include <vector>

struct Workload {
  const char* name;
  long (*run)(); ///< Returns a checksum.
};

std::vector<Workload> workloads();
