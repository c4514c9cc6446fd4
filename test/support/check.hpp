// Assertions for the test programs.
#pragma once

#include <ferry/ferry.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

inline void report_unless(bool holds, const char* what, const char* file = __builtin_FILE(),
                          int line = __builtin_LINE()) {
  if (holds)
    return;
  std::fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  std::fflush(nullptr);
  std::_Exit(1);
}

#define REQUIRE(...) report_unless(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

/// Hides a value from the optimiser, and from the plugin.
template <class T> T at_run_time(T value) {
  const volatile T hidden = value;
  return hidden;
}

/// Returns the second amount where a CPU stands in for a GPU, and would take too long over the first.
template <class T> T or_if_emulated(T usual, T smaller) {
  return std::getenv("AMD_EMULATOR_GPUS") != nullptr || std::getenv("CL_CONFIG_CPU_VECTORIZER_MODE") != nullptr
             ? smaller
             : usual;
}

inline bool launches_block() {
  const char* mode = std::getenv("FERRY_LAUNCH");
  return mode != nullptr && mode == std::string_view("blocking");
}

inline bool close_to(double got, double wanted, double tolerance = 1e-12) {
  return std::abs(got - wanted) <= tolerance * std::max(1.0, std::abs(wanted));
}

template <class Values, class T> bool all_equal(const Values& values, T wanted) {
  // NOLINTNEXTLINE(modernize-use-ranges): checking the concepts would add 0.4 s to the compilation of most tests.
  return std::all_of(std::begin(values), std::end(values), [&](const auto& value) { return value == wanted; });
}

/// 0, 1, 2 and so on.
template <class T> std::vector<T> counting(std::size_t size) {
  std::vector<T> values(size);
  for (std::size_t k = 0; k < size; ++k)
    values[k] = static_cast<T>(k);
  return values;
}

struct Moved {
  std::uint64_t in, out;
  bool operator==(const Moved&) const = default;
};

/// Takes the arrays of plain launches off the devices, since nobody can tell what assembly touches.
inline void empty_devices() { asm volatile("" ::: "memory"); }

/// The bytes that go to the device and back during `work`, which starts with nothing there.
Moved moved_by(const auto& work) {
  empty_devices();
  const ferry::Stats before = ferry::stats();
  work();
  const ferry::Stats after = ferry::stats();
  return {.in = after.bytes_to_device - before.bytes_to_device, .out = after.bytes_to_host - before.bytes_to_host};
}

/// This and `place` are kept out of line, since a test with a copy at each use is slow to compile.
[[gnu::noinline]] inline void require_phrases(std::initializer_list<std::string_view> phrases,
                                              const std::string& message, const char* file, int line) {
  for (const std::string_view phrase : phrases)
    report_unless(message.find(phrase) != std::string::npos, ("'" + std::string(phrase) + "' in: " + message).c_str(),
                  file, line);
}

#ifdef __cpp_exceptions
/// Requires `work` to throw a `ferry::Error` whose message has each of `phrases`.
void require_error(std::initializer_list<std::string_view> phrases, const auto& work,
                   const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  std::string message = "no error";
  try {
    work();
  } catch (const ferry::Error& error) {
    message = error.what();
  }
  require_phrases(phrases, message, file, line);
}
#endif

/// "file.cpp:line" for the line that is `lines_on` below the caller's.
[[gnu::noinline]] inline std::string place(int lines_on, std::string_view file = __builtin_FILE(),
                                           int line = __builtin_LINE()) {
  return std::string(file.substr(file.rfind('/') + 1)) + ":" + std::to_string(line + lines_on) + ":";
}
