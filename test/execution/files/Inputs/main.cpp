#include "model.hpp"

#include <cstdio>
#include <cstdlib>

namespace {

constexpr int n = 100'000;

void require(bool holds, int line = __builtin_LINE()) {
  if (!holds) {
    std::fprintf(stderr, "main.cpp:%d: failed\n", line);
    std::exit(1);
  }
}

} // namespace

/// The first argument is a path to write to. With a second one, the build is not expected to keep arrays on a device.
int main(int argc, char** argv) {
  State state{.u = std::vector<int>(n), .next = std::vector<int>(n)};
  const std::unique_ptr<Stepper> stepper = make_stepper();
  void (*volatile chosen)(State&) = advance;
  for (int step = 0; step < 5; ++step) {
    advance(state);
    stepper->step(state);
    chosen(state);
    repeat(2, [&] { advance(state); });
    require(probe(state, n - 1) == state.steps);
    write_log(state, argv[1]);
  }
  require(argc > 2 || bytes_sent() == n * sizeof(int));

  // Code without the plugin sees the latest values, however it is reached.
  advance(state);
  require(replaceable(state) == state.steps);
  watch(&state.next[7]);
  advance(state);
  require(look() == state.steps);
  call_back([](State& own) { advance(own), advance(own); }, state);
  require(look() == state.steps);
  try {
    fail_after_a_step(state);
  } catch (const std::exception&) {
    require(state.u[9] == state.steps);
  }

  // Staged data is served in every file with the plugin, also when other code calls it.
  const std::shared_ptr<void> staged = stage(state);
  advance(state);
  require(state.u[n / 2] == state.steps);
  advance(state);
  require(probe(state, n / 2) == state.steps);
  advance(state);
  call_back([](State& own) { require(own.u[n / 2] == own.steps); }, state);
}
