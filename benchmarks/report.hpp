// How a section of ferry-bench learns which rows to time, and prints them.
#pragma once

#include "timing.hpp"

#include <string_view>

struct Report {
  std::function<bool(std::string_view kernel, std::string_view size)> wants;
  /// Gets the baseline's time, if there is one, and then Ferry's.
  std::function<void(std::string_view kernel, std::string_view size, const std::vector<Measurement>&)> print;
  bool with_candidates = false; ///< Adds the rough time of every expert that was tried.
};
