// A table has room to tell 1,024 classes apart. One more must not be taken for another.
// RUN: %build %s -o %t && %run %t
#include "check.hpp"

#include <utility>

namespace {

struct Base {
  [[nodiscard]] virtual int get() const { return value; }
  int value = 0;
};

template <int Number> struct Kind : Base {};
template <int Number> const Kind<Number> object;

template <int... Numbers> std::vector<const Base*> one_of_each(std::integer_sequence<int, Numbers...> /*numbers*/) {
  return {&object<Numbers>...};
}

} // namespace

int main() {
  const std::vector<const Base*> all = one_of_each(std::make_integer_sequence<int, 1024>());
  std::vector<int> got(all.size());
  require_error({"more than 1024 classes"},
                [&] { ferry::offload(all.size(), [&](std::size_t i) { got[i] = all[i]->get(); }); });
}
