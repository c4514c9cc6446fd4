// REDEFINE: %{and-spirv} = ,spirv
// RUN: %build %s -o %t && %run %t | FileCheck %s --match-full-lines --strict-whitespace
#include "check.hpp"

#include <array>

int main() {
  // CHECK:before
  std::puts("before");
  const std::vector<double> x = {0.5, -1e10, 3};
  const std::array<char, 12> name = {"eight ch"};
  // CHECK-NEXT:0:   0.50 0x0 a even|eight ch|e| 100%
  // CHECK-NEXT:1: -10000000000.00 0x10000000000 b odd|eight ch|ei| 100%
  // CHECK-NEXT:2:   3.00 0x20000000000 c even|eight ch|eig| 100%
  ferry::offload(3, [&](int i) {
    std::printf("%d: %6.2f 0x%lx %c %s|%s|%.*s|", i, x[i], long{i} << 40, 'a' + i, i % 2 == 0 ? "even" : "odd",
                name.data(), i + 1, name.data());
    std::printf("%*d%%", 4, 100);
    std::putchar('\n');
  });

  // CHECK-NEXT:no
  // CHECK-NEXT:yes
  // CHECK-NEXT:end
  ferry::offload(ferry::Shape{500, 500}, [](int row, int col) {
    if (row == col && row % 300 == 0)
      std::printf(row == 0 ? "no\n" : "yes\n");
    if (row == 499 && col == 499)
      std::puts("end");
  });
  // CHECK-NEXT:after
  std::puts("after");
}
