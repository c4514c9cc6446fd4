// DEFINE: %{sources} = -fplugin-arg-ferry-source=%S/Inputs/table.c -fplugin-arg-ferry-source=%S/Inputs/equation.cpp
// RUN: clang -c %S/Inputs/table.c -o %t.table.o
// RUN: %compile %{sources} %s -o %t.o -MD -MF %t.d && grep -q equation.cpp %t.d
// RUN: %build %{sources} %t.o %t.table.o %S/Inputs/equation.cpp -o %t && %run %t
// RUN: %build %{sources} %t.o %t.table.o %S/Inputs/equation.cpp -DGAMMA=3 -o %t.other && %run %t.other differs
#include "check.hpp"

double pressure(int material, double density);
void store(double* to, int at, double value);
void set_offset(double offset);
int count_calls();

int main(int argc, char** /*argv*/) {
  std::vector<double> y(100);
  const auto run = [&](int materials, int stride) {
    ferry::offload(100, [&](int i) { store(y.data(), i * stride, pressure(i % materials, i)); });
  };
  if (argc > 1) {
    require_error({"another definition of 'gamma_of'", "equation.cpp with the same macros"}, [&] { run(2, 1); });
    return 0;
  }
  set_offset(1000);
  run(2, 1);
  REQUIRE(y[10] == 20 && y[11] == 1027.5 && count_calls() == 100);
  require_error({"equation.cpp:", "has a race"}, [&] { run(2, 0); });
  require_error({"table.c:3", "subscript 2"}, [&] { run(3, 1); });
}
