// RUN: %build %s -o %t && %run %t
// RUN: %verify %s -DREFUSED
#include "check.hpp"

#include <array>

namespace {

int larger(int a, int b) noexcept { return a > b ? a : b; }
int smaller(int a, int b) { return a < b ? a : b; }
int first_of(int a, int /*b*/) { return a; }
using Operation = int (*)(int, int);
using Ints = std::vector<int>;

/// Assigning one calls a builtin, which Clang must still find after the end of the file.
struct Tally {
  std::pair<int, int> ends;
  int counts[2]; // NOLINT(modernize-avoid-c-arrays)
  static Tally join(Tally a, Tally b) { return {.ends = {a.ends.first, b.ends.second}, .counts = {}}; }
};

Ints scanned(Operation operation) {
  Ints values = {3, 5, 1, 7};
  ferry::inclusive_scan(values, values, operation);
  return values;
}

struct Settings {
  Operation operation;
};

Operation chosen(bool rises) { return rises ? larger : &smaller; }

} // namespace

#ifdef REFUSED
void from_another_file(Ints& x, Operation unknown) {
  ferry::inclusive_scan(x, x, unknown); // expected-error {{this indirect call has no target}}
}
#endif

int main() {
  const Ints rising = {3, 5, 5, 7};
  const Ints falling = {3, 3, 1, 1};
  REQUIRE(scanned(larger) == rising);
  const Settings settings{.operation = chosen(at_run_time(false))};
  REQUIRE(scanned(settings.operation) == falling);
  REQUIRE(scanned([](int a, int b) { return a * b; }) == Ints{3, 15, 15, 105});

  // The compiler does not follow a pointer through a container.
  const std::vector<Operation> table = {smaller, first_of};
  REQUIRE(scanned(table[0]) == falling);
  require_error({"none of the functions"}, [&] { scanned(table[1]); });

  std::vector<Tally> tallies = {{.ends = {1, 2}, .counts = {}}, {.ends = {3, 4}, .counts = {}}};
  ferry::inclusive_scan(tallies, tallies, &Tally::join);
  REQUIRE(tallies[1].ends == std::pair(1, 4));
}
