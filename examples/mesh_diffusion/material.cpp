#include "mesh.hpp"

namespace {
double cold_conductivity = 1; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
} // namespace

void set_conductivity(double when_cold) { cold_conductivity = when_cold; }

double conductivity(double temperature) { return cold_conductivity / (1 + (temperature / 100)); }
