// How the emulator reports what a real GPU would not survive, or would get wrong without a word.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>

namespace emulator {

std::string text(const auto&... parts) {
  std::ostringstream stream;
  (stream << ... << parts);
  return stream.str();
}

/// What an instruction throws. The dispatch adds where it was, and ends the process.
struct Violation : std::runtime_error {
  explicit Violation(const auto&... parts) : runtime_error(text(parts...)) {}
};

/// Ends the process, so that no program can take the report for an error that it expects.
[[noreturn]] void stop(const auto&... parts) {
  std::fputs(text("AMD emulator: ", parts..., '\n').c_str(), stderr);
  std::abort();
}

} // namespace emulator
