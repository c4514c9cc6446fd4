#include "model.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <stdexcept>

int probe(const State& state, int at) { return state.u[at]; }

void write_log(const State& state, const char* path) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  std::ostringstream line;
  line << "step " << state.steps << ' ' << state.u[0];
  std::ofstream(path) << line.str() << '\n';

  std::array<int, 2> read{};
  std::FILE* file = std::fopen(path, "r");
  const int count =
      std::fscanf(file, "step %d %d", read.data(), &read[1]); // NOLINT(bugprone-unchecked-string-to-number-conversion)
  std::fclose(file);
  std::qsort(read.data(), 2, sizeof(int),
             [](const void* a, const void* b) { return *static_cast<const int*>(a) - *static_cast<const int*>(b); });
  if (count != 2 || read[0] != state.steps || read[1] != state.steps)
    std::abort();
}

void repeat(int times, const std::function<void()>& work) {
  for (int k = 0; k < times; ++k)
    work();
}

void fail_after_a_step(State& state) {
  advance(state);
  throw std::runtime_error("");
}

[[gnu::weak]] int replaceable(const State& state) { return -state.u[1]; }
