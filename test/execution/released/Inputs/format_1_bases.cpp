#include <ferry/ferry.hpp>

#include <array>
#include <cstdio>

namespace {

struct Base {
  std::array<double, 100> values{};
  int count = 0;
};

struct Derived : Base {
  int steps = 5; // It lies in the padding of Base.
};

// The plugin cannot see what this calls, as if it were in another file.
int (*volatile steps_of)(const Derived&) = [](const Derived& derived) { return derived.steps; };

} // namespace

int main() {
  Derived derived;
  Base& base = derived;
  auto staged = ferry::preload_mut(base);
  ferry::offload(100, [&](int i) { base.values[i] = i; });
  std::printf("steps %d\n", steps_of(derived));
  staged.release();
  std::printf("last %g\n", derived.values[99]);
}
