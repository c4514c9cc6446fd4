#include <cstdio>
#include <vector>

#ifndef GAMMA
#define GAMMA 2
#endif

extern "C" double lookup_in_c(int material);

namespace {
int calls = 0;                     // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
std::vector<double> offsets(2, 0); // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)
double gamma_of(int material) { return GAMMA + lookup_in_c(material); }
} // namespace

double pressure(int material, double density) {
  ++calls;
  return (gamma_of(material) * density) + offsets[material];
}
void store(double* to, int at, double value) { to[at] = value; }

void set_offset(double offset) { offsets[1] = offset; }
int count_calls() { return std::fflush(stdout) + calls; }
